"""Carry out a plan on one case, in one form."""

import inspect
import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

import numpy as np

from manualbp.arrays import Array
from manualbp.check.call.finding import COST
from manualbp.check.call.forms import Form
from manualbp.check.call.plans import Call, Plan
from manualbp.check.call.results import Leaf, gradients_in, leaves, match, returned_leaves

# Large, so that an update loses no digits and one made too early shows; not ½, which would look like a known mistake.
STEP_SIZE = 0.375
HELD_GRADIENT = re.compile(r"grad|nabla|(^|\.)d_?(w|b|theta)", re.I)
NOT_WEIGHTS = re.compile(HELD_GRADIENT.pattern + r"|delta|veloc|moment|cache|best|prev|(^|\.)[vms]_?[wb]", re.I)


class Misfit(Exception):
    """The code ran, and what it gave back, or holds, is not what this form needs."""


@dataclass(frozen=True, eq=False)
class Inputs:
    thetas: Sequence[Array]
    X: Array
    Y: Array
    lam: float


@dataclass(frozen=True, eq=False)
class Outcome:
    """Code may return several numbers, or gradients with and without the penalty, so all are kept."""

    costs: list[float] = field(default_factory=list)
    gradients: list[list[Array]] = field(default_factory=list)
    updated: bool = False  # the gradient was read from how the weights moved
    mutated: bool = False
    repeatable: bool = True
    error: str = ""
    progress: int = 0  # how far a failed call got
    final: bool = False  # no other form or size could avoid this failure


def invoke(namespace: dict[str, Any], plan: Plan, form: Form, inputs: Inputs, *, twice: bool) -> Outcome:
    m = len(inputs.X)
    if not form.examples.one_at_a_time or "pairs" in plan.roles:
        return _Attempt(namespace, plan, form, inputs, m).run(twice)
    singles = [Inputs(inputs.thetas, inputs.X[i : i + 1], inputs.Y[i : i + 1], inputs.lam) for i in range(m)]
    each = [_Attempt(namespace, plan, form, single, m).run(twice) for single in singles]
    sets = zip(*(outcome.gradients for outcome in each), strict=False)
    return Outcome(
        [float(np.mean(costs)) for costs in zip(*(outcome.costs for outcome in each), strict=False)],
        [[np.mean(layer, axis=0) for layer in zip(*gradients, strict=True)] for gradients in sets],
        any(outcome.updated for outcome in each),
        any(outcome.mutated for outcome in each),
        all(outcome.repeatable for outcome in each),
    )


@dataclass(eq=False)
class _Attempt:
    namespace: dict[str, Any]
    plan: Plan
    form: Form
    inputs: Inputs
    m: int
    values: dict[str, Any] = field(default_factory=dict)  # by role
    instance: Any = None
    slots: Sequence[Leaf] = ()  # where the instance keeps its weights

    def run(self, twice: bool) -> Outcome:
        self._prepare()
        supplied = {name: self.values[role] for name, role in self.plan.globals.items()}
        with patch.dict(self.namespace, supplied) if supplied else nullcontext():
            if self.plan.constructor:
                self._construct(self.plan.constructor)
            first = self._once()
            if not twice or first.updated:  # momentum is state, and no mistake
                return first
            self._prepare()
            second = self._once()
        pairs = zip(leaves([first.costs, first.gradients]), leaves([second.costs, second.gradients]), strict=False)
        same = all(np.allclose(a.array, b.array, rtol=1e-5, atol=1e-9, equal_nan=True) for a, b in pairs)
        return Outcome(first.costs, first.gradients, first.updated, first.mutated, same)

    def _prepare(self) -> None:
        """Fresh copies of everything."""
        thetas, X, Y = self.inputs.thetas, self.inputs.X, self.inputs.Y
        weights, examples = self.form.weights, self.form.examples
        matrices, biases = weights.split(thetas)
        matrices = (
            [examples.typed(matrix) for matrix in matrices]
            if weights.order == "C" and weights.container in ("list", "arguments")
            else matrices
        )
        sizes = [X.shape[1], *map(len, thetas)]
        self.values = {"sizes": sizes, "inputs": sizes[0], "hiddens": sizes[1:-1], "outputs": sizes[-1], "m": self.m}
        batches = 3 if "whole set" in self.plan.roles else 1  # so that its size is not mistaken for the batch's
        self.values |= dict.fromkeys(["lam", "lam?"], self.inputs.lam * batches) | {"whole set": self.m * batches}
        self.values |= {"step": STEP_SIZE, "true": True, "keep": 1.0}
        self.values |= {"thetas": weights.pack(matrices, biases), "biases": biases}
        for kind, arrays in [("theta", matrices), ("W", matrices), ("b", biases)]:
            first = 0 if f"{kind}0" in self.plan.roles else 1
            self.values |= {f"{kind}{l}": array for l, array in enumerate(arrays, start=first)}
        if "pairs" in self.plan.roles:
            self.values["pairs"] = [
                (examples.inputs(x[None]), examples.targets(y[None])) for x, y in zip(X, Y, strict=True)
            ]
        else:
            self.values |= {"X": examples.inputs(X), "Y": examples.targets(Y), "one_hot": examples.one_hot(Y)}
            self.values["X and Y"] = (self.values["X"], self.values["Y"])

    def _construct(self, constructor: Call) -> None:
        self.instance = self._call(self.namespace[constructor.name], constructor)
        if self.form.weights.container != "attributes":
            return
        matrices, biases = self.form.weights.split(self.inputs.thetas)
        starters = [name for name in dir(self.instance) if re.match(r"_?(init|build|reset)", name)]
        for starter in [None, *starters]:
            if (
                starter
                and callable(method := getattr(self.instance, starter))
                and not inspect.signature(method).parameters
            ):
                method()
            held = [leaf for leaf in leaves(vars(self.instance)) if leaf.array.dtype.kind == "f" and leaf.array.ndim]
            if slots := match([leaf for leaf in held if not NOT_WEIGHTS.search(leaf.path)], matrices, biases):
                self.slots = slots
                return
        raise Misfit(f"{constructor.name} does not seem to keep a weight matrix and a bias for each layer.")

    def _once(self) -> Outcome:
        plan, weights, thetas = self.plan, self.form.weights, self.inputs.thetas
        for slot, array in zip(self.slots, [a for part in weights.split(thetas) for a in part], strict=False):
            slot.holder[slot.key] = array.reshape(slot.array.shape)
        data = [self.values[role] for role in ("X", "Y", "one_hot", "pairs") if role in self.values]
        before = [_numbers(data), _numbers(self._weights())]
        if plan.forward:
            self._keep_forward(self._call(self._routine(plan.forward), plan.forward))
        result = self._call(self._routine(plan.call), plan.call)
        data_moved, weights_moved = (
            not np.array_equal(old, _numbers(new)) for old, new in zip(before, [data, self._weights()], strict=True)
        )
        found = returned_leaves(result, plan.call.returns)
        sets, left = gradients_in(found, weights, thetas) if plan.part == "gradient" else ([], found)
        costs = [
            float(leaf.array.item())
            for leaf in left
            if leaf.array.size == 1 and (leaf is found[0] or COST.search(leaf.path) or re.match("j", leaf.path, re.I))
        ]
        now = gradients_in(list(leaves(self._weights())), weights, thetas)[0][:1]
        returns_weights = [s for s in sets if "step" in plan.call.roles.values() or _same(s, now) or _same(s, [thetas])]
        sets = [s for s in sets if not any(s is other for other in returns_weights)]
        moved = [s for s in [*returns_weights, *now] if not _same(s, [thetas])]
        if plan.part == "gradient" and not sets and moved:
            steps = [(old - new) / STEP_SIZE for old, new in zip(thetas, moved[0], strict=True)]
            spoilt = weights_moved and not _same(moved[0], now)  # it returns new weights, and changes the old as well
            return Outcome(costs, [steps], updated=True, mutated=data_moved or spoilt)
        if plan.part == "gradient" and not sets and self.instance is not None:
            held = [leaf for leaf in leaves(vars(self.instance)) if HELD_GRADIENT.search(leaf.path)]
            sets = gradients_in(held, weights, thetas)[0]
        if not (sets if plan.part == "gradient" else costs):
            shapes = ", ".join(str(leaf.array.shape) if leaf.array.ndim else "a number" for leaf in found[:8])
            wanted = "gradient shaped like the weights" if plan.part == "gradient" else "cost"
            advice = "" if found else " If it is the starter code, fill it in first."
            raise Misfit(f"It returns {shapes or 'no numbers'}, in which there is no {wanted}.{advice}")
        return Outcome(costs, sets, mutated=data_moved or weights_moved)

    def _weights(self) -> list[Any]:
        """The weights that the code was given, as they are now."""
        if not self.slots:
            apart = self.form.weights.container == "arguments"
            return [self.values["thetas"], *self.values["biases"] * apart]
        held = {leaf.path: leaf.array for leaf in leaves(vars(self.instance))}  # an update may have replaced a list
        return [held.get(slot.path, slot.array) for slot in self.slots]

    def _keep_forward(self, result: Any) -> None:
        items = list(result) if isinstance(result, tuple) else [result]
        self.values |= {f"forward:{i}": item for i, item in enumerate(items)}
        self.values["cache"] = next((item for item in items if isinstance(item, tuple | list | dict)), result)
        for among in (
            [item for item in items if isinstance(item, np.ndarray)],
            [leaf.array for leaf in leaves(result)],
        ):
            if outputs := [array for array in among if array.size == self.inputs.Y.size]:
                self.values["h"] = max(reversed(outputs), key=lambda array: bool(0 <= array.min() <= array.max() <= 1))
                return

    def _routine(self, call: Call) -> Any:
        return getattr(self.instance, call.name, None) or self.namespace[call.name]

    def _call(self, function: Any, call: Call) -> Any:
        hidden, arguments = iter(self.values["hiddens"]), {}
        activation = next((r for r in self.plan.call.roles.values() if r.startswith("activation:")), None)
        for name, role in call.roles.items():
            if role.startswith("activation:"):  # the same one forward and back, whatever their defaults
                arguments[name] = (activation or role).partition(":")[2]
            elif (value := next(hidden, None) if role == "hidden" else self.values.get(role)) is not None:
                arguments[name] = value
            else:
                raise Misfit(f"There is no value for its parameter {name}.")
        signature = inspect.signature(function)
        starred = tuple(arguments.pop(name) for name in list(arguments) if name.startswith("*"))
        bound = inspect.BoundArguments(signature, arguments)
        bound.apply_defaults()
        return function(*bound.args, *starred, **bound.kwargs)


def _numbers(value: Any) -> Array:
    return np.concatenate([np.zeros(0), *(leaf.array.ravel() for leaf in leaves(value))])


def _same(thetas: Sequence[Array], others: Sequence[Sequence[Array]]) -> bool:
    return any(all(map(np.array_equal, thetas, other)) for other in others)
