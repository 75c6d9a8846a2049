"""Mistakes in the mean over the examples."""

import math
from collections.abc import Callable

import numpy as np

from manualbp.arrays import Array
from manualbp.mistakes.mistake import Mistake, Variant, zeroed
from manualbp.mistakes.recipe import Pass

ONCE = "Add up over all the examples, then divide by m once."
SIZES: list[Callable[[Pass, int], int]] = [
    lambda p, l: p.a[1].shape[1],
    lambda p, l: p.a[0].shape[1],
    lambda p, l: p.y.shape[1],
    lambda p, l: p.a[0].shape[1] + 1,
    lambda p, l: p.a[1].shape[1] + 1,
    lambda p, l: p.a[l].shape[1],
    lambda p, l: p.a[l + 1].shape[1],
]


def _wrong_size(size: Callable[[Pass, int], int]) -> list[Variant]:
    return [{"divisor": size}, {"penalty_divisor": size}]


def _without_example(index: int) -> Variant:
    return {"examples": lambda p, l: zeroed(p.w, index)}


def _shrinking(p: Pass, l: int) -> Array:
    """What is left of each example when the running sum is divided by m after every one, bar the last division."""
    return np.asarray(p.w * np.exp(-math.log(p.m) * np.arange(len(p.w))[::-1]))


NOT_AVERAGED = Mistake(
    "not-averaged",
    "either",
    "The sum over examples is not divided by m.",
    "The cost is a mean, so both it and its gradient carry 1/m.",
    ONCE,
    [{"divisor": lambda p, l: 1}],
)
AVERAGED_TWICE = Mistake(
    "averaged-twice",
    "either",
    "The sum over examples is divided by m twice.",
    "A mean, or a δ that has 1/m in it, is averaged already.",
    ONCE,
    [{"divisor": lambda p, l: p.m**2}, {"bias": lambda p, l, column: column / p.m}],
)
AVERAGED_PER_LAYER = Mistake(
    "averaged-per-layer",
    "gradient",
    "δ is divided by m again at every layer.",
    "The cost has one 1/m, so early layers get gradients that are far too small.",
    "Send δ back without 1/m, and divide only the sums Δ.",
    [{"rescale": lambda p, l: 1 / p.m}],
)
AVERAGED_INSIDE_LOOP = Mistake(
    "averaged-inside-loop",
    "gradient",
    "The running sum is divided by m after every example.",
    "Early examples are divided again and again, until only the last few count.",
    "Move the division, and the penalty, out of the loop over examples.",
    [
        {"examples": _shrinking},
        {"examples": _shrinking, "penalty_factor": lambda p, l: _shrinking(p, l).sum()},  # the penalty is in there too
    ],
)
AVERAGED_OVER_OUTPUTS = Mistake(
    "averaged-over-outputs",
    "either",
    "The mean is taken over outputs as well as examples.",
    "The loss of one example is the sum over its K outputs, so the result is K times too small.",
    "Sum, and divide by m. np.mean and Y.size count m·K entries.",
    [{"divisor": lambda p, l: p.m * p.y.shape[1]}],
)
DIVIDED_BY_WRONG_SIZE = Mistake(
    "divided-by-wrong-size",
    "either",
    "A sum is divided by a layer's width, not by m.",
    "m is the number of examples. It was read from the wrong axis, or overwritten.",
    "Check the shape that m comes from, and that no loop reuses its name.",
    [variant for size in SIZES for variant in _wrong_size(size)],
)
LAST_EXAMPLE_ONLY = Mistake(
    "last-example-only",
    "either",
    "Only the last example counts.",
    "Each turn of the loop replaces the sum, or the addition stands after the loop.",
    "Start from zero before the loop, and use += inside it.",
    [{"examples": lambda p, l: zeroed(p.w, slice(-1))}],
)
SKIPS_AN_EXAMPLE = Mistake(
    "skips-an-example",
    "either",
    "The first or the last example is left out.",
    "The loop makes m − 1 turns.",
    "Loop over range(m); in Octave, 1:m.",
    [_without_example(0), _without_example(-1)],
)
