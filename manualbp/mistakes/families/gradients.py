"""Mistakes in forming a layer's gradient from a right δ."""

import numpy as np

from manualbp.arrays import Array
from manualbp.mistakes.mistake import Mistake, Variant, sent_back

_WEIGHTS_SUMMED: Variant = {"divisor": lambda p, l: 1, "bias": lambda p, l, column: column / p.m}


def _batch_mean(delta: Array) -> Array:
    return np.broadcast_to(delta.mean(axis=0), delta.shape)


def _in_place_of(right: Array, other: Array) -> Array:
    if other.shape != right.shape:
        raise ValueError("Only layers of equal width can be mixed up.")
    return other


BIAS_GRADIENT_ZERO = Mistake(
    "bias-gradient-zero",
    "gradient",
    "The gradient of the biases is zero.",
    "The biases are spared the penalty, but not the data term. As it is, they never learn.",
    "Give each bias the mean of its δ, and zero the bias column in the penalty alone.",
    [{"bias": lambda p, l, column: 0}],
)
BIAS_GRADIENT_SUMMED = Mistake(
    "bias-gradient-summed",
    "gradient",
    "Every bias in a layer gets the same gradient.",
    "δ is summed over the units as well as the examples.",
    "Give the sum an axis, that of the examples: np.sum(dZ, axis=1, keepdims=True) if they are columns.",
    [
        {"bias": lambda p, l, column: column.sum()},
        {"bias": lambda p, l, column: column.mean()},
    ],
)
BIAS_SCALED_DIFFERENTLY = Mistake(
    "bias-scaled-differently",
    "gradient",
    "The biases' gradient is summed over the examples and the weights' is averaged, or the reverse.",
    "Both belong to one cost, so one of the two moves m times too fast.",
    "Divide both by m, or neither.",
    [
        {"bias": lambda p, l, column: column * p.m},
        _WEIGHTS_SUMMED,
    ],
)
DELTA_AVERAGED_OVER_BATCH = Mistake(
    "delta-averaged-over-batch",
    "gradient",
    "δ is averaged or summed over the batch too soon.",
    "Each example's δ belongs with that example's own inputs and slopes.",
    "Keep a δ for each example, and let the product with the inputs add them up.",
    [
        {"layer_delta": lambda p, l, delta: _batch_mean(delta)},
        {"layer_delta": lambda p, l, delta: _batch_mean(delta) * p.m},
        {"send_back": lambda p, l, delta, *_: sent_back(p, l, _batch_mean(delta))},
    ],
)
WRONG_LAYER_INPUT = Mistake(
    "wrong-layer-input",
    "gradient",
    "A layer's gradient is formed from other values than its input.",
    "A weight's gradient is its unit's δ times the value that the weight multiplied.",
    "Use the very array that the forward pass fed to this layer.",
    [
        {"layer_input": lambda p, l: _in_place_of(p.a[l], p.a[l + 1])},
        {"layer_input": lambda p, l: _in_place_of(p.a[l], p.a[max(l - 1, 0)])},
        {"layer_input": lambda p, l: p.z[l - 1] if l else p.a[0]},
    ],
)
