"""The verdict on a reading, with all the evidence that its report shows. Reporting runs none of the user's code."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from manualbp.arrays import Array
from manualbp.check.failure import Unusable
from manualbp.check.standard.comparison import Comparison, PartResult, compare
from manualbp.check.standard.doubts import doubt_of_correct, doubt_of_wrong
from manualbp.check.standard.edges import edge_warnings
from manualbp.check.standard.observations import Point, Reading, flat
from manualbp.check.standard.precision import SMALL, plainly_off
from manualbp.check.standard.slopes import slope_factor
from manualbp.check.standard.smallest import smallest_failure
from manualbp.mistakes.diagnosis import alike, replay
from manualbp.mistakes.recipe import Pass
from manualbp.verify.case import Case


@dataclass(frozen=True, eq=False)
class Judgement:
    comparison: Comparison
    consistent: bool | None  # whether its gradient is the slope of its own cost
    smallest: Point | None = None  # of the cases that fail
    edge_warnings: Sequence[str] = ()


def judge(reading: Reading, *, shrink: bool) -> Judgement:
    """Raises Unusable where no verdict would be safe."""
    comparison = compare(reading)
    reading, has_cost = comparison.reading, len(comparison.parts) == 2
    if not comparison.wrong:
        if doubt := doubt_of_correct(comparison):
            raise Unusable(doubt)
        return Judgement(comparison, True if has_cost else None, edge_warnings=list(edge_warnings(reading)))
    factor = _own_slope_factor(reading, comparison.failing.case) if has_cost and comparison.wrong_parts else None
    if doubt := doubt_of_wrong(comparison, factor):
        raise Unusable(doubt)
    consistent = None if factor is None else abs(factor - 1) < 1e-3
    if has_cost and not comparison.wrong_parts:
        consistent = True
    twice = "state-between-calls" in comparison.habits and not comparison.wrong_parts
    smallest = smallest_failure(reading, lambda point: _shows(comparison, point), twice=twice) if shrink else None
    return Judgement(comparison, consistent, smallest)


def _own_slope_factor(reading: Reading, case: Case) -> float | None:
    case = case if all(reading.takes_lambda.values()) else replace(case, lam=0.0)

    def cost(thetas: list[Array]) -> float:
        return float(reading.ask(replace(case, thetas=thetas), False).parts["cost"][0])

    with suppress(Unusable):
        if reading.shape.biases:
            return slope_factor(cost, case.thetas, reading.ask(case, False).parts["gradient"])
    return None


def _shows(comparison: Comparison, point: Point) -> bool:
    """Whether a small case fails for the reason that the report gives, and not because a size is 1."""
    if not comparison.wrong_parts:
        return point.answer.mutated or not point.answer.repeatable
    p = Pass.of(point.case, point.answer.step_size)
    if getattr(p.units[0], "rectifies", False) and not all(z.all() for z in p.z[:-1]):  # g′(0) is a matter of taste
        return False
    for part in comparison.parts:
        got = point.got(part.name)
        if not np.isfinite(flat(got)).all():
            return False
        replayed = replay(part.name, p, part.diagnosis.changes)
        if part.diagnosis.complete and part.applies_to(point) and not alike(replayed, got, SMALL):
            return False
    shown = comparison.wrong_parts[-1]
    return shown.is_off(point) and (plainly_off(shown.name, point) or not _is_ever_plainly_off(shown, comparison))


def _is_ever_plainly_off(part: PartResult, comparison: Comparison) -> bool:
    first = comparison.observations[0]
    return any(part.applies_to(point) and plainly_off(part.name, point) for point in (first.plain, first.penalised))
