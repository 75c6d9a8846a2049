"""The right programs, and a change to one."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "programs"


@dataclass(frozen=True)
class Program:
    """The fields after the source are explained in programs.toml."""

    name: str
    source: str
    weights: str
    loss: str
    other_losses: Sequence[str] = ()
    gradients: str = ""
    penalty: bool = False


@dataclass(frozen=True)
class Change:
    kind: str
    program: Program  # as changed
    lines: tuple[int, ...]  # the changed line; for a moved statement, also those that it should have come after


def load() -> dict[str, Program]:
    programs = {}
    for name, facts in tomllib.loads((FOLDER / "programs.toml").read_text(encoding="utf-8")).items():
        source = (FOLDER / f"{name}.py").read_text(encoding="utf-8")
        other_losses = tuple(facts.pop("other_losses", ()))
        programs[name] = Program(name, source, other_losses=other_losses, **facts)
    return programs
