"""The specification: the cost, short enough to check by eye. Examples are rows, and column 0 of Θ is the bias."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

Function = Callable[[Array], Array]
Loss = Callable[[Array, Array, Array], Array]  # (z, h, y) to the loss of each output

# The library forms matter: 1/(1 + exp(−z)) differentiates to NaN at z = −720, maximum(z, 0) to ½ at 0, and
# max(z, 0) + log1p(exp(−|z|)) to 0 at 0, where the truth is ½.
ACTIVATIONS: dict[str, Function] = {
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "linear": lambda z: z,
    "softmax": jax.nn.softmax,
}
LOSSES: dict[str, Loss] = {
    "sigmoid cross_entropy": lambda z, h, y: -y * jax.nn.log_sigmoid(z) - (1 - y) * jax.nn.log_sigmoid(-z),
    "softmax cross_entropy": lambda z, h, y: -y * jax.nn.log_softmax(z),
    "squared_error": lambda z, h, y: (h - y) ** 2 / 2,
}


class Result(NamedTuple):
    """z, a and δ hold one (m, units) array for each layer after the input."""

    cost: float
    gradients: list[NDArray[np.float64]]
    z: list[NDArray[np.float64]]
    a: list[NDArray[np.float64]]
    delta: list[NDArray[np.float64]]


def differentiate(
    thetas: list[Array], X: Array, Y: Array, lam: Array, weights: Array, activations: Sequence[Function], loss: Loss
) -> Any:
    """The fields of a Result, as JAX arrays. `lam` is one number, or one for each layer."""

    def losses(thetas: list[Array], nudges: list[Array]) -> tuple[Array, Any]:
        z, a = [], [X]
        for theta, g, nudge in zip(thetas, activations, nudges, strict=True):
            z.append(theta[:, 0] + a[-1] @ theta[:, 1:].T + nudge)
            a.append(g(z[-1]))
        return loss(z[-1], a[-1], Y).sum(axis=1), (z, a[1:])

    def cost(thetas: list[Array]) -> tuple[Array, Any]:
        each, layers = losses(thetas, zeros)
        m = weights.sum()
        squares = jnp.array([(theta[:, 1:] ** 2).sum() for theta in thetas])
        return (weights * each).sum() / m + (lam / (2 * m) * squares).sum(), layers

    # δ = ∂ loss / ∂z is the derivative by a zero that is added to z.
    zeros = [jnp.zeros((len(X), len(theta))) for theta in thetas]
    (J, (z, a)), gradients = jax.value_and_grad(cost, has_aux=True)(thetas)
    return J, gradients, z, a, jax.grad(lambda nudges: losses(thetas, nudges)[0].sum())(zeros)


def evaluate_plain(
    thetas: Sequence[ArrayLike],
    X: ArrayLike,
    Y: ArrayLike,
    lam: float = 0.0,
    hidden: Any = "sigmoid",
    output: Any = "sigmoid",
    loss: str = "cross_entropy",
    sample_weight: ArrayLike | None = None,
) -> Result:
    """As `evaluate`, but compiled for every call. In return, an activation may be any JAX function."""
    functions = [
        spec if callable(spec) else _sloped(*name_and_slope(spec)) for spec in layer_specs(thetas, hidden, output)
    ]
    each_loss = LOSSES[loss_name(output, loss)]
    weights = np.ones(np.shape(X)[0]) if sample_weight is None else sample_weight
    with jax.enable_x64(True):
        arrays = [jnp.asarray(np.asarray(value, np.float64)) for value in (X, Y, lam, weights)]
        compiled = jax.jit(lambda thetas, X, Y, lam, w: differentiate(thetas, X, Y, lam, w, functions, each_loss))
        J, *rest = jax.device_get(compiled([np.asarray(theta, np.float64) for theta in thetas], *arrays))
    return Result(float(J), *rest)


def layer_specs(thetas: Sequence[ArrayLike], hidden: Any, output: Any) -> list[Any]:
    return [*(hidden if isinstance(hidden, list | tuple) else [hidden] * (len(thetas) - 1)), output]


def name_and_slope(spec: str | Mapping[str, float]) -> tuple[str, float]:
    return (spec, 1.0) if isinstance(spec, str) else ("sigmoid", spec["sigmoid"])


def loss_name(output: Any, loss: str) -> str:
    return loss if loss == "squared_error" else f"{output} {loss}"


def _sloped(name: str, slope: float) -> Function:
    return lambda z: ACTIVATIONS[name](slope * z)
