"""Check X, Y, λ and the sample weights against a network, and hand them to the pass as columns.

Nothing here copies a whole array: types are converted, and labels made one-hot, a block at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from manualbp.arrays import Array, finite_range, real_array, real_number
from manualbp.losses import SoftmaxCrossEntropy
from manualbp.memory import FRESH, Memory
from manualbp.network import Network

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
ROW_SUM_TOLERANCE = 1e-6  # lets through probabilities that were computed in float32


@dataclass(frozen=True, eq=False)
class Data:
    X: Array  # (m, n)
    Y: Array  # (m, K), or (m,) class numbers
    weights: Array | None  # (m,)
    classes: int  # K
    dtype: np.dtype[Any]  # of the arithmetic

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: slice | Array) -> "Data":
        weights = None if self.weights is None else self.weights[rows]
        return Data(self.X[rows], self.Y[rows], weights, self.classes, self.dtype)

    @property
    def m(self) -> float:
        """The m of the equations: the number of examples, or the sum of their weights."""
        return float(len(self.X) if self.weights is None else self.weights.sum(dtype=np.float64))

    def columns(self, memory: Memory = FRESH) -> tuple[Array, Array, Array | None]:
        """x (n, m), y (K, m) and the weights (m,), in the type of the arithmetic."""
        y = self.Y.T if self.Y.ndim == 2 else np.arange(self.classes)[:, None] == self.Y
        weights = None if self.weights is None else self.weights.astype(self.dtype, copy=False)
        return as_columns(self.X, self.dtype, memory), memory.copy(y, self.dtype), weights


def as_columns(X: Array, dtype: np.dtype[Any], memory: Memory) -> Array:
    return (X if X.dtype == dtype else memory.copy(X, dtype)).T


def check_data(net: Network, X: ArrayLike, Y: ArrayLike, sample_weight: ArrayLike | None = None) -> Data:
    """Everything but the search of X for NaN, which is slow and which `cost_and_gradient` can put off."""
    inputs = check_inputs(net, X)
    weights = None if sample_weight is None else _check_weights(sample_weight, len(inputs))
    return Data(inputs, _check_targets(net, Y, len(inputs)), weights, net.sizes[-1], arithmetic_type(net, inputs))


def arithmetic_type(net: Network, X: Array) -> np.dtype[Any]:
    return FLOAT32 if net.thetas[0].dtype == X.dtype == FLOAT32 else FLOAT64


def check_lambda(lam: object) -> float:
    value = real_number(lam, "lam")
    if value < 0:
        raise ValueError(f"lam is {value}, which is negative; expected λ ≥ 0. Pass 0 for no penalty.")
    return value


def check_inputs(net: Network, X: ArrayLike) -> Array:
    if not isinstance(net, Network):
        raise TypeError(f"net is a {type(net).__name__}; expected a Network. Make one with Network(thetas).")
    inputs, n = real_array(X, "X"), net.sizes[0]
    if inputs.ndim and not len(inputs):
        raise ValueError(f"X has no rows; expected at least one example of {n} features.")
    if inputs.ndim == 2 and inputs.shape[1] == n:
        return inputs
    if inputs.ndim != 2:
        advice = "Use X.reshape(1, -1) for one example, or X.reshape(len(X), -1) for one row each."
    elif inputs.shape[1] == n + 1 and (inputs[:, 0] == 1).all():
        advice = "It already carries a column of ones. The network adds the bias itself: pass X[:, 1:]."
    elif len(inputs) == n:
        advice = "It looks transposed: pass X.T."
    else:
        advice = "Give the network as many inputs as X has columns."
    raise ValueError(f"X has shape {inputs.shape}; expected (m, {n}), one example in each row. {advice}")


def _check_targets(net: Network, Y: ArrayLike, m: int) -> Array:
    targets, K = real_array(Y, "Y"), net.sizes[-1]
    if targets.shape not in ((m, K), (m, 1), (m,)):
        transposed = targets.shape in ((K, m), (1, m))
        advice = "It looks transposed: pass Y.T." if transposed else "Give Y one row for each row of X."
        raise ValueError(
            f"Y has shape {targets.shape}; expected ({m}, {K}) or ({m},), "
            f"since X has {m} rows and the network has {K} outputs. {advice}"
        )
    low, high = finite_range(targets, "Y")
    if K > 1 and targets.shape != (m, K):
        return _check_labels(targets.reshape(m), K, low, high)
    targets = targets.reshape(m, K)
    if net.loss == "cross_entropy" and (low < 0 or high > 1):
        raise ValueError(
            f"Y runs from {low} to {high}; cross-entropy expects targets in [0, 1]. "
            "Code two classes as 0 and 1, give more classes an output each, or use loss='squared_error'."
        )
    if isinstance(net.loss_function, SoftmaxCrossEntropy):
        for start, chunk in _chunks(targets):
            sums = np.einsum("ik->i", chunk, dtype=np.float64, casting="same_kind")  # @ would wake BLAS's threads
            worst = int(np.argmax(np.abs(sums - 1)))
            if abs(sums[worst] - 1) > ROW_SUM_TOLERANCE:
                raise ValueError(
                    f"Row {start + worst} of Y sums to {sums[worst]:.8g}; softmax expects each row to sum to 1. "
                    "Normalise the rows, or use output='sigmoid' for several labels at once."
                )
    return targets


def _check_labels(labels: Array, K: int, low: float, high: float) -> Array:
    expected = f"expected class numbers 0 to {K - 1}"
    if low < 0:
        raise ValueError(f"Y holds the negative label {low}; {expected}. Renumber the classes from 0.")
    if labels.dtype.kind == "f":
        for _, chunk in _chunks(labels):
            if (fractions := chunk[chunk != np.floor(chunk)]).size:
                raise ValueError(
                    f"Y holds the fractional label {fractions[0]}; {expected}. Pass other targets as (m, {K})."
                )
    if high >= K:
        from_one = low >= 1 and high == K
        advice = "They look counted from 1: pass Y - 1." if from_one else "Give the network one output per class."
        raise ValueError(f"Y holds labels from {low} to {high}; {expected}. {advice}")
    return labels


def _check_weights(sample_weight: ArrayLike, m: int) -> Array:
    weights = real_array(sample_weight, "sample_weight")
    if weights.shape not in ((m,), (m, 1)):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({m},), one for each row of X.")
    low, high = finite_range(weights, "sample_weight")
    if low < 0:
        raise ValueError(f"sample_weight holds the negative weight {low}; expected 0 or more.")
    if high == 0:
        raise ValueError("sample_weight is all zero; expected at least one weight above zero.")
    return weights.reshape(m)


def _chunks(array: Array, rows: int = 65536) -> Iterator[tuple[int, Array]]:
    return ((start, array[start : start + rows]) for start in range(0, len(array), rows))
