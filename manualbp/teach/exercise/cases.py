"""Choose each student's numbers: one decimal each, and such that a mistake changes the answers by a clear margin."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from manualbp.arrays import Array
from manualbp.mistakes.recipe import Pass
from manualbp.teach.exercise.blanks import Sheet, mistaken_sheets
from manualbp.teach.exercise.rounding import allowance
from manualbp.teach.runs import run
from manualbp.verify.case import Case

DRAWS = 40  # to learn how good a case can be, and at most for each student
CLEAR = 5  # a difference is clear when it is this many times what rounding allows


@dataclass(frozen=True)
class Design:
    """What all the students' cases have in common."""

    sizes: Sequence[int]
    hidden: Any
    output: Any
    loss: str
    lam: float
    examples: int


class Merit(NamedTuple):
    """Compared in this order."""

    tame: bool  # no unit is saturated, and none sits on the kink of a ReLU
    exposed: int  # the catalogued mistakes that make a clear difference to some answer
    legible: bool  # every answer but an exact 0 is clear of 0


def cases(design: Design, count: int, seed: int) -> Iterator[Case]:
    """Each student draws until the case is as good as the best of a trial. A larger count only adds to the end."""
    trial = np.random.default_rng([seed, 0])
    target = max(merit(draw(design, trial)) for _ in range(DRAWS))
    taken = set[str]()
    for student in range(1, count + 1):
        rng, found = np.random.default_rng([seed, student]), dict[Case, Merit]()
        while len(found) < DRAWS and all(each < target for each in found.values()):
            case = draw(design, rng)
            if case.to_json() not in taken:
                found[case] = merit(case)
        best = max(found, key=lambda case: found[case])
        taken.add(best.to_json())
        yield best


def draw(design: Design, rng: np.random.Generator) -> Case:
    def tenths(shape: tuple[int, int], low: int, high: int) -> Array:
        """Never 0 or 1, which would hide a factor. They all differ if they can, so that a wrong index shows."""
        choices = [k for k in range(low, high + 1) if k != 10]
        sizes = rng.choice(choices, shape, replace=shape[0] * shape[1] > len(choices))
        return np.asarray(sizes * rng.choice([-1, 1], shape) / 10)

    m, K = design.examples, design.sizes[-1]
    thetas = [tenths((units, inputs + 1), 2, 15 if inputs < 4 else 9) for inputs, units in pairwise(design.sizes)]
    if design.output == "softmax":
        Y = np.eye(K)[rng.integers(K, size=m)]
    elif design.output == "sigmoid":
        Y = rng.integers(2, size=(m, K)).astype(float)
    else:
        Y = np.abs(tenths((m, K), 1, 9))
    return Case(thetas, tenths((m, design.sizes[0]), 3, 15), Y, design.lam, design.hidden, design.output, design.loss)


def merit(case: Case) -> Merit:
    p = Pass.of(case)
    exact = Sheet.of(run("gradient", p))
    z, values, clear = np.abs(np.concatenate(p.z, axis=None)), exact.flat(), CLEAR * allowance(p, exact).flat()
    exposed = {change.id for change, wrong in mistaken_sheets(p) if (np.abs(wrong - values) > clear).any()}
    legible = (np.abs(values) > clear) | (values == 0)
    return Merit(bool(z.min() > 0.005 and z.max() < 4), len(exposed), bool(legible.all()))
