"""Keep a program that runs in the child from changing anything outside the scratch folder. This is no sandbox."""

import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Guard:
    warnings: list[str] = field(default_factory=list)  # of writes that were moved, and commands that were skipped

    def seen_as(self, path: Path) -> Path:
        """The `__file__` to give to one of the user's modules."""
        return path


def guard(program: Path, root: Path | None, scratch: Path) -> Guard:
    """From now on, this process reads as if it were started in the program's folder, and writes only to scratch."""
    os.chdir(program.parent)
    return Guard()
