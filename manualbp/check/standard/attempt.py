"""Carry out a plan on one case, in one form."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from manualbp.arrays import Array
from manualbp.check.failure import Cause
from manualbp.check.report.place import Place
from manualbp.check.source.crashes import crash_of
from manualbp.check.standard.arguments import STEP_SIZE, Inputs, Misfit, Values, called, from_forward, values_for
from manualbp.check.standard.autodiff import autodiff_in
from manualbp.check.standard.forms import Form
from manualbp.check.standard.plans import Call, Plan
from manualbp.check.standard.results import Leaf, gradients_in, leaves, match, returned_leaves
from manualbp.check.standard.roles import Role, Slot, mentions
from manualbp.check.standard.routines import COST

DATA = [Slot(role) for role in (Role.X, Role.Y, Role.ONE_HOT, Role.PAIRS)]


@dataclass(frozen=True, eq=False)
class Outcome:
    """Code may return several numbers, or gradients with and without the penalty, so all are kept."""

    costs: list[float] = field(default_factory=list)
    gradients: list[list[Array]] = field(default_factory=list)
    updated: bool = False  # the gradient was read from how the weights moved
    mutated: bool = False
    written_at: tuple[str, int, str] | None = None  # the file's label, the line and the code that mutates
    repeatable: bool = True
    autodiff: Place | None = None  # the line at which a library differentiates
    error: str = ""
    cause: Cause = Cause.OTHER
    label: str = ""  # of the file in which it failed
    progress: int = 0  # how far a failed call got
    final: bool = False  # no other form or size could avoid this failure

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        autodiff = fields["autodiff"] and Place(**fields["autodiff"])
        return replace(cls(**fields), cause=Cause(fields["cause"]), autodiff=autodiff)


@contextmanager
def with_globals(namespace: dict[str, Any], given: Mapping[str, Any]) -> Iterator[None]:
    before = {name: namespace[name] for name in given if name in namespace}
    namespace.update(given)
    try:
        yield
    finally:
        for name in given:
            namespace.pop(name, None)
        namespace.update(before)


def attempt(namespace: dict[str, Any], plan: Plan, form: Form, inputs: Inputs, *, twice: bool) -> Outcome:
    state = _State(namespace, plan, form, inputs, values_for(plan, form, inputs))
    with with_globals(namespace, {name: state.values.get(slot) for name, slot in plan.globals.items()}):
        if plan.constructor:
            state.construct(plan.constructor)
        first = state.once()
        if not twice:
            return first
        if first.updated:  # momentum is state, and no mistake
            return replace(first, autodiff=autodiff_in(state.once))
        state.values = values_for(plan, form, inputs)
        second = state.once()
        autodiff = autodiff_in(state.once)
        written_at = state.first_write() if first.mutated else None
    pairs = zip(leaves([first.costs, first.gradients]), leaves([second.costs, second.gradients]), strict=False)
    is_same = all(np.allclose(a.array, b.array, rtol=1e-5, atol=1e-9, equal_nan=True) for a, b in pairs)
    return replace(first, repeatable=is_same, written_at=written_at, autodiff=autodiff)


@dataclass(eq=False)
class _State:
    namespace: dict[str, Any]
    plan: Plan
    form: Form
    inputs: Inputs
    values: Values
    instance: Any = None
    held: Sequence[Leaf] = ()  # where the instance keeps its weights

    def construct(self, constructor: Call) -> None:
        self.instance = called(self.namespace[constructor.name], constructor, self.values)
        if self.form.weights.container != "attributes":
            return
        starters = [getattr(self.instance, name) for name in dir(self.instance) if name.startswith(("init", "_init"))]
        for starter in [None, *starters]:
            if callable(starter) and not inspect.signature(starter).parameters:
                starter()
            arrays = [leaf for leaf in leaves(vars(self.instance)) if leaf.array.dtype.kind == "f" and leaf.array.ndim]
            if held := match(arrays, *self.form.weights.split(self.inputs.thetas)):
                self.held = held
                return
        raise Misfit(f"{constructor.name} does not seem to keep a weight matrix and a bias for each layer.")

    def once(self) -> Outcome:
        plan, weights, thetas = self.plan, self.form.weights, self.inputs.thetas
        self._hand_over_weights()
        data = [self.values[slot] for slot in DATA if slot in self.values]
        data_before, weights_before = _numbers(data), _numbers(self._weights())
        found = returned_leaves(self._carry_out(), plan.call.returns)
        has_data_moved = not np.array_equal(data_before, _numbers(data))
        have_weights_moved = not np.array_equal(weights_before, _numbers(self._weights()))
        gradients, left = gradients_in(found, weights, thetas) if plan.part == "gradient" else ([], found)
        numbers = [leaf for leaf in left if leaf.array.size == 1 and (leaf is found[0] or mentions(leaf.path, COST))]
        costs = [float(leaf.array.item()) for leaf in numbers]
        if plan.part == "gradient" and Role.PAIRS in plan.roles and have_weights_moved:
            now = weights.join(self._weights()[: len(thetas)], self._weights()[len(thetas) :])
            steps = [(old - new) / STEP_SIZE for old, new in zip(thetas, now, strict=True)]
            return Outcome(costs, [steps], updated=True, mutated=has_data_moved)
        if not (gradients if plan.part == "gradient" else costs):
            raise Misfit(_nothing_found(found, plan.part), has_returned=True)
        return Outcome(costs, gradients, mutated=has_data_moved or have_weights_moved)

    def first_write(self) -> tuple[str, int, str] | None:
        """Call it with arrays that are read-only. NumPy then stops it at the line that writes into one."""
        self.values = values_for(self.plan, self.form, self.inputs)
        self._hand_over_weights()
        for leaf in leaves([*self.values.values(), *(each.holder[each.key] for each in self.held)]):
            if isinstance(leaf.value, np.ndarray):
                leaf.value.flags.writeable = False
        try:
            self._carry_out()
        except Exception as error:
            crash = crash_of(error)
            return crash.label, crash.line, crash.code
        return None

    def _hand_over_weights(self) -> None:
        matrices, biases = self.form.weights.split(self.inputs.thetas)
        for leaf, array in zip(self.held, matrices + biases, strict=False):
            leaf.holder[leaf.key] = array.reshape(leaf.array.shape)

    def _carry_out(self) -> Any:
        if self.plan.forward:
            self.values |= from_forward(self._call(self.plan.forward), self.inputs.Y.size)
        return self._call(self.plan.call)

    def _weights(self) -> list[Any]:
        """The weights that the code was given, as they are now."""
        if not self.held:
            return [self.values[Slot(Role.WEIGHTS)], self.values[Slot(Role.BIASES)]]
        now = {leaf.path: leaf.array for leaf in leaves(vars(self.instance))}  # an update may have replaced a list
        return [now.get(leaf.path, leaf.array) for leaf in self.held]

    def _call(self, call: Call) -> Any:
        return called(getattr(self.instance, call.name, None) or self.namespace[call.name], call, self.values)


def _nothing_found(found: Sequence[Leaf], part: str) -> str:
    if not found:
        return "It returns no numbers. If it is the starter code, fill it in first."
    shapes = ", ".join(str(leaf.array.shape) if leaf.array.ndim else "a number" for leaf in found[:8])
    wanted = "gradient shaped like the weights" if part == "gradient" else "cost"
    return f"It returns {shapes}, in which there is no {wanted}."


def _numbers(value: Any) -> Array:
    return np.concatenate([np.zeros(0), *(leaf.array.ravel() for leaf in leaves(value))])
