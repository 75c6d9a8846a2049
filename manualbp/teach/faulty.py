"""The arithmetic of a run of the recipe, written out, with every number marked that differs from the right run's.

Layers, units and examples count from 0 here, as in the recipe.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.activations import NAMED, Softmax, Unit
from manualbp.arrays import Array
from manualbp.teach import formulas
from manualbp.teach.notation import factor, marked, short, total
from manualbp.teach.runs import Run

Reading = tuple[str, float]  # one way in which a number may have come about, and what that way gives


@dataclass(frozen=True)
class Working:
    run: Run
    right: Run

    def z(self, l: int, e: int, i: int) -> str:
        inputs = range(self.run.p.a[l].shape[1])
        terms = [f"{self._weight(l, i, j + 1)}×{self._a(l, e, j)}" for j in inputs]
        return total([*terms, self._weight(l, i, 0)])

    def delta(self, l: int, e: int, i: int) -> str:
        if l < len(self.run.layers) - 1:
            slope, remark = self._slope("slope", l, e, i)
            return f"({self._sent_back(l, e, i)}) × {slope}{self._scale('rescale', l, ' × {}')}{remark}"
        signed = self._scale("sign", l, "{}×") + self._miss(l, e, i)
        if not any(run.gave["through_output", l] for run in (self.run, self.right)):
            return signed
        slope, remark = self._slope("output_slope", l, e, i)
        return f"{signed} × {slope}{remark}"

    def data_term(self, l: int, i: int, j: int) -> str:
        run, examples = self.run, range(len(self.run.p.y))
        shares = total(self._share(l, e, i, j) for e in examples)
        divisor = self._given("divisor", l)
        inputs = run.gave["layer_input", l][:, j - 1] if j else np.ones(len(examples))
        Delta = (run.gave["examples", l] * inputs) @ run.gave["layer_delta", l]
        means = Delta / run.gave["divisor", l]
        readings = [
            (f"({shares})/{divisor}", means[i]),
            (f"({shares})/{marked('1')}", Delta[i]),
            (f"({shares})/{divisor}/{marked(short(run.p.m))}", means[i] / run.p.m),
            (f"{marked(total(map(factor, means)))}  (every unit's, added up)", means.sum()),
        ]
        return _borne_out(run.layers[l].data_term[i, j], readings)

    def penalty(self, l: int, i: int, j: int) -> str:
        rate = f"({short(self.run.p.lam)}/{self._given('penalty_divisor', l)})"
        return f"{self._penalty_scale(l)}{rate}×{self._given('penalised', l, (i, j))}"

    def gradient(self, l: int, i: int, j: int) -> str:
        """Only for a gradient whose terms are right: it has been written to the wrong place."""
        layer = self.run.layers[l]
        own = (layer.data_term + layer.penalty)[i, j]
        readings = [(f"{factor(layer.data_term[i, j])} + {factor(layer.penalty[i, j])}", own)]
        for (row, column), value in np.ndenumerate(layer.data_term + layer.penalty):
            readings.append((f"{marked(factor(value))}  (the entry [{row + 1},{column}])", value))
        return _borne_out(layer.gradient[i, j], readings)

    def mean_loss(self) -> str:
        last = len(self.run.p.thetas) - 1
        losses = total(f"{self._count(last, e)}{self._loss(last, e)}" for e in range(len(self.run.p.y)))
        base = self._scale("log_unit", last, "/{}")
        return f"{self._scale('sign', last, '{}×')}({losses}){base}/{self._given('divisor', last)}"

    def cost_penalty(self) -> str:
        terms = []
        for l in range(len(self.run.p.thetas)):
            either = np.argwhere((self.run.gave["penalised", l] != 0) | (self.right.gave["penalised", l] != 0))
            squares = total(f"{self._given('penalised', l, tuple(at))}²" for at in either) or "0"
            rate = f"{short(self.run.p.lam)}/(2×{self._given('penalty_divisor', l)})"
            terms.append(f"{self._penalty_scale(l)}{rate} × ({squares})")
        return total(terms)

    def cost(self) -> str:
        return f"{self._show(lambda run: run.cost_terms[0])} + {self._show(lambda run: run.cost_terms[1])}"

    def _show(self, number: Callable[[Run], Any]) -> str:
        return _against(float(number(self.run)), float(number(self.right)))

    def _given(self, step: str, l: int, at: Any = ()) -> str:
        """What a step of the recipe gave. It may have given one number for a whole array."""
        return self._show(lambda run: np.broadcast_to(run.gave[step, l], self.right.gave[step, l].shape)[at])

    def _scale(self, step: str, l: int, form: str) -> str:
        """A factor that the right working does not have."""
        return "" if self.run.gave.get((step, l), 1) == 1 else form.format(self._given(step, l))

    def _penalty_scale(self, l: int) -> str:
        return self._scale("penalty_sign", l, "{}×") + self._scale("penalty_factor", l, "{}×")

    def _count(self, l: int, e: int) -> str:
        count = self._given("examples", l, e)
        return "" if count == "1" else f"{count}×"

    def _weight(self, l: int, i: int, j: int) -> str:
        return self._show(lambda run: run.p.thetas[l][i, j])

    def _a(self, l: int, e: int, i: int) -> str:
        return self._show(lambda run: run.p.a[l][e, i])

    def _share(self, l: int, e: int, i: int, j: int) -> str:
        foot = self._given("layer_input", l, (e, j - 1)) if j else "1"
        return f"{self._count(l, e)}{self._given('layer_delta', l, (e, i))}×{foot}"

    def _miss(self, l: int, e: int, i: int) -> str:
        h, y = self.run.p.h[e, i], self.run.p.y[e, i]
        readings = [
            (f"({self._a(l + 1, e, i)} − {factor(y)})", h - y),
            (marked(f"−{factor(y)}×(1 − {factor(h)})"), -y * (1 - h)),
        ]
        return _borne_out(self.run.gave["miss", l][e, i], readings)

    def _loss(self, l: int, e: int) -> str:
        if self.run.p.loss == "squared_error":
            return short(((self.run.p.h[e] - self.run.p.y[e]) ** 2).sum() / 2)

        def part(step: str) -> str:
            return self._show(lambda run: np.broadcast_to(run.gave[step, l], run.p.y.shape)[e].sum())

        return f"({part('positive_term')} + {part('negative_term')})"

    def _sent_back(self, l: int, e: int, i: int) -> str:
        """Wᵀδ, with whatever stood in the place of W or of δ."""
        p, above = self.run.p, self.run.layers[l + 1]
        theta, right_delta = p.thetas[l + 1], self.right.layers[l + 1].delta[e]
        W, stepped = theta[:, 1:], theta - p.step_size * above.gradient
        others = (theta[:, :-1], W.T, above.gradient[:, 1:], stepped[:, 1:])
        pairs = [(weights[:, i], above.delta[e]) for weights in (W, *others) if weights.shape == W.shape]
        if l + 2 == len(p.thetas):
            pairs.append((W[:, i], p.h[e] - p.y[e]))
        readings = []
        for weights, delta in pairs:
            terms = zip(map(_against, weights, W[:, i]), map(_against, delta, right_delta), strict=True)
            readings.append((total(map("×".join, terms)), weights @ delta))
        text, sent = readings[0]
        as_z = np.array([sent])
        readings.append((f"{marked('g′')}({text})", _g_prime(p.units[l], as_z, _g(p.units[l], as_z)).item()))
        return _borne_out(self.run.gave["send_back", l][e, i], readings)

    def _slope(self, step: str, l: int, e: int, i: int) -> tuple[str, str]:
        """g′, and a remark on where a wrong one came from. A formula must fit the whole layer, not just this unit."""

        def here(values: Array) -> float:
            return float(np.broadcast_to(values, self.run.p.z[l].shape)[e, i])

        used, right = (np.asarray(run.gave.get((step, l), 1.0), float) for run in (self.run, self.right))
        is_right = _same(here(used), here(right))
        if used.ndim == 0 and not is_right:
            return marked("1"), "  (g′(z) is left out)"
        for remark, unit, z, a in self._slopes(l):
            if z.shape == used.shape and np.allclose(_g_prime(unit, z, a), used, rtol=1e-9, atol=1e-15):
                text = formulas.derivative_of(unit, here(z), here(a))
                return text if is_right else marked(text), remark and f"  ({remark.format(short(here(z)))})"
        return _against(here(used), here(right)), ""

    def _slopes(self, l: int) -> Iterator[tuple[str, Unit, Array, Array]]:
        """Each formula for g′ that a layer may have used, with the z and the a that it was given."""
        p = self.run.p
        unit, z, a = _element_wise(p.units[l]), p.z[l], p.a[l + 1]
        yield "", unit, z, a
        yield "g′ taken at a = {}", unit, a, _g(unit, a)
        yield "z in the place of a", unit, z, z
        for name in ("sigmoid", "tanh", "relu"):
            yield f"the g′ of {name}", NAMED[name], z, _g(NAMED[name], z)
        for k in (l + 1, l - 1):
            if 0 <= k < len(p.z):
                yield f"the g′ of layer {k + 1}", _element_wise(p.units[k]), p.z[k], p.a[k + 1]


@np.errstate(over="ignore")
def _g(unit: Unit, z: Array) -> Array:
    return unit.g(z.copy())


@np.errstate(over="ignore")
def _g_prime(unit: Unit, z: Array, a: Array) -> Array:
    return np.asarray(unit.g_prime(z, a), float)


def _element_wise(unit: Unit) -> Unit:
    """Those who give a softmax a g′ give it the sigmoid's a (1 − a)."""
    return NAMED["sigmoid"] if unit == Softmax() else unit


def _same(this: float, that: float) -> bool:
    return math.isclose(this, that, rel_tol=1e-9, abs_tol=1e-15)


def _against(value: float, right: float) -> str:
    return factor(value) if _same(value, right) else marked(factor(value))


def _borne_out(value: float, readings: Iterable[Reading]) -> str:
    """The first reading that gives the value, or else the bare number."""
    return next((text for text, gives in readings if _same(gives, value)), marked(factor(value)))
