"""The plain cost, padded to a few shapes.

XLA compiles for every new shape, which takes far longer than the arithmetic and in the end exhausts the process's
memory maps. So sizes are rounded up, and the activations and the loss are chosen at run time. Padding changes no
result: an extra unit has zero weights on its way out, an extra example has weight 0, an extra output is masked, and
an extra layer stands in front of the first, has zero weights, and hands on X.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike, NDArray

from manualbp_reference.autodiff import Result, differentiate
from manualbp_reference.plain import ACTIVATIONS, LOSSES, layer_specs, loss_name, name_and_slope, targets
from manualbp_reference.settings import oracle_settings, quick_jit

SMALL = 16
COMMON = ("softmax", "sigmoid", "tanh", "relu", "linear")  # each one on offer adds to the time of compiling


def evaluate(
    thetas: Sequence[ArrayLike],
    X: ArrayLike,
    Y: ArrayLike,
    lam: float = 0.0,
    hidden: Any = "sigmoid",
    output: Any = "sigmoid",
    loss: str = "cross_entropy",
    sample_weight: ArrayLike | None = None,
) -> Result:
    """The cost, its gradients, and each layer's z, a and δ. The arguments are those of a case."""
    m, n = np.shape(X)
    sizes = [np.shape(theta)[0] for theta in thetas]
    if [np.shape(theta)[1] - 1 for theta in thetas] != [n, *sizes[:-1]]:
        raise ValueError(f"X {np.shape(X)} and thetas {[np.shape(theta) for theta in thetas]} do not chain.")
    rows, widths = _round_up(m, 16), [_round_up(size, 2) for size in (n, *sizes)]
    extra = {1: 1, 3: 2, 4: 1}.get(len(thetas), 0) if widths[0] == SMALL else 0  # to 2 or 5 layers
    specs = ["linear"] * extra + layer_specs(len(thetas), hidden, output)
    names, slopes = zip(*map(name_and_slope, specs), strict=True)
    offered = COMMON if set(names) <= set(COMMON) else tuple(ACTIVATIONS)
    with oracle_settings():
        J, gradients, *layers = _compiled(offered)(
            [np.zeros((SMALL, SMALL + 1))] * extra
            + [_pad(theta, widths[l + 1], widths[l] + 1) for l, theta in enumerate(thetas)],
            _pad(X, rows, widths[0]),
            _pad(targets(np.asarray(Y), m, sizes[-1]), rows, widths[-1]),
            np.float64(lam),
            _pad(np.ones(m) if sample_weight is None else sample_weight, rows),
            Choices(
                np.array([offered.index(name) for name in names]),
                np.array(slopes, np.float64),
                list(LOSSES).index(loss_name(output, loss)),
                np.arange(widths[-1]) < sizes[-1],
                extra,
            ),
        )
        return Result(
            float(J),
            [_crop(gradient, *np.shape(theta)) for gradient, theta in zip(gradients[extra:], thetas, strict=True)],
            *([_crop(value, m, size) for value, size in zip(values[extra:], sizes, strict=True)] for values in layers),
        )


class Choices(NamedTuple):
    """What is chosen at run time."""

    kinds: Any  # each layer's place among the activations on offer
    slopes: Any
    loss: Any  # its place in LOSSES
    real: Any  # for each output, whether it is more than padding
    extra: Any  # how many layers are padding


@cache
def _compiled(offered: tuple[str, ...]) -> Any:
    return quick_jit(partial(_differentiate, offered))


def _differentiate(
    offered: tuple[str, ...], thetas: list[Array], X: Array, Y: Array, lam: Array, w: Array, chosen: Choices
) -> Any:
    def masked(z: Array) -> Array:
        """An extra output takes no share of a softmax."""
        return jnp.where(chosen.real | (chosen.kinds[-1] != offered.index("softmax")), z, -1e300)

    def activation(l: int, z: Array) -> Any:
        z = masked(z) if l == len(thetas) - 1 else z
        a = lax.switch(chosen.kinds[l], [ACTIVATIONS[name].g for name in offered], z, chosen.slopes[l])
        return jnp.where(l < chosen.extra, X, a) if a.shape == X.shape else a

    def each_loss(z: Array, h: Array, y: Array) -> Array:
        return jnp.where(chosen.real, lax.switch(chosen.loss, list(LOSSES.values()), masked(z), h, y), 0)

    return differentiate(thetas, X, Y, lam, w, [partial(activation, l) for l in range(len(thetas))], each_loss)


def _round_up(size: int, factor: int) -> int:
    padded = SMALL
    while padded < size:
        padded *= factor if padded < 4096 else 2
    return padded


def _pad(value: ArrayLike, *shape: int) -> NDArray[np.float64]:
    padded = np.zeros(shape)
    padded[tuple(map(slice, np.shape(value)))] = value
    return padded


def _crop(value: Array, *shape: int) -> NDArray[np.float64]:
    return np.asarray(value)[tuple(map(slice, shape))].copy()
