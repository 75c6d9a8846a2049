"""One layer alone: its backward pass beside JAX's derivative of its forward pass. Here the factor must be 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.blame import trail as blame
from manualbp.check.compare.fault import Values, own_frames, place, places
from manualbp.check.compare.ids import Sums
from manualbp.check.compare.replay import Broken, Replay
from manualbp.check.compare.summary import value_rows
from manualbp.check.compare.tolerances import PLAINLY, ROUNDING
from manualbp.check.failure import Unusable
from manualbp.check.record.passes import Passes, record_passes
from manualbp.check.record.tape import ESCAPE, Operand
from manualbp.check.report.place import Place, quoted
from manualbp.check.report.report import RESULTS, Part, Report

KINKED = ("maximum", "minimum", "max", "min", "clip", "absolute")


@dataclass(frozen=True, eq=False)
class _Truth:
    """JAX's derivative by each node of the forward pass."""

    replay: Replay
    forward: set[int]
    adjoint: Sums


def report_on_layer(
    forward: Callable[..., Any], backward: Callable[..., Any], inputs: Sequence[Any], name: str
) -> Report:
    passes = record_passes(forward, backward, inputs)
    try:
        truth = _differentiated(passes)
    except Broken as error:
        reason = f"The trace was lost: {error}."
        found = places(passes.tape, error.node, reason)
        return Report("unchecked", reason + quoted(found), source=name, places=tuple(found))

    theirs = {key: truth.replay.at(gradient) for key, gradient in passes.gradients.items()}
    true = {key: truth.adjoint.at(passes.inputs[key]) for key in theirs}
    wrong = _wrong_inputs(theirs, true, truth)
    right = [key for key in theirs if key not in wrong]
    verdict = "wrong" if wrong else "correct"
    report = Report(
        verdict,
        "Its gradients are JAX's, to rounding, at these inputs.",
        warnings=tuple(f"backward returns no gradient of {key}." for key in passes.inputs if key not in theirs),
        results=dict.fromkeys(RESULTS, "absent") | {"gradient": verdict},
        source=name,
        parts=tuple(Part(key, "wrong" if key in wrong else "correct") for key in theirs),
        watched=tuple((word, ", ".join(keys)) for word, keys in (("Right", right), ("Wrong", wrong)) if keys),
    )
    if not wrong:
        return report

    first = wrong[0]
    report = report.with_places(_places(passes, truth, passes.gradients[first]))
    if theirs[first].shape != true[first].shape:
        reason = f"Its gradient of {first} has shape {theirs[first].shape}, and {first} has {true[first].shape}."
        return replace(report, reason=reason)
    rows = value_rows(Values(f"the gradient of {first}", theirs[first].ravel(), true[first].ravel()))
    return replace(report, reason=f"Its gradient of {first} is not JAX's.", watched=(*rows, *report.watched))


def _differentiated(passes: Passes) -> _Truth:
    tape, replay = passes.tape, Replay(passes.tape)
    live = tape.descendants(passes.input_nodes, range(passes.backward_start))
    for node in sorted(live):
        if tape.nodes[node].name == ESCAPE:
            raise Broken(node, "a value goes into code that cannot be followed")
    forward = live & tape.ancestors(set(passes.out.nodes))
    if not forward:
        raise Unusable("The output of forward does not depend on its inputs, as far as could be followed.")
    replay.confirm(forward)
    return _Truth(replay, forward, replay.sweep([(passes.out, replay.at(passes.dout))], forward))


def _wrong_inputs(theirs: dict[str, Array], true: dict[str, Array], truth: _Truth) -> list[str]:
    """Those whose gradient differs. Raises Unusable where a difference, or the lack of one, would prove nothing."""
    largest = np.max([np.abs(gradient).max() for gradient in true.values()])
    if not 0 < largest < np.inf:
        raise Unusable("At these inputs the true gradient is zero, or is not finite. Try other inputs.")
    misses = {key: _miss(theirs[key], true[key], floor=1e-6 * largest) for key in theirs}
    wrong = [key for key, miss in misses.items() if miss > ROUNDING]
    if not wrong:
        return []
    kink = _kink(truth)
    if kink is not None:
        reason = "An input lies exactly on a kink or a tie, where several slopes are right. Try random inputs."
        raise Unusable(reason + quoted(places(truth.replay.tape, kink, "")))
    if max(misses.values()) <= PLAINLY / 10:
        raise Unusable(
            "It agrees with JAX to four digits but not to six. Remove any small constant, and check it again."
        )
    return wrong


def _miss(theirs: Array, true: Array, floor: float) -> float:
    if np.squeeze(theirs).shape != np.squeeze(true).shape:
        return np.inf
    error = np.abs(theirs.ravel() - true.ravel()).max() / max(np.abs(true).max(), floor)
    return float(np.nan_to_num(error, nan=np.inf))


def _kink(truth: _Truth) -> int | None:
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


def _places(passes: Passes, truth: _Truth, gradient: Operand) -> list[Place]:
    tape, replay = passes.tape, truth.replay
    backward = range(passes.backward_start, len(tape.nodes))
    from_dout = tape.descendants(set(passes.dout.nodes), backward)
    carrying = from_dout & tape.ancestors(set(gradient.nodes), backward.start)
    true_values = list(blame.truths(replay, truth.forward, truth.adjoint, passes.input_nodes))
    right = blame.matched(replay, carrying - set(gradient.nodes), blame.Truths(true_values, [1.0]))
    node = blame.trail(replay, carrying - set(passes.dout.nodes), right).first_wrong
    if node is None:
        node = max(gradient.nodes, default=None)
    if node is None:
        return []
    return [place(own_frames(tape, node, truth.forward)[0], "Here the backward pass first differs from JAX's.")]
