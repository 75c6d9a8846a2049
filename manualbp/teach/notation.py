"""The parts of a lesson, and how its names and numbers are written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from manualbp.arrays import Array

RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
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
    spoiled: bool = False  # by a mistake


@dataclass(frozen=True)
class Finding:
    """The first number that a mistake spoils in the cost, or in the gradient."""

    part: str
    row: Row
    right_working: str


@dataclass(frozen=True, eq=False)
class Matrix:
    symbol: str
    values: Array
    note: str = ""
    spoiled: Array | None = None  # for each entry, whether a mistake has changed it

    @property
    def has_biases(self) -> bool:
        return any(letter in self.symbol for letter in "ΘΔW")

    @property
    def largest(self) -> float:
        return float(np.abs(self.values).max())

    def is_spoiled(self, i: int, j: int) -> bool:
        return self.spoiled is not None and bool(self.spoiled[i, j])


@dataclass(frozen=True, eq=False)
class HeatMap:
    layer: int
    data_term: Matrix
    penalty: Matrix
    gradient: Matrix


@dataclass(frozen=True)
class Line:
    text: str
    number: int | None = None  # in its file
    marked: bool = False


@dataclass(frozen=True)
class Listing:
    title: str
    lines: Sequence[Line]


@dataclass(frozen=True, eq=False)
class Step:
    kind: str  # the page chooses its layout, and what the drawing shows, by this
    layer: int
    title: str
    words: str
    equations: Sequence[Equation] = ()
    shapes: str = ""
    rows: Sequence[Row] = ()
    matrices: Sequence[Matrix] = ()
    facts: Sequence[tuple[str, str]] = ()  # each under its label
    findings: Sequence[Finding] = ()
    heat: Sequence[HeatMap] = ()  # only the page draws these
    listings: Sequence[Listing] = ()
    columns: Sequence[str] = ("by hand", "JAX")
    decimals: int = 8


def name(symbol: str, l: int, *index: int) -> str:
    """As in z⁽²⁾[1]."""
    return f"{symbol}⁽{str(l).translate(RAISED)}⁾" + (f"[{','.join(map(str, index))}]" if index else "")


def heat_map(l: int, terms: Sequence[Array], spoiled: Sequence[Array | None] = (None, None, None)) -> HeatMap:
    """`terms` are a layer's data term, its penalty, and their sum."""
    symbols = [f"{name('Δ', l)}/m", f"+ (λ/m) [0 | {name('W', l)}]", f"= {name('∂J/∂Θ', l)}"]
    return HeatMap(l, *map(Matrix, symbols, terms, ["data", "penalty", "gradient"], spoiled))


def result(x: float, decimals: int = 8) -> str:
    return f"{x + 0:.{decimals}f}" if x == 0 or 1e-5 <= abs(x) < 1e9 else f"{x:.{decimals - 3}e}"


def short(x: float) -> str:
    """Six digits, and no exponent unless the number would be mostly zeros."""
    if 1e-6 <= abs(x) < 1e9:
        return np.format_float_positional(x, precision=6, fractional=False, trim="-")
    return f"{x + 0:.6g}"


def brief(x: float) -> str:
    """Short enough for the inside of a unit, or a cell of the heat map."""
    for low, high, decimals in [(1e-4, 1e-3, 4), (1e-3, 10, 3), (10, 1e3, 1), (1e3, 1e6, 0)]:
        if low <= abs(x) < high:
            return f"{x:.{decimals}f}"
    return f"{x:.0e}" if x else "0"


def gap(x: float) -> str:
    """The size of a difference between two results."""
    return f"{x:.1e}" if 0 < x < 1e-3 else short(float(f"{x:.2g}"))


def factor(x: float) -> str:
    return f"({short(x)})" if x < 0 else short(x)


def product(*factors: float) -> str:
    return "×".join(map(factor, factors))


def total(terms: Iterable[str]) -> str:
    listed = list(terms)
    return " + ".join(listed if len(listed) <= MAX_TERMS else [*listed[:4], f"… {len(listed) - 4} more"])


def marked(text: str) -> str:
    """A part of a working that a mistake has spoiled. The page highlights what stands between the braces."""
    return f"{{{text}}}"
