"""The backward pass of one step, beside JAX's: which of its values are right, and the lines that made them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manualbp.check.compare import blame
from manualbp.check.compare.evidence import Fit
from manualbp.check.compare.fault import own_frames, place, variable
from manualbp.check.compare.faults import rates, update_of
from manualbp.check.compare.groups import Group
from manualbp.check.record.tape import Frame, Tape
from manualbp.check.report.place import Place


@dataclass(frozen=True, eq=False)
class Backward:
    fit: Fit
    other: Fit | None = None  # another step, in which a right value has the same factor

    @property
    def tape(self) -> Tape:
        return self.fit.seen.step.tape

    @cached_property
    def carrying(self) -> set[int]:
        """What is computed from the error at the output."""
        step = self.fit.seen.step
        every = [self.fit.loss, *self.fit.seen.losses.values()]
        starts = next((loss.meetings for loss in every if loss.meetings), frozenset())
        if not starts:
            return step.passes - self.fit.forward
        return step.tape.descendants(set(starts), sorted(step.passes))

    @property
    def outputs(self) -> list[int]:
        return [loss.seeds[0][0].size for loss in self.fit.seen.losses.values()]

    @cached_property
    def truths(self) -> blame.Truths:
        fit, step = self.fit, self.fit.seen.step
        every = list(blame.truths(fit.seen.replay, fit.forward, fit.adjoint, set(step.parameters)))
        every += [blame.Truth(fit.gradient[at], 0, not group.is_bias) for group, at in fit.seen.groups.items()]
        return blame.Truths(every, blame.likely_factors(rates([fit]), self.outputs), fit.tolerance)

    @cached_property
    def matches(self) -> dict[int, blame.Match]:
        """With one example, many an array is right up to some factor. So the factor must be likely, or steady."""
        nodes, found = self.tape.nodes, blame.matched(self.fit.seen.replay, self.carrying, self.truths)
        if self.other is None:
            return found
        mine, others = rates([self.fit, self.other])
        is_steady = abs(mine - others) < 0.01 * abs(mine)  # or the fault is in the rate itself
        likely = self.truths.factors if is_steady else blame.likely_factors([], self.outputs)
        known: dict[int, list[float]] = defaultdict(lambda: list(likely))
        for index, match in Backward(self.other).matches.items():
            known[nodes[index].site].append(abs(match.factor))
        within = 10 * self.fit.tolerance
        return {i: m for i, m in found.items() if np.isclose(abs(m.factor), known[nodes[i].site], within, 0).any()}

    def updates(self, group: Group) -> set[int]:
        """Those that step the group's wrong entries, or all of its entries if none is wrong."""
        fit, moved = self.fit, self.fit.seen.moved
        entries = fit.seen.groups[group]
        miss = np.abs(moved.fresh[entries] + fit.rate(group) * fit.gradient[entries])
        is_chosen = np.zeros(len(moved.fresh), bool)
        is_chosen[entries[miss >= fit.plainly * miss.max()]] = True
        return {node for node, stepped in moved.entries.items() if is_chosen[stepped].any()}

    def trail(self, group: Group) -> blame.Trail:
        step, moved = self.fit.seen.step, self.fit.seen.moved
        updates = self.updates(group)
        is_plain = not moved.has_state and not moved.normalised.any() and not self.fit.decay.any()
        ends = {read for node in updates for read in (step.tape.nodes[node].reads if is_plain else moved.ends[node])}
        backward = step.tape.ancestors(ends, since=step.window.start) & self.carrying
        return blame.trail(self.fit.seen.replay, backward - {update.node for update in step.updates}, self.matches)

    def stack(self, node: int) -> list[Frame]:
        forward = self.fit.forward & self.fit.seen.step.passes
        return own_frames(self.tape, node, forward - self.carrying)

    def at(self, node: int | None, message: str) -> list[Place]:
        return [] if node is None else [place(frame, message) for frame in self.stack(node)[:1]]

    def at_update(self, group: Group, message: str) -> list[Place]:
        return self.at(update_of(self.fit, group), message)

    def name(self, group: Group) -> str:
        return variable(self.stack(update_of(self.fit, group)), "this array")
