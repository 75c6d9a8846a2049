"""The parts of a lesson, and how its names and numbers are written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from manualbp.arrays import Array

RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
MAX_TERMS = 20


@dataclass(frozen=True)
class Equation:
    text: str  # typeset.py turns this spelling into MathML
    number: int | None = None  # in docs/derivation.md


@dataclass(frozen=True)
class Row:
    """One number: its name, its equation with the numbers put in, and its value from each of the step's sources."""

    name: str
    working: str
    values: tuple[float, ...]
    example: int | None = None  # from 0, if it belongs to one


@dataclass(frozen=True, eq=False)
class Step:
    kind: str  # what the drawing shows: "forward", "cost", "backward", "sum", "penalty" or nothing
    layer: int
    title: str
    words: str
    equations: Sequence[Equation] = ()
    shapes: str = ""
    rows: Sequence[Row] = ()
    matrices: Mapping[str, Array] = field(default_factory=dict)
    columns: tuple[str, str] = ("by hand", "JAX")
    exact: bool = False  # its matrices are results, and are given to all their decimals


def name(symbol: str, l: int, *index: int) -> str:
    """As in z⁽²⁾[1]."""
    return f"{symbol}⁽{str(l).translate(RAISED)}⁾" + (f"[{','.join(map(str, index))}]" if index else "")


def result(x: float) -> str:
    return f"{x + 0:.8f}" if x == 0 or 1e-5 <= abs(x) < 1e9 else f"{x:.5e}"


def short(x: float) -> str:
    return f"{x + 0:.6g}"


def factor(x: float) -> str:
    return f"({short(x)})" if x < 0 else short(x)


def product(*factors: float) -> str:
    return "×".join(map(factor, factors))


def total(terms: Iterable[str]) -> str:
    listed = list(terms)
    return " + ".join(listed if len(listed) <= MAX_TERMS else [*listed[:4], f"… {len(listed) - 4} more"])
