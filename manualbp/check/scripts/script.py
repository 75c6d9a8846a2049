"""One script, and the tape of its run."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from manualbp.check.record.pacing import Enough
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.stand_ins import stand_ins, traced_copy
from manualbp.check.record.tape import Tape
from manualbp.check.record.traced import Traced, call
from manualbp.check.standard.arguments import Inputs, Misfit, Values, called, from_forward, values_for
from manualbp.check.standard.attempt import with_globals
from manualbp.check.standard.forms import Form
from manualbp.check.standard.plans import Call, Plan
from manualbp.check.standard.results import Leaf, leaves, match, returned_leaves
from manualbp.check.standard.roles import HOLD_WEIGHTS, Role, Slot, mentions

SHORT_TURNS = 6  # in these a training is asked for one epoch, so that its cost is seen between
EPOCHS = 20  # also given to any parameter that nothing is known of
RATE, KEEP = 0.1, 0.8
OF_THE_WEIGHTS = {*HOLD_WEIGHTS, Role.BIAS, Role.BIASES}
OF_THE_DATA = {Role.X, Role.Y, Role.ONE_HOT, Role.PAIRS}


@dataclass(frozen=True)
class Script:
    plan: Plan
    form: Form
    sizes: Sequence[int]
    trains: bool  # the code steps its own weights. If not, the script steps them by the gradient that it gives
    m: int = 11
    lam: float = 0.3
    turns: int = 16
    update: Call | None = None  # is called after the plan
    costs: Sequence[Plan] = ()  # are called before it, so that the step is held to the code's own loss
    options: Mapping[str, Any] = field(default_factory=dict)


def recorded(namespace: dict[str, Any], script: Script) -> Tape:
    """Raises whatever the code raises, or Misfit."""
    recorder = Recorder(one_training=True)
    recorder.below = sys._getframe()
    plans = [script.plan, *script.costs]
    names = [each.name for plan in plans for each in [*plan.calls, script.update] if each]
    run = _Run(namespace, script, recorder, np.random.default_rng(0))
    with stand_ins(recorder, [namespace.get(name) for name in names]), suppress(Enough):
        run.values = run.drawn()
        with with_globals(namespace, {name: run.values[slot] for p in plans for name, slot in p.globals.items()}):
            run.train()
    return recorder.tape


@dataclass(eq=False)
class _Run:
    namespace: dict[str, Any]
    script: Script
    recorder: Recorder
    rng: np.random.Generator
    values: Values = field(default_factory=dict)
    instance: Any = None

    def drawn(self) -> Values:
        script, rng, sizes = self.script, self.rng, self.script.sizes
        m = 1 if script.form.examples.one_at_a_time and Role.PAIRS not in script.plan.roles else script.m
        thetas = [rng.normal(size=(units, n + 1)) / n**0.5 for n, units in pairwise(sizes)]
        labels = rng.permutation(np.arange(max(m, sizes[-1], 2)) % max(sizes[-1], 2))[:m]
        Y = labels[:, None].astype(float) if sizes[-1] == 1 else np.eye(sizes[-1])[labels]
        values = values_for(script.plan, script.form, Inputs(thetas, rng.normal(size=(m, sizes[0])), Y, script.lam))
        values |= {Slot(Role.RATE): RATE, Slot(Role.EPOCHS): EPOCHS, Slot(Role.NUMBER): EPOCHS}
        if not script.plan.convention:
            values[Slot(Role.KEEP)] = KEEP
        used = {slot for plan in (script.plan, *script.costs) for slot in plan.slots}
        return {slot: traced_copy(self.recorder, value) if slot in used else value for slot, value in values.items()}

    def train(self) -> None:
        script, plan = self.script, self.script.plan
        if plan.constructor:
            self.instance = called(self.namespace[plan.constructor.name], plan.constructor, self.values, script.options)
        costs = list(script.costs)
        for turn in range(script.turns):
            if turn and script.form.examples.one_at_a_time:
                self.values |= {slot: value for slot, value in self.drawn().items() if slot.role in OF_THE_DATA}
            self.values[Slot(Role.EPOCHS)] = 1 if turn < SHORT_TURNS else EPOCHS
            costs = [cost for cost in costs if self._runs(cost)]
            self._step()
            if turn == SHORT_TURNS and not self.recorder.tape.updates:
                raise Misfit("It was not seen to change its weights.", has_returned=True)

    def _runs(self, cost: Plan) -> bool:
        try:
            self._carry_out(cost)
        except Exception:
            return False
        return True

    def _carry_out(self, plan: Plan) -> Any:
        if plan.forward:
            self.values |= from_forward(self._call(plan.forward), self.script.sizes[-1] * self._examples())
        return self._call(plan.call)

    def _examples(self) -> int:
        return 1 if self.script.form.examples.one_at_a_time else self.script.m

    def _call(self, routine: Call) -> Any:
        function = getattr(self.instance, routine.name, None) or self.namespace[routine.name]
        return called(function, routine, self.values, self.script.options)

    def _step(self) -> None:
        script, tape = self.script, self.recorder.tape
        if not script.trains or script.update:
            self._clear_gradients()
        before, start = {leaf.path: _first_id(leaf) for leaf in self._arrays()}, len(tape.nodes)
        result = self._carry_out(script.plan)
        if script.update:
            self.values[Slot(Role.GRADIENTS)] = result
            result = self._call(script.update)
        read = {node for each in tape.nodes[start:] for node in each.reads}
        unchanged = [leaf for leaf in self._arrays() if before.get(leaf.path) == _first_id(leaf)]
        weights = [leaf for leaf in unchanged if tape.owner(_first_id(leaf)) in read]
        found = returned_leaves(result, (script.update or script.plan.call).returns)
        if not script.trains:
            held = [leaf for leaf in self._arrays() if leaf.path not in {each.path for each in weights}]
            pairs = _paired(weights, found) or _paired(weights, held)
            if not pairs:
                raise Misfit("It gives no gradient that is shaped like its weights.", has_returned=True)
            for weight, gradient in pairs:
                weight.value[...] = weight.value - RATE * self._shaped(gradient, weight)
        elif self.instance is None:  # a function may return the new weights
            for weight, new in _paired(weights, found):
                weight.value[...] = self._shaped(new, weight)

    def _shaped(self, leaf: Leaf, like: Leaf) -> Any:
        array = call(self.recorder, np.asarray, (leaf.value,), {})
        return array if leaf.array.size == 1 else array.reshape(like.array.shape)

    def _arrays(self) -> list[Leaf]:
        """The traced arrays that the object holds, or that the code is handed as weights."""
        slots = [slot for slot in self.script.plan.slots if slot.role in OF_THE_WEIGHTS]
        given = {f"{slot.role} {slot.number}": self.values[slot] for slot in sorted(slots)}
        data = {id(value) for slot, value in self.values.items() if slot.role in OF_THE_DATA}
        found = [*leaves(given), *leaves(getattr(self.instance, "__dict__", {}))]
        found = [leaf for leaf in found if isinstance(leaf.value, Traced) and leaf.array.ndim and leaf.array.size]
        return list({id(leaf.value): leaf for leaf in found[::-1] if id(leaf.value) not in data}.values())[::-1]

    def _clear_gradients(self) -> None:
        for name in dir(self.instance) if self.instance else ():
            if mentions(name, "zero clear"):
                getattr(self.instance, name)()


def _first_id(leaf: Leaf) -> int:
    return int(leaf.value.ids.flat[0])


def _paired(weights: list[Leaf], found: list[Leaf]) -> list[tuple[Leaf, Leaf]]:
    """Each array of weights, with what has its shape."""
    is_one = len(weights) == 1
    biases = [leaf for leaf in weights if is_one or leaf.array.ndim == 1 or mentions(leaf.path, "b bias")]
    matrices = [leaf for leaf in weights if leaf not in biases]
    found = [leaf for leaf in found if not is_one or leaf.array.size > 1]
    chosen = match(found, [leaf.array for leaf in matrices], [leaf.array for leaf in biases])
    return list(zip(matrices + biases, chosen, strict=True)) if chosen else []
