"""The layers of a forward pass, where it has any. They serve to name a mistake; no verdict depends on them."""

from dataclasses import dataclass

import numpy as np

from manualbp.activations import NAMED, BuiltIn, LeakyRelu
from manualbp.arrays import Array
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.groups import levels
from manualbp.check.compare.ids import by_owner, operand_ids
from manualbp.check.compare.steps import Step
from manualbp.check.record.tape import PRODUCTS, Ids, Operand


@dataclass(frozen=True, eq=False)
class Layer:
    """The operands are flat, and go together entry by entry."""

    z: Operand
    a: Operand  # g(z)
    passed_on: Operand  # a, or a after dropout
    unit: BuiltIn | None
    products: list[int]  # of its weights with its input


def layers(fit: Comparison) -> dict[int, Layer]:
    """By level. A loss of the program's own does not say which value is the output, so that layer is left out."""
    step, tape = fit.step, fit.tape
    parameters, level = set(step.parameters), levels(step)
    products: dict[int, list[int]] = {}
    for index in sorted(fit.forward & step.passes):
        if tape.nodes[index].name in PRODUCTS and not parameters.isdisjoint(tape.nodes[index].reads):
            products.setdefault(level[index], []).append(index)
    affine = _affine(step, fit.forward, {index for each in products.values() for index in each})
    found = {}
    for number, own in products.items():
        if number + 1 in products:
            read = [each for index in products[number + 1] for each in tape.nodes[index].operands]
            outputs = [each for each in read if parameters.isdisjoint(each.nodes)]
        else:
            outputs = [] if fit.loss.is_own else [fit.loss.seeds[0][0]]
        passed_on = _computed_entries(fit, outputs)
        if passed_on.size and (layer := _layer(fit, passed_on, affine, own)):
            found[number] = layer
    return found


def _computed_entries(fit: Comparison, operands: list[Operand]) -> Ids:
    """Without the bias unit, which is a constant."""
    ids = np.unique(np.concatenate([np.zeros(0, int), *(each.ids.ravel() for each in operands)]))
    is_computed = np.zeros(len(ids), bool)
    if ids.size:
        for node, where, _ in by_owner(fit.tape, ids):
            is_computed[where] = node in fit.forward
    return ids[is_computed]


def _affine(step: Step, forward: set[int], products: set[int]) -> set[int]:
    found = products | set(step.parameters)
    for index in sorted(forward):
        node = step.tape.nodes[index]
        reads = forward.intersection(node.reads)
        is_sum = node.name == "sum" or (node.name in ("add", "subtract") and reads & set(step.parameters))
        is_sum_of_products = node.name == "add" and (len(reads) > 1 or reads <= products)
        if reads and reads <= found and (is_sum or is_sum_of_products):
            found.add(index)
    return found


def _layer(fit: Comparison, passed_on: Ids, affine: set[int], products: list[int]) -> Layer | None:
    tape, replay = fit.tape, fit.replay
    path = [passed_on]
    while (earlier := _back(fit, path[-1], affine)) is not None and not np.array_equal(earlier, path[-1]):
        path.append(earlier)
    if earlier is None:
        return None
    z = tape.operand(path[-1])
    for ids in path[: max(1, min(3, len(path) - 1))]:  # dropout multiplies by a mask, and may divide by its share
        if unit := _unit(replay.at(z), replay.at(tape.operand(ids))):
            return Layer(z, tape.operand(ids), tape.operand(passed_on), unit, products)
    return Layer(z, tape.operand(passed_on), tape.operand(passed_on), None, products)


def _back(fit: Comparison, ids: Ids, affine: set[int]) -> Ids | None:
    """One entrywise operation nearer to z."""
    tape, earlier = fit.tape, ids.copy()
    for index, where, entries in by_owner(tape, ids):
        node = tape.nodes[index]
        if index in affine or index not in fit.forward:
            continue
        live = [each for each in node.operands if each.size == node.size and not fit.forward.isdisjoint(each.nodes)]
        if not live or (node.arguments and node.name != "special.softmax"):
            return None
        earlier[where] = operand_ids(node, live[0], entries)
    return earlier


@np.errstate(all="ignore")
def _unit(z: Array, a: Array) -> BuiltIn | None:
    leak = float(np.median(a[z < 0] / z[z < 0])) if (z < 0).any() else 0
    left_out = ("softmax",) if ((a / z > 0) & (a / z < 1)).all() else ("softmax", "gelu")  # which is slow to load
    units = [
        *(unit for unit in NAMED.values() if unit.name not in left_out),
        *([LeakyRelu(leak)] if 0 < leak < 1 else []),
    ]
    if found := next((unit for unit in units if np.allclose(unit.g(z.copy()), a, rtol=1e-5, atol=1e-9)), None):
        return found
    # In a softmax, z − ln a is the same for all the outputs of one example.
    _, example = np.unique(np.round(z - np.log(a), 6), return_inverse=True)
    return NAMED["softmax"] if np.mean(np.isclose(np.bincount(example, a), 1, atol=1e-5)) > 0.9 else None
