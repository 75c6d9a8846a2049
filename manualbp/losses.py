"""Each loss beside the δ that it starts at the output. Equation numbers are those of docs/derivation.md.

z, h and y are (K, m). `value` gives the loss of each example, (m,), or its terms, (K, m), if they are not added yet.
Cross-entropy is taken from z, never from ln h, which is −∞ once a unit saturates.
"""

from dataclasses import dataclass

import numpy as np

from manualbp.activations import Sigmoid, Softmax, Unit
from manualbp.arrays import FEW, Array
from manualbp.memory import Memory

MANY_TERMS = 500  # on fewer, the calls take longer than the logarithms
MOST_FACTORS = 100  # of ½ or more each, so that their product cannot underflow, even in float32
FEW_DIGITS = 1e-3  # the logarithm of a number this close to 1 has lost three digits


@dataclass(frozen=True)
class SigmoidCrossEntropy:
    def value(self, z: Array, h: Array, y: Array, memory: Memory) -> Array:
        if z.size < FEW:  # the fewest calls, though logaddexp is slow for each entry
            yz = y * z
            return np.asarray(np.logaddexp(-yz, z - yz))  # (3) ln(1 + exp z) − y·z

        # (3) −y ln h − (1 − y) ln(1 − h) = max(z, 0) − y·z + ln(1 + exp(−|z|))
        loss, spare = np.maximum(z, 0.0, out=memory.like(z)), memory.like(z)
        loss -= np.multiply(y, z, out=spare)
        if z.size >= MANY_TERMS and len(z) <= MOST_FACTORS:
            # Each ln(1 + exp(−|z|)) is −ln max(h, 1 − h), so one logarithm can serve for all the outputs.
            likelier = np.maximum(h, np.subtract(1, h, out=spare), out=spare)
            tails = -np.log(likelier.prod(axis=0))
            if tails.sum() > FEW_DIGITS * z.size:
                return np.asarray(loss.sum(axis=0) + tails)
        np.exp(np.negative(np.abs(z, out=spare), out=spare), out=spare)
        loss += np.log1p(spare, out=spare)
        return loss

    def delta(self, z: Array, h: Array, y: Array, memory: Memory) -> Array:
        return np.subtract(h, y, out=memory.like(h))  # (9)


@dataclass(frozen=True)
class SoftmaxCrossEntropy:
    def value(self, z: Array, h: Array, y: Array, memory: Memory) -> Array:
        # (4) −Σ y ln h. As h is proportional to exp(z), ln h = z − max z + ln max h, and max h is at least 1/K.
        log_h = np.subtract(z, z.max(axis=0), out=memory.like(z))
        log_h += np.log(h.max(axis=0))
        return np.asarray(-np.multiply(y, log_h, out=log_h).sum(axis=0))

    def delta(self, z: Array, h: Array, y: Array, memory: Memory) -> Array:
        return np.subtract(h, y, out=memory.like(h))  # (9)


@dataclass(frozen=True)
class SquaredError:
    output: Unit

    def value(self, z: Array, h: Array, y: Array, memory: Memory) -> Array:
        miss = np.subtract(h, y, out=memory.like(h))
        return np.asarray(0.5 * np.square(miss, out=miss).sum(axis=0))  # (5)

    def delta(self, z: Array, h: Array, y: Array, memory: Memory) -> Array:
        miss = np.subtract(h, y, out=memory.like(h))
        return np.multiply(miss, self.output.g_prime(z, h, memory), out=miss)  # (10)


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
