"""Mistakes in the penalty on the weights."""

from manualbp.mistakes.mistake import Mistake, shifted, zeroed
from manualbp.mistakes.recipe import without_bias

RATE = "Use λ/(2m) times ΣW² in the cost, and λ/m times W in the gradient, or your course's own pair."
COLUMNS = "In every layer, penalise all the columns but the first: [:, 1:], or in Octave (:, 2:end)."
ALL = slice(None)
PENALTY_ON_BIAS = Mistake(
    "penalty-on-bias",
    "either",
    "The penalty includes the biases.",
    "A bias only shifts a unit, so the standard cost leaves it free.",
    "Penalise the weights alone. Where the biases are the first column, take [:, 1:], or in Octave (:, 2:end).",
    [{"penalised": lambda p, l, _: p.thetas[l]}],
)
PENALTY_SKIPS_FIRST_ROW = Mistake(
    "penalty-skips-first-row",
    "either",
    "The penalty leaves out the first row of a layer.",
    "A row is one unit's weights. The biases are the first column.",
    "Slice columns, not rows: [:, 1:] for [1:, :].",
    [
        {"penalised": lambda p, l, _: zeroed(p.thetas[l], 0)},
        {"penalised": lambda p, l, _: zeroed(p.thetas[l], 0, (ALL, 0))},
    ],
)
PENALTY_SKIPS_LAST_COLUMN = Mistake(
    "penalty-skips-last-column",
    "either",
    "The penalty leaves out the last column of a layer.",
    "That column holds real weights. The biases are the first column.",
    COLUMNS,
    [
        {"penalised": lambda p, l, _: zeroed(p.thetas[l], (ALL, -1))},
        {"penalised": lambda p, l, _: shifted(p.thetas[l], 0)},
        {"penalised": lambda p, l, _: zeroed(p.thetas[l], (ALL, 0), (ALL, -1))},
    ],
)
PENALTY_SKIPS_FIRST_WEIGHT = Mistake(
    "penalty-skips-first-weight",
    "either",
    "The penalty leaves out the first column of real weights, as well as the biases.",
    "The bias column was dropped twice, or the slice starts one too late.",
    COLUMNS,
    [{"penalised": lambda p, l, _: zeroed(p.thetas[l], (ALL, slice(2)))}],
)
PENALTY_SKIPS_LAYER = Mistake(
    "penalty-skips-layer",
    "either",
    "The penalty leaves out a layer.",
    "It sums over the weights of every layer, the first and the last included.",
    "Give every layer its term, and check the range of the loop over layers.",
    [{"penalty_factor": lambda p, l: 0}],
    layers="some",
)
PENALTY_MISSING = Mistake(
    "penalty-missing",
    "either",
    "λ is taken and has no effect.",
    "The penalty belongs in both the cost and its gradient.",
    "Add λ/(2m) times ΣW² to the cost, and λ/m times W to the gradient, leaving out the biases.",
    [{"penalty_factor": lambda p, l: 0}],
    layers="all",
)
PENALTY_NOT_AVERAGED = Mistake(
    "penalty-not-averaged",
    "either",
    "The penalty is m times too large.",
    "It is divided by m, like the data term.",
    RATE,
    [{"penalty_divisor": lambda p, l: 1}],
)
PENALTY_AVERAGED_TWICE = Mistake(
    "penalty-averaged-twice",
    "either",
    "The penalty is divided by m once too often.",
    "It was added before a division by m that was meant for the data term alone.",
    "Average the data term first, and add the penalty afterwards.",
    [{"penalty_divisor": lambda p, l: p.m**2}],
)
PENALTY_TIMES_M = Mistake(
    "penalty-times-m",
    "either",
    "The penalty is multiplied by m where it should be divided.",
    "lam / 2 * m is read from left to right, as (λ/2)·m.",
    "Write lam / (2 * m) in the cost, and lam / m in the gradient.",
    [{"penalty_divisor": lambda p, l: 1 / p.m}],
)
PENALTY_DOUBLED = Mistake(
    "penalty-doubled",
    "either",
    "The penalty is twice too large.",
    "The ½ in the cost is there to cancel the 2 that comes from differentiating W².",
    RATE,
    [{"penalty_factor": lambda p, l: 2}],
)
PENALTY_HALVED = Mistake(
    "penalty-halved",
    "either",
    "The penalty is half what it should be.",
    "Differentiating W² brings a factor of 2, so the gradient's factor is twice the cost's.",
    RATE,
    [{"penalty_factor": lambda p, l: 0.5}],
)
PENALTY_SIGN = Mistake(
    "penalty-sign",
    "either",
    "The penalty is subtracted.",
    "That rewards large weights. Often the minus of the cross-entropy has reached too far.",
    "Add the penalty, outside any bracket that is negated.",
    [{"penalty_sign": lambda p, l: -1}],
)
PENALTY_BIAS_ONES = Mistake(
    "penalty-bias-ones",
    "gradient",
    "The penalty's bias column is filled with ones.",
    "The penalty does not depend on the biases, so its derivative there is 0.",
    "Put a column of zeros in front of the weights' penalty.",
    [
        {"penalised": lambda p, l, _: without_bias(p.thetas[l], fill=1)},
        {"penalised": lambda p, l, _: without_bias(p.thetas[l], fill=p.m / p.lam)},  # ones beside (λ/m)W
    ],
)
PENALTY_FROM_GRADIENT = Mistake(
    "penalty-from-gradient",
    "gradient",
    "The penalty is built from the gradient, not from the weights.",
    "The derivative of (λ/2m)·W² is (λ/m)·W.",
    "Add λ/m times the weights to their gradient, not λ/m times the gradient itself.",
    [
        {"penalised": lambda p, l, data_term: without_bias(data_term)},
        {"penalised": lambda p, l, data_term: without_bias(data_term) * p.m},
    ],
)
