"""Question 1, for values that feed the output, change from step to step, and are stepped by no recognised update.

Copies and averages of weights or of activations are state, and new data are data. Nothing else may change.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import Answer, Fault, Obstacle, frames, places, variable
from manualbp.check.compare.questions.unstepped import (
    first_value,
    gradients_of,
    is_drawn,
    is_random,
    network,
    thrown_away,
)
from manualbp.check.compare.steps import meeting
from manualbp.check.compare.terms import Source
from manualbp.check.compare.tolerances import is_same, likeness
from manualbp.check.record.tape import CONSTANT, LOST, PRODUCTS, RANDOM, REDRAWN

CHANGES = "This changes from step to step, and could not be followed as a weight."


def in_what_changes(agreeing: list[Comparison]) -> Iterator[Answer]:
    """In the first step, in the last, where no counter is 0, and in the last that updates an unknown array."""
    unlinked = [each for each in agreeing[1:] if not all(update.old for update in each.step.updates)]
    for comparison in dict.fromkeys([agreeing[0], *unlinked[-1:], agreeing[-1]]):
        yield from _in_one_step(comparison)
    yield from _outdated(agreeing[-1])


def _outdated(comparison: Comparison) -> Iterator[Obstacle]:
    """Weights that an earlier step has replaced are no copy of anything that the network has now."""
    tape, olds = comparison.tape, (update.old for update in comparison.step.earlier if update.old)
    replaced = {old.nodes[0] for old in olds if len(old.nodes) == 1 and old.size == tape.nodes[old.nodes[0]].size}
    for index in sorted(comparison.network):
        if not replaced.isdisjoint(tape.nodes[index].reads):
            yield Obstacle("This reads weights that an earlier step has replaced.", index)
            return


def _in_one_step(comparison: Comparison) -> Iterator[Answer]:
    step, tape = comparison.step, comparison.tape
    for site, olds in _read_by_site(comparison).items():
        later = (index for index in range(max(olds) + 1, step.end) if tape.nodes[index].site == site)
        news = [next((new for new in later if tape.nodes[new].size == tape.nodes[old].size), 0) for old in olds]
        if all(news):
            yield from _in_one_line(comparison, olds, news)


def _read_by_site(comparison: Comparison) -> dict[int, list[int]]:
    """What the network reads that a line outside it has computed. Whatever multiplies weights is data."""
    step, tape, parameters = comparison.step, comparison.tape, set(comparison.step.parameters)
    nodes, rules = network(comparison), [each.rule for each in comparison.replayed.arrays.values()]
    errors = comparison.errors  # sites are numbered as they are first used, so those before it are the forward pass
    if errors:
        of_the_last_step = {i for i in nodes - step.live if tape.nodes[i].site > tape.nodes[errors.nodes[0]].site}
    else:
        of_the_last_step = {i for i in nodes - step.live if not step.moving.isdisjoint(tape.nodes[i].reads)}
    products = [index for index in nodes - of_the_last_step if tape.nodes[index].name in PRODUCTS]
    inside = tape.descendants({*products, *parameters}, sorted(nodes))
    data = {
        read
        for index in products
        if parameters.intersection(tape.nodes[index].reads)
        for read in tape.nodes[index].reads
    }
    state = {node for rule in rules for term in rule.read(Source.STATE) for node in tape.operand(term.ids).nodes}
    state |= {read for node in state for read in tape.nodes[node].reads if read in step.moving}
    state = tape.descendants(state, sorted(nodes - step.live))  # as Nesterov's rule looks ahead by it
    known = tape.updates | {
        tape.nodes[index].site for index in (step.passes & comparison.forward) | (inside - step.live)
    }
    # A line that has stepped an array may, in this step, keep too little of it to be seen as its update.
    unlinked = {tape.nodes[update.node].site for update in step.updates if not update.old}
    found = defaultdict(list)
    for read in sorted({read for index in inside - parameters for read in tape.nodes[index].reads} - data - state):
        node = tape.nodes[read]
        if read not in step.live and (node.site in unlinked or (node.operands and node.site not in known)):
            found[tape.nodes[read].site].append(read)
    for olds in found.values():  # the last version of each is the one that is read
        olds[:] = [each for each in olds if all(each not in tape.nodes[other].reads for other in olds)]
    return found


def _in_one_line(comparison: Comparison, olds: list[int], news: list[int]) -> Iterator[Answer]:
    step, tape, replay = comparison.step, comparison.tape, comparison.replay
    made_of = tape.ancestors(set(news), min(*olds, step.window.start))
    passes = made_of & step.live - set(step.parameters)
    is_of_errors = _holds_errors(comparison, passes)
    if not (is_of_errors or _is_stepped_blindly(comparison, olds, news, made_of)):
        is_overwritten = not passes.isdisjoint(comparison.forward) and _stands_for_weights(comparison, olds[-1])
        yield from [Obstacle(CHANGES, news[0])] if is_overwritten else []
        return
    old, new = (np.concatenate([replay.value(each) for each in nodes]) for nodes in (olds, news))
    gradient = gradients_of(comparison, olds).joined(olds) * np.sign(comparison.rate)
    is_thrown_away = gradient.size > 1 and thrown_away(comparison, gradient) is not None
    is_stale = max(tape.nodes[news[0]].reads) <= max(olds)  # it adds zeros that were made before the training
    kept = _share_kept(comparison, olds, news)
    forgets = is_of_errors and kept < 0.5
    if np.array_equal(new, old) and not (gradient.any() and (forgets or (is_thrown_away and is_stale))):
        is_by_luck = gradient.any() and not (old.any() or is_same(kept, 1))  # it would move, if it were not 0
        yield from [Obstacle(CHANGES, news[0])] if is_by_luck else []  # otherwise its rate is 0
        return
    if not gradient.any():  # it is not redrawn, so its own steps may have saturated the units
        yield from [] if is_of_errors or old.size == 1 else [Obstacle(CHANGES, news[0])]
        return
    if is_of_errors or _takes_in_new_numbers(comparison, made_of):  # it may be trained by an unknown rule
        is_fault = forgets
    else:
        shrunk = likeness(new, old)
        is_only_decayed = old.size > 1 and shrunk.is_exact and 0.9 < shrunk.factor < 1 and not is_thrown_away
        is_fault = not (is_only_decayed or (passes and ((new - old) * gradient < 0)[gradient != 0].all()))
    is_fault = is_fault and not is_same(new - old, -abs(comparison.rate) * gradient)  # by a mask, which has no trace
    name = variable(frames(tape, news[0]), "an array")
    found = places(tape, news[0], f"This does not step {name} down its gradient.")
    reason = f"It changes {name} by something other than its gradient."
    yield Fault("wrong-update", found, reason=reason) if is_fault else Obstacle(CHANGES, news[0])


def _stands_for_weights(comparison: Comparison, node: int) -> bool:
    """Whether the line that reads it read random numbers in its place at first. A state starts at 0 or 1."""
    tape = comparison.tape
    reader = next(each for each in tape.nodes[node:] if node in each.reads)
    first = next(each for each in tape.nodes if each.site == reader.site)
    pairs = zip(reader.operands, first.operands, strict=False)
    return any(node in now.nodes and is_random(tape, then.nodes[0]) for now, then in pairs)


def _holds_errors(comparison: Comparison, nodes: set[int]) -> bool:
    """Each line may subtract the targets afresh."""
    step, targets = comparison.step, comparison.replayed.targets
    if targets is None:
        return not nodes.isdisjoint(step.passes - comparison.forward)
    pairs = filter(None, (meeting(step.tape.nodes[index], step.moving) for index in nodes))
    return any(not set(outputs.nodes).isdisjoint(targets.outputs.nodes) for outputs, _ in pairs)


def _share_kept(comparison: Comparison, olds: list[int], news: list[int]) -> float:
    """Of what it was, at most: JAX's derivative of the update, with the passes held still. NaN if that cannot tell."""
    step, tape = comparison.step, comparison.tape
    between = sorted(tape.ancestors(set(news), min(*olds, step.window.start)))
    passes = tape.descendants(network(comparison) & tape.descendants(set(olds), between) - set(olds), between)
    update = tape.descendants(set(olds), [index for index in between if index not in passes]) | set(news)
    is_projected = any(tape.nodes[index].arguments for index in update - set(olds))  # as onto a sum of 1
    if is_projected or any(tape.nodes[index].name == LOST for index in between):
        return np.nan
    ones = [(tape.whole(new), np.ones(tape.nodes[new].size)) for new in news]
    return float(comparison.replay.sweep(ones, update, stops=olds).joined(olds).max())


def _takes_in_new_numbers(comparison: Comparison, made_of: set[int]) -> bool:
    """They may be its gradient, come back by a way that was not followed. A mask cannot be that."""
    nodes = (comparison.tape.nodes[index] for index in made_of if index in comparison.step.window)
    given = (node for node in nodes if not node.operands and node.name not in (RANDOM, REDRAWN))
    given = (node for node in given if node.size == 1 or node.value is None or not np.isin(node.value, (0, 1)).all())
    return any(node.name == CONSTANT or (node.value is not None and np.ptp(node.value) > 0) for node in given)


def _is_stepped_blindly(comparison: Comparison, olds: list[int], news: list[int], made_of: set[int]) -> bool:
    """Whether it starts as weights do, and is made from its own last value. An average of weights is not meant."""
    step, tape, first = comparison.step, comparison.tape, first_value(comparison.tape, olds[-1])
    if made_of.isdisjoint(olds):
        return False
    line = [frame.line for frame in frames(tape, news[0])]
    computed = made_of & comparison.forward - set(step.parameters)
    if any([frame.line for frame in frames(tape, index)] != line for index in computed):  # a running mean starts at 0
        return is_random(tape, first)
    is_a_setting = not tape.nodes[first].shape and not is_random(tape, first)  # such as a temperature
    if is_a_setting or not is_drawn(comparison, first):
        return False
    is_of_weights = not made_of.isdisjoint({*step.parameters, *step.results})
    if not is_of_weights or is_same(_share_kept(comparison, olds, news), 1):  # an average forgets
        return True
    gradient = gradients_of(comparison, olds).joined(olds)  # nobody computes that of an average
    return gradient.size > 1 and thrown_away(comparison, gradient) is not None
