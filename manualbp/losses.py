"""Each loss beside the δ that it starts at the output. Equation numbers are those of docs/derivation.md.

z, h and y are (K, m). `value` gives one loss for each example. Cross-entropy is taken from z, never from ln h,
which is −∞ once a unit saturates.
"""

from dataclasses import dataclass

import numpy as np

from manualbp.activations import Sigmoid, Softmax, Unit
from manualbp.arrays import Array


@dataclass(frozen=True)
class SigmoidCrossEntropy:
    def value(self, z: Array, h: Array, y: Array) -> Array:
        # (3) −y ln h − (1 − y) ln(1 − h) = max(z, 0) − y·z + ln(1 + exp(−|z|))
        tail = np.abs(z)
        np.log1p(np.exp(np.negative(tail, out=tail), out=tail), out=tail)
        loss = np.maximum(z, 0)
        loss -= y * z
        loss += tail
        return np.asarray(loss.sum(axis=0))

    def delta(self, z: Array, h: Array, y: Array) -> Array:
        return np.subtract(h, y)  # (9)


@dataclass(frozen=True)
class SoftmaxCrossEntropy:
    def value(self, z: Array, h: Array, y: Array) -> Array:
        # (4) −Σ y ln h, where ln h = z − ln Σ exp(z)
        log_h = z - z.max(axis=0)
        log_h -= np.log(np.exp(log_h).sum(axis=0))
        return np.asarray(-(y * log_h).sum(axis=0))

    def delta(self, z: Array, h: Array, y: Array) -> Array:
        return np.subtract(h, y)  # (9)


@dataclass(frozen=True)
class SquaredError:
    output: Unit

    def value(self, z: Array, h: Array, y: Array) -> Array:
        return np.asarray(0.5 * np.square(h - y).sum(axis=0))  # (5)

    def delta(self, z: Array, h: Array, y: Array) -> Array:
        return np.asarray((h - y) * self.output.g_prime(z, h))  # (10)


Loss = SigmoidCrossEntropy | SoftmaxCrossEntropy | SquaredError


def resolve(name: object, output: Unit) -> Loss:
    """The loss called `name`, as it works with this output activation."""
    if name == "squared_error":
        if output == Softmax():
            raise ValueError("A softmax output goes with loss='cross_entropy', not 'squared_error'. Change either.")
        return SquaredError(output)
    if name != "cross_entropy":
        raise ValueError(f"loss is {name!r:.40}, an unknown loss; expected 'cross_entropy' or 'squared_error'.")
    if output == Sigmoid():
        return SigmoidCrossEntropy()
    if output == Softmax():
        return SoftmaxCrossEntropy()
    raise ValueError(
        f"loss='cross_entropy' needs output='sigmoid' (of slope 1) or 'softmax', and the output is {output}. "
        "Pass loss='squared_error' to keep that output."
    )
