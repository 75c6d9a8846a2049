"""Tell quickly whether an edit mends an early step. JAX's gradient there holds for every edit of the backward pass.

This only saves time: an edit that passes has still to be proved.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.blame.backward import Backward
from manualbp.check.compare.blame.trail import likely_factors, truths
from manualbp.check.compare.comparison import Comparison, without_epsilons
from manualbp.check.compare.questions.objective import is_towards_the_targets
from manualbp.check.compare.terms import Source
from manualbp.check.compare.tolerances import NOISE, PLAINLY, ROUNDING, is_same, likeness
from manualbp.check.fix.outcomes import MAX_ENTRIES, proportions, sample

NOTHING = np.zeros(0)
WHOLE = 1.0
FEW_WEIGHTS = 40


@dataclass(frozen=True, eq=False)
class Expected:
    """One array's step."""

    before: Array
    after: Array  # as the program has it
    gradient: Array
    exact: Array  # the same, with no ε. At saturated weights a loss is often clipped, and its backward pass is not
    on_top: list[Array]  # of which any multiple may be added: the weights, for decay, and a velocity
    is_linear: bool


@dataclass(frozen=True, eq=False)
class Screen:
    timing: dict[str, Any]
    skips: int  # steps before this one
    arrays: list[Expected]
    adjoints: Array  # the proportions of each value that a right backward pass may reach, in order
    unreached: Array  # likewise, of those that this one does not reach
    again: "Screen | None" = None  # a second step, which must have the same rate. One output leaves no other sign

    @classmethod
    def of(cls, step: Comparison, timing: dict[str, Any], skips: int, arrays: list[Expected]) -> "Screen":
        every = list(truths(step.replay, step.forward - step.penalties, step.adjoint, set(step.step.parameters)))
        values = [step.replay.value(index) for index in step.step.passes - step.network]
        adjoints = np.array([found for each in every if (found := proportions(each.values))])
        unreached = adjoints[~_is_among(adjoints, np.sort([proportions(each) for each in values]))]
        singles = np.sort([-abs(each[0]) for each in values if each.size == 1])
        if 2 * len(singles) > len(values):  # it computes with single numbers
            numbers = _numbers(step, [each.values for each in every if each.values.size <= MAX_ENTRIES])
            adjoints = np.append(adjoints, numbers)
            unreached = np.append(unreached, numbers[~_is_among(numbers, singles, NOISE).any(axis=1)])
        return cls(timing, skips, arrays, np.sort(adjoints), np.sort(unreached))

    @property
    def seen(self) -> int:
        """How many weights have a gradient in this step."""
        return sum(int(np.count_nonzero(each.gradient)) for each in self.arrays)

    @cached_property
    def baseline(self) -> float:
        return self.score(np.concatenate([each.after for each in self.arrays]))

    @np.errstate(all="ignore")
    def rate(self, weights: Array | None = None) -> float:
        """Of the first array, with these weights or with the program's own."""
        first = self.arrays[0]
        after = first.after if weights is None else weights[: first.before.size]
        return (_rate(first, after - first.before) if np.isfinite(after).all() else None) or np.nan

    @np.errstate(all="ignore")
    def score(self, weights: Array | None) -> float:
        """Half is for the arrays' directions, and half for their sharing one rate. Single entries count a little."""
        ends = np.cumsum([each.before.size for each in self.arrays])
        if weights is None or weights.size != ends[-1] or not np.isfinite(weights).all():
            return 0
        steps = weights - np.concatenate([each.before for each in self.arrays])
        rates = [rate for rate in map(_rate, self.arrays, np.split(steps, ends[:-1])) if rate is not None]
        sharing = max((sum(is_same(a, b, PLAINLY) for a in rates) for b in rates if b > 0), default=0)
        if sharing == len(self.arrays):
            return WHOLE
        entries = _share_at_one_rate(steps, np.concatenate([each.gradient for each in self.arrays]))
        return (len(rates) + sharing + entries / 2) / (2 * len(self.arrays))


@np.errstate(all="ignore")
def _share_at_one_rate(steps: Array, gradient: Array) -> float:
    """Of a network so small that each weight may have a line of its own."""
    rates = -steps / gradient if len(steps) <= FEW_WEIGHTS else NOTHING
    rates = rates[rates > 0]
    counts = np.isclose(rates[:, None], rates, ROUNDING, 0).sum(axis=1)
    return float(counts.max(initial=0) / len(steps))


def _numbers(step: Comparison, adjoints: list[Array]) -> Array:
    """For each entry a row, with minus its size times each likely factor."""
    sizes = np.unique(np.abs(np.concatenate([NOTHING, *adjoints])))
    telling = [each for each in sizes if each and not _is_round(each)]
    return -np.outer(telling, likely_factors([step.rate], Backward(step).outputs))


def _is_round(number: float) -> bool:
    """As 0.1 and 1 / 7 are. Those owe nothing to the weights, and many an edit gives one."""
    return any(is_same(float(f"{each:.4g}"), each, NOISE) for each in (number, 1 / number))


def _is_among(numbers: Array, ordered: Array, within: Array | float = ROUNDING) -> Array:
    margin = within * np.abs(numbers)
    return np.asarray(np.searchsorted(ordered, numbers - margin) < np.searchsorted(ordered, numbers + margin))


def has_an_adjoint(found: list[float], adjoints: Array) -> bool:
    """Among thousands of single numbers, one may be near by chance."""
    shares = np.array([each for each in found if np.isfinite(each)])
    return bool(_is_among(shares, adjoints, np.where(shares < 0, 100 * NOISE, ROUNDING)).any())


def expected(step: Comparison, later: Comparison, keeps_state: bool) -> list[Expected]:
    """A rule that is not linear for one array alone is taken for a slip."""
    arrays, towards = step.replayed.arrays, is_towards_the_targets(step)
    sign = -1 if towards is not None and towards == (step.rate < 0) else 1  # a log-likelihood should be climbed
    are_linear = [each.rule.is_linear and not later.norms(group) for group, each in later.replayed.arrays.items()]
    is_linear = 2 * sum(are_linear) >= len(are_linear)
    floor = NOISE * np.abs(np.nan_to_num(step.gradient)).max()
    has_penalty = any(each.penalty.any() for each in step.arrays.values())
    found, exact = [], (without_epsilons(step) or step).arrays
    for group, array in step.arrays.items():
        rule = arrays[group].rule
        after = step.replayed.recorded.at(step.tape.operand(rule.formula.ids))
        on_top = [rule.weights] if array.decay.any() and not has_penalty else []
        on_top += [each.values for each in rule.read(Source.STATE) if keeps_state and each.ids.size == after.size]  # type: ignore[misc]
        gradients = (sign * (each.gradient + each.penalty) for each in (array, exact.get(group, array)))
        before, after, gradient, other, *on_top = map(sample, [rule.weights, after, *gradients, *on_top])
        found.append(Expected(before, after, gradient, other, on_top, is_linear))
    return [each for each in found if np.abs(each.gradient).max() > floor and each.before.size > 2 * len(each.on_top)]


def _rate(array: Expected, step: Array) -> float | None:
    """None if the step follows neither gradient."""
    rate = _rate_along(array, step)
    is_another = rate is None and not np.array_equal(array.exact, array.gradient)
    return _rate_along(replace(array, gradient=array.exact), step) if is_another else rate


def _rate_along(array: Expected, step: Array) -> float | None:
    floor = 4 * float(np.spacing(np.abs(array.before).max()))
    if array.on_top and array.is_linear:
        columns = np.column_stack([each / (np.abs(each).max() or 1) for each in (array.gradient, *array.on_top)])
        step = step - columns[:, 1:] @ np.linalg.lstsq(columns, step)[0][1:]
    like = likeness(step, -array.gradient, (floor, 0))
    if array.is_linear:
        return like.factor if like.is_exact else None
    # From a state of 0, any sound rule keeps the order of the gradient's entries.
    order = np.argsort(array.gradient)
    is_apart = np.diff(array.gradient[order]) > ROUNDING * np.abs(array.gradient).max()
    for sign in (1, -1) if step.any() else ():
        if (sign * np.diff(step[order])[is_apart] <= floor).all() and (sign * step * array.gradient <= 0).all():
            return float(sign)
    return None
