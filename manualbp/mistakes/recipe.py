"""Backprop once more, as a literal recipe whose steps can be swapped. It replays mistakes, and never gives a verdict.

Examples are rows. Layers count from 0, and a[0] is the input, so layer l takes a[l] to z[l] and a[l + 1].
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.activations import Softmax, Unit
from manualbp.arrays import Array
from manualbp.backprop import forward
from manualbp.verify.case import Case


@dataclass(frozen=True, eq=False)
class Pass:
    """The forward pass, which no mistake in the catalogue touches."""

    thetas: Sequence[Array]
    units: Sequence[Unit]
    z: Sequence[Array]
    a: Sequence[Array]
    y: Array
    w: Array  # the weight of each example
    m: float
    lam: float
    loss: str
    step_size: float  # of code that updates its weights, and otherwise 0

    @classmethod
    def of(cls, case: Case, step_size: float = 0.0) -> "Pass":
        net, w = case.network, np.ones(len(case.X)) if case.sample_weight is None else case.sample_weight
        z, a = ([each.T for each in values] for values in forward(net, case.X.T.astype(float), keep_z=True))
        return cls(case.thetas, net.activations, z, a, case.Y, w, float(w.sum()), case.lam, case.loss, step_size)

    @property
    def h(self) -> Array:
        return self.a[-1]

    @property
    def softmax(self) -> bool:
        return self.units[-1] == Softmax()

    def g_prime(self, l: int) -> Array:
        a = self.a[l + 1]
        return a * (1 - a) if self.units[l] == Softmax() else self.units[l].g_prime(self.z[l], a)


def without_bias(theta: Array, fill: float = 0.0) -> Array:
    copy = theta.astype(float)
    copy[:, 0] = fill
    return copy


def _log_h(p: Pass) -> Array:
    z = p.z[-1]
    return np.asarray(z - np.logaddexp.reduce(z, axis=1, keepdims=True) if p.softmax else -np.logaddexp(0, -z))


Step = Callable[..., Any]

# Every step takes the pass and the layer. Some take more, as shown.
STEPS: dict[str, Step] = {
    # the cost
    "positive_term": lambda p, l: -p.y * _log_h(p),
    "negative_term": lambda p, l: 0 if p.softmax else (1 - p.y) * np.logaddexp(0, p.z[-1]),
    "log_unit": lambda p, l: 1,
    # δ
    "sign": lambda p, l: 1,
    "miss": lambda p, l: p.h - p.y,
    "through_output": lambda p, l: p.loss == "squared_error",
    "output_slope": lambda p, l: p.g_prime(l),
    "send_back": lambda p, l, delta, Delta, gradient: delta @ p.thetas[l + 1][:, 1:],
    "slope": lambda p, l: p.g_prime(l),
    "rescale": lambda p, l: 1,
    # the mean over examples
    "examples": lambda p, l: p.w,
    "layer_delta": lambda p, l, delta: delta,
    "layer_input": lambda p, l: p.a[l],
    "divisor": lambda p, l: p.m,
    "bias": lambda p, l, column: column,
    # the penalty
    "penalised": lambda p, l, data_term: without_bias(p.thetas[l]),
    "penalty_divisor": lambda p, l: p.m,
    "penalty_factor": lambda p, l: 1,
    "penalty_sign": lambda p, l: 1,
    # the result
    "written": lambda p, l, gradient: gradient,
}

SCOPES: dict[str, Callable[[int, int], bool]] = {  # whether layer l, of so many, is touched
    "": lambda l, layers: True,
    "the first layer": lambda l, layers: l == 0,
    "the output layer": lambda l, layers: l == layers - 1,
    "the hidden layers": lambda l, layers: l < layers - 1,
    "the second layer": lambda l, layers: l == 1,
    "the third layer": lambda l, layers: l == 2,
}


@dataclass(frozen=True, eq=False)
class Change:
    """One way of making a mistake: the steps that it replaces, and in which layers."""

    id: str
    steps: Mapping[str, Step]
    scope: str = ""


@dataclass(frozen=True, eq=False)
class LayerResult:
    l: int
    delta: Array
    data_term: Array
    penalty: Array
    gradient: Array


def _cook(p: Pass, changes: Sequence[Change]) -> Step:
    def do(name: str, l: int, *more: Array) -> Any:
        for change in changes:
            if name in change.steps and SCOPES[change.scope](l, len(p.thetas)):
                return change.steps[name](p, l, *more)
        return STEPS[name](p, l, *more)

    return do


def _rate(p: Pass, do: Step, l: int) -> float:
    return float(do("penalty_sign", l) * do("penalty_factor", l) * p.lam / do("penalty_divisor", l))


@np.errstate(all="ignore")
def cost_terms(p: Pass, changes: Sequence[Change] = ()) -> tuple[float, float]:
    """The data term of the cost, and its penalty."""
    do, last = _cook(p, changes), len(p.thetas) - 1
    if p.loss == "squared_error":
        loss = (p.h - p.y) ** 2 / 2
    else:
        loss = (do("positive_term", last) + do("negative_term", last)) / do("log_unit", last)
    data_term = do("sign", last) * do("examples", last) @ loss.sum(axis=1) / do("divisor", last)
    layers = range(last + 1) if p.lam else ()
    return float(data_term), sum(_rate(p, do, l) / 2 * float(np.sum(do("penalised", l, None) ** 2)) for l in layers)


def backward(p: Pass, changes: Sequence[Change] = ()) -> Iterator[LayerResult]:
    """Each layer, from the output down. A change that does not fit these shapes raises ValueError, as it would."""
    do, last = _cook(p, changes), len(p.thetas) - 1
    delta = do("sign", last) * do("miss", last) * (do("output_slope", last) if do("through_output", last) else 1)
    for l in range(last, -1, -1):
        counted = do("layer_delta", l, delta) * do("examples", l)[:, None]
        Delta = np.column_stack([counted.sum(axis=0), counted.T @ do("layer_input", l)])
        data_term = Delta / do("divisor", l)
        data_term[:, 0] = do("bias", l, data_term[:, 0])
        penalty = _rate(p, do, l) * do("penalised", l, data_term) if p.lam else np.zeros_like(Delta)
        yield LayerResult(l, delta, data_term, penalty, do("written", l, data_term + penalty))
        if l:
            sent = do("send_back", l - 1, delta, Delta, data_term + penalty)
            delta = sent * do("slope", l - 1) * do("rescale", l - 1)


@np.errstate(all="ignore")
def gradients(p: Pass, changes: Sequence[Change] = ()) -> list[Array]:
    return [layer.gradient for layer in backward(p, changes)][::-1]
