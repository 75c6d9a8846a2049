"""Compare with JAX, and tell a mistake from the harmless ways of missing the last digits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from manualbp.arrays import Array
from manualbp.check.standard.observations import Answer, Observation, Point, flat
from manualbp.mistakes.diagnosis import replay
from manualbp.mistakes.locate import constant_factor
from manualbp.mistakes.recipe import Change, Pass, Step
from manualbp.verify.case import Case
from manualbp.verify.compare import shares

Agreement = Literal["exact", "float32", "guard", "unclear", "wrong"]

SMALL = 2e-3  # of the largest entry: the most that a guard of 1e-4 can do where |z| ≤ 4
FLOAT32_CONSTANT = 3e-7  # what a few constants kept in float32 can do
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
    if all(within(part, point) for point in points):
        return "exact"
    errors = [_error(part, point) for point in points]
    with np.errstate(invalid="ignore"):
        worst = max(
            float(np.nan_to_num(np.abs(e).max(), nan=np.inf)) / _size(part, p)
            for e, p in zip(errors, points, strict=True)
        )
    if worst > SMALL:
        return "wrong"
    if (
        worst <= FLOAT32_CONSTANT
        and not any(within(part, point) for point in points)
        and _is_guard(part, points, errors)
    ):
        return "guard"
    if worst <= FLOAT32_CONSTANT or (worst <= 1e-4 and _is_noise(part, points[:3], ask)):
        return "float32"
    if _is_guard(part, points, errors):
        return "guard"
    # Neither rounding nor a guard leaves one layer exact, or moves all of one by the same factor.
    for l in (0, -1):
        got, exact = (flat([values(point, part)[l] for point in points]) for values in (Point.got, Point.exact))
        if constant_factor(got, exact, max(worst / 100, 1e-12)) is not None:
            return "wrong"
    return "wrong" if worst > 1e-4 or any(within(part, point) for point in points) else "unclear"


def within(part: str, point: Point, dtype: str = "float64") -> bool:
    return bool(shares(flat(point.got(part)), flat(point.exact(part)), flat(point.tolerance(part, dtype))).max() <= 1)


def plainly_off(part: str, point: Point) -> bool:
    """By more than rounding or a guard could explain."""
    return not (np.abs(_error(part, point)).max() <= SMALL * _size(part, point) or within(part, point, "float32"))


def any_plainly_off(each: Observation) -> bool:
    return any(plainly_off(part, each.penalised if takes else each.plain) for part, takes in each.takes_lambda.items())


def _error(part: str, point: Point) -> Array:
    return np.asarray(flat(point.got(part)) - flat(point.exact(part)))


def _size(part: str, point: Point) -> float:
    return float(np.abs(flat(point.exact(part))).max())


def _is_noise(part: str, points: Sequence[Point], ask: Callable[[Case, bool], Answer]) -> bool:
    """A slight change to the inputs draws a rounding error afresh, and leaves a mistake almost as it was."""
    before, after = [], []
    for point in points:
        case = replace(point.case, thetas=[theta * 1.001 for theta in point.case.thetas], X=point.case.X * 1.0007)
        before.append(_error(part, point))
        after.append(_error(part, Point(case, ask(case, False))))
    return bool(np.linalg.norm(flat(after) - flat(before)) > 0.2 * np.linalg.norm(flat(before)))


def _is_guard(part: str, points: Sequence[Point], errors: Sequence[Array]) -> bool:
    """Whether some tiny constants, in those places, account for nearly all of the error."""
    if points[0].case.loss != "cross_entropy":
        return False
    passes = [Pass.of(point.case) for point in points]
    effects = np.column_stack(
        [
            flat([flat(replay(part, p, (Change("", steps),))) - flat(replay(part, p)) for p in passes])
            for steps in GUARDS[part]
        ]
    )
    left = flat(errors) - effects @ np.linalg.lstsq(effects, flat(errors))[0]
    return bool(np.linalg.norm(left) <= 0.02 * np.linalg.norm(flat(errors)))
