"""Warnings about code that may be right and still cannot learn. They are read from the program's own weights."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import frames, places, variable
from manualbp.check.compare.questions.unstepped import is_random, is_trained_later, unstepped
from manualbp.check.compare.replay import Replay
from manualbp.check.compare.steps import Training
from manualbp.check.record import chains
from manualbp.check.record.tape import PRODUCTS, Operand
from manualbp.check.report.place import Place

SQUASHING = {"exp": 8.0, "special.expit": 8.0, "tanh": 4.0}  # the |z| past which the slope is about a thousandth
MOST = 0.8


def cautions(training: Training, fits: list[Comparison]) -> Iterator[Place]:
    replay = fits[0].replayed.recorded
    tape, first = replay.tape, training.steps[0]
    starts = [each for update in first.updates if not update.old and (each := chains.first_values(tape, update.node))]
    first_pass = range(training.span.start, first.updates[-1].node)
    feeding = tape.ancestors({update.node for update in first.updates}, since=first_pass.start)
    if max(group.level for group in fits[0].replayed.arrays) > 1:
        yield from _equal_weights(replay, starts, feeding)
    live = tape.descendants({node for each in starts for node in each.nodes}, first_pass)
    yield from _saturation(replay, live & feeding)
    for group, array in fits[0].arrays.items():
        if group.is_bias and array.decay.any():
            message = "The penalty includes the biases, which the standard cost leaves free."
            yield from places(tape, fits[0].replayed.arrays[group].updates[0], message)
            break


def frozen(steps: list[Comparison]) -> Iterator[tuple[Place, bool]]:
    """Each array that is never trained, and whether it holds weights and not biases."""
    first, tape = steps[0], steps[0].tape
    for array in unstepped(first, steps[-1]):
        if is_random(tape, array.node) and not is_trained_later(tape, array.node):
            name = variable(frames(tape, array.node), "This")
            message = f"{name} is random and feeds the loss like a weight, but is never trained."
            yield from ((place, array.is_multiplied) for place in places(tape, array.node, message))
    for group, each in first.replayed.arrays.items():
        if all(group in step.replayed.arrays and step.replayed.arrays[group].rule.has_rate_of_zero for step in steps):
            message = "The rate here is 0, so these are never trained."
            yield from ((place, not group.is_bias) for place in places(tape, each.updates[0], message))


def _equal_weights(replay: Replay, starts: list[Operand], feeding: set[int]) -> list[Place]:
    tape = replay.tape
    multiplied = {read for index in feeding if tape.nodes[index].name in PRODUCTS for read in tape.nodes[index].reads}
    by_site = defaultdict(list)
    for start in starts:
        made = tape.descendants(set(start.nodes), range(start.nodes[0], min(start.nodes[0] + 4, len(tape.nodes))))
        if not multiplied.isdisjoint(made):
            by_site[tape.nodes[start.nodes[0]].site].append(start)
    values = [[replay.at(start).ravel() for start in each] for each in by_site.values()]
    arrays = [array for each in values for array in (each if each[0].size > 1 else [np.concatenate(each)])]
    if not any(array.size > 1 for array in arrays) or any(np.ptp(array) for array in arrays):
        return []
    first = min(start.nodes[0] for each in by_site.values() for start in each)
    return places(tape, first, "All the weights of a layer start equal, so its units can never come apart.")


def _saturation(replay: Replay, first_pass: set[int]) -> list[Place]:
    by_site = defaultdict(list)
    for index in sorted(first_pass):
        node = replay.tape.nodes[index]
        if node.name in SQUASHING and node.value is not None:
            by_site[node.site].append((index, np.abs(replay.at(node.operands[0])).ravel() > SQUASHING[node.name]))
    for found in by_site.values():
        if (share := np.concatenate([flat for _, flat in found]).mean()) >= MOST:
            message = f"{share:.0%} of these units are saturated from the start. Scale the inputs or the weights down."
            stack = frames(replay.tape, found[0][0])
            return [Place.of(f.label, f.line, f.code, message, f.function) for f in (stack[1:2] or stack)[:1]]
    return []
