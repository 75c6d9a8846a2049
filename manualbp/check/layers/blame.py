"""JAX's derivative by every value of a trial's forward pass, and the line at which the backward pass leaves it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.blame import trail
from manualbp.check.compare.fault import frames, own_frames, place, places
from manualbp.check.compare.ids import Sums
from manualbp.check.compare.replay import Broken, Replay
from manualbp.check.compare.tolerances import ROUNDING, is_same, likeness
from manualbp.check.layers.trial import Seen, Trial
from manualbp.check.record.tape import ESCAPE, Frame, Operand, Tape
from manualbp.check.report.place import Place, distinct

KINKED = ("maximum", "minimum", "max", "min", "clip", "absolute")
FIRST_WRONG = "Here the backward pass first differs from JAX's."
LAST_WRITTEN = "By here the gradient should be JAX's."
ONE_SHARE = "This is only a part of the gradient: the value is used more than once, and the other parts are missing."
TOO_EARLY = "This reads weights that have already been stepped. It needs those of the forward pass."
WHOLE_BATCH = "These add up to 1 over the whole batch, and not over each example."


@dataclass(frozen=True, eq=False)
class Truth:
    trial: Trial
    replay: Replay
    forward: set[int]  # the nodes between the inputs and the outputs
    outputs: list[Operand]

    @cached_property
    def adjoint(self) -> Sums:
        seeds = [each.values for each in self.trial.seeds] or [np.ones(self.outputs[0].shape)]
        return self.replay.sweep(list(zip(self.outputs, seeds, strict=True)), self.forward)

    def of(self, array: Seen) -> Array:
        return self.adjoint.at(self.trial.tape.operand(array.ids))

    def frames(self, node: int) -> list[Frame]:
        return frames(self.trial.tape, node)

    @cached_property
    def logits(self) -> Operand | None:
        """What went into the softmax, if the output is one."""
        tape, out = self.trial.tape, self.trial.outputs[0].values
        is_softmax = out.size > 1 and any(is_same(out.sum(axis), 1.0) for axis in range(out.ndim))
        raised = [tape.nodes[i] for i in sorted(self.forward) if tape.nodes[i].name == "exp"]
        return raised[-1].operands[0] if is_softmax and raised and raised[-1].shape == out.shape else None

    def from_logits(self) -> "Truth":
        """With the seed taken as the gradient of the logits. The maximum that they lose is no part of a softmax."""
        assert self.logits
        peaks = {node for node in self.forward if self.trial.tape.nodes[node].name == "max"}
        return replace(self, outputs=[self.logits], forward=self.forward - peaks)

    def with_seeds_times(self, scale: float) -> Replay:
        tape = self.trial.tape
        seeds = nodes_of(tape, self.trial.seeds)
        afresh = tape.descendants(seeds, range(len(tape.nodes)))
        return Replay(tape, afresh, {node: self.replay.value(node) * scale for node in seeds})


def nodes_of(tape: Tape, arrays: Iterable[Seen]) -> set[int]:
    return {node for each in arrays for node in tape.operand(each.ids).nodes}


def truth_of(trial: Trial, *, has_epsilons: bool = True) -> Truth:
    tape = trial.tape
    live = tape.descendants(nodes_of(tape, trial.inputs), range(len(tape.nodes)))
    outputs = nodes_of(tape, trial.outputs)
    for node in sorted(live):
        if tape.nodes[node].name == ESCAPE and (node < max(outputs, default=0) or outputs.isdisjoint(live)):
            raise Broken(node, "a value goes into code that cannot be followed")
    forward = live & tape.ancestors(outputs)
    replay = Replay(tape)
    replay.confirm(forward)
    if not has_epsilons:
        replay = Replay(tape, live, has_epsilons=False)
    return Truth(trial, replay, forward, [tape.operand(each.ids) for each in trial.outputs])


def kink(truth: Truth) -> int | None:
    """The first operation that was given a tie. JAX shares the slope out between the two sides there."""
    replay = truth.replay
    for index in sorted(truth.forward):
        node = replay.tape.nodes[index]
        if node.name in KINKED and truth.adjoint.of(index).any():
            wanted = tuple(i for i, each in enumerate(node.operands) if not truth.forward.isdisjoint(each.nodes))
            shares = np.abs(replay.shares(index, np.ones(node.size), wanted)[0])
            is_at_zero = node.name == "absolute" and not replay.value(index).all()
            if is_at_zero or ((shares > 0) & (shares < 1)).any():
                return index
    return None


def clamp(truth: Truth) -> bool:
    """Whether a logarithm or a root is taken of a small constant that stands in for a negative input."""
    nodes, replay = truth.trial.tape.nodes, truth.replay
    reads = [read for i in truth.forward if nodes[i].name in ("log", "sqrt") for read in nodes[i].reads]
    return any(nodes[read].name in KINKED and replay.value(read).min() <= ROUNDING for read in reads)


def _last_written(trial: Trial, gradient: Seen) -> list[Place]:
    """A gradient that is only moved about, or never made, leaves nothing on the tape."""
    assigning = [each for each in trial.code if re.match(rf"{re.escape(gradient.name)}\b.*=", each[2])]
    return [Place.of(*each, LAST_WRITTEN) for each in (assigning or trial.code)[-1:]]


def _is_within(trial: Trial, frame: Frame) -> bool:
    (label, first, _), (_, last, _) = trial.code[0], trial.code[-1]
    return frame.label == label and first <= frame.line <= last


def lines(trial: Trial, truth: Truth, gradient: Seen) -> tuple[Place, ...]:
    """Likeliest first."""
    tape, replay, forward = trial.tape, truth.replay, truth.forward
    own, seeds = nodes_of(tape, [gradient]), nodes_of(tape, trial.seeds)
    backward = tape.ancestors(own) - tape.ancestors(forward) - tape.ancestors(seeds)
    carrying = backward & tape.descendants(seeds or forward, range(len(tape.nodes)))
    true_values = list(trail.truths(replay, forward, truth.adjoint, nodes_of(tape, trial.inputs)))
    right = trail.matched(replay, carrying - own, trail.Truths(true_values, [1.0]))
    found = trail.trail(replay, carrying, right)
    node = max(own, default=0) if found.first_wrong is None else found.first_wrong
    blamed = [place(own_frames(tape, node, forward)[0], FIRST_WRONG)]
    if node not in backward or not tape.nodes[node].operands:
        blamed = _last_written(trial, gradient)
    elif trial.code and tape.nodes[node].name == "add" and not any(_is_within(trial, f) for f in frames(tape, node)):
        blamed = [*_last_written(trial, gradient), *blamed]  # an engine only adds up what the rule returns

    if found.last_right in tape.nodes[node].reads and tape.nodes[node].name not in ("add", "subtract"):
        match = right[found.last_right].truth
        whole = truth.adjoint.of(match.node)
        if whole.size == match.values.size and not likeness(match.values, whole).is_exact:
            blamed = [*places(tape, found.last_right, ONE_SHARE), *blamed]
    for slope in set(tape.nodes[node].reads) & (backward - carrying):
        if tape.nodes[slope].operands:  # it is likelier if it was worked out ahead, during the forward pass
            at = 0 if slope < min(seeds, default=0) else len(blamed)
            blamed[at:at] = places(tape, slope, "The slope that it is multiplied by is made here.")
    for index in sorted(forward):
        shape, values = tape.nodes[index].shape, replay.value(index)
        if tape.nodes[index].name == "divide" and len(shape) == 2 and min(shape) > 1 and is_same(values.sum(), 1.0):
            blamed = [*places(tape, index, WHOLE_BATCH), *blamed] if trial.is_loss else blamed
    for reader in sorted(backward) if all(each.name != gradient.name for each in trial.stepped) else ():
        if nodes_of(tape, trial.stepped).intersection(tape.nodes[reader].reads) - own:
            blamed = [*places(tape, reader, TOO_EARLY), *blamed]
    callers = [place(frame, "It is called from here.") for frame in frames(tape, node)[1:][-1:]]
    return distinct([*blamed, *callers])
