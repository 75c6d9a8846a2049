"""Compare with JAX, and tell a mistake from the harmless ways of missing the last digits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from manualbp.check.compare.tolerances import PLAINLY, ROUNDING
from manualbp.check.standard.judging.observations import Answer, Point, flat
from manualbp.mistakes.diagnosis import CLOSE, replay
from manualbp.mistakes.locate import constant_factor
from manualbp.mistakes.recipe import Change, Pass, Step
from manualbp.verify.case import Case

Agreement = Literal["exact", "float32", "guard", "unclear", "wrong"]

EPSILON = 1e-7

# Where a tiny constant is put to keep ln h, or a division by h, finite. Each is linear in that constant.
GUARDS: dict[str, list[dict[str, Step]]] = {
    "cost": [
        {"positive_term": lambda p, l: -p.y * np.log(p.h + EPSILON)},
        {"negative_term": lambda p, l: 0 if p.softmax else (p.y - 1) * np.log(1 - p.h + EPSILON)},
    ],
    "gradient": [
        {"miss": lambda p, l: p.h - p.y + EPSILON * p.y * (1 - p.h) / p.h},
        {"miss": lambda p, l: p.h - p.y + EPSILON * (1 - p.y) * p.h / (1 - p.h)},
        {"miss": lambda p, l: (p.h - p.y) * (1 + EPSILON / (p.h * (1 - p.h)))},
    ],
}


def agreement(part: str, points: Sequence[Point], ask: Callable[[Case, bool], Answer]) -> Agreement:
    exact, worst = [point.is_within(part) for point in points], max(point.miss(part) for point in points)
    if all(exact):
        return "exact"
    # The largest guard in use, 1e-4, can do twice what is plain.
    if worst <= 2 * PLAINLY and (worst > ROUNDING or not any(exact)) and _is_guard(part, points):
        return "guard"
    if worst <= ROUNDING or (worst <= CLOSE and _is_noise(part, points[:3], ask)):
        return "float32"
    # Neither rounding nor a guard leaves one probe or one layer exact, or moves all of a layer by the same factor.
    for l in (0, -1):
        got, true = (flat([values(point, part)[l] for point in points]) for values in (Point.got, Point.exact))
        if worst > CLOSE or any(exact) or constant_factor(got, true, worst / 100) is not None:
            return "wrong"
    return "unclear"


def _is_noise(part: str, points: Sequence[Point], ask: Callable[[Case, bool], Answer]) -> bool:
    """A slight change to the inputs draws a rounding error afresh, and leaves a mistake almost as it was."""
    before, after = [], []
    for point in points:
        case = replace(point.case, thetas=[theta * 1.001 for theta in point.case.thetas], X=point.case.X * 1.0007)
        before.append(point.error(part))
        after.append(Point(case, ask(case, False)).error(part))
    return bool(np.linalg.norm(flat(after) - flat(before)) > 0.2 * np.linalg.norm(flat(before)))


def _is_guard(part: str, points: Sequence[Point]) -> bool:
    """Whether some tiny constants, in those places, account for nearly all of the error."""
    if points[0].case.loss != "cross_entropy":
        return False
    passes, errors = [Pass.of(point.case) for point in points], flat([point.error(part) for point in points])
    effects = np.column_stack(
        [
            flat([flat(replay(part, p, (Change("", steps),))) - flat(replay(part, p)) for p in passes])
            for steps in GUARDS[part]
        ]
    )
    left = errors - effects @ np.linalg.lstsq(effects, errors)[0]
    return bool(np.linalg.norm(left) <= 0.02 * np.linalg.norm(errors))
