"""The steps of one training that are judged, and how each of them fits each loss."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from manualbp.check.compare import faults, obstacles
from manualbp.check.compare.evidence import Fit, Seen, fit
from manualbp.check.compare.groups import Group
from manualbp.check.compare.obstacles import Obstacle
from manualbp.check.compare.replay import Broken, Replay
from manualbp.check.compare.steps import Training
from manualbp.check.compare.terms import Kind, shown_numbers, terms
from manualbp.check.record import chains

WITNESSES = 2
MAX_STEPS, MAX_NODES, MAX_ENTRIES = 14, 40_000, 20_000_000  # that are judged, once there are enough for a verdict
TOO_SHORT = Obstacle("It takes too few steps to be judged. Let it take five or more.")
Key = tuple[object, ...]  # of a loss


@dataclass(eq=False)
class Hearing:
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
        return is_own(key) or not self.own_kinds or kind in self.own_kinds

    def fits(self, key: Key) -> Iterator[Fit]:
        for number, seen in enumerate(self.steps):
            if (number, key) not in self._fits:
                self._fits[number, key] = _tried(seen, key)
            if found := self._fits[number, key]:
                yield found

    def telling_fits(self, key: Key) -> Iterator[Fit]:
        """Without the steps in which the gradient and the step are both 0."""
        return (each for each in self.fits(key) if each.arrays)

    def own_fits(self, kind: Kind) -> list[list[Fit]]:
        """For each of the program's own losses of this kind."""
        return [list(self.fits(key)) for key in self.keys if is_own(key) and self.keys[key] == kind]

    def early_fits(self, kind: Kind) -> list[Fit]:
        """Of losses with a penalty, before the weights are redrawn. One that is seldom printed is seen only then."""
        found: list[Fit | None] = []
        for step in self.training.steps[:3]:
            seen = Seen(step, self.replay)
            if step.parameters and not step.is_redrawn and not obstacles.gap(seen):
                losses = [loss for loss in seen.losses.values() if loss.penalties and loss.kind == kind]
                found += [_tried(seen, loss.key) for loss in losses]
        return [each for each in found if each]

    def own_loss(self, key: Key) -> int | None:
        """A node of the program's own loss of the same kind."""
        return self.own_kinds.get(self.keys[key])

    def holds(self, key: Key) -> bool:
        """Whether every step that shows anything follows this loss, and enough of them do."""
        agreeing, excused = [], set[Group]()
        for each in self.telling_fits(key):
            if each.agrees:
                agreeing.append(each)
            elif obstacles.excuse(each):
                excused.update(each.arrays)
            else:
                return False
        if excused.difference(*(each.arrays for each in agreeing)):
            return False
        # Each step's factor is free, and takes up one number. The others are the evidence.
        freedom = sum(sum(like.count for like in each.arrays.values()) - 1 for each in agreeing)
        return len(agreeing) >= WITNESSES and (freedom >= 3 or faults.is_constant(faults.rates(agreeing)))


def is_own(key: Key) -> bool:
    return key[0] == "own"


def _tried(seen: Seen, key: Key) -> Fit | None:
    if key not in seen.losses:
        return None
    try:
        return fit(seen, seen.losses[key])
    except Broken:  # on the way to a number that is only shown: the passes themselves are whole
        return None


def hear(training: Training, replay: Replay, pinned: Kind | None) -> Hearing | Obstacle:
    """Take the first and the last steps at random weights, as far as they can be replayed."""
    redrawn = [step for step in training.steps if step.is_redrawn]
    first, later = redrawn[: MAX_STEPS - 3], redrawn[MAX_STEPS - 3 :]
    whole: list[Seen] = []
    gaps: list[Obstacle] = []
    nodes = entries = 0
    for step in first + later[-3:]:
        if len(whole) >= WITNESSES and (nodes > MAX_NODES or entries > MAX_ENTRIES):
            break
        seen = Seen(step, replay)
        if gap := obstacles.gap(seen):
            gaps.append(gap)
            continue
        whole.append(seen)
        nodes += len(step.passes)
        entries += sum(replay.tape.nodes[node].size for node in step.passes)
    if len(whole) < WITNESSES:
        return gaps[0] if gaps else TOO_SHORT
    return Hearing(training, replay, pinned, whole)
