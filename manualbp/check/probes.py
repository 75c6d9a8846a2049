"""The cases that code is tried on: made so that no mistake can hide, and no correct code can trip."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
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
COURSE_SHAPES = [(400, 25, 10), (3, 5, 3)]
MAX_GUESSES = 24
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
        return [f"{size} {name}{'s' * (size != 1)}" for size, name in named if size]


def probe(shape: Shape, net: Net, number: int, seed: int = 0) -> Case:
    """Weights near 1, biases away from 0, and every class present."""
    rng, sizes = np.random.default_rng([number, seed]), shape.sizes(number)
    K, taken = sizes[-1], {*sizes, *(size + 1 for size in sizes)}
    m = shape.m or next(m for m in range(max(K, 11 + number % 3), 10**6) if m not in taken)
    X = rng.normal(size=(m, sizes[0]))
    thetas = [rng.normal(size=(units, columns)) * min(1, 2 / columns**0.5) for units, columns in theta_shapes(sizes)]
    for theta in thetas:
        theta[:, 0] = rng.uniform(0.3, 1, len(theta)) * rng.choice([1, 1, -1], len(theta))
    for l in range(len(thetas)):  # the same weights serve every kind of network, so scale for the one that grows most
        largest = max(
            np.abs(forward(Network(thetas[: l + 1], g, "linear", "squared_error"), X.T)[0][-1]).max()
            for g in ("relu", "tanh", "sigmoid")
        )
        thetas[l] *= min(1, (MAX_Z if l == len(thetas) - 1 else 2 * MAX_Z) / largest)
    labels = rng.permutation(np.arange(m) % max(K, 2))
    Y = labels[:, None] if K == 1 else np.eye(K)[labels]
    return Case(thetas, X, Y, LAMBDAS[number % len(LAMBDAS)] * max(1, m // 12), net.hidden, net.output, net.loss)


def guessed_shapes(depths: Sequence[int], numbers: Sequence[int]) -> Iterator[Shape]:
    """Free sizes first, and then sizes that the code mentions, in case it has them built in."""
    classes = sorted((n for n in numbers if 2 <= n <= 100), key=lambda n: (n != 10, n == 2))[:3]
    widths = sorted((n for n in numbers if 2 < n <= 4096 and (n < 10 or n - 1 not in numbers)), reverse=True)
    triples = [(n, h, K) for n, h, K in COURSE_SHAPES if _telltales(n, h, K) & set(numbers)]
    for n, K in product(widths[:3], classes[:2]):  # 785 alone is 784 and the bias unit
        triples += [(n - (n > 100 and n % 2), h, K) for h in (0, *widths[:5]) if h < n and n * h <= MAX_WEIGHTS]
    base = Shape((depths[0],))
    fixed = [replace(base, inputs=n, hidden=(h,) * (depths[0] - 1) if h else None, outputs=K) for n, h, K in triples]
    by_classes = [replace(base, outputs=K) for K in classes]
    likeliest = [base, replace(base, outputs=1), *by_classes[:1], *fixed[:1]]
    deeper = [Shape((depth,), outputs=K) for depth in depths[1:] for K in (None, 1)]
    by_rows = [replace(shape, m=m) for m in example_counts(numbers) for shape in (base, *likeliest[2:])]
    later = [*by_rows, *fixed] if 5000 in numbers else [*fixed[:6], *by_rows[:2], *fixed]
    repeated = [Shape((depth,), hidden=(5,) * (depth - 1)) for depth in (3, 4)]
    yield from islice(dict.fromkeys([*likeliest, *deeper, *by_classes, *later]), MAX_GUESSES)
    yield from [*repeated, Shape((depths[0],), square=True)]


def _telltales(n: int, h: int, K: int) -> set[int]:
    return {n, n + 1, h + 1, h * (n + 1), h * (n + 1) + K * (h + 1)}


def example_counts(numbers: Sequence[int]) -> list[int]:
    """Numbers in the code that may be its m."""
    return sorted((n for n in numbers if 20 <= n <= 10_000), key=lambda n: (n != 5000, -n))[:2]
