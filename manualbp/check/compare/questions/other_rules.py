"""Signs that a step was never meant to be the plain gradient. Then a difference from it proves no fault."""

import numpy as np

from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import Obstacle
from manualbp.check.compare.replay import spread
from manualbp.check.compare.steps import Step
from manualbp.check.compare.terms import Source
from manualbp.check.record.tape import CONSTANT, DECIDED, PRODUCTS, RANDOM, SAMPLED

SOLVERS = {"linalg.inv", "linalg.pinv", "linalg.solve", "linalg.lstsq", "linalg.svd"}
CLIPS = {"clip", "minimum", "maximum"}
NO_WEIGHT = "A value was taken for a weight, and was none."
STRAY_TERM = "Its step holds a term that is neither the gradient nor a decay of the weights."


def excuse(comparison: Comparison) -> Obstacle | None:
    step, tape = comparison.step, comparison.tape
    if not comparison.is_finite:
        return Obstacle("Its numbers overflow, or are NaN.", step.updates[0].node)
    if (draw := sampling(step)) is not None and comparison.forward.isdisjoint(tape.nodes[draw].reads):
        return Obstacle("It draws samples from its own units, so its rule need be the gradient of nothing.", draw)
    if (factor := remembering_factor(comparison)) is not None:
        return Obstacle("Its update weighs this step against earlier ones, as conjugate gradients do.", factor)
    departing = [comparison.replayed.arrays[group] for group in comparison.departing]
    if departing and all(each.reader.is_fed_constants for each in departing) and _compares_errors(comparison):
        return Obstacle("This step is chosen by a comparison, and so could not be followed.", departing[0].updates[0])
    for group, array in comparison.replayed.arrays.items():
        if group.is_bias and _is_a_state(comparison, array.weights.nodes[0]):
            return Obstacle(NO_WEIGHT, array.updates[0])
        if Source.WEIGHTS not in array.rule.formula.sources:
            return Obstacle("Its update is made in a way that could not be followed.", array.updates[0])
    inputs = [each.rule.input.ids for each in comparison.replayed.arrays.values() if each.rule.input]
    ends = {node for ids in inputs for node in tape.operand(ids).nodes}
    if (again := _inner_step(comparison)) is not None:
        return Obstacle("Its errors come back into this forward pass, so that one step holds several.", again)
    backward = (tape.ancestors(ends, since=step.window.start) & step.passes) - comparison.forward
    of_weights = {tape.nodes[node].site for node in comparison.forward.intersection(step.parameters)}
    from_state = tape.descendants(_state_read(comparison, backward), sorted(backward))
    for index in sorted(backward):
        node = tape.nodes[index]
        if index in step.results and node.site not in of_weights:
            return Obstacle(NO_WEIGHT, index)
        if node.name in SOLVERS:
            return Obstacle("Its update solves a system of equations, so it is no step down the gradient.", index)
        if node.arguments and index in from_state:
            return Obstacle("A value of an earlier step goes into this, in a way that could not be followed.", index)
        if _clips(comparison, index):
            return Obstacle("It clips a value on the way, which changes the gradient on purpose.", index)
    return None


def _compares_errors(comparison: Comparison) -> bool:
    """Whether it compares outputs or gradients with something, as a hinge or a clip does. A ReLU's mask is neither."""
    step, tape = comparison.step, comparison.tape
    marks = (tape.nodes[index] for index in step.window if tape.nodes[index].name == DECIDED)
    beyond_the_network = step.live - (comparison.forward & step.passes)
    return any(beyond_the_network.intersection(mark.reads) for mark in marks)


def _inner_step(comparison: Comparison) -> int | None:
    """Where the step's first product is made again, of weights that its own errors have changed."""
    tape, passes, errors = comparison.tape, sorted(comparison.step.passes), comparison.errors
    products = [index for index in passes if tape.nodes[index].name in PRODUCTS and tape.nodes[index].arguments]
    after = tape.descendants(set(errors.nodes[:1]), passes) if errors else set()
    again = (index for index in products[1:] if tape.nodes[index].site == tape.nodes[products[0]].site)
    return next((index for index in again if index in after), None)


def _is_a_state(comparison: Comparison, node: int) -> bool:
    """Whether the forward pass leaves it alone, and an ε is added to it, as to Adadelta's average of steps."""
    nodes, readers = comparison.tape.nodes, comparison.step.readers[node]
    is_added_to = any(nodes[read].name == CONSTANT for index in sorted(readers)[:1] for read in nodes[index].reads)
    return is_added_to and node not in comparison.forward


def sampling(step: Step) -> int | None:
    """Where a value of the passes sets the odds of a random draw, as a policy's does."""
    tape = step.tape

    def is_drawn_now(index: int) -> bool:
        return index > step.window.start and tape.nodes[index].name == RANDOM

    by_comparing = (index for index in step.marks(DECIDED) if any(map(is_drawn_now, tape.nodes[index].reads)))
    return min([*step.marks(SAMPLED), *by_comparing], default=None)


def remembering_factor(comparison: Comparison) -> int | None:
    """A factor of the step that is computed from the gradients or the losses of earlier steps."""
    step, tape = comparison.step, comparison.tape
    shared = (term for each in comparison.replayed.arrays.values() for term in each.rule.read(Source.SHARED))
    for index in {tape.owner(int(term.ids[0])) for term in shared} - comparison.forward:
        made_of = tape.ancestors({index}, since=step.window.start) - comparison.forward
        if index not in step.live or _state_read(comparison, made_of):
            return index
    return None


def _state_read(comparison: Comparison, nodes: set[int]) -> set[int]:
    """The values of earlier steps that these nodes read, other than weights and those of a forward pass."""
    step, tape = comparison.step, comparison.tape
    known = tape.updates | {tape.nodes[index].site for index in comparison.forward}
    old = {read for index in nodes for read in tape.nodes[index].reads if read in step.moving} - step.live - step.passes
    old -= {read for index in tape.ancestors(comparison.forward, step.window.start) for read in tape.nodes[index].reads}
    return {index for index in old if tape.nodes[index].site not in known and comparison.replay.value(index).any()}


def _clips(comparison: Comparison, index: int) -> bool:
    """A bound of 0 makes a ReLU, which is part of the network."""
    step, replay, node = comparison.step, comparison.replay, comparison.tape.nodes[index]
    live = [each for each in node.operands if step.is_live(each)]
    if node.name not in CLIPS or len(live) != 1 or not all(replay.at(e).all() for e in node.operands if e not in live):
        return False
    return not np.array_equal(spread(node, replay.at(live[0])), replay.value(index))
