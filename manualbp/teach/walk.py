"""The steps from the input to the gradient. Layers and units count from 1, and column 0 of Θ is the bias."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product as every

import numpy as np

from manualbp.activations import Unit, to_json
from manualbp.teach import formulas
from manualbp.teach.notation import Equation, Matrix, Row, Step, factor, gap, heat_map, name, product, short, total
from manualbp.teach.numbers import Numbers
from manualbp.teach.source import backprop_lines
from manualbp.verify.case import Case

LOSS_NAMES = {"cross_entropy": "cross-entropy", "squared_error": "squared error"}


def walk(n: Numbers) -> list[Step]:
    layers = range(1, n.depth + 1)
    return [
        _given(n),
        *(_forward(n, l) for l in layers),
        _cost(n),
        _output_delta(n),
        *(_hidden_delta(n, l) for l in reversed(layers[:-1])),
        *(_sum(n, l) for l in layers),
        *(_penalty(n, l) for l in layers),
        _result(n),
    ]


def weighted(n: Numbers, example: int, term: str) -> str:
    weights = n.case.sample_weight
    return term if weights is None else f"{short(weights[example])}×{term}"


def gradient_row(n: Numbers, l: int, i: int, j: int) -> Row:
    mean = f"{factor(n.hand.data_term[l - 1][i - 1, j] * n.m)}/{short(n.m)}"
    penalty = f" + ({short(n.case.lam)}/{short(n.m)})×{factor(n.case.thetas[l - 1][i - 1, j])}"
    values = tuple(side.gradients[l - 1][i - 1, j] for side in (n.hand, n.jax))
    return Row(name("∂J/∂Θ", l, i, j), mean + (penalty if j else " + 0  (a bias: no penalty)"), values)


def sum_row(n: Numbers, l: int, i: int, j: int) -> Row:
    pairs = enumerate(zip(n.hand.delta[l - 1][:, i - 1], n.inputs(l)[:, j], strict=True))
    values = tuple(side.data_term[l - 1][i - 1, j] * n.m for side in (n.hand, n.jax))
    return Row(name("Δ", l, i, j), total(weighted(n, e, product(*pair)) for e, pair in pairs), values)


def weights_of(n: Numbers, l: int) -> Iterator[tuple[int, int]]:
    units, columns = n.case.thetas[l - 1].shape
    return every(range(1, units + 1), range(columns))


def unit_row(n: Numbers, what: str, l: int, example: int, i: int, working: str) -> Row:
    values = tuple(getattr(side, what)[l - 1][example, i - 1] for side in (n.hand, n.jax))
    return Row(name("δ" if what == "delta" else what, l, i), working, values, example)


def given_matrices(case: Case) -> list[Matrix]:
    matrices = [Matrix(name("Θ", l), theta) for l, theta in enumerate(case.thetas, start=1)]
    matrices += [Matrix("X", case.X), Matrix("Y", case.Y)]
    return matrices if case.sample_weight is None else [*matrices, Matrix("w", case.sample_weight[None])]


def settings(case: Case) -> list[tuple[str, str]]:
    """The activations and the loss, by name."""
    *hidden, output = map(activation_name, case.network.activations)
    facts = [("Output activation", output), ("Loss", LOSS_NAMES[case.loss])]
    if len(set(hidden)) > 1:
        return [("Hidden activations", ", ".join(f"{g} in layer {l}" for l, g in enumerate(hidden, start=1))), *facts]
    return [("Hidden activation", hidden[0]), *facts] if hidden else facts


def activation_name(unit: Unit) -> str:
    spec = to_json(unit)
    if isinstance(spec, str):
        return spec
    ((kind, slope),) = spec.items()
    return f"{kind} of slope {short(slope)}"


def _step(kind: str, l: int, title: str, words: str, equations: list[Equation], shapes: str, rows: list[Row]) -> Step:
    """A step, with the lines of backprop.py that cite its equations."""
    numbers = {equation.number for equation in equations if equation.number}
    if 12 in numbers:
        numbers.add(13)  # the code adds all the examples in one product
    return Step(kind, l, title, words, equations, shapes, rows, listings=backprop_lines(*numbers))


def _units(n: Numbers, l: int) -> range:
    return range(1, n.case.sizes[l] + 1)


def _given(n: Numbers) -> Step:
    case = n.case
    words = (
        f"A {'-'.join(map(str, case.sizes))} network, with m = {short(n.m)} and λ = {short(case.lam)}. Layers and "
        "units count from 1. Θ = [b | W] has a row for each unit: its bias in column 0, and then its weights. X and Y "
        "have a row for each example."
    )
    if case.sample_weight is not None:
        words += " Each example counts by its weight w, and m is the sum of those."
    return Step("given", 0, "The network and its data", words, matrices=given_matrices(case), facts=settings(case))


def _forward(n: Numbers, l: int) -> Step:
    theta, unit, rows = n.case.thetas[l - 1], n.case.network.activations[l - 1], []
    for e, inputs in enumerate(n.inputs(l)):
        for i in _units(n, l):
            terms = [*map(product, theta[i - 1, 1:], inputs[1:]), factor(theta[i - 1, 0])]
            rows.append(unit_row(n, "z", l, e, i, total(terms)))
        rows += [
            unit_row(n, "a", l, e, i, formulas.activation_of(unit, n.hand.z[l - 1][e], i - 1)) for i in _units(n, l)
        ]
    z, a, W, b, below = name("z", l), name("a", l), name("W", l), name("b", l), name("a", l - 1)
    equations = [
        Equation(f"{z} = {W} {below} + {b}", 1),
        Equation(f"{a} = g({z})", 2),
        formulas.activation(unit),
    ]
    words = f"Each unit weighs the layer below, adds its bias, and applies g. {formulas.symbols(unit)}".strip()
    if l == 1:
        words += f" {below} is the input x."
    if l == n.depth:
        words += f" {a} is the output h."
    units, inputs = n.case.sizes[l], n.case.sizes[l - 1]
    shapes = f"({units}×1) = ({units}×{inputs}) ({inputs}×1) + ({units}×1)"
    return _step("forward", l, f"Forward through layer {l}", words, equations, shapes, rows)


def _cost(n: Numbers) -> Step:
    case, hand, jax, m = n.case, n.hand, n.jax, short(n.m)
    rows = [
        Row("loss", formulas.loss_of(case, h, y), (hand.losses[e], jax.losses[e]), e)
        for e, (h, y) in enumerate(zip(hand.a[-1], case.Y, strict=True))
    ]
    losses = total(weighted(n, e, factor(loss)) for e, loss in enumerate(hand.losses))
    squares = total(f"{factor(w)}²" for theta in case.thetas for w in theta[:, 1:].flat)
    penalties = tuple(side.cost - side.data_cost for side in (hand, jax))
    rows += [
        Row("data term", f"({losses}) / {m}", (hand.data_cost, jax.data_cost)),
        Row("penalty", f"{short(case.lam)}/(2×{m}) × ({squares})", penalties),
        Row("J", f"{short(hand.data_cost)} + {short(penalties[0])}", (hand.cost, jax.cost)),
    ]
    equations = [formulas.loss(case), Equation("J = (1/m) Σ loss + (λ/2m) Σ ‖W‖²", 6)]
    words = "The cost is the mean loss, plus a penalty on the squares of the weights. No bias is among them."
    shapes = f"h and y are ({case.sizes[-1]}×1); each loss, and J, is one number"
    return _step("cost", n.depth, "The cost", words, equations, shapes, rows)


def _output_delta(n: Numbers) -> Step:
    l, unit, squared = n.depth, n.case.network.activations[-1], n.case.loss == "squared_error"
    rows = []
    for e, i in every(range(len(n.case.X)), _units(n, l)):
        h = n.hand.a[-1][e, i - 1]
        miss = f"{short(h)} − {factor(n.case.Y[e, i - 1])}"
        working = f"({miss})×{formulas.derivative_of(unit, n.hand.z[-1][e, i - 1], h)}" if squared else miss
        rows.append(unit_row(n, "delta", l, e, i, working))
    delta, size = name("δ", l), f"({n.case.sizes[l]}×1)"
    words = "δ is ∂loss/∂z: how much one example's loss moves with a unit's z. "
    if squared:
        equations = [Equation(f"{delta} = (h − y) ⊙ g′({name('z', l)})", 10), formulas.derivative(unit)]
        words += "With squared error, the miss h − y still has to pass through g′."
    else:
        equations = [Equation(f"{delta} = h − y", 9)]
        words += "There is no g′ here: the derivative of the logarithm in the loss has cancelled it."
    shapes = f"{size} = {size} {f'⊙ {size}' if squared else f'− {size}'}"
    return _step("backward", l, "δ at the output", words, equations, shapes, rows)


def _hidden_delta(n: Numbers, l: int) -> Step:
    unit, rows = n.case.network.activations[l - 1], []
    for e, i in every(range(len(n.case.X)), _units(n, l)):
        blame = total(map(product, n.case.thetas[l][:, i], n.hand.delta[l][e]))
        slope = formulas.derivative_of(unit, n.hand.z[l - 1][e, i - 1], n.hand.a[l - 1][e, i - 1])
        rows.append(unit_row(n, "delta", l, e, i, f"({blame}) × {slope}"))
    text = f"{name('δ', l)} = ({name('W', l + 1)}ᵀ {name('δ', l + 1)}) ⊙ g′({name('z', l)})"
    words = (
        "Each unit collects δ from the units that it feeds, along the same weights, and multiplies by its own g′. "
        "The bias unit has no input, so it gets none."
    )
    units, above = n.case.sizes[l], n.case.sizes[l + 1]
    shapes = f"({units}×1) = ({units}×{above}) ({above}×1) ⊙ ({units}×1)"
    equations = [Equation(text, 11), formulas.derivative(unit)]
    return _step("backward", l, f"δ in layer {l}", words, equations, shapes, rows)


def _sum(n: Numbers, l: int) -> Step:
    w = "" if n.case.sample_weight is None else "w "
    text = f"{name('Δ', l)} = Σ {w}{name('δ', l)} [1, {name('a', l - 1)}ᵀ]"
    words = (
        "A weight's share is the δ at its head times the value at its foot, which for a bias is 1. Add the examples."
    )
    units, columns = n.case.thetas[l - 1].shape
    shapes = f"({units}×{columns}) = Σ ({units}×1) (1×{columns})"
    rows = [sum_row(n, l, i, j) for i, j in weights_of(n, l)]
    return _step("sum", l, f"The sum Δ for layer {l}", words, [Equation(text, 12)], shapes, rows)


def _penalty(n: Numbers, l: int) -> Step:
    text = f"{name('∂J/∂Θ', l)} = {name('Δ', l)}/m + (λ/m) [0 | {name('W', l)}]"
    words = "Divide by m, and add the penalty's derivative. Its bias column is 0, since the penalty has no bias in it."
    units, columns = n.case.thetas[l - 1].shape
    shapes = f"({units}×{columns}) = ({units}×{columns}) + [({units}×1) | ({units}×{columns - 1})]"
    rows = [gradient_row(n, l, i, j) for i, j in weights_of(n, l)]
    title = f"The penalty, and the gradient of layer {l}"
    step = _step("penalty", l, title, words, [Equation(text, 14)], shapes, rows)
    return replace(step, heat=[heat_map(l, n.hand.terms(l))])


def _result(n: Numbers) -> Step:
    hand, jax = (np.concatenate([side.cost, *side.gradients], axis=None) for side in (n.hand, n.jax))
    difference = gap(np.abs(hand - jax).max())
    words = f"The cost and the whole gradient, by hand. The largest difference from JAX is {difference}."
    gradients = [Matrix(name("∂J/∂Θ", l), gradient) for l, gradient in enumerate(n.hand.gradients, start=1)]
    return Step("result", 0, "The result", words, matrices=[Matrix("J", np.array([[n.hand.cost]])), *gradients])
