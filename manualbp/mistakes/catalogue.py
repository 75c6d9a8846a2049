"""The mistakes that people make: what each one is, why it is wrong, and the fix. The ids never change."""

from dataclasses import dataclass
from typing import Literal

Where = Literal["cost", "gradient", "either"]


@dataclass(frozen=True)
class Mistake:
    id: str
    where: Where
    what: str
    why: str
    fix: str

    @property
    def parts(self) -> tuple[str, ...]:
        return ("cost", "gradient") if self.where == "either" else (self.where,)


_RATE = "Use λ/(2m) times ΣW² in the cost, and λ/m times W in the gradient, or your course's own pair."
_COLUMNS = "In every layer, penalise all the columns but the first: [:, 1:], or in Octave (:, 2:end)."
_ONCE = "Add up over all the examples, then divide by m once."

_MISTAKES = [
    Mistake(
        "penalty-on-bias", "either",
        "The penalty includes the biases.",
        "A bias only shifts a unit, so the standard cost leaves it free.",
        "Penalise the weights alone. Where the biases are the first column, take [:, 1:], or in Octave (:, 2:end).",
    ),
    Mistake(
        "penalty-skips-first-row", "either",
        "The penalty leaves out the first row of a layer.",
        "A row is one unit's weights. The biases are the first column.",
        "Slice columns, not rows: [:, 1:] for [1:, :].",
    ),
    Mistake(
        "penalty-skips-last-column", "either",
        "The penalty leaves out the last column of a layer.",
        "That column holds real weights. The biases are the first column.",
        _COLUMNS,
    ),
    Mistake(
        "penalty-skips-first-weight", "either",
        "The penalty leaves out the first column of real weights, as well as the biases.",
        "The bias column was dropped twice, or the slice starts one too late.",
        _COLUMNS,
    ),
    Mistake(
        "penalty-skips-layer", "either",
        "The penalty leaves out a layer.",
        "It sums over the weights of every layer, the first and the last included.",
        "Give every layer its term, and check the range of the loop over layers.",
    ),
    Mistake(
        "penalty-missing", "either",
        "λ is taken and has no effect.",
        "The penalty belongs in both the cost and its gradient.",
        "Add λ/(2m) times ΣW² to the cost, and λ/m times W to the gradient, leaving out the biases.",
    ),
    Mistake(
        "penalty-not-averaged", "either",
        "The penalty is m times too large.",
        "It is divided by m, like the data term.",
        _RATE,
    ),
    Mistake(
        "penalty-averaged-twice", "either",
        "The penalty is divided by m once too often.",
        "It was added before a division by m that was meant for the data term alone.",
        "Average the data term first, and add the penalty afterwards.",
    ),
    Mistake(
        "penalty-times-m", "either",
        "The penalty is multiplied by m where it should be divided.",
        "lam / 2 * m is read from left to right, as (λ/2)·m.",
        "Write lam / (2 * m) in the cost, and lam / m in the gradient.",
    ),
    Mistake(
        "penalty-doubled", "either",
        "The penalty is twice too large.",
        "The ½ in the cost is there to cancel the 2 that comes from differentiating W².",
        _RATE,
    ),
    Mistake(
        "penalty-halved", "either",
        "The penalty is half what it should be.",
        "Differentiating W² brings a factor of 2, so the gradient's factor is twice the cost's.",
        _RATE,
    ),
    Mistake(
        "penalty-sign", "either",
        "The penalty is subtracted.",
        "That rewards large weights. Often the minus of the cross-entropy has reached too far.",
        "Add the penalty, outside any bracket that is negated.",
    ),
    Mistake(
        "penalty-bias-ones", "gradient",
        "The penalty's bias column is filled with ones.",
        "The penalty does not depend on the biases, so its derivative there is 0.",
        "Put a column of zeros in front of the weights' penalty.",
    ),
    Mistake(
        "penalty-from-gradient", "gradient",
        "The penalty is built from the gradient, not from the weights.",
        "The derivative of (λ/2m)·W² is (λ/m)·W.",
        "Add λ/m times the weights to their gradient, not λ/m times the gradient itself.",
    ),
    Mistake(
        "not-averaged", "either",
        "The sum over examples is not divided by m.",
        "The cost is a mean, so both it and its gradient carry 1/m.",
        _ONCE,
    ),
    Mistake(
        "averaged-twice", "either",
        "The sum over examples is divided by m twice.",
        "A mean, or a δ that has 1/m in it, is averaged already.",
        _ONCE,
    ),
    Mistake(
        "averaged-per-layer", "gradient",
        "δ is divided by m again at every layer.",
        "The cost has one 1/m, so early layers get gradients that are far too small.",
        "Send δ back without 1/m, and divide only the sums Δ.",
    ),
    Mistake(
        "averaged-inside-loop", "gradient",
        "The running sum is divided by m after every example.",
        "Early examples are divided again and again, until only the last few count.",
        "Move the division, and the penalty, out of the loop over examples.",
    ),
    Mistake(
        "averaged-over-outputs", "either",
        "The mean is taken over outputs as well as examples.",
        "The loss of one example is the sum over its K outputs, so the result is K times too small.",
        "Sum, and divide by m. np.mean and Y.size count m·K entries.",
    ),
    Mistake(
        "divided-by-wrong-size", "either",
        "A sum is divided by a layer's width, not by m.",
        "m is the number of examples. It was read from the wrong axis, or overwritten.",
        "Check the shape that m comes from, and that no loop reuses its name.",
    ),
    Mistake(
        "last-example-only", "either",
        "Only the last example counts.",
        "Each turn of the loop replaces the sum, or the addition stands after the loop.",
        "Start from zero before the loop, and use += inside it.",
    ),
    Mistake(
        "skips-an-example", "either",
        "The first or the last example is left out.",
        "The loop makes m − 1 turns.",
        "Loop over range(m); in Octave, 1:m.",
    ),
    Mistake(
        "sign-flipped", "either",
        "The data term, or a part of it, has the wrong sign.",
        "A loss is never negative, and its gradient points uphill.",
        "Use −y·ln h − (1 − y)·ln(1 − h) for cross-entropy, and h − y in the output δ.",
    ),
    Mistake(
        "log-base-10", "cost",
        "The logarithm is to base 10.",
        "δ = h − y holds for the natural logarithm. This cost is 2.303 times too small.",
        "Use log, not log10.",
    ),
    Mistake(
        "negative-term-missing", "cost",
        "The cost has no (1 − y)·ln(1 − h).",
        "Sigmoid outputs do not compete as softmax's do, so without it, outputs that are all 1 cost nothing.",
        "Use −y·ln h − (1 − y)·ln(1 − h), summed over the outputs.",
    ),
    Mistake(
        "extra-output-derivative", "gradient",
        "The output δ is (h − y)·g′, but the cost is cross-entropy.",
        "The derivative of the logarithm has cancelled g′ already. That form belongs to squared error.",
        "Use δ = h − y at the output.",
    ),
    Mistake(
        "missing-output-derivative", "gradient",
        "The output δ is h − y, but the cost is squared error.",
        "Only cross-entropy cancels the output's g′.",
        "Use δ = (h − y)·g′(z) at the output, or change the cost to cross-entropy.",
    ),
    Mistake(
        "hidden-derivative-missing", "gradient",
        "A hidden δ is not multiplied by g′(z).",
        "Wᵀδ is the derivative by a. Reaching z takes one more link of the chain.",
        "Multiply Wᵀδ by g′(z), entry by entry.",
    ),
    Mistake(
        "derivative-of-activation", "gradient",
        "g′ is evaluated at a, not at z.",
        "a is g(z) already, so the activation is applied twice.",
        "Pass z to the derivative. For a sigmoid, a·(1 − a) is the same thing.",
    ),
    Mistake(
        "derivative-formula-on-z", "gradient",
        "A formula for g′ in terms of a is given z.",
        "a·(1 − a) and 1 − a² hold for the unit's output, not for its input.",
        "Give the formula a = g(z).",
    ),
    Mistake(
        "wrong-activation-derivative", "gradient",
        "The derivative is that of another activation.",
        "Each layer must be differentiated with the function that its forward pass used.",
        "Use a·(1 − a) for the sigmoid, 1 − a² for tanh, and z > 0 for ReLU.",
    ),
    Mistake(
        "derivative-from-wrong-layer", "gradient",
        "g′ is taken from a neighbouring layer.",
        "δ and z belong to the same layer. Only equal widths, or broadcasting, let this run.",
        "Check the index of z, or of the cache, against that of the δ being computed.",
    ),
    Mistake(
        "drops-last-column", "gradient",
        "δ is sent back through a layer's matrix without its last column.",
        "The bias is the first column, so each unit gets its neighbour's δ.",
        "Send δ back through the matrix's [:, 1:], or drop the first entry of the result.",
    ),
    Mistake(
        "missing-transpose", "gradient",
        "δ is sent back through W, not Wᵀ.",
        "Going back, a unit collects from the units that it feeds. Only a square layer lets this run.",
        "Use W.T @ delta for examples in columns, and delta @ W for examples in rows, with W as (units, inputs).",
    ),
    Mistake(
        "gradient-used-as-weights", "gradient",
        "δ is sent back through the gradient of the next layer, not through its weights.",
        "The two have the same shape, but z depends on a through W.",
        "Use W, not dW, in the hidden δ.",
    ),
    Mistake(
        "weights-updated-early", "gradient",
        "δ is sent back through weights that have been updated already.",
        "All of a gradient is taken at one point: the weights of the forward pass.",
        "Compute every δ first, and update the weights afterwards.",
    ),
    Mistake(
        "bias-gradient-zero", "gradient",
        "The gradient of the biases is zero.",
        "The biases are spared the penalty, but not the data term. As it is, they never learn.",
        "Give each bias the mean of its δ, and zero the bias column in the penalty alone.",
    ),
    Mistake(
        "bias-gradient-summed", "gradient",
        "Every bias in a layer gets the same gradient.",
        "δ is summed over the units as well as the examples.",
        "Give the sum an axis, that of the examples: np.sum(dZ, axis=1, keepdims=True) if they are columns.",
    ),
    Mistake(
        "bias-scaled-differently", "gradient",
        "The biases' gradient is summed over the examples and the weights' is averaged, or the reverse.",
        "Both belong to one cost, so one of the two moves m times too fast.",
        "Divide both by m, or neither.",
    ),
    Mistake(
        "error-sent-back-without-slope", "gradient",
        "The output error is sent back without the output's slope.",
        "The last layer's own step includes that slope, and the layers below it need the same δ.",
        "Send back (h − y)·g′(z), not h − y.",
    ),
    Mistake(
        "derivative-of-gradient", "gradient",
        "g′ is evaluated at the incoming gradient.",
        "The slope belongs to the unit's input z. The incoming gradient is only multiplied by it.",
        "Keep z from the forward pass, and return the incoming gradient times g′(z).",
    ),
    Mistake(
        "delta-averaged-over-batch", "gradient",
        "δ is averaged or summed over the batch too soon.",
        "Each example's δ belongs with that example's own inputs and slopes.",
        "Keep a δ for each example, and let the product with the inputs add them up.",
    ),
    Mistake(
        "wrong-layer-input", "gradient",
        "A layer's gradient is formed from other values than its input.",
        "A weight's gradient is its unit's δ times the value that the weight multiplied.",
        "Use the very array that the forward pass fed to this layer.",
    ),
    Mistake(
        "softmax-diagonal-only", "gradient",
        "Softmax is differentiated entry by entry, as h·(1 − h).",
        "Each output of a softmax depends on every z, and this keeps only the diagonal of its Jacobian.",
        "For an incoming gradient d, use h·(d − Σ d·h). With cross-entropy, that is h − y.",
    ),
    Mistake(
        "dropout-not-sent-back", "gradient",
        "The dropout mask, or its scale, is left out of the backward pass.",
        "A unit that was dropped had no effect on the loss, and one that was kept was scaled up.",
        "Keep the mask, and apply it and its scale to the gradient, as the forward pass did to the units.",
    ),
    Mistake(
        "gradients-not-reset", "gradient",
        "The gradients are never cleared.",
        "Each step then repeats all the steps before it.",
        "Set the sums to zero before each backward pass, or assign with = in place of +=.",
    ),
    Mistake(
        "wrong-update", "gradient",
        "An array is stepped uphill, with another's gradient, or not at all.",
        "A right gradient only helps if each array moves against its own.",
        "Write W = W − rate·dW for every array, with the same sign and the matching name.",
    ),
    Mistake(
        "unroll-order", "gradient",
        "The gradient is unrolled in another order than the weights were read in.",
        "One goes by rows and the other by columns, so the right numbers land on the wrong weights.",
        "Give reshape and ravel the same order, 'C' or 'F'.",
    ),
    Mistake(
        "mutates-input", "gradient",
        "The call changes the arrays that it is given.",
        "A slice or a reshape is a view, so setting its first column to 0 also wipes the caller's biases.",
        "Take a .copy() before writing into an argument, or into a view of one.",
    ),
    Mistake(
        "state-between-calls", "gradient",
        "A second, identical call gives another result.",
        "Something outlives the call, such as a sum kept in a global, an attribute or a default argument.",
        "Start every sum from zero inside the function.",
    ),
]  # fmt: skip

CATALOGUE = {mistake.id: mistake for mistake in _MISTAKES}


def listing() -> str:
    rows = [("id", "where", "what the code does"), *((m.id, m.where, m.what) for m in _MISTAKES)]
    return "\n".join(f"{name:<31}{where:<10}{what}" for name, where, what in rows)
