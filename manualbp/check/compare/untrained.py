"""Why a run shows no training, if its tape can tell."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from manualbp.check.compare import steps
from manualbp.check.compare.fault import Obstacle, lost_trace
from manualbp.check.compare.replay import SUMS
from manualbp.check.record import chains
from manualbp.check.record.tape import ESCAPE, LOST, PRODUCTS, Tape

MANY_STEPS = 20  # a line that runs so often is in a loop, which may be the training
THROWN_AWAY = "It never trains: this computes new weights, and the next turn starts from the old ones again."
STANDS_STILL = "It never trains: this gives the same values in every turn, for nothing in its loop changes the weights."


def why_no_training(tape: Tape) -> Obstacle | None:
    """A loop that may be the training, in which the trace is lost or the steps are all zero."""
    by_site = defaultdict(list)
    for index, node in enumerate(tape.nodes):
        by_site[node.site].append(index)
    loops = sorted((nodes for nodes in by_site.values() if len(nodes) >= MANY_STEPS), key=len, reverse=True)
    for nodes in loops:
        if tape.nodes[nodes[0]].name in (ESCAPE, LOST):
            return lost_trace(nodes[0], "its values go into code that cannot be followed")
    for nodes in loops:
        if nodes[-1] in tape.by_chance and all(_adds_zeros(tape, node) for node in nodes):
            return Obstacle("It never trains: this adds only zeros to the weights, step after step.", nodes[0])
    if (back := steps.errors_come_back(tape)) is not None and len(by_site[tape.nodes[back].site]) >= MANY_STEPS:
        return Obstacle("This brings its errors into the next forward pass, by no update that could be followed.", back)
    return next(_loops_in_vain(tape, loops), None) if loops else None


def takes_one_step(tape: Tape) -> bool:
    """Whether a line that runs once adds something of the errors to an array that the forward pass has multiplied."""
    after = steps.made_of_errors(tape)
    forward = (tape.nodes[index] for index in tape.ancestors(set(sorted(after)[:1])))
    multiplied = {read for node in forward if node.name in PRODUCTS for read in node.reads}
    weights = {read for read in multiplied if not tape.nodes[read].operands}
    runs = Counter(node.site for node in tape.nodes)
    sums = (node for node in map(tape.nodes.__getitem__, after) if node.name in SUMS and runs[node.site] == 1)
    return any(node.operands[0].size == node.size > 1 and weights.issuperset(node.operands[0].nodes) for node in sums)


def _adds_zeros(tape: Tape, index: int) -> bool:
    node = tape.nodes[index]
    if node.name not in SUMS or node.size == 1:
        return False
    values = [tape.nodes[read].value for read in node.operands[1].nodes]
    is_a_chain = chains.previous(tape, index, {node.site}) is not None or not tape.nodes[node.reads[0]].operands
    return is_a_chain and all(value is not None and not value.any() for value in values)


def _loops_in_vain(tape: Tape, loops: list[list[int]]) -> Iterator[Obstacle]:
    """A gradient that is summed over the examples, or checked by differences, gives neither sign."""
    after = steps.made_of_errors(tape)
    read = {each for node in tape.nodes for each in node.reads}
    backward = sorted((nodes for nodes in loops if after.issuperset(nodes)), key=lambda nodes: nodes[0])
    for nodes in backward:
        first, last = tape.nodes[nodes[0]], tape.nodes[nodes[-1]]
        old = first.operands[0]
        is_a_step = first.name in SUMS and old.size == first.size > 1 and after.isdisjoint(old.nodes)
        is_from_the_same_draw = old.nodes == last.operands[0].nodes and tape.by_chance.issuperset(old.nodes)
        if is_a_step and is_from_the_same_draw and read.isdisjoint(nodes):
            yield Obstacle(THROWN_AWAY, nodes[0])
    for nodes in backward:
        first, *others = (tape.nodes[index] for index in nodes)
        is_a_gradient = first.name in PRODUCTS and first.arguments and first.value is not None and first.value.any()
        if is_a_gradient and all(np.array_equal(each.value, first.value) for each in others):  # type: ignore[arg-type]
            yield Obstacle(STANDS_STILL, nodes[0])
