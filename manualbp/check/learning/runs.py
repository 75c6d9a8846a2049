"""Where to tap a program for its loss, one real run of it, and whether that run learns. Nothing here needs JAX."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

import numpy as np

from manualbp.check.compare.ids import gathered
from manualbp.check.compare.steps import Step, meeting, trainings
from manualbp.check.launch import child, file_request
from manualbp.check.learning.taps import Tap
from manualbp.check.options import Options
from manualbp.check.record.tape import Tape
from manualbp.check.source.crashes import Crash

SECONDS, SECONDS_IF_LEARNED = 5.0, 1.0  # of processor time, from its first step on
FEWEST_STEPS = 20  # a shorter run is not meant to learn
NO, LITTLE, CLEARLY = 0.98, 0.9, 0.8  # how much better than the best constant a loss is, as a share of that one's
FALLING = 0.995  # of the loss a quarter of the run earlier


@dataclass(frozen=True)
class Run:
    steps: int
    birth: tuple[int, str, str, int] | None  # of a loss that is not finite: the step, the error, its label and line
    has_erred: bool  # NumPy made a NaN or divided by zero
    used: Sequence[str]  # the actions of the taps that it came by
    seconds: float  # of processor time
    is_whole: bool  # it came to its own end
    table: tuple[str, int] = ("", 0)  # the label and line at which its inputs were standardised
    gap: tuple[str, Sequence[int], int] | None = None  # an array that held NaN from the start: name, first, count
    losses: Sequence[float] = ()
    end: float = inf
    constant: float = 0.0  # the loss of the best constant prediction
    targets: tuple[float, float] = (0, 0)  # their range
    sorts_better: bool = False  # its outputs tell the classes apart better than at its start

    @property
    def has_learned(self) -> bool:
        """Clearly, and up to its last finite loss."""
        return self.end < CLEARLY * self.constant

    @property
    def stalls(self) -> bool:
        """It ends little better than a constant, and is not on its way down."""
        if not self.is_whole or self.steps < FEWEST_STEPS or not 0 < LITTLE * self.constant < self.end:
            return False
        if min(self.losses) < self.constant / 2:  # an earlier network has learned, in a training that the tape missed
            return False
        second, third, last = (np.mean(part) for part in np.array_split(self.losses, 4)[1:])
        falls_steadily = last < FALLING * third and third < FALLING * second
        return not (falls_steadily or last < LITTLE * second)  # noise may hide a quarter's fall

    @property
    def fails(self) -> bool:
        """It plainly does not learn."""
        return bool(self.birth) or (self.stalls and self.end > NO * self.constant and not self.sorts_better)


@dataclass(frozen=True)
class Program:
    path: Path
    options: Options
    taps: Sequence[Tap]  # that measure it
    meeting: int  # a node in which its outputs meet its targets

    def run(self, changes: Sequence[Tap] = (), *, to_the_end: bool = False) -> Run:
        budget = (2 * SECONDS, 2 * SECONDS) if to_the_end else (SECONDS, SECONDS_IF_LEARNED)
        request = {"arguments": self.options.arguments, "seconds": self.options.timeout, "may_shrink": False}
        request |= {"taps": [*changes, *self.taps], "budget": budget, "fills_gaps": False}
        with child("manualbp.check.learning.child", replace(self.options, timeout=20 * self.options.timeout)) as real:
            reply = real.ask(**file_request(self.path, self.options), **request)
        crashes = [Crash.from_dict(each) for each in reply["crashes"]]
        run = Run(**reply["measured"], seconds=reply["seconds"], is_whole=not (reply["ended_early"] or crashes))
        if crashes and run.losses and crashes[0].text.startswith("OverflowError"):  # plain Python has no infinity
            return replace(run, birth=(run.steps + 1, "overflow", crashes[0].label, crashes[0].line))
        return run


def program_of(path: Path, tape: Tape, options: Options) -> Program | None:
    """None if its loss cannot be tapped, or if it trains several networks: some may be there to show a failure."""
    found = [training.steps for training in trainings(tape) if len(training.steps) > 2]
    if len(found) != 1 or not (steps := [step for step in found[0] if step.is_redrawn][:8]):
        return None
    if not (tapped := _meeting(steps)):
        return None
    counts = Counter(tape.nodes[update.node].site for update in steps[0].updates)
    rarest = min((update.node for update in steps[0].updates), key=lambda node: counts[tape.nodes[node].site])
    return Program(path, options, [*tapped[1], Tap.at(tape, rarest, "step", 1)], tapped[0])


def _meeting(steps: list[Step]) -> tuple[int, list[Tap]] | None:
    """The first place at which the network meets data that vary, or else a 1 is taken from some of its outputs."""
    tape, seen, picked = steps[0].tape, defaultdict[int, set[float]](set), None
    for step in steps:
        for index in step.meetings:
            node = tape.nodes[index]
            outputs, data = meeting(node, step.moving) or node.operands
            if all(tape.nodes[each].value is not None for each in data.nodes):
                values = gathered(tape, lambda each: np.asarray(tape.nodes[each].value), data)
                seen[node.site].update(np.unique(values).tolist())
            is_difference, side = node.name == "subtract", node.operands.index(outputs)
            if len(seen[node.site]) > 1 and (is_difference or max(map(abs, seen[node.site])) == 1):  # or −y / h
                sides = [(side, 0, 1), (1 - side, 1, is_difference)]
                return (
                    (index, [Tap.at(tape, index, "side", *each) for each in sides]) if _is_alone(step, index) else None
                )
            if seen[node.site] == {1} and side == 0 and outputs.size < tape.nodes[outputs.nodes[0]].size:
                picked = picked or (index, [Tap.at(tape, index, "picked", 0)])
    return picked


def _is_alone(step: Step, index: int) -> bool:
    """Whether this piece of the source serves nothing else in the step, as a helper that subtracts matrices would."""
    tape, name = step.tape, step.tape.nodes[index].name
    alike = [each for each in step.passes if tape.nodes[each].name == name]
    return {each for each in alike if Tap.at(tape, each, "") == Tap.at(tape, index, "")} <= set(step.meetings)
