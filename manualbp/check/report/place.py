"""A line of someone's code."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Place:
    file: str
    cell: int | None  # counts a notebook's code cells from 1
    line: int
    code: str
    message: str = ""
    function: str = ""

    @classmethod
    def of(cls, label: str, line: int, code: str, message: str = "", function: str = "") -> Self:
        """`label` is the file name that the code was compiled under, which for a notebook ends with its cell."""
        file, _, cell = label.partition(", code cell ")
        return cls(file, int(cell) if cell.isdecimal() else None, line, code, message, function)

    def __str__(self) -> str:
        cell = f", code cell {self.cell}" if self.cell else ""
        return f"{self.file}{cell}, line {self.line}"

    def to_dict(self) -> dict[str, object]:
        return {"file": self.file, "cell": self.cell, "line": self.line, "code": self.code, "message": self.message}


def distinct(places: Iterable[Place]) -> tuple[Place, ...]:
    """The first that is given for each line."""
    by_line: dict[tuple[str, int | None, int], Place] = {}
    for place in (place for place in places if place.file):  # a guessed script's own lines have no file
        by_line.setdefault((place.file, place.cell, place.line), place)
    return tuple(by_line.values())


def quoted(places: Iterable[Place]) -> str:
    """A line for each, to follow a reason."""
    return "".join(f"\n{place}:  {place.code:.100}" for place in places)
