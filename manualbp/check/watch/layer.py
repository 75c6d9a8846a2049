"""One layer alone: its backward pass beside JAX's derivative of its forward pass. Here the factor must be 1."""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.failure import Unusable
from manualbp.check.report.place import Place, distinct
from manualbp.check.report.report import RESULTS, Part, Report
from manualbp.check.source.crashes import crash_of
from manualbp.check.watch import blame
from manualbp.check.watch.evidence import PLAINLY, ROUNDING
from manualbp.check.watch.fault import Values, own_frames, place, places
from manualbp.check.watch.record.pacing import Enough
from manualbp.check.watch.record.recorder import Recorder
from manualbp.check.watch.record.stand_ins import stand_ins
from manualbp.check.watch.record.traced import Traced, is_real, operand, plain, source
from manualbp.check.watch.replay import Broken, Replay, Sums
from manualbp.check.watch.summary import value_rows
from manualbp.check.watch.tape import ESCAPE, Operand, Tape


@dataclass(frozen=True, eq=False)
class _Passes:
    tape: Tape
    inputs: dict[str, Operand]  # those that are floats, by name
    out: Operand
    dout: Operand
    gradients: dict[str, Operand]
    backward_start: int


def report_on_layer(
    forward: Callable[..., Any], backward: Callable[..., Any], inputs: Sequence[Any], name: str
) -> Report:
    passes = _recorded(forward, backward, inputs)
    tape, replay = passes.tape, Replay(passes.tape)
    live = tape.descendants({n for each in passes.inputs.values() for n in each.nodes}, range(passes.backward_start))
    used = live & tape.ancestors(set(passes.out.nodes))
    try:
        if escape := next((node for node in sorted(live) if tape.nodes[node].name == ESCAPE), None):
            raise Broken(escape, "a value goes into code that cannot be followed")
        if not used:
            raise Unusable("The output of forward does not depend on its inputs, as far as could be followed.")
        replay.confirm(used)
        adjoint = replay.sweep([(passes.out, replay.at(passes.dout))], used)
    except Broken as error:
        found = places(tape, error.node, f"The trace was lost: {error}.")
        reason = "".join([f"The trace was lost: {error}.", *(f"\n{each}:  {each.code:.100}" for each in found)])
        return Report("unchecked", reason, source=name, places=tuple(found))
    pairs = {key: (replay.at(each), adjoint.at(passes.inputs[key])) for key, each in passes.gradients.items()}
    if not all(np.isfinite(true).all() for _, true in pairs.values()) or not any(t.any() for _, t in pairs.values()):
        raise Unusable("At these inputs the true gradient is zero, or is not finite. Try other inputs.")
    floor = 1e-6 * max(np.abs(true).max() for _, true in pairs.values())
    misses = {key: _miss(*pair, floor) for key, pair in pairs.items()}
    wrong = [key for key, miss in misses.items() if miss > ROUNDING]
    if wrong and (kink := _kink(replay, used, adjoint)) is not None:
        raise Unusable(
            f"An input lies exactly on a kink or a tie, where several slopes are right. Try random inputs.{kink}"
        )
    if wrong and max(misses.values()) <= PLAINLY / 10:
        raise Unusable(
            "It agrees with JAX to four digits but not to six. Remove any small constant, and check it again."
        )
    verdict = "wrong" if wrong else "correct"
    rows = [
        (word, ", ".join(keys)) for word, keys in (("Right", [k for k in pairs if k not in wrong]), ("Wrong", wrong))
    ]
    rows = [row for row in rows if row[1]]
    reason, found = "Its gradients are JAX's, to rounding, at these inputs.", []
    if wrong:
        theirs, true = pairs[wrong[0]]
        reason = f"Its gradient of {wrong[0]} is not JAX's."
        if theirs.shape != true.shape:
            reason = f"Its gradient of {wrong[0]} has shape {theirs.shape}, and {wrong[0]} has {true.shape}."
        else:
            rows[:0] = value_rows(Values(f"the gradient of {wrong[0]}", theirs.ravel(), true.ravel()))
        found = _places(passes, replay, used, adjoint, passes.gradients[wrong[0]])
    return Report(
        verdict,
        reason,
        warnings=tuple(f"backward returns no gradient of {key}." for key in passes.inputs if key not in pairs),
        results=dict.fromkeys(RESULTS, "absent") | {"gradient": verdict},
        source=name,
        places=distinct(found),
        parts=tuple(Part(key, "wrong" if key in wrong else "correct") for key in pairs),
        watched=tuple(rows),
    )


def _miss(theirs: Array, true: Array, floor: float) -> float:
    if np.squeeze(theirs).shape != np.squeeze(true).shape:
        return np.inf
    error = np.abs(theirs.ravel() - true.ravel()).max() / max(np.abs(true).max(), floor)
    return float(np.nan_to_num(error, nan=np.inf))


def _kink(replay: Replay, used: set[int], adjoint: Sums) -> str | None:
    """JAX shares the slope out where two sides tie."""
    for index in sorted(used):
        node = replay.tape.nodes[index]
        if node.name in ("maximum", "minimum", "max", "min", "clip", "absolute") and adjoint.of(index).any():
            wanted = tuple(i for i, each in enumerate(node.operands) if not used.isdisjoint(each.nodes))
            shares = np.abs(replay.shares(index, np.ones(node.size), wanted)[0])
            is_at_zero = node.name == "absolute" and not replay.value(index).all()
            if is_at_zero or ((shares > 0) & (shares < 1)).any():
                return "".join(f"\n{each}:  {each.code:.100}" for each in places(replay.tape, index, ""))
    return None


def _places(passes: _Passes, replay: Replay, used: set[int], adjoint: Sums, gradient: Operand) -> list[Place]:
    tape = passes.tape
    after = range(passes.backward_start, len(tape.nodes))
    carrying = tape.descendants(set(passes.dout.nodes), after) & tape.ancestors(set(gradient.nodes), after.start)
    given = {node for each in passes.inputs.values() for node in each.nodes}
    known = blame.Truths(list(blame.truths(replay, used, adjoint, given)), [1.0], ROUNDING)
    matches = blame.matched(replay, carrying - set(gradient.nodes), known)
    trail = blame.trail(replay, carrying - set(passes.dout.nodes), matches)
    node = max(gradient.nodes, default=None) if trail.first_wrong is None else trail.first_wrong
    return (
        []
        if node is None
        else [place(own_frames(tape, node, used)[0], "Here the backward pass first differs from JAX's.")]
    )


def _recorded(forward: Callable[..., Any], backward: Callable[..., Any], inputs: Sequence[Any]) -> _Passes:
    recorder = Recorder(steers=False)
    recorder.below = sys._getframe()
    names = [*inspect.signature(forward).parameters, *(f"input {i + 1}" for i in range(len(inputs)))]
    try:
        with stand_ins(recorder, [forward, backward]), np.errstate(all="ignore"):
            given = [source(recorder, _as_floats(each, inputs)) for each in inputs]
            floats = {
                name: operand(recorder, each)
                for name, each in zip(names, given, strict=False)
                if isinstance(each, Traced)
            }
            result = forward(*given)
            out, *cache = result if isinstance(result, tuple) and len(result) == 2 else [result]
            seeds = operand(recorder, out)
            dout = source(recorder, np.random.default_rng(0).uniform(0.5, 1.5, seeds.shape)[()])
            dout = dout * np.random.default_rng(1).choice([-1, 1], seeds.shape)
            weights, start = operand(recorder, dout), len(recorder.tape.nodes)
            returned = backward(dout, *cache[: _required(backward) - 1])
            listed = (
                list(returned)
                if isinstance(returned, tuple) or (type(returned) is list and len(inputs) > 1)
                else [returned]
            )
            keys = names if len(listed) == len(inputs) else list(floats)
            gradients = {
                key: operand(recorder, each)
                for key, each in zip(keys, listed, strict=False)
                if key in floats and each is not None
            }
    except Enough:
        raise Unusable("It does more arithmetic than a tape holds. Check it on smaller inputs.") from None
    except Exception as error:
        raise Unusable(str(crash_of(error))) from None
    finally:
        for owner in (getattr(each, "__self__", None) for each in (forward, backward)):
            getattr(owner, "__dict__", {}).update(plain(dict(getattr(owner, "__dict__", {}))))
    if not gradients or len(listed) > len(inputs):
        raise Unusable(f"backward returns {len(listed)} values; expected the gradient of each of {', '.join(floats)}.")
    return _Passes(recorder.tape, floats, seeds, weights, gradients, start)


def _as_floats(value: Any, inputs: Sequence[Any]) -> Any:
    """A copy. Whole numbers are labels or sizes, unless there is nothing else."""
    array = np.array(value) if isinstance(value, list | np.ndarray) else value
    has_floats = any(is_real(np.array(each)) for each in inputs if isinstance(each, list | np.ndarray | float))
    return np.array(array, float) if isinstance(array, np.ndarray) and not has_floats else array


def _required(function: Callable[..., Any]) -> int:
    parameters = inspect.signature(function).parameters.values()
    return 2 if any(each.kind == each.VAR_POSITIONAL for each in parameters) else max(len(parameters), 1)
