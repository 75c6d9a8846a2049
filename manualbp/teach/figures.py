"""Where things go in the page's two drawings: the network, and the error of finite differences."""

import math
from dataclasses import dataclass

import numpy as np

from manualbp.arrays import Array
from manualbp.teach.numbers import Numbers, Weight
from manualbp.verify.case import Case

ACROSS, UP, MARGIN = 86, 150, 44  # the least room between units, that between layers, and that round the edge
SPAN = 360  # a small network is spread over this
ROOMY = 12  # between the middles of two lines
FINGER = 22  # the reach of a pad that has all the room it needs
ALONG = np.linspace(0.33, 0.61, 15)  # where on its line a pad may lie, clear of the units and their δ
SWEEPS = 6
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
class Pad:
    """A line's dot on a phone. The middles of lines are too close for a finger, so pads are staggered along them."""

    x: float
    y: float
    reach: float


@dataclass(frozen=True)
class Edge:
    foot: Node
    head: Node
    value: float
    width: float
    reach: float  # how far from its middle a click is still nearer to that than to any other line's
    pad: Pad


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    nodes: list[Node]
    edges: list[Edge]


def draw_network(case: Case) -> Drawing:
    """The input is at the bottom, so that values flow up and δ flows down."""
    depth = len(case.thetas)
    units = [range(size + 1) for size in case.sizes[:-1]] + [range(1, case.sizes[-1] + 1)]
    offsets = _spread([len(layer) for layer in units])
    width = max(SPAN, *(2 * layer[-1] for layer in offsets)) + 2 * MARGIN
    rows = [
        {i: Node(l, i, width / 2 + x, MARGIN + 20 + (depth - l) * UP) for i, x in zip(*layer, strict=True)}
        for l, layer in enumerate(zip(units, offsets, strict=True))
    ]
    largest = max(np.abs(theta).max() for theta in case.thetas) or 1
    edges = []
    for l, theta in enumerate(case.thetas):
        reach = _least_gap(offsets[l], offsets[l + 1]) / 2
        lines = [(rows[l][j], rows[l + 1][i + 1]) for i, j in np.ndindex(theta.shape)]
        for (foot, head), value, pad in zip(lines, theta.flat, _pads(lines), strict=True):
            edges.append(Edge(foot, head, value, round(1 + 3.5 * abs(value) / largest, 2), reach, pad))
    return Drawing(width, depth * UP + 2 * MARGIN + 24, [node for row in rows for node in row.values()], edges)


def _pads(lines: list[tuple[Node, Node]]) -> list[Pad]:
    """Each pad in turn slides along its line to where it has the most room. Points are complex numbers here."""
    feet, heads = (np.array([complex(node.x, node.y) for node in ends]) for ends in zip(*lines, strict=True))
    places = feet[:, None] + ALONG * (heads - feet)[:, None]
    pads = places[:, len(ALONG) // 2].copy()
    for k in [*range(len(pads))] * SWEEPS:
        gaps = np.abs(places[k, :, None] - np.delete(pads, k)).clip(1, 2 * FINGER)
        crowding = (gaps**-6.0).sum(axis=1) * (1 + 0.01 * np.abs(ALONG - 0.5))  # a tie goes to the middle
        pads[k] = places[k, crowding.argmin()]
    room = [np.abs(np.delete(pads, k) - pad).min() / 2 for k, pad in enumerate(pads)]
    return [
        Pad(round(pad.real, 1), round(pad.imag, 1), round(min(reach, FINGER), 1))
        for pad, reach in zip(pads, room, strict=True)
    ]


def _spread(counts: list[int]) -> list[Array]:
    """How far each unit is from the centre line.

    If two layers were spaced alike, many of their lines would cross at their middles, where people click. So, from the
    widest layer outwards, each takes the spacing that keeps those middles furthest apart.
    """
    widest = counts.index(max(counts))
    least = max(ACROSS, SPAN // max(counts[widest] - 1, 3))
    offsets = {widest: _spaced(counts[widest], least)}
    for l in sorted(range(len(counts)), key=lambda l: abs(l - widest))[1:]:
        placed = offsets[l + 1 if l < widest else l - 1]
        most = least + least // max(counts[l] - 1, 1)  # the layer may grow by the room of one unit
        choices = [_spaced(counts[l], spacing) for spacing in range(least, most + 1)]
        offsets[l] = choices[np.argmax([_least_gap(choice, placed) for choice in choices])]
    return [offsets[l] for l in range(len(counts))]


def _spaced(count: int, spacing: int) -> Array:
    return spacing * (np.arange(count) - (count - 1) / 2)


def _least_gap(these: Array, those: Array) -> float:
    middles = np.sort(np.add.outer(these, those), axis=None) / 2
    return float(np.diff(middles).min(initial=ROOMY))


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
