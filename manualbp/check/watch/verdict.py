"""The verdict on one training. `correct` takes a match to rounding, and `wrong` takes a witness on two steps."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from manualbp.check.watch import chains, departures, faults, idle, obstacles
from manualbp.check.watch.evidence import Fit, Seen, fit
from manualbp.check.watch.fault import Fault
from manualbp.check.watch.groups import UNREAD, Group
from manualbp.check.watch.losses import Kind, shown_numbers, terms
from manualbp.check.watch.obstacles import Obstacle
from manualbp.check.watch.replay import Broken, Replay
from manualbp.check.watch.steps import Training

WITNESSES = 2
MAX_STEPS, MAX_NODES, MAX_ENTRIES = 14, 40_000, 20_000_000  # that are judged, once there are enough for a verdict
TRIED_STEPS = 4  # on which a loss that does not hold is compared with the others
Key = tuple[object, ...]


@dataclass(frozen=True, eq=False)
class Ruling:
    training: Training
    fits: list[Fit] = field(default_factory=list)  # to the loss that it was held to
    faults: list[Fault] = field(default_factory=list)  # the first on the way back comes first
    obstacle: Obstacle | None = None
    own_loss: int | None = None  # a node of the program's own loss, if it was held to one of that kind

    @property
    def verdict(self) -> str:
        return "unchecked" if self.obstacle else "wrong" if self.faults else "correct"


TOO_SHORT = Obstacle("It takes too few steps to be judged. Let it take five or more.")


@dataclass(eq=False)
class _Hearing:
    training: Training
    replay: Replay
    pinned: Kind | None
    steps: list[Seen] = field(default_factory=list)
    _fits: dict[tuple[int, Key], Fit | None] = field(default_factory=dict)

    @cached_property
    def own_kinds(self) -> dict[Kind, int]:
        """The losses that the program computes at any time, even once before it trains, each with a node."""
        tape, steps = self.replay.tape, self.training.steps
        firsts = [chains.first_values(tape, update.node) for update in steps[0].updates]
        weights = {node for each in firsts if each and each.shape for node in each.nodes}
        weights |= {result for step in steps for result in step.results}
        live = tape.descendants(weights, self.training.span)
        feeding = tape.ancestors({update.node for step in steps for update in step.updates}, self.training.span.start)
        found: dict[Kind, int] = {}
        for nodes in shown_numbers(tape, live, feeding, live).values():
            found.setdefault(terms(tape, nodes, live, weights, live).kind, nodes[0])
        return {kind: node for kind, node in found.items() if kind in (Kind.SQUARES, Kind.ENTROPY)}

    @cached_property
    def keys(self) -> dict[Key, Kind]:
        """The losses to try: the program's own first."""
        found = {key: loss for seen in self.steps for key, loss in seen.losses.items()}
        return {key: loss.kind for key, loss in sorted(found.items(), key=lambda item: not item[1].is_own)}

    def is_meant(self, key: Key) -> bool:
        kind = self.keys[key]
        if self.pinned:
            return kind == self.pinned
        return key[0] == "own" or not self.own_kinds or kind in self.own_kinds

    def fits(self, key: Key) -> Iterator[Fit]:
        for number, seen in enumerate(self.steps):
            if (number, key) not in self._fits:
                self._fits[number, key] = _tried(seen, key)
            if found := self._fits[number, key]:
                yield found

    def holds(self, key: Key) -> bool:
        """Whether every step that shows anything follows this loss, and enough of them do."""
        agreeing, excused = [], set[Group]()
        for each in self.fits(key):
            if each.agrees and each.arrays:
                agreeing.append(each)
            elif each.arrays and not obstacles.excuse(each):
                return False
            else:
                excused.update(each.arrays)
        if excused.difference(*(each.arrays for each in agreeing)):
            return False
        freedom = sum(sum(like.count for like in each.arrays.values()) - 1 for each in agreeing)
        return len(agreeing) >= WITNESSES and (freedom >= 3 or faults.is_constant(faults.rates(agreeing)))


def _tried(seen: Seen, key: Key) -> Fit | None:
    if key not in seen.losses:
        return None
    try:
        return fit(seen, seen.losses[key])
    except Broken:  # on the way to a number that is only shown: the passes themselves are whole
        return None


def rule_on(training: Training, replay: Replay, pinned: Kind | None) -> Ruling:
    hearing, gaps, nodes = _Hearing(training, replay, pinned), [], 0
    redrawn = [step for step in training.steps if step.is_redrawn]
    for step in redrawn[: MAX_STEPS - 3] + redrawn[MAX_STEPS - 3 :][-3:]:
        entries = sum(replay.tape.nodes[node].size for seen in hearing.steps for node in seen.step.passes)
        if len(hearing.steps) >= WITNESSES and (nodes > MAX_NODES or entries > MAX_ENTRIES):
            break
        seen = Seen(step, replay)
        if gap := obstacles.gap(seen):
            gaps.append(gap)
        else:
            hearing.steps.append(seen)
            nodes += len(step.passes)
    if len(hearing.steps) < WITNESSES:
        return Ruling(training, obstacle=gaps[0] if gaps else TOO_SHORT)
    return _ruling(hearing)


def _ruling(hearing: _Hearing) -> Ruling:
    meant = [key for key in hearing.keys if hearing.is_meant(key)]
    unsteady = None
    for key in [*meant, *(key for key in hearing.keys if key not in meant)]:
        if hearing.holds(key):
            agreeing = [each for each in hearing.fits(key) if each.agrees and each.arrays]
            if not faults.is_erratic(agreeing):
                return _on_a_match(hearing, key, agreeing)
            unsteady = unsteady or (key, agreeing)
    if unsteady is None:
        return _on_a_difference(hearing, meant)
    # With one output and one example, any error at the output changes only the length of the step.
    for key in (key for key in meant if key[0] != "own"):
        fits = [each for each in hearing.fits(key) if each.arrays]
        if fits and (fault := departures.in_the_length(fits)):
            return Ruling(hearing.training, fits, [fault], own_loss=hearing.own_kinds.get(hearing.keys[key]))
    return _on_a_match(hearing, *unsteady)


def _on_a_match(hearing: _Hearing, key: Key, agreeing: list[Fit]) -> Ruling:
    training, loss = hearing.training, agreeing[0].loss
    own_loss = loss.node if loss.is_own else hearing.own_kinds.get(loss.kind)
    if obstacle := obstacles.unknown_weight(agreeing[0]) or obstacles.unknown_weight(agreeing[-1]):
        return Ruling(training, obstacle=obstacle)
    if not hearing.is_meant(key):
        kind, node = (hearing.pinned, None) if hearing.pinned else next(iter(hearing.own_kinds.items()))
        held = next((fits for k in hearing.keys if hearing.keys[k] == kind and (fits := list(hearing.fits(k)))), [])
        return Ruling(training, held or agreeing, [faults.other_loss(agreeing[0], held, kind, node)], own_loss=node)
    own = [list(hearing.fits(each)) for each, kind in hearing.keys.items() if each[0] == "own" and kind == loss.kind]
    found = [
        *([] if loss.is_own else faults.in_the_cost(agreeing[0], own)),
        *faults.in_the_sums(agreeing),
        *faults.in_the_penalty(agreeing, [each for fits in own for each in fits] + _early_fits(hearing, loss.kind)),
        *idle.never_applied(agreeing),
        *idle.partly_applied(agreeing),
    ]
    silent = {group for each in agreeing for group in each.seen.groups} - {g for each in agreeing for g in each.arrays}
    if not found and (unseen := [group for group in silent if not group.is_bias and group != UNREAD]):
        node = faults.update_of(next(each for each in agreeing if unseen[0] in each.seen.groups), unseen[0])
        reason = "These weights had a gradient of 0 in every step that was watched, so nothing was shown of them."
        return Ruling(training, obstacle=Obstacle(reason, node))
    return Ruling(training, agreeing, found, own_loss=own_loss)


def _early_fits(hearing: _Hearing, kind: Kind) -> list[Fit]:
    """A loss that is printed every few hundred steps is seen only at the start, before the weights are redrawn."""
    steps = [Seen(step, hearing.replay) for step in hearing.training.steps[:3] if step.parameters]
    whole = [seen for seen in steps if not seen.step.is_redrawn and not obstacles.gap(seen)]
    keys = [(seen, key) for seen in whole for key, loss in seen.losses.items() if loss.penalties and loss.kind == kind]
    return [found for seen, key in keys if (found := _tried(seen, key))]


def _on_a_difference(hearing: _Hearing, meant: list[Key]) -> Ruling:
    training = hearing.training
    tried = {key: list(islice((each for each in hearing.fits(key) if each.arrays), TRIED_STEPS)) for key in meant}
    tried = {key: fits for key, fits in tried.items() if len(fits) >= WITNESSES}
    if not tried:
        reason = "No loss was found: it computes none, and its output never meets a target by a subtraction."
        return Ruling(training, obstacle=Obstacle(reason, hearing.steps[0].step.updates[0].node))
    is_on_the_pass = any(each.loss.is_own and faults.shares_the_pass(each) for fits in tried.values() for each in fits)
    doubts: list[Obstacle] = []
    for key in sorted(tried, key=lambda key: _promise(tried[key]), reverse=True):
        fits = [each for each in hearing.fits(key) if each.arrays]
        excuses = [obstacles.unknown_weight(each) or obstacles.excuse(each) for each in fits]
        witnesses = [each for each, excuse in zip(fits, excuses, strict=True) if each.departing and not excuse]
        doubts += filter(None, excuses)
        if len(witnesses) < WITNESSES:
            if not doubts and not any(each.departing for each in fits):
                doubts.append(Obstacle(NEARLY, fits[0].seen.step.updates[0].node))
            break
        found = departures.in_the_passes(witnesses, fits)
        if isinstance(found, Obstacle):
            doubts.append(found)
            break
        is_own = is_on_the_pass and hearing.keys[key] in hearing.own_kinds
        is_proved = max(Counter(g for each in witnesses for g in each.aligned).values(), default=0) >= WITNESSES
        if is_own or is_proved or any(fault.mistake for fault in found):
            found += [*faults.in_the_sums(fits), *idle.never_applied(fits)]
            return Ruling(training, witnesses, found, own_loss=hearing.own_kinds.get(hearing.keys[key]))
    return Ruling(training, obstacle=doubts[0] if doubts else Obstacle(UNPROVED, hearing.steps[0].step.updates[0].node))


NEARLY = (
    "Its step is the gradient to three digits but not to six, and rounding is not the cause. "
    "Remove any small constant, such as an epsilon or a typed-out e, and check it again."
)
UNPROVED = (
    "Its step is not the gradient of any standard loss, and it computes no loss of its own on the same forward pass. "
    "Compute the loss in the training loop, and check it again."
)


def _promise(fits: list[Fit]) -> tuple[float, ...]:
    """The loss that most of the step follows is the likeliest. A standard one has an output, which helps in naming."""
    aligned = np.mean([len(each.aligned) for each in fits])
    is_steady = faults.is_constant(faults.rates(fits))
    nearness = -np.mean([min(like.error for like in each.arrays.values()) for each in fits])
    is_loss = fits[0].loss.kind in (Kind.SQUARES, Kind.ENTROPY)
    return float(aligned), is_loss, is_steady, not fits[0].loss.is_own, float(np.nan_to_num(nearness, nan=-1))
