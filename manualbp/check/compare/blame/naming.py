"""Name a mistake by making it: put the δ that it would give at a layer's z, and see whether the step follows that."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from manualbp.activations import NAMED
from manualbp.arrays import Array
from manualbp.check.compare.blame.layers import Layer, layers
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.groups import Group
from manualbp.check.compare.losses import ENTROPY
from manualbp.check.compare.tolerances import PLAINLY, ROUNDING, is_same, likeness
from manualbp.check.record.tape import Operand

STEPS = 3
Seeds = list[tuple[Operand, Array]]
Key = tuple[str, int]  # a mistake's id, and which way of making it


def name_of(fits: list[Comparison], group: Group) -> str:
    """The id of the first mistake that gives this array's step in each of a few steps, or "" if there is none."""
    fits = list(islice((fit for fit in fits if group in fit.arrays), STEPS))
    factors: dict[Key, list[float]] = {}
    for number, fit in enumerate(fits):
        for key, gradient in _gradients(fit, group, set(factors) if number else None):
            like = likeness(-fit.arrays[group].fed, gradient)
            is_another = not is_same(gradient, fit.arrays[group].gradient)  # a linear unit has no slope to get wrong
            if like.error <= ROUNDING and like.factor and is_another and len(factors.get(key, ())) == number:
                factors.setdefault(key, []).append(like.factor)
    # Where the step points along the true gradient too, only a steady factor tells the two apart.
    is_along = all(fit.arrays[group].like.error <= PLAINLY for fit in fits)
    for (name, _), each in factors.items():
        if len(each) == len(fits) > 1 and (not is_along or np.allclose(each, each[0], rtol=1e-4, atol=0)):
            return name
    return ""


def _gradients(fit: Comparison, group: Group, wanted: set[Key] | None) -> Iterator[tuple[Key, Array]]:
    weights, replay, every = fit.replayed.arrays[group].weights, fit.replay, layers(fit)
    if group.level not in every:
        return
    counts: dict[str, int] = {}
    with np.errstate(all="ignore"):
        mistakes = [*_in_the_slope(fit, every, group.level), *_in_the_product(fit, every, group)]
    for name, seeds in mistakes:
        counts[name] = counts.get(name, 0) + 1
        if wanted is None or (name, counts[name]) in wanted:
            yield (name, counts[name]), replay.sweep(seeds, fit.forward).at(weights)


def _in_the_slope(fit: Comparison, every: dict[int, Layer], level: int) -> Iterator[tuple[str, Seeds]]:
    layer, above = every[level], every.get(level + 1)
    for name, delta in _wrong_deltas(fit, every, level):
        yield name, [(layer.z, delta)]
    if above and above.unit:
        yield "error-sent-back-without-slope", [(above.z, fit.adjoint.at(above.a))]


def _wrong_deltas(fit: Comparison, every: dict[int, Layer], level: int) -> Iterator[tuple[str, Array]]:
    """The right δ is `incoming * g_prime(z, a)`."""
    layer, replay, adjoint = every[level], fit.replay, fit.adjoint
    z, a, incoming = replay.at(layer.z), replay.at(layer.a), adjoint.at(layer.a)
    unit, is_output = layer.unit, level == max(group.level for group in fit.replayed.arrays)

    yield "missing-output-derivative" if is_output else "hidden-derivative-missing", incoming
    if unit and unit.name == "softmax":
        yield "softmax-diagonal-only", incoming * a * (1 - a)
    if is_output and fit.loss.family == ENTROPY:
        yield "extra-output-derivative", adjoint.at(layer.z) * a * (1 - a)
    if unit is None or unit.name == "softmax":
        return

    yield "derivative-of-activation", incoming * unit.g_prime(a, unit.g(a.copy()))
    yield "derivative-formula-on-z", incoming * unit.g_prime(z, z)
    for other in (NAMED["sigmoid"], NAMED["tanh"], NAMED["relu"]):
        yield "wrong-activation-derivative", incoming * other.g_prime(z, other.g(z.copy()))
        yield "wrong-activation-derivative", incoming * other.g_prime(a, a)
    yield "dropout-not-sent-back", adjoint.at(layer.passed_on) * unit.g_prime(z, a)
    for sent in _as_sent(fit, incoming):
        yield "derivative-of-gradient", unit.g_prime(sent, unit.g(sent.copy()))
        yield "derivative-of-gradient", unit.g_prime(sent, sent)
    for near in (every.get(level + 1), every.get(level - 1)):
        if near and near.unit and near.unit.name != "softmax" and near.z.size == z.size:
            yield "derivative-from-wrong-layer", incoming * near.unit.g_prime(replay.at(near.z), replay.at(near.a))


def _as_sent(fit: Comparison, incoming: Array) -> list[Array]:
    """The incoming gradient with the factors that the program may have given it."""
    outputs = fit.loss.seeds[0][0].size
    return [sign * factor * incoming for sign in (1, -1) for factor in (1, 2, 1 / outputs, 2 / outputs)]


def _in_the_product(fit: Comparison, every: dict[int, Layer], group: Group) -> Iterator[tuple[str, Seeds]]:
    """Mistakes that give a matrix product the wrong operand."""
    step, tape, replay = fit.step, fit.tape, fit.replay
    for level in (group.level, group.level + 1):
        index = every[level].products[0] if level in every else None
        if index is None or not tape.nodes[index].arguments or len(tape.nodes[index].operands) != 2:
            continue
        operands, delta = tape.nodes[index].operands, fit.adjoint.of(index)
        of_weights = int(set(step.parameters).isdisjoint(operands[0].nodes))
        weights, inputs = operands[of_weights], operands[1 - of_weights]

        def handed(to: int, adjoint: Array, instead: dict[int, Array], index: int = index) -> Seeds:
            return [(tape.nodes[index].operands[to], replay.shares(index, adjoint, (to,), instead)[0])]

        to = of_weights if level == group.level else 1 - of_weights
        shaped = delta.reshape(tape.nodes[index].shape)
        for axis in (0, 1, None) if shaped.ndim == 2 else ():
            mean = np.broadcast_to(shaped.mean(axis, keepdims=True), shaped.shape)
            yield "delta-averaged-over-batch", handed(to, mean.ravel(), {})
        if level == group.level and not group.is_bias:
            for other in _other_inputs(fit, inputs):
                yield "wrong-layer-input", handed(to, delta, {1 - of_weights: other})
        elif level > group.level:
            if len(weights.shape) == 2 and weights.shape[0] == weights.shape[1]:
                yield "missing-transpose", handed(to, delta, {of_weights: replay.at(weights).T})
            yield "gradient-used-as-weights", handed(to, delta, {of_weights: fit.adjoint.at(weights)})


def _other_inputs(fit: Comparison, inputs: Operand) -> Iterator[Array]:
    """The values of that shape that the forward pass made or read, and those that the data were made of."""
    tape, replay = fit.tape, fit.replay
    nodes = tape.ancestors(fit.forward, since=fit.step.window.start)
    read = [operand for index in sorted(nodes) for operand in (tape.whole(index), *tape.nodes[index].operands)]
    alike = {each.first: each for each in read if sorted(each.shape) == sorted(inputs.shape) and each.size > 1}
    for operand in islice(alike.values(), 20):
        yield replay.at(operand) if operand.shape == inputs.shape else replay.at(operand).T.reshape(inputs.shape)


def name_by_step(fits: list[Comparison], group: Group) -> str:
    """The mistakes that show in the step alone, whatever the network."""
    shown = [fit for fit in fits[:3] if group in fit.arrays]
    if group.is_bias and all(_moves_as_one(fit, group) for fit in shown):
        return "bias-gradient-zero" if all(_stands_still(fit, group) for fit in shown) else "bias-gradient-summed"
    for other in fits[0].replayed.arrays:
        if other != group and all(_borrows(fit, group, other) for fit in shown):
            return "wrong-update"
    return ""


def _moves_as_one(fit: Comparison, group: Group) -> bool:
    step = fit.arrays[group].fed
    return len(step) > 1 and bool(
        np.ptp(step) <= ROUNDING * max(np.abs(each.fed).max() for each in fit.arrays.values())
    )


def _stands_still(fit: Comparison, group: Group) -> bool:
    """Under a softmax the biases' gradient sums to 0, so there a step of 0 may be that sum."""
    gradient = fit.arrays[group].gradient
    return not fit.arrays[group].fed.any() and bool(abs(gradient.sum()) > 1e-9 * np.abs(gradient).max())


def _borrows(fit: Comparison, group: Group, other: Group) -> bool:
    """Whether the one array is stepped by the gradient of the other."""
    step, gradient = fit.arrays[group].fed, fit.arrays[other].gradient if other in fit.arrays else np.zeros(0)
    return len(step) == len(gradient) > 1 and bool(gradient.any()) and likeness(step, gradient).error < 1e-6
