"""Question 1, for the arrays that feed the output and that no recognised update steps. Each must be accounted for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import Answer, Fault, frames, places, variable
from manualbp.check.compare.groups import Group, levels
from manualbp.check.compare.ids import Sums
from manualbp.check.compare.losses import Targets
from manualbp.check.compare.questions.written import has_a_flag
from manualbp.check.compare.replay import SUMS
from manualbp.check.compare.tolerances import is_same, is_steady, likeness
from manualbp.check.record import chains
from manualbp.check.record.tape import CONSTANT, PRODUCTS, RANDOM, REDRAWN, Operand, Tape

MAX_ARRAYS = 20


@dataclass(frozen=True)
class Unstepped:
    node: int
    is_multiplied: bool  # as weights are, and biases are not


def unstepped(first: Comparison, last: Comparison) -> list[Unstepped]:
    """The arrays that the network reads as it does weights, and that stay as they were drawn."""
    tape, now, later = first.tape, _read_as_weights(first), _read_as_weights(last)
    still = [node for node in now if node in later and tape.nodes[node].site not in tape.updates]
    drawn = [node for node in still if (is_drawn(first, node) if tape.nodes[node].shape else is_random(tape, node))]
    return [Unstepped(node, now[node]) for node in drawn[:MAX_ARRAYS]]


def network(comparison: Comparison) -> set[int]:
    """The forward pass up to the outputs, with the layers below those that are trained."""
    targets, step = _targets(comparison), comparison.step
    ends = set(targets.outputs.nodes) if targets else comparison.forward
    return comparison.tape.ancestors(ends, since=step.window.start) - set(step.parameters)


def _targets(comparison: Comparison) -> Targets | None:
    """A constant that the backward pass subtracts may have passed for them."""
    targets = comparison.replayed.targets
    return targets if targets and comparison.forward.issuperset(targets.outputs.nodes) else None


def _read_as_weights(comparison: Comparison) -> dict[int, bool]:
    """What multiplies weights is data, and so is an array with an entry of its own for each example."""
    step, tape = comparison.step, comparison.tape
    nodes = network(comparison)
    of_data, found, targets = _of_data(comparison, nodes), dict[int, bool](), _targets(comparison)
    data = {read for index in (targets.nodes if targets else ()) for read in tape.nodes[index].reads}
    inputs = set[int]()  # all that a layer's data are made of. A residual connection adds them as if they were a bias
    for index in sorted(nodes & of_data):
        node = tape.nodes[index]
        given = [each for each in node.operands if of_data.isdisjoint(each.nodes) and step.live.isdisjoint(each.nodes)]
        given = [each for each in given if len(each.nodes) == 1 and _is_whole(tape, each)]
        is_product = node.name in PRODUCTS
        if is_product and any(tape.nodes[read].site in tape.updates for read in node.reads):
            data.update(node.reads)
            inputs |= tape.ancestors({read for read in node.reads if read not in step.live}, step.window.start)
        elif is_product and node.arguments and len(given) == 2:
            found |= dict.fromkeys(_shared_by_the_examples(comparison, nodes, given), True)
        else:
            is_shared = bool(node.arguments) or targets is not None
            found |= {each.nodes[0]: is_product for each in given if is_shared or 1 < each.size < node.size}
    data |= {read for index in inputs for read in tape.nodes[index].reads if not found.get(read)}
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


def is_drawn(comparison: Comparison, node: int) -> bool:
    """Whether it starts as weights do: at random, or with all its entries equal."""
    return is_random(comparison.tape, node) or not np.ptp(comparison.replay.value(node))


def is_random(tape: Tape, node: int) -> bool:
    return any(tape.nodes[each].name == RANDOM for each in tape.ancestors({node}, since=max(node - 8, 0)))


def in_the_unstepped(steps: list[Comparison]) -> Iterator[Answer]:
    first, last = steps[0], steps[-1]
    tape = first.tape
    yield from _grown(first)
    yield from _partly_stepped(first)
    yield from _numbers_left_out(first)
    yield from _entries_left_out(first)
    yield from _stepped_in_vain(first)
    if first is last:
        return
    arrays = [each.node for each in unstepped(first, last) if not is_trained_later(tape, each.node)]
    gradients = gradients_of(first, arrays)
    updates = frozenset((frame.label, frame.line) for site in tape.updates for frame in tape.sites[site])
    for array in arrays:
        if not tape.nodes[array].shape:
            computed = _step_thrown_away(first, gradients.of(array))
        elif (computed := thrown_away(first, gradients.of(array))) is not None and tape.nodes[array].size == 1:
            computed = computed if _is_thrown_away_again(first, last, array, computed) else None
        if computed is not None and not has_a_flag(tape, first.step.kind, updates):
            name = variable(frames(tape, array), "an array")
            made = tape.descendants({computed}, sorted(first.step.live))
            lost = next((index for index in sorted(made) if array in tape.nodes[index].reads), None)
            found = places(tape, lost, f"This steps {name}, but the next forward pass gets the old one.")
            found = found or places(tape, first.step.updates[-1].node, f"The updates leave {name} out.")
            found += places(tape, computed, f"This is the gradient of {name}, and no update uses it.")
            reason = f"It computes the gradient of {name}, and never applies it."
            yield Fault("wrong-update", found, reason=reason)


def gradients_of(comparison: Comparison, arrays: list[int]) -> Sums:
    through = _through(comparison, network(comparison), arrays)
    return comparison.replay.sweep(comparison.loss.seeds if arrays else [], through, stops=arrays)


def thrown_away(comparison: Comparison, gradient: Array) -> int | None:
    """A value of this step that is a multiple of the gradient, and that no update uses."""
    step, tape = comparison.step, comparison.tape
    for index in sorted(step.live - step.passes - comparison.forward):
        node = tape.nodes[index]
        if node.size == gradient.size and (node.shape or node.size > 1):
            values = comparison.replay.value(index)
            if any(likeness(each, gradient).is_exact for each in (values, values.reshape(node.shape).T.ravel())):
                return index
    return None


def _step_thrown_away(comparison: Comparison, gradient: Array) -> int | None:
    """Of a plain number: its gradient times the rate that the others have."""
    step, wanted = comparison.step, np.abs(comparison.rate * gradient)
    for index in sorted(step.live - step.passes - comparison.forward) if wanted.any() else ():
        if not step.tape.nodes[index].shape and is_same(np.abs(comparison.replay.value(index)), wanted):
            return index
    return None


def _is_thrown_away_again(first: Comparison, last: Comparison, array: int, computed: int) -> bool:
    """Any single number is a multiple of another, so the factor must be the same in two steps."""
    site = first.tape.nodes[computed].site
    again = [index for index in last.step.live if last.tape.nodes[index].site == site]
    pairs = [(first, computed), *((last, index) for index in again[:1])]
    with np.errstate(all="ignore"):
        return is_steady([(c.replay.value(i) / gradients_of(c, [array]).of(array))[0] for c, i in pairs])


def is_trained_later(tape: Tape, array: int) -> bool:
    return any(node.site in tape.updates and array in node.reads for node in tape.nodes[array:])


def _partly_stepped(comparison: Comparison) -> Iterator[Fault]:
    """An array whose whole gradient is computed, and of which some entries keep their first values."""
    step, tape = comparison.step, comparison.tape
    for operand in (each for index in sorted(comparison.forward & step.passes) for each in tape.nodes[index].operands):
        still = [node for node in operand.nodes if node not in step.moving and tape.nodes[node].size > 1]
        still = [node for node in still if node < step.window.start]  # zeros that each pass fills are no weights
        if not still or set(step.parameters).isdisjoint(operand.nodes) or not comparison.adjoint.of(still[0]).any():
            continue
        stepped = np.concatenate([tape.nodes[each.node].operands[0].ids.ravel() for each in step.updates])
        if np.isin(operand.ids, stepped).all():
            continue  # an embedding's row is stepped here for the first time
        gradient = comparison.adjoint.at(operand)
        alike = (
            comparison.replay.value(i) for i in step.live - comparison.forward if tape.nodes[i].size == operand.size
        )
        if is_drawn(comparison, still[0]) and any(likeness(each, gradient).is_exact for each in alike):
            update = next(e.node for e in step.updates if e.old and set(e.old.nodes) & set(operand.nodes))
            found = places(tape, update, "This steps only a part of the array.")
            yield Fault(
                "wrong-update",
                found,
                frozenset(g for g, a in comparison.replayed.arrays.items() if update in a.updates),
                reason="It computes an array's whole gradient, and applies only a part.",
            )
            return


def _entries_left_out(comparison: Comparison) -> Iterator[Fault]:
    """An entry that is read by itself and never stepped, as others of its array are, though its step is computed."""
    step, tape = comparison.step, comparison.tape
    singles = (each for index in comparison.network for each in tape.nodes[index].operands if each.size == 1)
    still = {each.first: each for each in singles if step.is_data(each) and tape.nodes[each.nodes[0]].size > 1}
    arrays = [node for node in {each.nodes[0] for each in still.values()} if is_trained_later(tape, node)]
    gradients = gradients_of(comparison, arrays)
    for entry in (each for each in still.values() if each.nodes[0] in arrays):
        if (computed := _step_thrown_away(comparison, gradients.at(entry).ravel())) is not None:
            name = variable(frames(tape, entry.nodes[0]), "an array")
            found = places(tape, step.updates[-1].node, f"The updates leave an entry of {name} out.")
            found += places(tape, computed, "This is its step, and no update uses it.")
            yield Fault(
                "wrong-update", found, reason=f"It computes the step of an entry of {name}, and never takes it."
            )
            return


def _numbers_left_out(comparison: Comparison) -> Iterator[Fault]:
    """Plain numbers that one line has drawn for one layer, of which only some are stepped."""
    step, tape, level = comparison.step, comparison.tape, levels(comparison.step)
    nodes = [index for index in network(comparison) if not tape.nodes[index].shape]
    for group, array in comparison.replayed.arrays.items():
        firsts = [each for each in step.parameters if each in array.weights.nodes and not tape.nodes[each].shape]
        readers = {tape.nodes[min(step.readers[each])].site for each in firsts}
        drawn_at = {tape.nodes[first_value(tape, each)].site for each in firsts[:1]}
        for index in (
            each for each in nodes if tape.nodes[each].site in readers and _is_among(comparison, each, group, level)
        ):
            reads = tape.nodes[index].reads
            drawn = (each for each in reads if tape.nodes[each].site in drawn_at)
            if set(step.parameters).isdisjoint(reads) and any(not is_trained_later(tape, each) for each in drawn):
                found = places(tape, array.updates[0], "This steps only some of the layer's weights.")
                yield Fault("wrong-update", found, frozenset([group]), "It never steps some weights of a layer.")
                return


def _is_among(comparison: Comparison, node: int, group: Group, level: dict[int, int]) -> bool:
    """Whether this product is of the group's layer."""
    below = max((level.get(read, 0) for read in comparison.tape.nodes[node].reads), default=0)
    return not group.is_bias and below + 1 == group.level


def first_value(tape: Tape, node: int) -> int:
    """Of an array that one line makes again and again from itself."""
    while True:
        node -= tape.nodes[node].name == REDRAWN
        made = tape.nodes[node]
        earlier = chains.previous(tape, node, {made.site})
        earlier = earlier or next((read for read in made.reads if tape.nodes[read].site == made.site), None)
        if earlier is None:
            grown = made.operands[:1] if made.name in SUMS and made.operands[0].size > 1 else made.operands
            start = chains.first_values(tape, node) or max(grown, key=lambda e: (e.size, len(e.shape)), default=None)
            return start.nodes[0] if start else node
        node = earlier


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
    return any(not set(operand.nodes).isdisjoint(comparison.tape.nodes[index].reads) for index in network(comparison))


def _grown(comparison: Comparison) -> Iterator[Fault]:
    """An array that its first update has broadcast, to more entries than its layer has units."""
    tape, step = comparison.tape, comparison.step
    is_unmixed = not any(tape.nodes[index].arguments for index in comparison.network)  # then entries are examples
    for group, array in comparison.replayed.arrays.items():
        firsts = (
            index
            for index, node in enumerate(tape.nodes[: step.window.start])
            if node.site == group.update and node.operands
        )
        for index in firsts if group.is_bias or is_unmixed else ():
            node, before = tape.nodes[index], tape.nodes[index].operands[0]
            units = 1 if is_unmixed else max(_units(comparison, group.level), 1)
            if before.size < node.size == array.weights.size and node.size > units:
                name = variable(frames(tape, index), "an array")
                found = places(tape, index, f"This turns {name} from shape {before.shape} into {node.shape}.")
                yield Fault("", found, frozenset([group]), f"Its update changes the shape of {name}.", in_shapes=True)
                break


def _units(comparison: Comparison, level: int) -> float:
    """m·f inputs and f·u weights give m·u outputs."""
    tape = comparison.tape
    for group, array in comparison.replayed.arrays.items():
        if group.level == level and not group.is_bias:
            product = tape.nodes[min(comparison.step.readers[array.weights.nodes[0]])]
            sizes = [each.size for each in product.operands if each.nodes != array.weights.nodes]
            return float(np.sqrt(array.weights.size * product.size / max(sizes, default=1)))
    return np.inf
