"""Carry out a plan on one case, in many forms, and read the cost and the gradient from each call."""

import inspect
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from manualbp.arrays import Array
from manualbp.check.calls.arguments import STEP_SIZE, Inputs, values_for
from manualbp.check.calls.autodiff import autodiff_in
from manualbp.check.calls.executor import Executor, Misfit, OutOfTime, guessing
from manualbp.check.calls.forms import Form
from manualbp.check.calls.plans import Plan
from manualbp.check.calls.results import Leaf, gradients_in, leaves, match, returned_leaves
from manualbp.check.calls.roles import OF_THE_DATA, Role, Slot, mentions
from manualbp.check.calls.routines import COST
from manualbp.check.failure import Unusable
from manualbp.check.report.place import Place
from manualbp.check.source.code import Code
from manualbp.check.source.crashes import Crash, crash_of, users_frames
from manualbp.check.source.octave import OctaveError

RETURNED = 10**6  # the progress of a call that came to its end
GUESS_SECONDS = 2  # for all the forms of a function that may just as well be a whole training
WRITES = "This writes into an array that it was given."


@dataclass(frozen=True, eq=False)
class Outcome:
    """Code may return several numbers, or gradients with and without the penalty, so all are kept."""

    costs: list[float] = field(default_factory=list)
    gradients: list[list[Array]] = field(default_factory=list)
    updated: bool = False  # the gradient was read from how the weights moved
    mutated: bool = False
    repeatable: bool = True
    write: Place | None = None  # the line that mutates
    autodiff: Place | None = None  # the line at which a library differentiates
    crash: Crash | None = None
    progress: int = 0  # how far a call that crashed got

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        fields |= {name: Place(**fields[name]) for name in ("write", "autodiff") if fields[name]}
        return replace(cls(**fields), crash=fields["crash"] and Crash.from_dict(fields["crash"]))


def outcomes(code: Code, plan: Plan, forms: Sequence[Form], inputs: Inputs, twice: bool) -> list[Outcome]:
    """Most forms fail on their weights alone. A few scouts show that, and spare the rest."""
    is_guess = not plan.certain and plan.part == "gradient" and len(forms) > 1 and not plan.octave
    found: dict[Form, Outcome] = {}
    try:
        with guessing(GUESS_SECONDS if is_guess else math.inf):
            for weights in dict.fromkeys(form.weights for form in forms):
                group = [form for form in forms if form.weights == weights]
                scouts = {form: outcome_of(code, plan, form, inputs, twice) for form in _scouts(group)}
                first = scouts[group[0]]
                is_hopeless = _fail_alike(list(scouts.values()))
                for form in group:
                    found[form] = scouts.get(form) or (
                        first if is_hopeless else outcome_of(code, plan, form, inputs, twice)
                    )
    except OutOfTime:
        return [Outcome(crash=Crash("A trial call did not return soon."), progress=-1)] * len(forms)
    return [found[form] for form in forms]


def _scouts(forms: Sequence[Form]) -> list[Form]:
    """The first form with each layout of X, and the first with each encoding of the labels."""
    layouts = {(f.examples.layout, f.examples.ones, f.examples.matrix): f for f in reversed(forms)}
    encodings = {(f.examples.labels, f.examples.label_shape): f for f in reversed(forms)}
    return [form for form in forms if form in (*layouts.values(), *encodings.values())]


def _fail_alike(scouts: Sequence[Outcome]) -> bool:
    """Two failed assertions look alike, whatever made them fail, and so do not count."""
    crash = scouts[0].crash
    return bool(crash and "AssertionError" not in crash.text and all(each.crash == crash for each in scouts))


def outcome_of(code: Code, plan: Plan, form: Form, inputs: Inputs, twice: bool) -> Outcome:
    namespace = code.namespace()
    try:
        return _Attempt(plan, form, inputs, Executor(namespace, values_for(plan, form, inputs), inputs.Y.size)).run(
            twice
        )
    except Misfit as error:
        return Outcome(crash=Crash(str(error), is_certain=False), progress=RETURNED if error.has_returned else -1)
    except OctaveError as error:
        return Outcome(crash=Crash(str(error), is_certain=error.final), progress=error.progress)
    except MemoryError as error:
        raise Unusable(str(crash_of(error))) from None
    except (Exception, SystemExit) as error:
        frames = users_frames(error)
        progress = frames[0][1] + 1000 * (frames[0][0].co_name == plan.call.name) if frames else 0
        return Outcome(crash=crash_of(error, code.script_names, namespace.get("__lost__")), progress=progress)


@dataclass(eq=False)
class _Attempt:
    plan: Plan
    form: Form
    inputs: Inputs
    executor: Executor
    held: Sequence[Leaf] = ()  # where the object keeps its weights

    def run(self, twice: bool) -> Outcome:
        with self.executor.set_up(self.plan):
            if self.form.weights.container == "attributes" and self.plan.constructor:
                self.held = self._held_weights()
            first = self._once()
            if not twice:
                return first
            self.executor.values = values_for(self.plan, self.form, self.inputs)
            second = first if first.updated else self._once()  # momentum is state, and no mistake
            these, those = (_numbers([each.costs, each.gradients]) for each in (first, second))
            is_same = these.size == those.size and np.allclose(these, those, equal_nan=True)
            autodiff, write = autodiff_in(self._once), self._first_write() if first.mutated else None
            return replace(first, repeatable=bool(is_same), write=write, autodiff=autodiff)

    def _held_weights(self) -> list[Leaf]:
        instance = self.executor.instance
        starters = [getattr(instance, name) for name in dir(instance) if name.startswith(("init", "_init"))]
        for starter in [None, *starters]:
            if callable(starter) and not inspect.signature(starter).parameters:
                starter()
            arrays = [leaf for leaf in leaves(vars(instance)) if leaf.array.dtype.kind == "f" and leaf.array.ndim]
            if held := match(arrays, *self.form.weights.split(self.inputs.thetas)):
                return held
        raise Misfit(f"{type(instance).__name__} does not seem to keep a weight matrix and a bias for each layer.")

    def _once(self) -> Outcome:
        plan, weights, thetas = self.plan, self.form.weights, self.inputs.thetas
        self._hand_over_weights()
        data = [value for slot, value in self.executor.values.items() if slot.role in OF_THE_DATA]
        data_before, weights_before = _numbers(data), _numbers(self._weights())
        found = returned_leaves(self.executor.carry_out(plan), plan.call.returns)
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

    def _first_write(self) -> Place | None:
        """Call it with arrays that are read-only. NumPy then stops it at the line that writes into one."""
        self.executor.values = values_for(self.plan, self.form, self.inputs)
        for leaf in leaves([*self.executor.values.values()]):
            if isinstance(leaf.value, np.ndarray):
                leaf.value.flags.writeable = False
        self._hand_over_weights(writeable=Role.PAIRS in self.plan.roles)
        try:
            self.executor.carry_out(self.plan)
        except Exception as error:
            crash = crash_of(error)
            return Place.of(crash.label, crash.line, crash.code, WRITES)
        return None

    def _hand_over_weights(self, *, writeable: bool = True) -> None:
        matrices, biases = self.form.weights.split(self.inputs.thetas)
        for leaf, array in zip(self.held, matrices + biases, strict=False):
            array.flags.writeable = writeable
            leaf.holder[leaf.key] = array.reshape(leaf.array.shape)

    def _weights(self) -> list[Any]:
        """The weights that the code was given, as they are now. An update may have replaced an object's list."""
        if not self.held:
            return [self.executor.values[Slot(Role.WEIGHTS)], self.executor.values[Slot(Role.BIASES)]]
        now = {leaf.path: leaf.array for leaf in leaves(vars(self.executor.instance))}
        return [now.get(leaf.path, leaf.array) for leaf in self.held]


def _nothing_found(found: Sequence[Leaf], part: str) -> str:
    if not found:
        return "It returns no numbers. If it is the starter code, fill it in first."
    shapes = ", ".join(str(leaf.array.shape) if leaf.array.ndim else "a number" for leaf in found[:8])
    wanted = "gradient shaped like the weights" if part == "gradient" else "cost"
    return f"It returns {shapes}, in which there is no {wanted}."


def _numbers(value: Any) -> Array:
    return np.concatenate([np.zeros(0), *(leaf.array.ravel() for leaf in leaves(value))])
