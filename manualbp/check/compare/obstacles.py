"""What stops a step from being evidence, and what stops a difference in it from being a fault."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from manualbp.check.compare.evidence import Fit, Seen
from manualbp.check.compare.increments import is_clip
from manualbp.check.compare.replay import Broken
from manualbp.check.compare.steps import Step, meeting
from manualbp.check.compare.terms import LOGARITHMS
from manualbp.check.record import chains
from manualbp.check.record.tape import ESCAPE, PRODUCTS, REDRAWN, Tape

CHANGES = "This value changes from step to step, and could not be followed as a weight."
NO_WEIGHT = "A value was taken for a weight, and was none."
SOLVERS = {"linalg.inv", "linalg.pinv", "linalg.solve", "linalg.lstsq"}


@dataclass(frozen=True)
class Obstacle:
    reason: str  # a sentence about the node's line
    node: int | None = None


def lost_trace(node: int, why: str) -> Obstacle:
    return Obstacle(f"The trace was lost: {why}.", node)


def gap(seen: Seen) -> Obstacle | None:
    """Why this step's tape is not whole, if it is not."""
    step, tape = seen.step, seen.step.tape
    for index in step.window:
        node = tape.nodes[index]
        if node.name == ESCAPE and index in step.live and not all(_is_only_shown(step, n) for n in node.reads):
            return lost_trace(index, "a value of the network goes into code that cannot be followed")
        if node.name == REDRAWN and node.site not in tape.updates and index < step.updates[-1].node:
            return Obstacle(NO_WEIGHT, index)
    try:
        seen.moved  # noqa: B018
    except Broken as error:
        return lost_trace(error.node, str(error))
    return None


def _is_only_shown(step: Step, index: int) -> bool:
    """A single number that is made of the errors, and that no update uses."""
    tape = step.tape
    if index not in step.live:
        return True
    if index in step.passes or tape.nodes[index].size > 1:
        return False
    nodes = (tape.nodes[each] for each in tape.ancestors({index}, since=step.window.start) & step.live)
    return any(node.name in LOGARITHMS or (node.name == "subtract" and meeting(node, step.moving)) for node in nodes)


def unknown_weight(fit: Fit) -> Obstacle | None:
    """The forward pass may read last step's values only if it made them itself, as a recurrent network's state."""
    step, tape = fit.seen.step, fit.seen.step.tape
    used = fit.forward & step.passes
    known = {tape.nodes[index].site for index in used} | tape.updates
    for old in _old_values(step, used):
        site = tape.nodes[old].site
        if (site not in known or _is_unknown_chain(tape, old)) and not _is_frozen_part(step, old):
            return Obstacle(CHANGES, old)
    data = {read for index in used for read in tape.nodes[index].reads if read not in step.moving}
    data |= {read for index in data if tape.nodes[index].name in PRODUCTS for read in tape.nodes[index].reads}
    for index in sorted(index for index in data if tape.nodes[index].size > 1):
        earlier = chains.previous(tape, index, {tape.nodes[index].site})
        if earlier is not None and step.training_start < earlier < step.window.start:  # it is stepped by constants
            return Obstacle(CHANGES, index)
    return None


def _is_unknown_chain(tape: Tape, index: int) -> bool:
    """An array that is made from its own last value, as a weight is, by a line that is no known update."""
    node = tape.nodes[index]
    return node.size > 1 and node.site not in tape.updates and chains.previous(tape, index, {node.site}) is not None


def _is_frozen_part(step: Step, index: int) -> bool:
    """It is computed in this step, from weights that the step leaves alone."""
    tape = step.tape
    if index < step.window.start:
        return False
    made_now = tape.ancestors({index}, since=step.window.start)
    inputs = {read for each in made_now for read in tape.nodes[each].reads if read < step.window.start}
    return all(tape.nodes[read].site in tape.updates and read not in step.outdated for read in inputs & step.moving)


def _old_values(step: Step, nodes: set[int]) -> Iterator[int]:
    for index in sorted(nodes):
        for read in step.tape.nodes[index].reads:
            is_old = read in step.moving and read not in step.live and read not in step.passes
            value = step.tape.nodes[read].value
            if is_old and (value is None or value.any()):  # a sum may be cleared by multiplying it by 0
                yield read


def _redrawn_on_the_way(fit: Fit, feeding: set[int]) -> int | None:
    """A value that was taken for a weight, though only the backward pass reads it. Redrawing it spoiled the step."""
    step, nodes = fit.seen.step, fit.seen.step.tape.nodes
    of_weights = {nodes[node].site for node in fit.forward.intersection(step.parameters)}
    return min((node for node in feeding & step.results if nodes[node].site not in of_weights), default=None)


def excuse(fit: Fit) -> Obstacle | None:
    """Something other than a fault by which this step could differ from the gradient."""
    step, tape, replay, moved = fit.seen.step, fit.seen.step.tape, fit.seen.replay, fit.seen.moved
    if not fit.is_finite:
        return Obstacle("Its numbers overflow, or are NaN.", step.updates[0].node)
    feeding = tape.ancestors(set().union(*moved.ends.values()), since=step.window.start) & step.passes
    if (redrawn := _redrawn_on_the_way(fit, feeding)) is not None:
        return Obstacle(NO_WEIGHT, redrawn)
    in_forward = set(_old_values(step, fit.forward))
    for old in _old_values(step, feeding - fit.forward):
        if old not in in_forward and tape.nodes[old].site not in tape.updates and not _is_frozen_part(step, old):
            return Obstacle("Its update keeps a state of its own, in a way that could not be taken apart.", old)
    for index in sorted(feeding | fit.forward):
        node = tape.nodes[index]
        if node.name in SOLVERS:
            return Obstacle("Its update solves a system of equations, so it is no step down the gradient.", index)
        if index not in moved.looked_past and is_clip(step, replay, node):
            [clipped] = [operand for operand in node.operands if step.is_live(operand)]
            if not np.array_equal(replay.spread(node, clipped), replay.value(index)):
                return Obstacle("It clips a value on the way, which changes the gradient on purpose.", index)
    for update, ends in moved.ends.items():
        if step.passes.isdisjoint(ends) and moved.fresh[moved.entries[update]].any():
            return Obstacle("It steps by a fixed amount, as a rule that clips with `if` does.", update)
    return None
