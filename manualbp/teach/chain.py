"""The chain rule for one weight, factor by factor and path by path."""

import math
from collections.abc import Iterator
from itertools import product as every

from manualbp.teach.notation import Equation, Row, Step, factor, name, product, short, total
from manualbp.teach.numbers import Numbers, Weight
from manualbp.teach.walk import gradient_row, sum_row, unit_row

MAX_PATHS = 32
STEP = 1e-5  # of the finite difference


def check_weight(n: Numbers, weight: Weight) -> None:
    l, i, j = weight
    if not 1 <= l <= n.depth:
        raise ValueError(f"There is no layer {l}. In the weight L,I,J, the layer L runs from 1 to {n.depth}.")
    units, columns = n.case.thetas[l - 1].shape
    if not (1 <= i <= units and 0 <= j < columns):
        raise ValueError(
            f"There is no weight {l},{i},{j}. In layer {l}, the unit I runs from 1 to {units}, "
            f"and the input J from 0 (the bias) to {columns - 1}."
        )


def chain(n: Numbers, weight: Weight) -> Step:
    l, i, _ = weight
    rows = [row for e in range(len(n.case.X)) for row in (*path_rows(n, l, i, e), share_row(n, weight, e))]
    title = f"The chain rule for {name('Θ', *weight)}"
    return Step("chain", l, title, words(n, weight), equations(n, weight), rows=[*rows, *total_rows(n, weight)])


def words(n: Numbers, weight: Weight) -> str:
    l, i, j = weight
    foot = f"unit {j} of layer {l - 1}" if l > 1 else f"input {j}"
    source = f"the weight from {foot} to" if j else "the bias of"
    text = f"This is {source} unit {i} of layer {l}. It reaches the loss only through that unit's z"
    if l == n.depth:
        return f"{text}."
    text += (
        ", and from there by every path to an output. A path is named by its units, and its factors run from the top."
    )
    if (top := _top(n, l)) < n.depth:
        text += f" There are too many to list, so each stops at layer {top}, whose δ sums all that lies beyond."
    return text


def equations(n: Numbers, weight: Weight) -> list[Equation]:
    l, i, j = weight
    top = _top(n, l)
    links, values = [f"∂loss/∂{name('z', top)}"], [name("δ", top)]
    for k in range(top, l, -1):
        links += [f"∂{name('z', k)}/∂{name('a', k - 1)}", f"∂{name('a', k - 1)}/∂{name('z', k - 1)}"]
        values += [name("W", k), f"g′({name('z', k - 1)})"]
    z, theta, foot = name("z", l, i), name("Θ", *weight), name("a", l - 1, j) if j else "1"
    share = Equation(f"∂loss/∂{theta} = ∂loss/∂{z} · ∂{z}/∂{theta} = {name('δ', l, i)} · {foot}", 12)
    return [Equation(f"path = {' · '.join(links)} = {' · '.join(values)}"), share] if top > l else [share]


def path_rows(n: Numbers, l: int, i: int, example: int) -> Iterator[Row]:
    """Each path from a unit, and their sum, which is its δ."""
    top, values = _top(n, l), []
    if l == n.depth:
        miss = f"{short(n.hand.a[-1][example, i - 1])} − {factor(n.case.Y[example, i - 1])}"
        squared = n.case.loss == "squared_error"
        yield unit_row(
            n, "delta", l, example, i, f"({miss})×{factor(n.g_prime(l, example)[i - 1])}" if squared else miss
        )
        return
    slopes = {k: n.g_prime(k, example) for k in range(l, top)}
    for above in every(*(range(1, size + 1) for size in n.case.sizes[l + 1 : top + 1])):
        unit = dict(enumerate((i, *above), start=l))
        factors = [n.hand.delta[top - 1][example, unit[top] - 1]]
        for k in range(top, l, -1):
            factors += [n.case.thetas[k - 1][unit[k] - 1, unit[k - 1]], float(slopes[k - 1][unit[k - 1] - 1])]
        values.append(math.prod(factors))
        yield Row(f"path {'→'.join(map(str, unit.values()))}", " × ".join(map(factor, factors)), (values[-1],), example)
    yield Row(name("δ", l, i), total(map(factor, values)), (sum(values), n.jax.delta[l - 1][example, i - 1]), example)


def share_row(n: Numbers, weight: Weight, example: int) -> Row:
    l, i, j = weight
    hand, jax = ((side.delta[l - 1][example, i - 1], n.inputs(l, side)[example, j]) for side in (n.hand, n.jax))
    return Row(name("∂loss/∂Θ", *weight), product(*hand), (math.prod(hand), math.prod(jax)), example)


def total_rows(n: Numbers, weight: Weight) -> list[Row]:
    above, below = n.nudged_cost(weight, STEP), n.nudged_cost(weight, -STEP)
    gradient = gradient_row(n, *weight)
    working = f"(J(Θ + ε) − J(Θ − ε)) / 2ε = ({above:.12g} − {below:.12g}) / {short(2 * STEP)}"
    return [
        sum_row(n, *weight),
        gradient,
        Row("finite difference", working, ((above - below) / (2 * STEP), gradient.values[1])),
    ]


def _top(n: Numbers, l: int) -> int:
    """The highest layer to which the paths from layer l can be listed."""
    return max(top for top in range(l, n.depth + 1) if math.prod(n.case.sizes[l + 1 : top + 1]) <= MAX_PATHS)
