"""A proved fix, as a report carries it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Hunk:
    where: str  # the file, its cell if it is a notebook, and the first line that changes
    lines: tuple[str, ...]  # each starts with "-", "+" or a space


@dataclass(frozen=True)
class Change:
    path: Path  # with its links followed
    old: bytes
    new: bytes


@dataclass(frozen=True)
class Repair:
    hunks: tuple[Hunk, ...]  # for a person
    patch: bytes  # for git apply, with each file's lines in that file's encoding
    changes: tuple[Change, ...]  # for --fix
    proved: str
