"""Every number in a lesson, once from the library and once from JAX. Nothing here does a pass of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from manualbp.arrays import Array
from manualbp.backprop import backprop, cost
from manualbp.network import Network
from manualbp.verify.case import Case
from manualbp.verify.oracle import Values, oracle

Weight = tuple[int, int, int]  # its layer and its unit, both from 1, and its column, where 0 is the bias


@dataclass(frozen=True, eq=False)
class Side:
    """One source's numbers. Each list has an item for each Θ; z, a and δ have a row for each example."""

    z: list[Array]
    a: list[Array]
    delta: list[Array]
    losses: list[float]
    data_cost: float
    cost: float
    data_term: list[Array]
    gradients: list[Array]

    @classmethod
    def of(cls, case: Case, evaluate: Callable[[Case], Values]) -> "Side":
        """The data term is the result at λ = 0, and an example's loss is the cost of that example alone."""
        whole, plain = evaluate(case), evaluate(replace(case, lam=0.0))
        if not np.isfinite(np.concatenate([[whole.cost], *whole.gradients, *whole.z, *whole.delta], axis=None)).all():
            raise ValueError("The case overflows float64, so there is nothing to show. Scale it down.")
        alone = (
            replace(case, X=x[None], Y=y[None], lam=0.0, sample_weight=None)
            for x, y in zip(case.X, case.Y, strict=True)
        )
        losses = [evaluate(each).cost for each in alone]
        return cls(whole.z, whole.a, whole.delta, losses, plain.cost, whole.cost, plain.gradients, whole.gradients)

    def terms(self, l: int) -> tuple[Array, Array, Array]:
        """The data term of a layer's gradient, its penalty, and their sum."""
        return self.data_term[l - 1], self.gradients[l - 1] - self.data_term[l - 1], self.gradients[l - 1]


@dataclass(frozen=True, eq=False)
class Numbers:
    case: Case
    jax: Side
    hand: Side

    @classmethod
    def of(cls, case: Case) -> "Numbers":
        return cls(case, Side.of(case, oracle), Side.of(case, traced))

    @property
    def depth(self) -> int:
        return len(self.case.thetas)

    @property
    def m(self) -> float:
        return len(self.case.X) if self.case.sample_weight is None else float(self.case.sample_weight.sum())

    def inputs(self, l: int, side: Side | None = None) -> Array:
        """What Θ⁽ˡ⁾ multiplies: the bias unit, and then the layer below."""
        return np.insert((side or self.hand).a[l - 2] if l > 1 else self.case.X, 0, 1, axis=1)

    def g_prime(self, l: int, example: int) -> Array:
        return self.case.network.activations[l - 1].g_prime(self.hand.z[l - 1][example], self.hand.a[l - 1][example])

    def nudged_cost(self, weight: Weight, step: float) -> float:
        l, i, j = weight
        thetas = [theta.copy() for theta in self.case.thetas]
        thetas[l - 1][i - 1, j] += step
        return self.cost_at(thetas)

    def cost_at(self, thetas: Sequence[Array]) -> float:
        case = self.case
        return cost(Network(thetas, case.hidden, case.output, case.loss), case.X, case.Y, case.lam, case.sample_weight)


def traced(case: Case) -> Values:
    trace = backprop(case.network, case.X, case.Y, case.lam, case.sample_weight)
    z, a, delta = ([getattr(layer, name) for layer in trace.layers] for name in ("z", "a", "delta"))
    return Values(trace.cost, list(trace.gradients), z, a, delta)
