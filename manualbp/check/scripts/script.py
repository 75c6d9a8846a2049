"""One script, and the tape of its run."""

import io
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from manualbp.check.calls.arguments import Inputs, Values, values_for
from manualbp.check.calls.conventions import CONVENTIONS
from manualbp.check.calls.executor import Executor, Misfit, OutOfTime, guessing
from manualbp.check.calls.forms import Form
from manualbp.check.calls.plans import Call, Plan
from manualbp.check.calls.results import Leaf, leaves, match, returned_leaves
from manualbp.check.calls.roles import HOLD_WEIGHTS, OF_THE_DATA, Role, Slot, mentions
from manualbp.check.record.pacing import Enough
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.stand_ins import stand_ins, traced_copy
from manualbp.check.record.tape import Tape
from manualbp.check.record.traced import Traced, call

SHORT_TURNS = 6  # in these a training is asked for one epoch, so that its cost is seen between
EPOCHS = 20  # also given to any parameter that nothing is known of
RATE, KEEP = 0.1, 0.8
OF_THE_WEIGHTS = {*HOLD_WEIGHTS, Role.BIAS, Role.BIASES}
SECONDS = 8  # for one run, which ends by itself once it has been seen to train
NO_TRAINING = "It was not seen to change its weights."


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

    @property
    def examples(self) -> int:
        """In one call."""
        return 1 if self.form.examples.one_at_a_time and Role.PAIRS not in self.plan.roles else self.m

    @property
    def called(self) -> str:
        owner = f"{self.plan.constructor.name}." if self.plan.constructor else ""
        calls = [each for each in (self.plan.forward, self.plan.call, self.update) if each]
        text = ", then ".join(f"{owner}{each.name}({', '.join(each.slots)})" for each in calls)
        return text if self.trains else f"{text}, then a plain step down its gradient"

    @property
    def layout(self) -> str:
        return f"{self.sizes[0]} inputs and {self.sizes[-1]} outputs; {self.form.examples}"


def recorded(namespace: dict[str, Any], script: Script, seed: int = 0) -> Tape | BaseException:
    """The tape of a run that was seen to train, or else what ended the run."""
    recorder = Recorder(one_training=True, seed=seed)
    recorder.below = sys._getframe()
    calls = [each for plan in (script.plan, *script.costs) for each in [*plan.calls, script.update] if each]
    try:
        with guessing(SECONDS), stand_ins(recorder, [namespace.get(each.name) for each in calls]), suppress(Enough):
            _carry_out(namespace, script, recorder)
    except (Exception, SystemExit, OutOfTime) as error:
        return error
    return recorder.tape if recorder.tape.updates else Misfit(NO_TRAINING, has_returned=True)


def run_untraced(namespace: dict[str, Any], script: Script) -> None:
    """Its first steps, if the code steps its own weights."""
    recorder = Recorder(steers=False)
    recorder.open = False
    with suppress(Exception, SystemExit):
        _carry_out(namespace, script, recorder)


def _carry_out(namespace: dict[str, Any], script: Script, recorder: Recorder) -> None:
    outputs = script.sizes[-1] * (1 if script.form.examples.one_at_a_time else script.m)
    run = _Run(script, recorder, Executor(namespace, {}, outputs, script.options), np.random.default_rng(0))
    with redirect_stdout(io.StringIO()):
        run.executor.values = run.drawn()
        with run.executor.set_up(script.plan, *script.costs):
            run.train()


@dataclass(frozen=True, eq=False)
class _Run:
    script: Script
    recorder: Recorder
    executor: Executor
    rng: np.random.Generator

    def drawn(self) -> Values:
        script = self.script
        values = values_for(script.plan, script.form, Inputs.drawn(self.rng, script.sizes, script.examples, script.lam))
        values |= {Slot(Role.RATE): RATE, Slot(Role.EPOCHS): EPOCHS, Slot(Role.NUMBER): EPOCHS}
        if not CONVENTIONS[script.plan.convention].is_course:
            values[Slot(Role.KEEP)] = KEEP
        used = {slot for plan in (script.plan, *script.costs) for slot in plan.slots}
        return {slot: traced_copy(self.recorder, value) if slot in used else value for slot, value in values.items()}

    def train(self) -> None:
        values, costs = self.executor.values, list(self.script.costs)
        for turn in range(self.script.turns):
            if turn and self.script.form.examples.one_at_a_time:
                values |= {slot: value for slot, value in self.drawn().items() if slot.role in OF_THE_DATA}
            values[Slot(Role.EPOCHS)] = 1 if turn < SHORT_TURNS else EPOCHS
            for cost in list(costs):
                try:
                    self.executor.carry_out(cost)
                except Exception:  # it was only a guess that this is the cost
                    costs.remove(cost)
            self._step()
            if turn == SHORT_TURNS and not self.recorder.tape.updates:
                raise Misfit(NO_TRAINING, has_returned=True)

    def _step(self) -> None:
        script, tape = self.script, self.recorder.tape
        if not script.trains or script.update:
            self._clear_gradients()
        before, start = {leaf.path: _first_id(leaf) for leaf in self._arrays()}, len(tape.nodes)
        result = self.executor.carry_out(script.plan)
        if script.update:
            self.executor.values[Slot(Role.GRADIENTS)] = result
            result = self.executor.call(script.update)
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
        elif self.executor.instance is None:  # a function may return the new weights
            for weight, new in _paired(weights, found):
                weight.value[...] = self._shaped(new, weight)

    def _shaped(self, leaf: Leaf, like: Leaf) -> Any:
        array = call(self.recorder, np.asarray, (leaf.value,), {})
        return array if leaf.array.size == 1 else array.reshape(like.array.shape)

    def _arrays(self) -> list[Leaf]:
        """The traced arrays that the object holds, or that the code is handed as weights."""
        slots = [slot for slot in self.script.plan.slots if slot.role in OF_THE_WEIGHTS]
        given = {f"{slot.role} {slot.number}": self.executor.values[slot] for slot in sorted(slots)}
        data = {id(value) for slot, value in self.executor.values.items() if slot.role in OF_THE_DATA}
        found = [*leaves(given), *leaves(getattr(self.executor.instance, "__dict__", {}))]
        found = [leaf for leaf in found if isinstance(leaf.value, Traced) and leaf.array.ndim and leaf.array.size]
        return list({id(leaf.value): leaf for leaf in found[::-1] if id(leaf.value) not in data}.values())[::-1]

    def _clear_gradients(self) -> None:
        for name in dir(self.executor.instance) if self.executor.instance else ():
            if mentions(name, "zero clear"):
                getattr(self.executor.instance, name)()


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
