"""Each course's way of writing a backprop, which promises its scaling and its penalty.

To take one more, add a Convention to COURSES. Code of no course is called in the last two, and is only watched.
"""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import product

from manualbp.check.calls.forms import Examples, Weights
from manualbp.check.calls.roles import HOLD_WEIGHTS, Role, Signature

R = Role
ADAPTER = (Weights("list"), Examples("rows", "one-hot", "row"))  # f(thetas, X, Y, lam)
LAYER_SIZES = (R.INPUTS, R.HIDDEN, R.OUTPUTS)


@dataclass(frozen=True)
class Convention:
    name: str
    signatures: Sequence[Signature]
    fits: Callable[[str, Set[Role], bool], bool]  # from the function's name, its roles, and whether it is a method
    weights: Sequence[Weights]
    examples: Sequence[Examples]
    penalties: Sequence[str] = ("λ/2m",)  # what may multiply ΣW² in the cost
    binary: bool = False  # its networks have one output, so code need only be right for that
    own_names: Sequence[str] = ()  # by which code that takes no λ is known to be the course's
    constructors: Sequence[Signature] = (LAYER_SIZES, (R.SIZES,))
    is_course: bool = True


def _batches(layouts: Sequence[str], ones: Sequence[bool] = (False,), matrix: bool = False) -> list[Examples]:
    labels = [*product(["from 1", "from 0"], ["vector", "column", "row"]), ("one-hot", "row"), ("one-hot", "column")]
    return [Examples(layout, *label, one, matrix) for layout in layouts for one in ones for label in labels]


NG = Convention(
    "Ng's course",
    [
        (R.WEIGHTS, *LAYER_SIZES, R.X, R.Y, R.MAYBE_LAMBDA),
        (R.WEIGHTS, R.X, R.Y, R.MAYBE_LAMBDA),
        (R.WEIGHTS, R.SIZES, R.X, R.Y, R.MAYBE_LAMBDA),
        (R.MATRIX, R.MATRIX, R.X, R.Y, R.MAYBE_LAMBDA),
        (R.MATRIX, R.MATRIX, *LAYER_SIZES, R.X, R.Y, R.MAYBE_LAMBDA),
        (R.X, R.Y, R.MAYBE_LAMBDA),  # with the weights in globals
    ],
    lambda name, roles, is_method: bool(roles & HOLD_WEIGHTS) and roles.isdisjoint({R.BIAS, R.BIASES, R.PAIRS}),
    [
        *(Weights(container, order=order) for container in ("vector", "column") for order in "CF"),
        *(
            Weights(container, bias, transposed)
            for bias, transposed in product(("first", "last"), (False, True))
            for container in ("list", "arguments")
        ),
        *(Weights("dict", keys=keys) for keys in ("Theta", "theta", "W", "w")),
    ],
    [*_batches(["rows", "columns"], ones=(False, True)), *_batches(["rows"], ones=(False, True), matrix=True)],
)
DEEPLEARNING_AI = Convention(
    "deeplearning.ai",
    [(R.WEIGHTS, R.CACHE, R.X, R.Y, R.MAYBE_LAMBDA), (R.OUTPUT, R.Y, R.CACHE, R.MAYBE_LAMBDA), (R.X, R.Y, R.CACHE)],
    lambda name, roles, is_method: bool(roles & {R.WEIGHTS, R.BIAS}) and roles.isdisjoint({R.PAIRS, R.HIDDEN}),
    [Weights("dict", "column"), Weights("dict", "column", keys="wb"), Weights("arguments", "column")],
    _batches(["columns", "rows"]),
    binary=True,
    own_names=("backward_propagation", "L_model_backward"),
)
CS231N = Convention(
    "CS231n",
    [(R.X, R.Y, R.MAYBE_LAMBDA)],
    lambda name, roles, is_method: is_method and name == "loss" and roles.isdisjoint(HOLD_WEIGHTS),
    [Weights("attributes", "vector", transposed=True)],
    _batches(["rows"]),
    penalties=("λ", "λ/2"),  # the course has used both
)
NIELSEN = Convention(
    "Nielsen's book",
    [(R.PAIRS, R.RATE, R.MAYBE_LAMBDA, R.WHOLE_SET)],
    lambda name, roles, is_method: is_method and R.PAIRS in roles and (R.RATE in roles or not name),
    [Weights("attributes", "column")],
    [
        Examples(layout, labels, shape)
        for layout, shape in (("a column", "column"), ("a vector", "row"))
        for labels in ("one-hot", "from 0")
    ],
    own_names=("update_mini_batch",),
)
COURSES = (NG, DEEPLEARNING_AI, CS231N, NIELSEN)

DATA = (R.X, R.Y)
WEIGHTS_AS = [(R.WEIGHTS,), (R.MATRIX, R.MATRIX), (R.MATRIX, R.BIAS, R.MATRIX, R.BIAS), (R.WEIGHTS, R.BIASES)]
ANY_FUNCTION = Convention(
    "any function",
    [
        DATA,
        *((*DATA, *weights) for weights in WEIGHTS_AS),
        *((*weights, *DATA) for weights in WEIGHTS_AS),
        NG.signatures[0],
        (*DATA, R.WEIGHTS, R.CACHE),
    ],
    lambda name, roles, is_method: True,
    [
        Weights("attributes"),
        *(
            Weights(container, bias, transposed, keys=keys)
            for bias, transposed in [("column", False), ("vector", True), ("row", True), ("vector", False)]
            for container, keys in [("dict", "Wb"), ("dict", "wb"), ("arguments", "Wb")]
        ),
        *(Weights(c, bias, t) for bias in ("first", "absent") for t in (False, True) for c in ("list", "arguments")),
        Weights("vector"),
    ],
    [
        Examples("rows", "one-hot", "row"),
        Examples("columns", "one-hot", "column"),
        Examples("rows", "from 0"),
        Examples("columns", "from 0"),
        Examples("rows", "from 1"),
        Examples("a vector", "one-hot", "row"),
        Examples("a column", "one-hot", "column"),
        Examples("a row", "one-hot", "row"),
        Examples("a vector", "from 0"),
    ],
    is_course=False,
)
ANY_METHOD = replace(
    ANY_FUNCTION,
    name="any method",
    signatures=[DATA, (R.PAIRS,), (*DATA, R.OUTPUT), (R.Y,), ()],
    constructors=[(R.INPUTS, R.HIDDEN, R.HIDDEN, R.OUTPUTS), LAYER_SIZES, (R.SIZES,), (R.INPUTS, R.HIDDEN), DATA, ()],
)

CONVENTIONS = {convention.name: convention for convention in (*COURSES, ANY_FUNCTION, ANY_METHOD)}
