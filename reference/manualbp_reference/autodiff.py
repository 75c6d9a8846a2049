"""Ask JAX for the gradient of `cost`, and for the z, a and δ inside it."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

from manualbp_reference.plain import Function, Loss, activations, cost, loss_function
from manualbp_reference.settings import oracle_settings, quick_jit


class Result(NamedTuple):
    """z, a and δ hold one (m, units) array for each layer after the input."""

    cost: float
    gradients: list[NDArray[np.float64]]
    z: list[NDArray[np.float64]]
    a: list[NDArray[np.float64]]
    delta: list[NDArray[np.float64]]


def differentiate(
    thetas: list[Array], X: Array, Y: Array, lam: Array, weights: Array, functions: Sequence[Function], loss: Loss
) -> Any:
    """The fields of a Result, as JAX arrays. `cost` is handed activations and a loss that note what they see."""
    rescale = len(X) / weights.sum()  # `cost` divides by the number of rows, and m is the sum of their weights

    def watched(thetas: list[Array], nudges: list[Array]) -> Any:
        z, a, losses = [], [], []

        def layer(g: Function, nudge: Array, value: Array) -> Array:
            z.append(value + nudge)
            a.append(g(z[-1]))
            return a[-1]

        def weighted(_: Array, h: Array, y: Array) -> Array:
            losses.append(loss(z[-1], h, y))
            return rescale * weights[:, None] * losses[0]

        *hidden, output = (partial(layer, g, nudge) for g, nudge in zip(functions, nudges, strict=True))
        J = cost(thetas, X, Y, rescale * lam, hidden, output, weighted)
        return (J, losses[0].sum()), (z, a)

    # δ = ∂ loss / ∂z is the derivative by a zero that is added to z. One forward pass serves both derivatives.
    zeros = [jnp.zeros((len(X), len(theta))) for theta in thetas]
    (J, _), pull_back, (z, a) = jax.vjp(watched, thetas, zeros, has_aux=True)
    gradients, _ = pull_back((1.0, 0.0))  # of J
    _, delta = pull_back((0.0, 1.0))  # of the summed loss
    return J, gradients, z, a, delta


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
    function = partial(
        differentiate, functions=activations(len(thetas), hidden, output), loss=loss_function(output, loss)
    )
    weights = np.ones(np.shape(X)[0]) if sample_weight is None else sample_weight
    arrays = [np.asarray(value, np.float64) for value in (X, Y, lam, weights)]
    with oracle_settings():
        J, *rest = jax.device_get(quick_jit(function)([np.asarray(theta, np.float64) for theta in thetas], *arrays))
    return Result(float(J), *rest)
