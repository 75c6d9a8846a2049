"""Each course's way of writing a backprop. To take one more, add a Convention to the list at the end."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from itertools import product

from manualbp.check.call.forms import Examples, Weights


@dataclass(frozen=True)
class Convention:
    name: str
    fits: Callable[[str, Set[str]], bool]  # from the function's name, and the roles in play; a method has "self"
    weights: Sequence[Weights]
    examples: Sequence[Examples]
    penalties: Sequence[str] = ("λ/2m",)  # what may multiply ΣW² in the cost
    fixes_scale: bool = True  # if not, a sum is as good as a mean
    binary: bool = False  # its networks have one output, so code need only be right for that


def _batches(layouts: Sequence[str], ones: Sequence[bool] = (False,), matrix: bool = False) -> list[Examples]:
    labels = [*product(["from 1", "from 0"], ["vector", "column", "row"]), ("one-hot", "row"), ("one-hot", "column")]
    return [Examples(layout, *label, one, matrix) for layout in layouts for one in ones for label in labels]


def _one_at_a_time(*layouts: str) -> list[Examples]:
    shape = {"a column": "column"}
    return [Examples(each, labels, shape.get(each, "row")) for each in layouts for labels in ("one-hot", "from 0")]


def _with_bias_column(*containers: str) -> list[Weights]:
    return [
        Weights(c, *how)
        for how in [("first", False), ("first", True), ("last", False), ("last", True)]
        for c in containers
    ]


def _is_function(roles: Set[str]) -> bool:
    return "self" not in roles or "thetas" in roles or "theta1" in roles


ADAPTER = (Weights("list"), Examples("rows", "one-hot", "row"))  # f(thetas, X, Y, lam)

NG = Convention(
    "Ng's course",
    lambda name, roles: _is_function(roles) and roles.isdisjoint({"b1", "biases", "pairs"}),
    [
        *(Weights(container, order=order) for container in ("vector", "column") for order in "CF"),
        *_with_bias_column("list", "arguments"),
        *(Weights("dict", keys=keys) for keys in ("Theta", "theta", "W", "w")),
    ],
    [*_batches(["rows", "columns"], ones=(False, True)), *_batches(["rows"], ones=(False, True), matrix=True)],
)
DEEPLEARNING_AI = Convention(
    "deeplearning.ai",
    lambda name, roles: _is_function(roles) and roles.isdisjoint({"theta1", "pairs"}),
    [Weights("dict", "column"), Weights("dict", "column", keys="wb"), Weights("arguments", "column")],
    _batches(["columns", "rows"]),
    binary=True,
)
CS231N = Convention(
    "CS231n",
    lambda name, roles: name == "loss" and {"self", "X", "Y"} <= roles,
    [Weights("attributes", "vector", transposed=True)],
    _batches(["rows"]),
    penalties=("λ", "λ/2"),  # the course has used both
)
NIELSEN = Convention(
    "Nielsen's book",
    lambda name, roles: {"self", "pairs"} <= roles,
    [Weights("attributes", "column")],
    _one_at_a_time("a column", "a vector"),
)
HOME_MADE = Convention(
    "no course's",
    lambda name, roles: not CS231N.fits(name, roles) and "theta1" not in roles,
    [
        *(Weights("attributes", "vector", transposed) for transposed in (False, True)),
        *_with_bias_column("attributes"),
        *(
            Weights(container, bias, transposed, keys=keys)
            for container, keys in [("dict", "Wb"), ("dict", "wb"), ("arguments", "Wb")]
            for bias, transposed in [("row", True), ("vector", True), ("vector", False), ("column", False)]
        ),
    ],
    [*_batches(["rows", "columns"]), *_one_at_a_time("a column", "a vector", "a row")],
    penalties=("λ/2m", "λ/2", "λ"),
    fixes_scale=False,
    binary=True,
)

CONVENTIONS = {convention.name: convention for convention in (NG, DEEPLEARNING_AI, CS231N, NIELSEN, HOME_MADE)}
