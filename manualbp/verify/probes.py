"""The cases that code is tried on: made so that no mistake can hide, and no correct code can trip."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.backprop import forward
from manualbp.network import Network, theta_shapes
from manualbp.verify.case import Case

# Every size in a probe differs, so that a mix-up shows: Ng's own 3-5-3 with m = 5 hides real bugs. Hidden layers are
# by turns narrower and wider than the input. Each row is (inputs, outputs, hidden widths).
WIDTHS = [
    (6, 3, (4, 8, 2)),
    (2, 4, (7, 5, 9)),
    (8, 6, (3, 5, 2)),
    (3, 5, (9, 7, 4)),
    (7, 9, (2, 4, 6)),
    (4, 8, (6, 2, 3)),
]
LAMBDAS = [3.0, 0.7, 12.0, 1.0, 25.0, 0.4]
MAX_Z = 4.0  # at the output, so that code which clips h, or takes ln(1 − h), loses nothing
MAX_WEIGHTS = 500_000


@dataclass(frozen=True)
class Net:
    """The kind of network."""

    hidden: Any = "sigmoid"
    output: Any = "sigmoid"
    loss: str = "cross_entropy"


@dataclass(frozen=True)
class Shape:
    """The sizes that code takes. None is free."""

    depths: tuple[int, ...] = (2,)  # numbers of Θs
    inputs: int | None = None
    hidden: tuple[int, ...] | None = None
    outputs: int | None = None
    m: int | None = None
    square: bool = False  # every layer is as wide as the next
    biases: bool = True  # if the code has none, they are 0

    def sizes(self, number: int) -> tuple[int, ...]:
        depth = self.depths[number % len(self.depths)]
        if self.square:
            return (4 + number % 3,) * (depth + 1)
        inputs, outputs, hidden = WIDTHS[number % len(WIDTHS)]
        fixed = {self.inputs, self.outputs, *(self.hidden or ())}
        spare = iter([n for n in range(11, 16) if n not in fixed])
        inputs, outputs, *widths = (next(spare) if n in fixed else n for n in (inputs, outputs, *hidden))
        return (self.inputs or inputs, *(self.hidden or widths)[: depth - 1], self.outputs or outputs)

    def fixed(self) -> list[str]:
        hidden = self.hidden and "-".join(map(str, self.hidden))
        named = [(self.inputs, "input"), (hidden, "hidden unit"), (self.outputs, "output"), (self.m, "example")]
        return [f"1 {name}" if size == 1 else f"{size} {name}s" for size, name in named if size]


def probe(shape: Shape, net: Net, number: int, seed: int = 0) -> Case:
    """Weights near 1, biases away from 0, and every class present."""
    rng, sizes = np.random.default_rng([number, seed]), shape.sizes(number)
    K, taken = sizes[-1], {*sizes, *(size + 1 for size in sizes)}
    m = shape.m or next(m for m in range(max(K, 11 + number % 3), 10**6) if m not in taken)
    X = rng.normal(size=(m, sizes[0]))
    thetas = [rng.normal(size=(units, columns)) * min(1, 2 / columns**0.5) for units, columns in theta_shapes(sizes)]
    for theta in thetas:
        theta[:, 0] = rng.uniform(0.3, 1, len(theta)) * rng.choice([1, 1, -1], len(theta)) * shape.biases
    for l in range(len(thetas)):  # the same weights serve every kind of network, so scale for the one that grows most
        largest = max(
            np.abs(forward(Network(thetas[: l + 1], g, "linear", "squared_error"), X.T)[0][-1]).max()
            for g in ("relu", "tanh", "sigmoid")
        )
        thetas[l] *= min(1, (MAX_Z if l == len(thetas) - 1 else 2 * MAX_Z) / largest)
    labels = rng.permutation(np.arange(m) % max(K, 2))
    Y = labels[:, None] if K == 1 else np.eye(K)[labels]
    return Case(thetas, X, Y, LAMBDAS[number % len(LAMBDAS)] * max(1, m // 12), net.hidden, net.output, net.loss)
