"""What an exercise asks for: z, a and δ of every unit and example, and every entry of the gradient."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from manualbp.arrays import Array
from manualbp.mistakes.diagnosis import changes_to
from manualbp.mistakes.recipe import Change, Pass
from manualbp.teach.notation import name
from manualbp.teach.runs import Run, runs

SYMBOLS = {"z": "z", "a": "a", "delta": "δ", "gradient": "∂J/∂Θ"}


@dataclass(frozen=True)
class Blank:
    kind: str  # a key of SYMBOLS
    layer: int  # from 1
    unit: int  # from 1
    column: int  # of a gradient, its column of Θ; of the rest, its example, from 1

    @property
    def id(self) -> str:
        return f"{self.kind}-{self.layer}-{self.unit}-{self.column}"

    @property
    def example(self) -> int | None:
        return None if self.kind == "gradient" else self.column

    @property
    def name(self) -> str:
        index = (self.unit, self.column) if self.kind == "gradient" else (self.unit,)
        return name(SYMBOLS[self.kind], self.layer, *index)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A number for every blank. Each list has an item for each layer; z, a and δ have a row for each example."""

    z: Sequence[Array]
    a: Sequence[Array]
    delta: Sequence[Array]
    gradient: Sequence[Array]

    @classmethod
    def of(cls, run: Run) -> "Sheet":
        return cls(run.p.z, run.p.a[1:], [each.delta for each in run.layers], [each.gradient for each in run.layers])

    def flat(self) -> Array:
        """In the order of `blanks`."""
        return np.concatenate([*self.z, *self.a, *self.delta, *self.gradient], axis=None)

    def blanks(self) -> Iterator[Blank]:
        for kind in SYMBOLS:
            for l, matrix in enumerate(getattr(self, kind), start=1):
                for i, j in np.ndindex(matrix.shape):
                    yield Blank(kind, l, i + 1, j) if kind == "gradient" else Blank(kind, l, j + 1, i + 1)


def mistaken_sheets(p: Pass) -> list[tuple[Change, Array]]:
    """What each way of making a catalogued mistake, in every layer, puts in the blanks."""
    attempts = runs("gradient", p, list(changes_to("gradient", [""])))
    sheets = [(change, Sheet.of(run).flat()) for change, run in attempts]
    return [(change, values) for change, values in sheets if np.isfinite(values).all()]
