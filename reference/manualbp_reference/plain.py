"""The specification: the cost, short enough to check by eye. Examples are rows, and column 0 of Θ is the bias."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

Function = Callable[[Array], Array]
Loss = Callable[[Array, Array, Array], Array]  # (z, h, y) to the loss of each output


def cost(
    thetas: Sequence[Any],
    X: Any,
    Y: Any,
    lam: Any = 0.0,
    hidden: Any = "sigmoid",
    output: Any = "sigmoid",
    loss: str | Loss = "cross_entropy",
) -> Array:
    """J, as a plain JAX function for `jax.grad`, `jit` or `vmap`. An activation is a name or any JAX function."""
    a = jnp.atleast_2d(jnp.asarray(X))
    m, squares = len(a), []
    for theta, g in zip(map(jnp.asarray, thetas), activations(len(thetas), hidden, output), strict=True):
        b, W = theta[:, :1], theta[:, 1:]
        z = a @ W.T + b.T
        a = g(z)
        squares.append((W**2).sum())
    losses = loss_function(output, loss)(z, a, targets(jnp.asarray(Y), *a.shape))
    J: Array = losses.sum() / m + lam / (2 * m) * sum(squares)
    return J


class Kind(NamedTuple):
    g: Callable[[Array, Any], Array]  # of z and a slope
    slope: float | None = None  # the default, if it takes one


# The library forms matter: 1/(1 + exp(−z)) differentiates to NaN at z = −720, maximum(z, 0) to ½ at 0, and
# max(z, 0) + log1p(exp(−|z|)) to 0 at 0, where the truth is ½.
ACTIVATIONS = {
    "sigmoid": Kind(lambda z, s: jax.nn.sigmoid(s * z), slope=1.0),
    "tanh": Kind(lambda z, _: jnp.tanh(z)),
    "relu": Kind(lambda z, _: jax.nn.relu(z)),
    "leaky_relu": Kind(lambda z, s: jnp.where(z > 0, z, s * z), slope=0.01),
    "gelu": Kind(lambda z, _: jax.nn.gelu(z, approximate=False)),
    "softplus": Kind(lambda z, _: jax.nn.softplus(z)),
    "linear": Kind(lambda z, _: z),
    "softmax": Kind(lambda z, _: jax.nn.softmax(z)),
}
LOSSES: dict[str, Loss] = {
    "sigmoid cross_entropy": lambda z, h, y: -y * jax.nn.log_sigmoid(z) - (1 - y) * jax.nn.log_sigmoid(-z),
    "softmax cross_entropy": lambda z, h, y: -y * jax.nn.log_softmax(z),
    "squared_error": lambda z, h, y: (h - y) ** 2 / 2,
}


def targets(Y: Any, m: int, K: int) -> Any:
    """Y as an (m, K) matrix. Class numbers become one-hot rows, and a number that is no class becomes NaN."""
    if Y.shape not in [(m, K), (m, 1), (m,)] and not (m == 1 and Y.shape in [(K,), ()]):
        raise ValueError(f"Y has shape {Y.shape}; expected ({m}, {K}), or {m} class numbers.")
    if Y.size == m * K:
        return Y.reshape(m, K)
    hot = Y.reshape(m, 1) == np.arange(K)[None]
    xp = Y.__array_namespace__()  # NumPy or JAX
    return xp.where(hot.any(axis=1, keepdims=True), hot.astype(float), np.nan)


def activations(layers: int, hidden: Any, output: Any) -> list[Function]:
    def named(name: str, slope: float) -> Function:
        return lambda z: ACTIVATIONS[name].g(z, slope)

    return [spec if callable(spec) else named(*name_and_slope(spec)) for spec in layer_specs(layers, hidden, output)]


def layer_specs(layers: int, hidden: Any, output: Any) -> list[Any]:
    if not isinstance(hidden, list | tuple):
        return [hidden] * (layers - 1) + [output]
    if len(hidden) != layers - 1:
        raise ValueError(f"hidden lists {len(hidden)} activations; expected {layers - 1}, one for each hidden layer.")
    return [*hidden, output]


def name_and_slope(spec: object) -> tuple[str, float]:
    for name, kind in ACTIVATIONS.items():
        if spec == name:
            return name, kind.slope or 0.0
        if kind.slope and isinstance(spec, Mapping) and list(spec) == [name]:
            return name, spec[name]
    raise ValueError(f'Unknown activation {spec!r:.40}; expected one of {", ".join(ACTIVATIONS)}, or {{"sigmoid": 2}}.')


def loss_function(output: Any, loss: str | Loss) -> Loss:
    return loss if callable(loss) else LOSSES[loss_name(output, loss)]


def loss_name(output: Any, loss: str) -> str:
    name = loss if loss == "squared_error" else f"{'sigmoid' if output == {'sigmoid': 1} else output} {loss}"
    if name not in LOSSES:
        raise ValueError(
            f"loss is {loss!r:.40} and output is {output!r:.40}; "
            "expected 'cross_entropy' with 'sigmoid' or 'softmax', or 'squared_error'."
        )
    return name
