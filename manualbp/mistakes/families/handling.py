"""Mistakes in what is done with a right gradient, or with the arrays that a call is given."""

from manualbp.mistakes.mistake import Mistake

GRADIENTS_NOT_RESET = Mistake(
    "gradients-not-reset",
    "gradient",
    "The gradients are never cleared.",
    "Each step then repeats all the steps before it.",
    "Set the sums to zero before each backward pass, or assign with = in place of +=.",
)
WRONG_UPDATE = Mistake(
    "wrong-update",
    "gradient",
    "An array is stepped uphill, with another's gradient, or not at all.",
    "A right gradient only helps if each array moves against its own.",
    "Write W = W − rate·dW for every array, with the same sign and the matching name.",
)
UNROLL_ORDER = Mistake(
    "unroll-order",
    "gradient",
    "The gradient is unrolled in another order than the weights were read in.",
    "One goes by rows and the other by columns, so the right numbers land on the wrong weights.",
    "Give reshape and ravel the same order, 'C' or 'F'.",
    [
        {"written": lambda p, l, gradient: gradient.ravel("C").reshape(gradient.shape, order="F")},
        {"written": lambda p, l, gradient: gradient.ravel("F").reshape(gradient.shape, order="C")},
    ],
)
MUTATES_INPUT = Mistake(
    "mutates-input",
    "gradient",
    "The call changes the arrays that it is given.",
    "A slice or a reshape is a view, so setting its first column to 0 also wipes the caller's biases.",
    "Take a .copy() before writing into an argument, or into a view of one.",
)
STATE_BETWEEN_CALLS = Mistake(
    "state-between-calls",
    "gradient",
    "A second, identical call gives another result.",
    "Something outlives the call, such as a sum kept in a global, an attribute or a default argument.",
    "Start every sum from zero inside the function.",
)
