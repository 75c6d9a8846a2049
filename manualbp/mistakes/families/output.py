"""Mistakes in the loss, and in the output δ."""

import math

from manualbp.mistakes.mistake import Mistake
from manualbp.mistakes.recipe import STEPS

SIGN_FLIPPED = Mistake(
    "sign-flipped",
    "either",
    "The data term, or a part of it, has the wrong sign.",
    "A loss is never negative, and its gradient points uphill.",
    "Use −y·ln h − (1 − y)·ln(1 − h) for cross-entropy, and h − y in the output δ.",
    [
        {"sign": lambda p, l: -1},
        {"negative_term": lambda p, l: -STEPS["negative_term"](p, l)},
        {"positive_term": lambda p, l: -STEPS["positive_term"](p, l)},
    ],
)
LOG_BASE_10 = Mistake(
    "log-base-10",
    "cost",
    "The logarithm is to base 10.",
    "δ = h − y holds for the natural logarithm. This cost is 2.303 times too small.",
    "Use log, not log10.",
    [{"log_unit": lambda p, l: math.log(10)}],
)
NEGATIVE_TERM_MISSING = Mistake(
    "negative-term-missing",
    "cost",
    "The cost has no (1 − y)·ln(1 − h).",
    "Sigmoid outputs do not compete as softmax's do, so without it, outputs that are all 1 cost nothing.",
    "Use −y·ln h − (1 − y)·ln(1 − h), summed over the outputs.",
    [{"negative_term": lambda p, l: 0}],
)
EXTRA_OUTPUT_DERIVATIVE = Mistake(
    "extra-output-derivative",
    "gradient",
    "The output δ is (h − y)·g′, but the cost is cross-entropy.",
    "The derivative of the logarithm has cancelled g′ already. That form belongs to squared error.",
    "Use δ = h − y at the output.",
    [{"through_output": lambda p, l: True}],
)
MISSING_OUTPUT_DERIVATIVE = Mistake(
    "missing-output-derivative",
    "gradient",
    "The output δ is h − y, but the cost is squared error.",
    "Only cross-entropy cancels the output's g′.",
    "Use δ = (h − y)·g′(z) at the output, or change the cost to cross-entropy.",
    [{"through_output": lambda p, l: False}],
)
SOFTMAX_DIAGONAL_ONLY = Mistake(
    "softmax-diagonal-only",
    "gradient",
    "Softmax is differentiated entry by entry, as h·(1 − h).",
    "Each output of a softmax depends on every z, and this keeps only the diagonal of its Jacobian.",
    "For an incoming gradient d, use h·(d − Σ d·h). With cross-entropy, that is h − y.",
    [{"miss": lambda p, l: -p.y * (1 - p.h) if p.softmax else p.h - p.y}],
)
