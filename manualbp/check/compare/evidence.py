"""One step beside JAX's gradient of one loss: which arrays follow it, and by what factor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.groups import Group, groups
from manualbp.check.compare.increments import Increments, increments
from manualbp.check.compare.losses import Loss, own_losses, standard_losses
from manualbp.check.compare.replay import Replay, Sums
from manualbp.check.compare.steps import Step
from manualbp.check.record.tape import Ids

ROUNDING = 1e-6  # of an array's largest entry. It leaves room for a constant that is typed to seven digits
PLAINLY = 1e-3  # a difference between the two proves nothing either way
NOISE = 1e-11  # of the step's largest entry: what is left of a sum that should be 0
LARGEST_GUARD, GUARD_EFFECT = 1e-4, 300  # ln(h + ε) moves a gradient by ε/h


@dataclass(frozen=True, eq=False)
class Seen:
    """A step, taken apart."""

    step: Step
    replay: Replay

    @cached_property
    def moved(self) -> Increments:
        self.replay.confirm(self.step.passes)
        return increments(self.step, self.replay)

    @cached_property
    def groups(self) -> dict[Group, Ids]:
        found = {group: entries[self.moved.stepped[entries]] for group, entries in groups(self.step).items()}
        return {group: entries for group, entries in found.items() if entries.size}

    @cached_property
    def losses(self) -> dict[tuple[object, ...], Loss]:
        return {loss.key: loss for loss in [*own_losses(self.step), *standard_losses(self.step, self.replay)]}

    def forward(self, loss: Loss) -> set[int]:
        ends = {node for operand, _ in loss.seeds for node in operand.nodes}
        return self.step.tape.ancestors(ends, since=self.step.window.start) & self.step.live

    def guard(self, nodes: set[int]) -> float:
        """The largest tiny constant that any of these nodes adds, as in ln(h + 1e-8)."""
        sums = (self.step.tape.nodes[index] for index in nodes if self.step.tape.nodes[index].name == "add")
        added = [each for node in sums for each in node.operands if each.size == 1 and self.step.is_data(each)]
        sizes = (abs(self.replay.at(operand).item()) for operand in added)
        return max((size for size in sizes if size <= LARGEST_GUARD), default=0.0)


@dataclass(frozen=True)
class Likeness:
    """How near one array is to a multiple of another."""

    factor: float
    error: float  # as a share of the largest entry
    count: int  # of the entries that are not 0 in both


@np.errstate(all="ignore")
def likeness(got: Array, wanted: Array, floors: tuple[float, float] = (0, 0)) -> Likeness:
    """Entries below the floors count as 0."""
    sizes = np.abs(got).max(), np.abs(wanted).max()
    count = int(((np.abs(got) > floors[0]) | (np.abs(wanted) > floors[1])).sum())
    if sizes[0] <= floors[0]:
        return Likeness(0.0, 0.0, count)
    if sizes[1] <= floors[1]:
        return Likeness(0.0, 1.0, count)
    factor = float((got / sizes[1]) @ (wanted / sizes[1]) / ((wanted / sizes[1]) @ (wanted / sizes[1])))
    return Likeness(factor, float(max(np.abs(got - factor * wanted).max() - floors[0], 0) / sizes[0]), count)


@dataclass(frozen=True, eq=False)
class Fit:
    seen: Seen
    loss: Loss
    forward: set[int]
    gradient: Array  # of the loss without its penalty
    penalty: Array  # the gradient of that
    decay: Array  # what the step does on top
    arrays: dict[Group, Likeness]  # of minus the step to the gradient. An array that gives no evidence is left out
    tolerance: float

    @cached_property
    def adjoint(self) -> Sums:
        return self.seen.replay.sweep(self.loss.seeds, self.forward)

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.gradient).all() and np.isfinite(self.seen.moved.fresh).all())

    def rate(self, group: Group) -> float:
        """The factor that this array should have: the last layer's, of those that go by the same kind of rule."""
        normalised = self.seen.moved.normalised
        kind = {each: bool(normalised[self.seen.groups[each]].any()) for each in self.arrays}
        peers = [each for each in self.arrays if kind[each] == kind[group]]

        def merit(each: Group) -> tuple[object, ...]:
            like = self.arrays[each]
            return like.error <= self.plainly, like.factor > 0, not each.is_bias, each.level

        return self.arrays[max(peers, key=merit)].factor

    def miss(self, group: Group) -> float:
        like, rate = self.arrays[group], self.rate(group)
        return max(like.error, abs(like.factor / rate - 1)) if rate > 0 else 1.0

    @property
    def plainly(self) -> float:
        return max(PLAINLY, 30 * self.tolerance)

    @cached_property
    def agrees(self) -> bool:
        return self.is_finite and all(self.miss(group) <= self.tolerance for group in self.arrays)

    @cached_property
    def departing(self) -> list[Group]:
        return [group for group in self.arrays if self.miss(group) > self.plainly] if self.is_finite else []

    @property
    def aligned(self) -> list[Group]:
        """The arrays that point along the gradient, where that cannot be chance."""
        return [
            group
            for group, like in self.arrays.items()
            if like.error <= self.tolerance and like.factor and like.count > 1
        ]


@np.errstate(all="ignore")
def fit(seen: Seen, loss: Loss) -> Fit:
    step, replay, moved = seen.step, seen.replay, seen.moved
    forward = seen.forward(loss)
    replay.confirm(forward)
    adjoint = replay.sweep(loss.seeds, forward)
    of_penalties = replay.sweep([(step.tape.whole(node), adjoint.of(node)) for node in loss.penalties], forward)
    penalty = of_penalties.joined(step.parameters)
    gradient = adjoint.joined(step.parameters) - penalty
    before_the_rule = step.tape.ancestors(set().union(*moved.ends.values()), since=step.window.start)
    tolerance = max(ROUNDING, GUARD_EFFECT * seen.guard((forward | before_the_rule) & step.live))
    floors = NOISE * np.abs(moved.fresh).max(), NOISE * (np.abs(gradient).max() + np.abs(penalty).max())
    arrays, decay = {}, moved.decay.copy()
    for group, entries in seen.groups.items():
        fresh, wanted, weights = moved.fresh[entries], gradient[entries], moved.weights[entries]
        like = likeness(-fresh, wanted, floors)
        if like.error > tolerance and like.count > 3 and np.isfinite([fresh, wanted]).all():
            # The decay may be inside a sum that could not be taken apart.
            scale = np.abs(wanted).max() or 1.0
            inside = weights * np.linalg.lstsq(np.column_stack([wanted / scale, weights]), fresh)[0][1]
            if (without := likeness(inside - fresh, wanted, floors)).error <= tolerance and without.factor:
                like, decay[entries] = without, decay[entries] + inside
        if like.count:
            arrays[group] = like
    decay[np.abs(decay) <= 1e-14 * np.abs(moved.weights)] = 0
    return Fit(seen, loss, forward, gradient, penalty, decay, arrays, tolerance)
