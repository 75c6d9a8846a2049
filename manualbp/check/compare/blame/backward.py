"""The backward pass of one step, beside JAX's: which of its values are right, and the lines that made them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manualbp.check.compare.blame import trail as blame
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import own_frames, place, variable
from manualbp.check.compare.groups import Group
from manualbp.check.compare.tolerances import PLAINLY, ROUNDING
from manualbp.check.record.tape import Frame, Tape
from manualbp.check.report.place import Place


@dataclass(frozen=True, eq=False)
class Backward:
    fit: Comparison
    other: Comparison | None = None  # another step, in which a right value has the same factor

    @property
    def tape(self) -> Tape:
        return self.fit.tape

    @cached_property
    def carrying(self) -> set[int]:
        """What is computed from the error at the output."""
        step = self.fit.step
        if (targets := self.fit.errors) is None:
            return step.passes - self.fit.forward
        nodes = step.tape.nodes
        errors = {(nodes[index].name, *nodes[index].reads) for index in targets.nodes}
        again = {index for index in step.meetings if (nodes[index].name, *nodes[index].reads) in errors}  # on each line
        return step.tape.descendants({*targets.nodes, *again}, sorted(step.passes))

    @property
    def outputs(self) -> list[int]:
        return [loss.seeds[0][0].size for loss in self.fit.replayed.losses.values()]

    @cached_property
    def truths(self) -> blame.Truths:
        fit, step = self.fit, self.fit.step
        every = list(blame.truths(fit.replay, fit.forward - fit.penalties, fit.adjoint, set(step.parameters)))
        every += [blame.Truth(each.gradient, 0, not group.is_bias) for group, each in fit.arrays.items()]
        return blame.Truths(every, blame.likely_factors([fit.rate], self.outputs))

    @cached_property
    def matches(self) -> dict[int, blame.Match]:
        """With one example, many an array is right up to some factor. So the factor must be likely, or steady."""
        nodes, found = self.tape.nodes, blame.matched(self.fit.replay, self.carrying, self.truths)
        if self.other is None:
            return found
        mine, others = self.fit.rate, self.other.rate
        is_steady = abs(mine - others) < 0.01 * abs(mine)  # or the fault is in the rate itself
        likely = self.truths.factors if is_steady else blame.likely_factors([], self.outputs)
        known: dict[int, list[float]] = defaultdict(lambda: list(likely))
        for index, match in Backward(self.other).matches.items():
            known[nodes[index].site].append(abs(match.factor))
        within = 10 * ROUNDING
        return {i: m for i, m in found.items() if np.isclose(abs(m.factor), known[nodes[i].site], within, 0).any()}

    def ends(self, group: Group) -> set[int]:
        """The nodes that are fed to the rule for the group's wrong entries, or for all if none is wrong."""
        array, rule = self.fit.arrays[group], self.fit.replayed.arrays[group].rule
        miss = np.abs(array.fed + self.fit.rate_for(group) * array.gradient)
        term = (
            rule.formula if rule.is_linear and not (rule.kind[-1] or array.decay.any()) else rule.input or rule.formula
        )
        is_chosen = miss[term.entries] >= PLAINLY * miss.max()
        return set(self.tape.operand(term.ids[is_chosen]).nodes)

    def taker(self, group: Group) -> int:
        """The first node of the array's rule that reads what it is fed."""
        array = self.fit.replayed.arrays[group]
        readers = (term for term in array.rule.formula.walk() if array.rule.input in term.terms)
        return min((self.tape.owner(int(term.ids[0])) for term in readers), default=array.updates[0])

    def serves_a_right_array(self, node: int | None) -> bool:
        return any(node in self.trail(group).matches for group in self.fit.aligned)

    def trail(self, group: Group) -> blame.Trail:
        step = self.fit.step
        backward = step.tape.ancestors(self.ends(group), since=step.window.start) & self.carrying
        return blame.trail(self.fit.replay, backward - {update.node for update in step.updates}, self.matches)

    def stack(self, node: int) -> list[Frame]:
        forward = self.fit.forward & self.fit.step.passes
        return own_frames(self.tape, node, forward - self.carrying)

    def at(self, node: int | None, message: str) -> list[Place]:
        return [] if node is None else [place(frame, message) for frame in self.stack(node)[:1]]

    def at_update(self, group: Group, message: str) -> list[Place]:
        return self.at(self.fit.replayed.arrays[group].updates[0], message)

    def name(self, group: Group) -> str:
        return variable(self.stack(self.fit.replayed.arrays[group].updates[0]), "this array")
