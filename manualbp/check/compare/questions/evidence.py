"""The steps of one training, each beside each loss that it may follow."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from manualbp.check.compare.comparison import Comparison, compare
from manualbp.check.compare.fault import Answer
from manualbp.check.compare.losses import OWN, Key
from manualbp.check.compare.replay import Broken
from manualbp.check.compare.replayed import Replayed
from manualbp.check.compare.tolerances import ALIKE, PLAINLY, ROUNDING, Likeness, is_same, is_steady, likeness
from manualbp.check.report.place import Place

WITNESSES = 2  # steps
FEW = 4  # steps, which are enough to find the line
TOO_FEW_TO_BE_CHANCE = 5  # rates that only fall, or only rise


@dataclass(eq=False)
class Evidence:
    """The steps of one training, each compared with each loss when that is first needed."""

    steps: list[Replayed]
    broken: Broken | None = None  # why a loss could not be followed
    _known: dict[tuple[Replayed, Key], Comparison | None] = field(default_factory=dict)

    @cached_property
    def keys(self) -> list[Key]:
        return sorted(dict.fromkeys(key for each in self.steps for key in each.losses), key=lambda key: key[0] != OWN)

    def compared(self, key: Key, steps: list[Replayed] | None = None) -> Iterator[Comparison]:
        """Without the steps that have no such loss, or show nothing. A guessed loss that is flat is a bad guess."""
        for step in self.steps if steps is None else steps:
            if (step, key) not in self._known:
                self._known[step, key] = None
                try:
                    self._known[step, key] = compare(step, step.losses[key]) if key in step.losses else None
                except Broken as error:
                    self.broken = error
            if (found := self._known[step, key]) and found.arrays and (key[0] == OWN or found.gradient.any()):
                yield found

    def standard_twin(self, own: Key) -> Key | None:
        """The standard loss that has the same gradient as one of the program's own numbers. Of several, the nearest."""
        errors: dict[Key, float] = {}
        steps = [each for each in self.steps if own in each.losses][:WITNESSES]
        for key in (key for key in self.keys if key[0] != OWN):
            pairs = ((a, b) for step in steps for a in self.compared(own, [step]) for b in self.compared(key, [step]))
            likes = [_likeness_of_losses(a, b) for a, b in pairs]
            if likes and all(like.error <= ALIKE and like.factor for like in likes):
                has_one_output = any(map(is_single, self.compared(key, steps)))
                if not has_one_output or is_steady([like.factor for like in likes], ALIKE):
                    errors[key] = max(ROUNDING, *(like.error for like in likes))
            if errors.get(key) == ROUNDING:
                break
        return min(errors, key=errors.__getitem__, default=None)


def _likeness_of_losses(own: Comparison, standard: Comparison) -> Likeness:
    """By their slopes at the outputs too, if they share those. Where units are alike, so are many gradients."""
    [(outputs, slope)] = standard.loss.seeds
    at_the_outputs = likeness(own.adjoint.at(outputs), slope) if own.forward.issuperset(outputs.nodes) else None
    like = likeness(own.gradient, standard.gradient)
    return at_the_outputs if at_the_outputs and at_the_outputs.error > 10 * ALIKE else like


@dataclass(frozen=True, eq=False)
class Followed:
    agreeing: list[Comparison]  # one for each step that follows a loss
    differing: list[Comparison] = field(default_factory=list)  # the others, beside the loss that was likeliest meant
    answers: list[Answer] = field(default_factory=list)
    choices: list[Place] = field(default_factory=list)


def is_single(comparison: Comparison) -> bool:
    """Whether the step has one output. In y / h − (1 − y) / (1 − h) that meets the target twice."""
    for targets in filter(None, (comparison.loss.targets, comparison.replayed.targets)):
        first, *others = targets.outputs.nodes
        if targets.outputs.size == 1 + len(others) and all(first in comparison.tape.nodes[e].reads for e in others):
            return True
    return False


def jumps_about(rates: list[float]) -> bool:
    """Whether these are neither steady nor on a schedule."""
    changes = np.array([b - a for a, b in pairwise(rates) if not is_same(b, a, PLAINLY)])
    if not changes.size:
        return len(rates) == 1
    turns = np.count_nonzero(np.diff(np.sign(changes)))
    is_schedule = len(rates) >= TOO_FEW_TO_BE_CHANCE * (1 + turns) and turns <= (2 * len(changes) > len(rates))
    is_weighted = all(sum(is_same(a, b, PLAINLY) for a in rates) > 1 for b in rates)  # as the classes may be
    return not (is_schedule or is_weighted)
