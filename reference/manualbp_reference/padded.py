"""The plain cost, padded to a few shapes.

XLA compiles for every new shape, which takes far longer than the arithmetic and in the end exhausts the process's
memory maps. So sizes are rounded up, and the activations and the loss are chosen at run time. Padding changes no
result: an extra unit has zero weights on its way out, an extra example has weight 0, an extra output is masked, and
an extra layer is the identity, in front of the first, and is not penalised.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike, NDArray

from manualbp_reference.plain import ACTIVATIONS, LOSSES, Result, differentiate, layer_specs, loss_name, name_and_slope

SMALL = 16
SOFTMAX = list(ACTIVATIONS).index("softmax")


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
    """The cost, its gradients, and each layer's z, a and δ. The arguments are those of a case; Y is (m, K)."""
    m, n = np.shape(X)
    sizes = [np.shape(theta)[0] for theta in thetas]
    if np.shape(Y) != (m, sizes[-1]) or [np.shape(theta)[1] - 1 for theta in thetas] != [n, *sizes[:-1]]:
        shapes = [np.shape(theta) for theta in thetas]
        raise ValueError(f"X {np.shape(X)}, thetas {shapes} and Y {np.shape(Y)} do not chain; Y must be (m, K).")
    rows, widths = _round_up(m, 16), [_round_up(size, 2) for size in (n, *sizes)]
    extra = {1: 1, 3: 2, 4: 1}.get(len(thetas), 0) if widths[0] == SMALL else 0  # to 2 or 5 layers
    specs = ["linear"] * extra + layer_specs(thetas, hidden, output)
    names, slopes = zip(*map(name_and_slope, specs), strict=True)
    with jax.enable_x64(True):
        J, gradients, *layers = _compiled(
            [np.eye(SMALL, SMALL + 1, k=1)] * extra
            + [_pad(theta, widths[l + 1], widths[l] + 1) for l, theta in enumerate(thetas)],
            _pad(X, rows, widths[0]),
            _pad(Y, rows, widths[-1]),
            np.array([0.0] * extra + [lam] * len(thetas), np.float64),
            _pad(np.ones(m) if sample_weight is None else sample_weight, rows),
            np.array([list(ACTIVATIONS).index(name) for name in names]),
            np.array(slopes, np.float64),
            list(LOSSES).index(loss_name(output, loss)),
            np.arange(widths[-1]) < sizes[-1],
        )
    return Result(
        float(J),
        [_crop(gradient, *np.shape(theta)) for gradient, theta in zip(gradients[extra:], thetas, strict=True)],
        *([_crop(value, m, size) for value, size in zip(values[extra:], sizes, strict=True)] for values in layers),
    )


@jax.jit
def _compiled(
    thetas: list[Array], X: Array, Y: Array, lam: Array, w: Array, kinds: Array, slopes: Array, loss: Array, real: Array
) -> Any:
    def masked(z: Array) -> Array:
        """An extra output takes no share of a softmax."""
        return jnp.where(real | (kinds[-1] != SOFTMAX), z, -1e300)

    def activation(l: int, z: Array) -> Any:
        z = masked(z) if l == len(thetas) - 1 else z
        return lax.switch(kinds[l], list(ACTIVATIONS.values()), slopes[l] * z)

    def each_loss(z: Array, h: Array, y: Array) -> Array:
        return jnp.where(real, lax.switch(loss, list(LOSSES.values()), masked(z), h, y), 0)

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
