"""A line of someone's code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    file: str
    cell: int | None  # counts a notebook's code cells from 1
    line: int
    code: str
    message: str = ""
    function: str = ""

    def __str__(self) -> str:
        cell = f", code cell {self.cell}" if self.cell else ""
        return f"{self.file}{cell}, line {self.line}"

    def to_dict(self) -> dict[str, object]:
        return {"file": self.file, "cell": self.cell, "line": self.line, "code": self.code, "message": self.message}

    def __getitem__(self, key: str) -> object:
        """It reads like its JSON too."""
        return self.to_dict()[key]
