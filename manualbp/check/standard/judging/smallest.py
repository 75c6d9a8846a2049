"""Let Hypothesis find the smallest case that shows the fault, in numbers that can be worked by hand."""

import numpy as np
from hypothesis import strategies as st

from manualbp.check.compare.tolerances import PLAINLY
from manualbp.check.failure import Unusable
from manualbp.check.standard.judging.comparison import Comparison
from manualbp.check.standard.judging.observations import CallFailed, Point, Reading, flat
from manualbp.mistakes.diagnosis import alike, replay
from manualbp.mistakes.families.handling import STATE_BETWEEN_CALLS
from manualbp.mistakes.recipe import Pass
from manualbp.network import theta_shapes
from manualbp.verify.case import Case
from manualbp.verify.search import smallest
from manualbp.verify.strategies import pick

NUMBERS = [0.0, 1.0, -1.0, 2.0, 0.5]
MAX_WEIGHTS = 60
MAX_CALLS = 250


def smallest_failure(comparison: Comparison) -> Point | None:
    """None if the code's sizes are fixed too large, or no small case shows it."""
    reading, shape, found = comparison.reading, comparison.reading.shape, dict[str, Point | None]()
    twice = STATE_BETWEEN_CALLS in comparison.habits and not comparison.wrong_parts
    least = [shape.inputs or 1, *(shape.hidden or [1] * (min(shape.depths) - 1)), shape.outputs or 2]
    if (shape.m or 1) > 5 or sum(a * b for a, b in theta_shapes(least)) > MAX_WEIGHTS:
        return None

    def fails(case: Case) -> bool:
        key = case.to_json()
        if key not in found and len(found) < MAX_CALLS:
            try:
                point = Point(case, reading.ask(case, twice))
                found[key] = point if _shows(comparison, point) else None
            except CallFailed:
                found[key] = None
            except Unusable:  # it has died or run out of time, so the search ends with what it has
                found.update(dict.fromkeys(map(str, range(MAX_CALLS))))
        return found.get(key) is not None

    case = smallest(_small_cases(reading), fails, examples=100, seed=0)
    return found[case.to_json()] if case else None


def _shows(comparison: Comparison, point: Point) -> bool:
    """Whether a small case fails for the reason that the report gives, and not because a size is 1."""
    if not comparison.wrong_parts:
        return point.answer.mutated or not point.answer.repeatable
    p = Pass.of(point.case, point.answer.step_size)
    if getattr(p.units[0], "rectifies", False) and not all(z.all() for z in p.z[:-1]):  # g′(0) is a matter of taste
        return False
    for part in comparison.parts:
        got, replayed = point.got(part.name), replay(part.name, p, part.diagnosis.changes)
        is_replayed = alike(replayed, got, PLAINLY) or not (part.diagnosis.complete and part.applies_to(point))
        if not (is_replayed and np.isfinite(flat(got)).all()):
            return False
    shown = comparison.wrong_parts[-1]
    is_plain = any(shown.applies_to(each) and each.is_plainly_off(shown.name) for each in comparison.ordinary[0].points)
    return shown.is_off(point) and (point.is_plainly_off(shown.name) or not is_plain)


@st.composite
def _small_cases(draw: st.DrawFn, reading: Reading) -> Case:
    shape, net = reading.shape, reading.net
    depth, m = pick(draw, sorted(shape.depths)[:2]), shape.m or pick(draw, [1, 2, 3, 4])
    # One output would be ambiguous for code that takes class numbers.
    K, n = shape.outputs or pick(draw, [2, 3]), shape.inputs or pick(draw, [1, 2, 3])
    hidden = shape.hidden or [pick(draw, [1, 2, 3]) for _ in range(depth - 1)]
    sizes = [K] * (depth + 1) if shape.square else [n, *hidden, K]
    lam = pick(draw, [0.0, 1.0, 2.0]) if any(reading.takes_lambda.values()) else 0.0
    labels = np.array([pick(draw, range(max(K, 2))) for _ in range(m)])
    *thetas, X = (
        np.reshape([pick(draw, NUMBERS) for _ in range(rows * columns)], (rows, columns))
        for rows, columns in [*theta_shapes(sizes), (m, sizes[0])]
    )
    for theta in thetas:
        theta[:, 0] *= shape.biases
    return Case(thetas, X, labels, lam, net.hidden, net.output, net.loss)
