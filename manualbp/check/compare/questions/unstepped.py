"""Question 1, for the arrays that feed the output and that no recognised update steps. Each must be accounted for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import Answer, Fault, Obstacle, frames, places, variable
from manualbp.check.compare.ids import Sums
from manualbp.check.compare.questions.written import has_a_flag
from manualbp.check.compare.terms import Source
from manualbp.check.compare.tolerances import is_same, is_steady, likeness
from manualbp.check.record import chains
from manualbp.check.record.tape import CONSTANT, PRODUCTS, RANDOM, Operand, Tape

CHANGES = "This array changes from step to step, and could not be followed as a weight."
MAX_ARRAYS = 20


@dataclass(frozen=True)
class Unstepped:
    node: int  # that holds it in this step
    is_multiplied: bool  # as weights are, and biases are not
    changes: bool  # from one step to the next


def unstepped(first: Comparison, last: Comparison) -> list[Unstepped]:
    """The arrays that the network reads as it does weights."""
    tape, now, later = first.tape, _read_as_weights(first), _read_as_weights(last)
    later_sites = {tape.nodes[node].site for node in later if node not in now}
    found = []
    for node, is_multiplied in now.items():
        changes = node not in later and tape.nodes[node].site in later_sites
        is_drawn = _is_drawn(first, node) if tape.nodes[node].shape else is_random(tape, node)
        if tape.nodes[node].site not in tape.updates and (changes or (node in later and is_drawn)):
            found.append(Unstepped(node, is_multiplied, changes))
    return found[:MAX_ARRAYS]


def _network(comparison: Comparison) -> set[int]:
    """The forward pass up to the outputs, with the layers below those that are trained."""
    targets, step = comparison.replayed.targets, comparison.step
    ends = set(targets.outputs.nodes) if targets and comparison.forward.issuperset(targets.outputs.nodes) else None
    return comparison.tape.ancestors(ends or comparison.forward, since=step.window.start) - set(step.parameters)


def _read_as_weights(comparison: Comparison) -> dict[int, bool]:
    """What multiplies weights is data, and so is an array with an entry of its own for each example."""
    step, tape = comparison.step, comparison.tape
    network, parameters = _network(comparison), set(step.parameters)
    of_data, found, data = _of_data(comparison, network), dict[int, bool](), set[int]()
    for index in sorted(network & of_data):
        node = tape.nodes[index]
        given = [each for each in node.operands if of_data.isdisjoint(each.nodes) and step.live.isdisjoint(each.nodes)]
        given = [each for each in given if len(each.nodes) == 1 and _is_whole(tape, each)]
        is_product = node.name in PRODUCTS
        if is_product and not parameters.isdisjoint(node.reads):
            data.update(node.reads)
        elif is_product and node.arguments and len(given) == 2:
            found |= dict.fromkeys(_shared_by_the_examples(comparison, network, given), True)
        else:
            is_shared = bool(node.arguments) or comparison.replayed.targets is not None
            found |= {each.nodes[0]: is_product for each in given if is_shared or 1 < each.size < node.size}
    return {node: value for node, value in found.items() if node not in data and tape.nodes[node].name != CONSTANT}


def _of_data(comparison: Comparison, network: set[int]) -> set[int]:
    """The nodes that are computed in the forward pass. An array that is changed between two passes is not."""
    tape = comparison.tape
    starts = {
        i for i in network if i in comparison.step.live or (tape.nodes[i].name in PRODUCTS and tape.nodes[i].arguments)
    }
    return tape.descendants(starts, sorted(network))


def _is_whole(tape: Tape, operand: Operand) -> bool:
    return operand.size == tape.nodes[operand.nodes[0]].size


def _shared_by_the_examples(comparison: Comparison, network: set[int], pair: list[Operand]) -> list[int]:
    """Of two arrays that are multiplied, the one of which a single output depends on more than a row or a column."""
    if (targets := comparison.replayed.targets) is None:
        return []
    nodes = [each.nodes[0] for each in pair]
    one_output = (np.arange(targets.outputs.size) == 0).astype(float)
    adjoint = comparison.replay.sweep([(targets.outputs, one_output)], _through(comparison, network, nodes), nodes)
    spans = [min(len(set(axis)) for axis in np.nonzero(np.atleast_2d(adjoint.at(each)))) for each in pair]
    return [nodes[int(np.argmax(spans))]] if min(spans) == 1 < max(spans) else []


def _through(comparison: Comparison, network: set[int], arrays: list[int]) -> set[int]:
    return comparison.tape.descendants(set(arrays), sorted(network | comparison.forward))


def _is_drawn(comparison: Comparison, node: int) -> bool:
    """Whether it starts as weights do: at random, or with all its entries equal."""
    return is_random(comparison.tape, node) or not np.ptp(comparison.replay.value(node))


def is_random(tape: Tape, node: int) -> bool:
    return any(tape.nodes[each].name == RANDOM for each in tape.ancestors({node}, since=max(node - 8, 0)))


def in_the_unstepped(steps: list[Comparison]) -> Iterator[Answer]:
    first, last = steps[0], steps[-1]
    tape = first.tape
    yield from _grown(first)
    yield from _partly_stepped(first)
    yield from _stepped_in_vain(first)
    if first is last:
        return
    arrays = unstepped(first, last)
    gradients = _gradients(first, [each.node for each in arrays])
    updates = frozenset((frame.label, frame.line) for site in tape.updates for frame in tape.sites[site])
    for array in arrays:
        name = variable(frames(tape, array.node), "an array")
        gradient = gradients.of(array.node)
        computed = _thrown_away(first, gradient) if tape.nodes[array.node].shape else None
        if computed is not None and gradient.size == 1:  # any number is a multiple of another
            computed = computed if _is_thrown_away_again(first, last, array, computed) else None
        if array.changes:
            yield from _changing(first, array.node, gradient, computed)
        elif (
            computed is not None
            and not is_trained_later(tape, array.node)
            and not has_a_flag(tape, first.step.kind, updates)
        ):
            found = places(tape, first.step.updates[-1].node, f"The updates leave {name} out.")
            found += places(tape, computed, f"This is the gradient of {name}, and no update uses it.")
            yield Fault("wrong-update", found, reason=f"It computes the gradient of {name}, and never applies it.")


def _gradients(comparison: Comparison, arrays: list[int]) -> Sums:
    through = _through(comparison, _network(comparison), arrays)
    return comparison.replay.sweep(comparison.loss.seeds if arrays else [], through, stops=arrays)


def _thrown_away(comparison: Comparison, gradient: Array) -> int | None:
    """A value of this step that is a multiple of the gradient, and that no update uses."""
    step, tape = comparison.step, comparison.tape
    for index in sorted(step.live - step.passes - comparison.forward):
        node = tape.nodes[index]
        if node.size == gradient.size and (node.shape or node.size > 1):
            values = comparison.replay.value(index)
            if any(likeness(each, gradient).is_exact for each in (values, values.reshape(node.shape).T.ravel())):
                return index
    return None


def _is_thrown_away_again(first: Comparison, last: Comparison, array: Unstepped, computed: int) -> bool:
    site = first.tape.nodes[computed].site
    again = [index for index in last.step.live if last.tape.nodes[index].site == site]
    pairs = [(first, computed), *((last, index) for index in again[:1])]
    with np.errstate(all="ignore"):
        return is_steady([(c.replay.value(i) / _gradients(c, [array.node]).of(array.node))[0] for c, i in pairs])


def is_trained_later(tape: Tape, array: int) -> bool:
    return any(node.site in tape.updates and array in node.reads for node in tape.nodes[array:])


def _changing(comparison: Comparison, array: int, gradient: Array, computed: int | None) -> Iterator[Answer]:
    """Copies and averages of weights or of activations are state, and new data are data. Nothing else may change."""
    step, tape, replay = comparison.step, comparison.tape, comparison.replay
    site, size = tape.nodes[array].site, tape.nodes[array].size
    later = (i for i in range(array + 1, len(tape.nodes)) if tape.nodes[i].site == site and tape.nodes[i].size == size)
    later_ones = [index for index in later if index < step.end + len(step.window)]
    successor = next((index for index in later_ones if array in tape.ancestors({index}, array)), None)
    made_of = tape.ancestors({successor or (later_ones or [array])[0]}, step.window.start)
    is_state = any(
        array in tape.operand(t.ids).nodes
        for e in comparison.replayed.arrays.values()
        for t in e.rule.read(Source.STATE)
    )
    targets = comparison.replayed.targets
    is_of_errors = targets is not None and not made_of.isdisjoint(targets.nodes) and not is_state
    is_stepped_blindly = (
        successor is not None and made_of.isdisjoint(step.moving) and _starts_as_weights(comparison, array)
    )
    if not (is_of_errors or is_stepped_blindly):
        return
    update = successor or (later_ones or [array])[0]
    new, old = replay.value(update), replay.value(array)
    if successor and np.array_equal(new, old) and max(tape.nodes[update].reads) > step.window.start:
        return  # its rate is 0
    is_against = ((new - old) * gradient * comparison.rate < 0)[gradient != 0].all()
    is_overwritten = any(likeness(each, gradient).is_exact and size > 1 for each in (new, new + old))
    if is_overwritten or (computed is not None and computed not in made_of and not is_against):
        name = variable(frames(tape, update), "an array")
        found = places(tape, update, f"This does not step {name} down its gradient.")
        found += places(tape, computed, f"This is the gradient of {name}.")
        yield Fault("wrong-update", found, reason=f"It changes {name} by something other than its gradient.")
    else:
        yield Obstacle(CHANGES, update)


def _starts_as_weights(comparison: Comparison, array: int) -> bool:
    return any(
        _is_drawn(comparison, each)
        for each in comparison.tape.ancestors({array})
        if comparison.tape.nodes[each].size == comparison.tape.nodes[array].size
        and not comparison.tape.nodes[each].operands
    )


def _partly_stepped(comparison: Comparison) -> Iterator[Fault]:
    """An array whose whole gradient is computed, and of which some entries keep their first values."""
    step, tape = comparison.step, comparison.tape
    for operand in (each for index in sorted(comparison.forward & step.passes) for each in tape.nodes[index].operands):
        still = [node for node in operand.nodes if node not in step.moving and tape.nodes[node].size > 1]
        if not still or set(step.parameters).isdisjoint(operand.nodes) or not comparison.adjoint.of(still[0]).any():
            continue
        gradient = comparison.adjoint.at(operand)
        alike = (
            comparison.replay.value(i) for i in step.live - comparison.forward if tape.nodes[i].size == operand.size
        )
        if _is_drawn(comparison, still[0]) and any(likeness(each, gradient).is_exact for each in alike):
            update = next(e.node for e in step.updates if e.old and set(e.old.nodes) & set(operand.nodes))
            found = places(tape, update, "This steps only a part of the array.")
            yield Fault("wrong-update", found, reason="It computes an array's whole gradient, and applies only a part.")
            return


def _stepped_in_vain(comparison: Comparison) -> Iterator[Fault]:
    """A bias that is stepped as the others are, by the errors of a layer, and that the forward pass never adds."""
    step, tape, replay = comparison.step, comparison.tape, comparison.replay
    for index in sorted(step.live - step.passes - comparison.forward):
        node = tape.nodes[index]
        if not node.shape or node.site in tape.updates or not (old := chains.old_values(tape, index, {node.site})):
            continue
        change = replay.value(index) - replay.at(old).ravel()
        for layer in (each for each in comparison.forward if len(tape.nodes[each].shape) in (1, 2)):
            errors = np.atleast_2d(comparison.adjoint.of(layer).reshape(tape.nodes[layer].shape))
            sums = [each for each in (errors.sum(0), errors.sum(1)) if each.size == node.size and each.any()]
            if any(is_same(change, -comparison.rate * each) for each in sums) and not _feeds(comparison, old):
                name = variable(frames(tape, index), "an array")
                found = places(tape, layer, f"The forward pass leaves {name} out.")
                found += places(tape, index, f"This steps {name}, which never reaches the output.")
                yield Fault("", found, reason=f"It trains {name}, and never uses it.")
                return


def _feeds(comparison: Comparison, operand: Operand) -> bool:
    return any(not set(operand.nodes).isdisjoint(comparison.tape.nodes[index].reads) for index in _network(comparison))


def _grown(comparison: Comparison) -> Iterator[Fault]:
    """An array that its first update has broadcast, to more entries than its layer has units."""
    tape, step = comparison.tape, comparison.step
    for group, array in comparison.replayed.arrays.items():
        firsts = (
            index
            for index, node in enumerate(tape.nodes[: step.window.start])
            if node.site == group.update and node.operands
        )
        for index in firsts if group.is_bias else ():
            node, before = tape.nodes[index], tape.nodes[index].operands[0]
            if before.size < node.size == array.weights.size and node.size > max(_units(comparison, group.level), 1):
                name = variable(frames(tape, index), "an array")
                found = places(tape, index, f"This turns {name} from shape {before.shape} into {node.shape}.")
                yield Fault("", found, frozenset([group]), f"Its update changes the shape of {name}.")
                return


def _units(comparison: Comparison, level: int) -> float:
    """m·f inputs and f·u weights give m·u outputs."""
    tape = comparison.tape
    for group, array in comparison.replayed.arrays.items():
        if group.level == level and not group.is_bias:
            product = tape.nodes[min(comparison.step.readers[array.weights.nodes[0]])]
            sizes = [each.size for each in product.operands if each.nodes != array.weights.nodes]
            return float(np.sqrt(array.weights.size * product.size / max(sizes, default=1)))
    return np.inf
