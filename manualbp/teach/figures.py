"""Where things go in the page's two drawings: the network, and the error of finite differences."""

import math
from dataclasses import dataclass

import numpy as np

from manualbp.teach.numbers import Numbers, Weight

ACROSS, UP, MARGIN = 104, 146, 48  # between units, between layers, and round the edge
STEPS = [10 ** (-k / 2) for k in range(29)]
PLOT = {"left": 84, "right": 620, "top": 20, "bottom": 330}
FLOOR = -18  # an error of exactly 0 is drawn at 10 to this power


@dataclass(frozen=True)
class Node:
    layer: int
    unit: int  # 0 is the bias unit
    x: float
    y: float


@dataclass(frozen=True)
class Edge:
    foot: Node
    head: Node
    value: float
    width: float


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    nodes: list[Node]
    edges: list[Edge]


def draw_network(n: Numbers) -> Drawing:
    """The input is at the bottom, so that values flow up and δ flows down."""
    sizes = n.case.sizes
    width = max(sizes[-1] - 1, *sizes[:-1], 3) * ACROSS + 2 * MARGIN
    rows = []
    for l, size in enumerate(sizes):
        units = range(l == n.depth, size + 1)
        left = (width - (len(units) - 1) * ACROSS) / 2
        rows.append({i: Node(l, i, left + k * ACROSS, MARGIN + 16 + (n.depth - l) * UP) for k, i in enumerate(units)})
    largest = max(np.abs(theta).max() for theta in n.case.thetas) or 1
    edges = [
        Edge(rows[l][j], rows[l + 1][i + 1], value, round(1 + 3.5 * abs(value) / largest, 2))
        for l, theta in enumerate(n.case.thetas)
        for (i, j), value in np.ndenumerate(theta)
    ]
    return Drawing(width, n.depth * UP + 2 * MARGIN + 8, [node for row in rows for node in row.values()], edges)


@dataclass(frozen=True)
class Plot:
    weight: Weight
    curves: dict[str, list[tuple[float, float]]]
    best: dict[str, float]  # the least error of each
    x_ticks: dict[int, float]  # from a power of 10 to its place
    y_ticks: dict[int, float]


def plot_errors(n: Numbers, weight: Weight | None) -> Plot:
    """How far each way of getting one derivative is from JAX's, on logarithmic axes."""
    if weight is None:
        first = np.abs(n.jax.gradients[0])
        row, column = divmod(int(first.argmax()), first.shape[1])
        weight = (1, row + 1, column)
    l, i, j = weight
    above, below = (np.array([n.nudged_cost(weight, sign * step) for step in STEPS]) for sign in (1, -1))
    estimates = {
        "one-sided": (above - n.hand.cost) / STEPS,
        "central": (above - below) / 2 / STEPS,
        "by hand": np.full(len(STEPS), n.hand.gradients[l - 1][i - 1, j]),
    }
    errors = {label: np.abs(values - n.jax.gradients[l - 1][i - 1, j]) for label, values in estimates.items()}
    ceiling = 3 * math.ceil(math.log10(max(1, *(each.max() for each in errors.values()))) / 3)

    def x(power: float) -> float:
        return round(float(np.interp(power, [-14, 0], [PLOT["left"], PLOT["right"]])), 1)

    def y(power: float) -> float:
        return round(float(np.interp(power, [FLOOR, ceiling], [PLOT["bottom"], PLOT["top"]])), 1)

    curves = {
        label: [(x(math.log10(s)), y(math.log10(e) if e else FLOOR)) for s, e in zip(STEPS, each, strict=True)]
        for label, each in errors.items()
    }
    y_powers = range(FLOOR, ceiling + 1, 3 * math.ceil((ceiling - FLOOR) / 24))
    best = {label: float(each.min()) for label, each in errors.items()}
    return Plot(weight, curves, best, {k: x(k) for k in range(-14, 1, 2)}, {k: y(k) for k in y_powers})
