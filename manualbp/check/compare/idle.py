"""Arrays that feed the loss as parameters do, and are never stepped."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from manualbp.check.compare.blame import fingerprint
from manualbp.check.compare.evidence import Fit
from manualbp.check.compare.fault import Fault, frames, places, variable
from manualbp.check.compare.replay import Broken
from manualbp.check.record import chains
from manualbp.check.record.tape import CONSTANT, PRODUCTS, RANDOM, Operand, Tape

MAX_SUSPECTS = 10
MANY_STEPS = 20  # a line that runs so often is in a loop, which may be the training


def is_random(tape: Tape, node: int) -> bool:
    return any(tape.nodes[each].name == RANDOM for each in tape.ancestors({node}, since=max(node - 8, 0)))


def still_arrays(fits: list[Fit]) -> list[int]:
    """Random or zero, made before the training, and used in every step. What multiplies a weight is data."""
    found = _used(fits[0]) & _used(fits[-1]) & _used(fits[len(fits) // 2])
    replay = fits[0].seen.replay
    return sorted(node for node in found if is_random(replay.tape, node) or not replay.value(node).any())


def _used(fit: Fit) -> set[int]:
    step, tape = fit.seen.step, fit.seen.step.tape
    parameters, found, data = set(step.parameters), set[int](), set[int]()
    for index in fit.forward & step.passes:
        node = tape.nodes[index]
        for operand in (each for each in node.operands if step.is_data(each)):
            if node.name in PRODUCTS and not parameters.isdisjoint(node.reads):
                data.update(operand.nodes)
            elif node.name in (*PRODUCTS, "add"):
                found.update(_as_weights(tape, read, step.window.start) for read in operand.nodes)
    return {node for node in found - data if node < step.window.start and tape.nodes[node].name != CONSTANT}


def _as_weights(tape: Tape, index: int, start: int) -> int:
    """X·W is computed in each step. Of the two, the weights are made later."""
    node = tape.nodes[index]
    if index > start and node.name in PRODUCTS and node.arguments:
        return max(node.reads, key=lambda read: tape.nodes[read].name != CONSTANT and read < start and read)
    return index


def never_applied(fits: list[Fit]) -> Iterator[Fault]:
    tape = fits[0].seen.step.tape
    for array in [node for node in still_arrays(fits) if tape.nodes[node].size > 1][:MAX_SUSPECTS]:
        unused = [_unused_gradient(fit, array) for fit in fits[:2]]
        if len(unused) == 2 and None not in unused:
            name = variable(frames(tape, array), "an array")
            found = places(tape, unused[0], f"This is the gradient of {name}, and no update uses it.")
            found += places(tape, fits[0].seen.step.updates[-1].node, f"The updates leave {name} out.")
            yield Fault("wrong-update", found, reason=f"It computes the gradient of {name}, and never applies it.")
            return


def partly_applied(fits: list[Fit]) -> Iterator[Fault]:
    """An array whose whole gradient is computed, and of which some entries keep their first values."""
    first, last = (dict(_partly_stepped(fit)) for fit in (fits[0], fits[-1]))
    for array in first.keys() & last.keys() if len(fits) > 1 else ():
        step, tape = fits[0].seen.step, fits[0].seen.step.tape
        update = next(each.node for each in step.updates if each.old and set(each.old.nodes) & set(first[array].nodes))
        found = places(tape, update, "This steps only a part of the array.")
        yield Fault("wrong-update", found, reason="It computes an array's whole gradient, and applies only a part.")
        return


def stepped_by_zeros(tape: Tape) -> int | None:
    """A line that has the form of an update, and each time leaves random weights as they were."""
    by_site: dict[int, list[int]] = defaultdict(list)
    for index, node in enumerate(tape.nodes):
        if node.name in ("add", "subtract") and node.size > 1:
            by_site[node.site].append(index)
    for site, nodes in by_site.items():
        if len(nodes) < MANY_STEPS or not all(_adds_zeros(tape, node) for node in nodes):
            continue
        if any(node in tape.by_chance and chains.previous(tape, node, {site}) for node in nodes):
            return nodes[0]
    return None


def _adds_zeros(tape: Tape, index: int) -> bool:
    values = [tape.nodes[node].value for node in tape.nodes[index].operands[1].nodes]
    return all(value is not None and not value.any() for value in values)


def _partly_stepped(fit: Fit) -> Iterator[tuple[int, Operand]]:
    step, replay, tape = fit.seen.step, fit.seen.replay, fit.seen.step.tape
    parameters = set(step.parameters)
    for operand in (each for index in fit.forward & step.passes for each in tape.nodes[index].operands):
        still = [node for node in operand.nodes if node not in step.moving and is_random(tape, node)]
        if not still or parameters.isdisjoint(operand.nodes) or not fit.adjoint.of(still[0]).any():
            continue
        wanted = fingerprint(fit.adjoint.at(operand).ravel())[:2]
        computed = (replay.value(index) for index in step.passes if tape.nodes[index].size == operand.size)
        if any(each.any() and np.allclose(fingerprint(each)[:2], wanted, rtol=1e-6, atol=0) for each in computed):
            yield still[0], operand


def _unused_gradient(fit: Fit, array: int) -> int | None:
    step, replay, tape = fit.seen.step, fit.seen.replay, fit.seen.step.tape
    unused = [index for index in sorted(step.live - step.passes) if tape.nodes[index].size == tape.nodes[array].size]
    if not unused:
        return None
    ends = {node for operand, _ in fit.loss.seeds for node in operand.nodes}
    through = fit.forward | (
        tape.descendants({array}, step.window) & (tape.ancestors(ends, step.window.start) | {array})
    )
    try:
        gradient = replay.sweep(fit.loss.seeds, through | {array}).of(array)
    except Broken:
        return None
    if np.count_nonzero(gradient) < 2:
        return None
    wanted = fingerprint(gradient)[:2]
    telling = (index for index in unused if replay.value(index).any())
    return next((i for i in telling if np.allclose(fingerprint(replay.value(i))[:2], wanted, rtol=1e-6, atol=0)), None)
