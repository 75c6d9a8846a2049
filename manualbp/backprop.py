"""The one forward pass and the one backward pass. Equation numbers are those of docs/derivation.md.

Callers give examples in rows. Inside, as in the equations, each example is a column: z, a and δ are (units, m).
Θ = [b | W], so no column of ones is ever built. Lists count layers from 0, and a[0] is the input, so layer l takes
a[l] to z[l] and a[l + 1].
"""

import warnings
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from manualbp.arrays import Array, require_finite
from manualbp.blocks import Sums, add_up, blocks
from manualbp.data import Data, arithmetic_type, check_data, check_inputs, check_lambda
from manualbp.network import Network

# A saturated unit overflows or underflows in exp on its way to the right answer. A real overflow shows in the result.
quietly = np.errstate(over="ignore", under="ignore", invalid="ignore")


@quietly
def forward(
    net: Network, x: Array, *, layers: int | None = None, keep_z: bool = False
) -> tuple[list[Array], list[Array]]:
    """z and a of each layer. To spare the cache, a hidden layer's a overwrites its z unless `keep_z` is set."""
    z, a = [], [x]
    for theta, unit in zip(net.thetas[:layers], net.activations, strict=False):
        b, W = theta[:, :1], theta[:, 1:]
        z.append(W @ a[-1])  # (1) z = W a + b
        z[-1] += b
        needed = keep_z or len(z) == len(net.thetas)  # the loss is taken from the last z
        a.append(unit.g(z[-1].copy() if needed else z[-1]))  # (2) a = g(z)
    return z, a


@quietly
def backward(
    net: Network, z: list[Array], a: list[Array], y: Array, w: Array | None
) -> tuple[list[Array], list[Array]]:
    """δ of each layer, and Δ: the derivative of the summed loss by each Θ. `w` weights the examples."""
    delta = [net.loss_function.delta(z[-1], a[-1], y)]  # (9) or (10)
    for l in reversed(range(1, len(net.thetas))):
        W = net.thetas[l][:, 1:]
        delta.insert(0, W.T @ delta[0])  # (11) δ = (Wᵀ δ_next) ⊙ g′(z)
        delta[0] *= net.activations[l - 1].g_prime(z[l - 1], a[l])

    Delta = [np.empty(theta.shape, y.dtype) for theta in net.thetas]
    for l in range(len(net.thetas)):
        weighted = delta[l] if w is None else delta[l] * w
        weighted.sum(axis=1, out=Delta[l][:, 0])  # (13) Δ = δ [1, a]ᵀ, summed over the examples
        np.matmul(weighted, a[l].T, out=Delta[l][:, 1:])
    return delta, Delta


@quietly
def summed_loss(net: Network, z: list[Array], a: list[Array], y: Array, w: Array | None) -> float:
    loss = net.loss_function.value(z[-1], a[-1], y)  # (3), (4) or (5)
    return float((loss if w is None else loss * w).sum(dtype=np.float64))


@quietly
def average_and_penalise(net: Network, loss: float, Delta: list[Array], m: float, lam: float) -> Sums:
    """J and ∂J/∂Θ from the sums over examples. Δ becomes the gradient in place, and is empty if only J is wanted."""
    J = loss / m  # (6) J = Σ loss / m + (λ/2m) Σ ‖W‖²
    for D in Delta:
        D *= 1 / m  # (14) ∂J/∂Θ = Δ/m + (λ/m) [0 | W]
    if lam:
        for l, theta in enumerate(net.thetas):
            W = theta[:, 1:]  # the bias column is left alone
            J += lam / (2 * m) * float(np.vecdot(W, W, dtype=np.float64).sum())
            if Delta:
                penalty = np.multiply(lam / m, theta, dtype=Delta[l].dtype)
                penalty[:, 0] = 0
                Delta[l] += penalty
    return J, Delta


def evaluate(net: Network, data: Data, lam: float, *, m: float | None = None, gradient: bool = True) -> Sums:
    """J and its gradient on data that has been checked already, a block of rows at a time."""

    def sums(block: Data) -> Sums:
        x, y, w = block.columns()
        z, a = forward(net, x)
        return summed_loss(net, z, a, y, w), (backward(net, z, a, y, w)[1] if gradient else [])

    return average_and_penalise(net, *add_up(sums, net, data), m or data.m, lam)


@dataclass(frozen=True, eq=False)
class Layer:
    """One layer's values, each (m, units). δ is ∂ loss / ∂z for each example, without 1/m or its sample weight."""

    z: Array
    a: Array
    delta: Array


@dataclass(frozen=True, eq=False)
class Trace:
    """All that one pass computed. `layers[0]` is the first layer after the input."""

    cost: float
    gradients: tuple[Array, ...]
    layers: tuple[Layer, ...]
    _given: tuple[Array, Array] | None = field(default=None, repr=False)  # X and the first Θ

    @cached_property
    def input_gradient(self) -> Array:
        """∂ loss / ∂x of each example, (m, n). Like δ, it has no 1/m, sample weight or penalty."""
        _, theta = self._inputs()
        return np.asarray(self.layers[0].delta @ theta[:, 1:])  # (11) once more, where there is no g′

    @cached_property
    def example_gradients(self) -> tuple[Array, ...]:
        """∂ loss / ∂Θ of each example, one (m, units, inputs + 1) array for each Θ: the terms of the sum in (12)."""
        X, _ = self._inputs()
        below = [X, *(layer.a for layer in self.layers[:-1])]
        return tuple(
            layer.delta[:, :, None] * np.insert(a, 0, 1, axis=1)[:, None, :]
            for layer, a in zip(self.layers, below, strict=True)
        )

    def _inputs(self) -> tuple[Array, Array]:
        if self._given is None:
            raise ValueError("This Trace does not hold its inputs. Make a new one with backprop().")
        return self._given


def predict(net: Network, X: ArrayLike, layer: int | None = None) -> Array:
    """The outputs h, (m, K), or the activations of `layer`, where 0 is the input."""
    inputs = check_inputs(net, X)
    require_finite(inputs, "X")
    depth = len(net.thetas)
    if layer is not None and not (isinstance(layer, int | np.integer) and 0 <= layer <= depth):
        raise ValueError(f"layer is {layer!r}; expected an integer from 0 (the input) to {depth} (the output).")
    result = np.empty((len(inputs), net.sizes[depth if layer is None else layer]), arithmetic_type(net, inputs))
    for rows in blocks(len(inputs)):
        _, a = forward(net, inputs[rows].T.astype(result.dtype, copy=False), layers=layer)
        result[rows] = a[-1].T
    _expect_finite(inputs, result.min(), result.max())
    return result


def cost(net: Network, X: ArrayLike, Y: ArrayLike, lam: float = 0.0, sample_weight: ArrayLike | None = None) -> float:
    """J: the mean loss, plus λ/2m times the squares of all the weights but the biases."""
    data = check_data(net, X, Y, sample_weight)
    require_finite(data.X, "X")
    J, _ = evaluate(net, data, check_lambda(lam), gradient=False)
    _expect_finite(data.X, J)
    return J


def cost_and_gradient(
    net: Network, X: ArrayLike, Y: ArrayLike, lam: float = 0.0, sample_weight: ArrayLike | None = None
) -> tuple[float, tuple[Array, ...]]:
    """J, and its derivative by each Θ. Memory does not grow with m."""
    data = check_data(net, X, Y, sample_weight)
    J, gradients = evaluate(net, data, check_lambda(lam))
    _expect_finite(data.X, J, *gradients)  # a NaN or infinity in X always reaches the gradient
    return J, tuple(gradients)


def backprop(
    net: Network, X: ArrayLike, Y: ArrayLike, lam: float = 0.0, sample_weight: ArrayLike | None = None
) -> Trace:
    """The same pass as `cost_and_gradient`, keeping z, a and δ of every layer."""
    data, lam = check_data(net, X, Y, sample_weight), check_lambda(lam)
    x, y, w = data.columns()
    z, a = forward(net, x, keep_z=True)
    delta, Delta = backward(net, z, a, y, w)
    J, gradients = average_and_penalise(net, summed_loss(net, z, a, y, w), Delta, data.m, lam)
    _expect_finite(data.X, J, *gradients)
    layers = tuple(Layer(z[l].T, a[l + 1].T, delta[l].T) for l in range(len(z)))
    return Trace(J, tuple(gradients), layers, (x.T.copy(), net.thetas[0]))  # a copy, as the caller may change X


def _expect_finite(X: Array, *results: ArrayLike) -> None:
    if not all(np.isfinite(result).all() for result in results):
        require_finite(X, "X")
        message = "The result is not finite, though X and the weights are. Scale them down, or use float64."
        warnings.warn(message, RuntimeWarning, stacklevel=3)
