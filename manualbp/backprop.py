"""The one forward pass and the one backward pass. Equation numbers are those of docs/derivation.md.

Callers give examples in rows. Inside, as in the equations, each example is a column: z, a and δ are (units, m).
Θ = [b | W], so no column of ones is ever built. Lists count layers from 0, and a[0] is the input, so layer l takes
a[l] to z[l] and a[l + 1]. `memory` only says where an array is put: `memory.product(W, a)` is W @ a.
"""

import math
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from manualbp.arrays import Array, require_finite
from manualbp.blocks import Sums, add_up, blocks, strips
from manualbp.data import Data, arithmetic_type, as_columns, check_data, check_inputs, check_lambda
from manualbp.display import counted, norm, span, table
from manualbp.memory import FRESH, Memory, workspace
from manualbp.network import Network
from manualbp.sums import all_finite, inner, ones_vector, total

# A saturated unit overflows or underflows in exp on its way to the right answer. A real overflow shows in the result.
quietly = np.errstate(over="ignore", under="ignore", invalid="ignore")


@quietly
def forward(
    net: Network, x: Array, memory: Memory = FRESH, *, layers: int | None = None, keep_z: bool = False
) -> tuple[list[Array], list[Array]]:
    """z and a of each layer. To spare the cache, a hidden layer's a overwrites its z unless `keep_z` is set."""
    z, a = [], [x]
    for l, theta in enumerate(net.thetas[:layers]):
        b, W = theta[:, :1], theta[:, 1:]
        z.append(memory.product(W, a[l]))  # (1) z = W a + b
        z[l] += b
        needed = keep_z or len(z) == len(net.thetas)  # the loss is taken from the last z
        a.append(net.activations[l].g(memory.copy(z[l], x.dtype) if needed else z[l]))  # (2) a = g(z)
    return z, a


def backward(
    net: Network, z: list[Array], a: list[Array], y: Array, w: Array | None, memory: Memory
) -> tuple[list[Array], list[Array]]:
    """δ of each layer, and Δ: the derivative of the summed loss by each Θ, in new arrays. `w` weights the examples."""
    delta = [net.loss_function.delta(z[-1], a[-1], y, memory)]  # (9) or (10)
    for l in reversed(range(1, len(net.thetas))):
        W = net.thetas[l][:, 1:]
        delta.insert(0, memory.product(W.T, delta[0]))  # (11) δ = (Wᵀ δ_next) ⊙ g′(z)
        delta[0] *= net.activations[l - 1].g_prime(z[l - 1], a[l], memory)

    Delta, ones = [], ones_vector(y.shape[1], y.dtype)
    for l, theta in enumerate(net.thetas):
        Delta.append(np.empty(theta.shape, y.dtype))
        weighted = delta[l] if w is None else np.multiply(delta[l], w, out=memory.like(delta[l]))
        Delta[l][:, 0] = weighted.dot(ones)  # (13) Δ = [δ 1 | δ aᵀ], a sum over the examples
        np.matmul(weighted, a[l].T, out=Delta[l][:, 1:])
    return delta, Delta


def summed_loss(net: Network, z: list[Array], a: list[Array], y: Array, w: Array | None, memory: Memory) -> float:
    loss = net.loss_function.value(z[-1], a[-1], y, memory)  # (3), (4) or (5)
    return total(loss if w is None else loss * w)


def average_and_penalise(
    net: Network, loss: float, Delta: list[Array], m: float, lam: float, dtype: np.dtype[Any]
) -> tuple[float, list[Array]]:
    """J and ∂J/∂Θ from the sums over examples. Each Δ becomes its gradient. Δ is empty if only J is wanted."""
    if not lam:
        return loss / m, [np.divide(D, m, out=D) for D in Delta]

    J = loss / m
    for theta, D in strips(net.thetas, Delta):
        penalty = np.multiply(lam / m, theta, dtype=dtype)
        penalty[:, 0] = 0  # the bias column is left alone
        J += inner(penalty, theta) / 2  # (6) J = Σ loss / m + (λ/2m) Σ ‖W‖²
        if D is not None:
            D /= m  # (14) ∂J/∂Θ = Δ/m + (λ/m) [0 | W]
            D += penalty
    return J, Delta


@quietly
def evaluate(net: Network, data: Data, lam: float, *, m: float | None = None, gradient: bool = True) -> Sums:
    """J and its gradient on data that has been checked already, a block of rows at a time."""

    def sums(block: Data, memory: Memory) -> Sums:
        x, y, w = block.columns(memory)
        z, a = forward(net, x, memory)
        return summed_loss(net, z, a, y, w, memory), (backward(net, z, a, y, w, memory)[1] if gradient else [])

    loss, Delta = add_up(sums, net, data)
    return average_and_penalise(net, loss, Delta, m or data.m, lam, data.dtype)


@dataclass(frozen=True, eq=False)
class Layer:
    """One layer's values, each (m, units). δ is ∂ loss / ∂z for each example, without 1/m or its sample weight."""

    z: Array
    a: Array
    delta: Array


@dataclass(frozen=True, eq=False, repr=False)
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

    def __repr__(self) -> str:
        return f"<{self._title()}; see .gradients and .layers>"

    def _repr_html_(self) -> str:
        rows = [
            (l, layer.z.shape[1], span(layer.z), span(layer.a), span(layer.delta), norm(gradient))
            for l, (layer, gradient) in enumerate(zip(self.layers, self.gradients, strict=True))
        ]
        return table(self._title(), ["layers[i]", "units", "z", "a", "delta", "gradient norm"], rows)

    def _title(self) -> str:
        examples, layers = counted(len(self.layers[0].z), "example"), counted(len(self.layers), "layer")
        return f"Trace of {examples} through {layers}: cost {self.cost:.6g}"


def predict(net: Network, X: ArrayLike, layer: int | None = None) -> Array:
    """The outputs h, (m, K), or the activations of `layer`, where 0 is the input."""
    inputs = check_inputs(net, X)
    require_finite(inputs, "X")
    depth = len(net.thetas)
    if layer is not None and not (isinstance(layer, int | np.integer) and 0 <= layer <= depth):
        raise ValueError(f"layer is {layer!r}; expected an integer from 0 (the input) to {depth} (the output).")
    result = np.empty((len(inputs), net.sizes[depth if layer is None else layer]), arithmetic_type(net, inputs))
    for rows in blocks(len(inputs)):
        with workspace(net.sizes, len(inputs)) as memory:
            _, a = forward(net, as_columns(inputs[rows], result.dtype, memory), memory, layers=layer)
            result[rows] = a[-1].T
    _expect_finite(inputs, float(np.maximum(-result.min(), result.max())))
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


@quietly
def backprop(
    net: Network, X: ArrayLike, Y: ArrayLike, lam: float = 0.0, sample_weight: ArrayLike | None = None
) -> Trace:
    """The same pass as `cost_and_gradient`, keeping z, a and δ of every layer."""
    data, lam = check_data(net, X, Y, sample_weight), check_lambda(lam)
    x, y, w = data.columns()
    z, a = forward(net, x, keep_z=True)
    delta, Delta = backward(net, z, a, y, w, FRESH)
    loss = summed_loss(net, z, a, y, w, FRESH)
    J, gradients = average_and_penalise(net, loss, Delta, data.m, lam, data.dtype)
    _expect_finite(data.X, J, *gradients)
    layers = tuple(Layer(z[l].T, a[l + 1].T, delta[l].T) for l in range(len(z)))
    return Trace(J, tuple(gradients), layers, (x.T.copy(), net.thetas[0]))  # a copy, as the caller may change X


def _expect_finite(X: Array, number: float, *arrays: Array) -> None:
    if not (math.isfinite(number) and all(map(all_finite, arrays))):
        require_finite(X, "X")
        message = "The result is not finite, though X and the weights are. Scale them down, or use float64."
        warnings.warn(message, RuntimeWarning, stacklevel=3)
