"""Signs that a step was never meant to be the plain gradient. Then a difference from it proves no fault."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import Obstacle
from manualbp.check.compare.groups import Group
from manualbp.check.compare.questions.own_loss import is_a_loss_of_the_pass
from manualbp.check.compare.replay import CLIPS, spread
from manualbp.check.compare.steps import Step, meeting
from manualbp.check.compare.terms import Source
from manualbp.check.compare.tolerances import likeness
from manualbp.check.record.tape import CONSTANT, DECIDED, PRODUCTS, RANDOM, SAMPLED

SOLVERS = {"linalg.inv", "linalg.pinv", "linalg.solve", "linalg.lstsq", "linalg.svd"}
NO_WEIGHT = "A value was taken for a weight, and was none."
SPARSE = "It steps a few rows at a time, and its steps could not be told apart well enough to be judged."
UNFOLLOWED = "Its update is made in a way that could not be followed."
STRAY_TERM = "Its step holds a term that is neither the gradient nor a decay of the weights."


def excuse(comparison: Comparison) -> Obstacle | None:
    """Why this step may differ from the gradient and be right, if there is a reason."""
    return next(chain(_in_the_step(comparison), _in_the_backward_pass(comparison)), None)


def _in_the_step(comparison: Comparison) -> Iterator[Obstacle]:
    step, is_a_guess = comparison.step, not comparison.loss.is_own
    if not comparison.is_finite:
        yield Obstacle("Its numbers overflow, or are NaN.", step.updates[0].node)
    is_still = not any(each.fed.any() for each in comparison.arrays.values())
    if is_still and not (is_a_guess or is_a_loss_of_the_pass(comparison)):  # the z of a dead unit passes for a loss
        yield Obstacle("Its step is 0, and no loss was found that says it should not be.", step.updates[0].node)
    draw = sampling(step)
    if draw is not None and (is_a_guess or comparison.forward.isdisjoint(step.tape.nodes[draw].reads)):
        yield Obstacle("It draws samples from its own units, so its rule need be the gradient of nothing.", draw)
    if (factor := remembering_factor(comparison)) is not None:
        yield Obstacle("Its update weighs this step against earlier ones, as conjugate gradients do.", factor)
    departing = [comparison.replayed.arrays[group] for group in comparison.departing]
    if is_a_guess and any(comparison.forward.isdisjoint(each.weights.nodes) for each in departing):
        yield Obstacle("No loss could be found that these weights follow.", departing[0].updates[0])
    for group in (each for each in comparison.departing if _has_a_constant_slope(comparison, each)):
        yield Obstacle(STRAY_TERM, comparison.replayed.arrays[group].updates[0])
    if departing and all(each.reader.is_fed_constants for each in departing) and _compares_errors(comparison):
        yield Obstacle("This step is chosen by a comparison, and so could not be followed.", departing[0].updates[0])
    for group, array in comparison.replayed.arrays.items():
        if group.is_bias and _is_a_state(comparison, array.weights.nodes[0]):
            yield Obstacle(NO_WEIGHT, array.updates[0])
    yield from unfollowed_rules(comparison)
    if (again := _inner_step(comparison)) is not None:
        yield Obstacle("Its errors come back into this forward pass, so that one step holds several.", again)


def unfollowed_rules(comparison: Comparison) -> Iterator[Obstacle]:
    """Those that were not seen to start from the old weights."""
    for array in comparison.replayed.arrays.values():
        if Source.WEIGHTS not in array.rule.formula.sources:
            yield Obstacle(UNFOLLOWED, array.updates[0])


def _in_the_backward_pass(comparison: Comparison) -> Iterator[Obstacle]:
    step, tape = comparison.step, comparison.tape
    inputs = [each.rule.input.ids for each in comparison.replayed.arrays.values() if each.rule.input]
    ends = {node for ids in inputs for node in tape.operand(ids).nodes}
    backward = (tape.ancestors(ends, since=step.window.start) & step.passes) - comparison.forward
    of_weights = {tape.nodes[node].site for node in comparison.forward.intersection(step.parameters)}
    from_state = tape.descendants(state_read(comparison, backward), sorted(backward))
    from_data = tape.descendants(comparison.forward - set(step.parameters), sorted(backward))
    anothers = _anothers_weights(comparison, backward)
    for index in sorted(backward):
        node = tape.nodes[index]
        if index in step.results and node.site not in of_weights:
            yield Obstacle(NO_WEIGHT, index)
        if not anothers.isdisjoint(node.reads):
            yield Obstacle(
                "Its errors come through another network, whose output it does not compute as a loss.", index
            )
        if node.name in SOLVERS:
            yield Obstacle("Its update solves a system of equations, so it is no step down the gradient.", index)
        is_of_matrices = node.arguments and (node.name in PRODUCTS or node.name.startswith("linalg"))
        if is_of_matrices and index not in from_data and all(map(step.is_live, node.operands)):
            yield Obstacle(STRAY_TERM, index)  # such as the slope of a penalty that keeps the weights orthogonal
        if node.arguments and index in from_state:
            yield Obstacle("A value of an earlier step goes into this, in a way that could not be followed.", index)
        if _clips(comparison, index):
            yield Obstacle("It clips a value on the way, which changes the gradient on purpose.", index)


def _has_a_constant_slope(comparison: Comparison, group: Group) -> bool:
    """Whether a constant that was taken for part of the rule is part of the gradient, as the 1 of a log-variance is."""
    array, constant = comparison.arrays[group], np.nan_to_num(comparison.replayed.arrays[group].rule.step(0))
    return bool(constant.any()) and likeness(array.fed + constant, array.gradient + array.penalty).is_exact


def _anothers_weights(comparison: Comparison, backward: set[int]) -> set[int]:
    """Those that the backward pass reads, and that neither the loss nor this training has: a critic's, for an actor."""
    step, nodes = comparison.step, comparison.tape.nodes
    known = {nodes[update.node].site for update in (*step.earlier, *step.updates)}
    known |= {nodes[read].site for index in comparison.forward for read in nodes[index].reads}
    others = step.tape.updates - known
    return {read for index in backward for read in nodes[index].reads if nodes[read].site in others}


def _compares_errors(comparison: Comparison) -> bool:
    """Whether it compares outputs or gradients with something, as a hinge or a clip does. A ReLU's mask is neither."""
    step, tape = comparison.step, comparison.tape
    marks = (tape.nodes[index] for index in step.window if tape.nodes[index].name == DECIDED)
    beyond_the_network = step.live - (comparison.forward & step.passes)
    return any(beyond_the_network.intersection(mark.reads) for mark in marks)


def _inner_step(comparison: Comparison) -> int | None:
    """Where the code that meets the targets meets them again, with outputs that its own errors have changed."""
    step, tape = comparison.step, comparison.tape
    first = set(comparison.errors.nodes[:1]) if comparison.errors else set()

    def code(index: int) -> object:
        return [(frame.label, frame.span) for frame in tape.sites[tape.nodes[index].site][-1:]]

    def meets_targets(index: int) -> bool:
        pair = meeting(tape.nodes[index], step.moving)  # a sigmoid's 1 is none
        return pair is not None and (pair[1].size > 1 or tape.nodes[index].name == "subtract")

    after = sorted(tape.descendants(first, sorted(step.passes)) - first)
    return next((index for index in after if code(index) == code(min(first)) and meets_targets(index)), None)


def _is_a_state(comparison: Comparison, node: int) -> bool:
    """Whether the forward pass leaves it alone, and an ε is added to it, as to Adadelta's average of steps."""
    nodes, readers = comparison.tape.nodes, comparison.step.readers[node]
    is_added_to = any(nodes[read].name == CONSTANT for index in sorted(readers)[:1] for read in nodes[index].reads)
    return is_added_to and node not in comparison.forward


def sampling(step: Step) -> int | None:
    """Where a value of the passes sets the odds of a random draw, as a policy's does."""
    nodes = step.tape.nodes

    def is_a_draw(index: int) -> bool:
        reads = nodes[index].reads
        is_compared = any(read > step.window.start and nodes[read].name == RANDOM for read in reads)
        odds = {*reads, *(each for read in reads for each in nodes[read].reads if nodes[read].name == "cumsum")}
        return (nodes[index].name == SAMPLED or is_compared) and not step.passes.isdisjoint(odds)

    return next((index for index in step.window if nodes[index].name in (SAMPLED, DECIDED) and is_a_draw(index)), None)


def remembering_factor(comparison: Comparison) -> int | None:
    """A factor of the step that is computed from the gradients or the losses of earlier steps."""
    step, tape = comparison.step, comparison.tape
    shared = (term for each in comparison.replayed.arrays.values() for term in each.rule.read(Source.SHARED))
    for index in {tape.owner(int(term.ids[0])) for term in shared} - comparison.forward:
        made_of = tape.ancestors({index}, since=step.window.start) - comparison.forward
        if index not in step.live or state_read(comparison, made_of):
            return index
    return None


def state_read(comparison: Comparison, nodes: set[int]) -> set[int]:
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
