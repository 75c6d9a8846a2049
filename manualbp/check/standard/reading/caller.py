"""Ask the code about a case, in this project's terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from manualbp.check.calls.arguments import STEP_SIZE, Inputs
from manualbp.check.calls.forms import Form
from manualbp.check.calls.plans import Plan
from manualbp.check.source.crashes import Crash
from manualbp.check.standard.judging.observations import Answer, CallFailed
from manualbp.check.standard.outcomes import Outcome
from manualbp.check.standard.reading.likeness import Standard
from manualbp.check.standard.reading.survey import Side
from manualbp.check.standard.subjects import Subject
from manualbp.verify.case import Case
from manualbp.verify.probes import Net

TO_THEIR_LAMBDA: dict[str, Callable[[int], float]] = {
    "λ/2m": lambda m: 1.0,
    "λ/2": lambda m: 1 / m,
    "λ": lambda m: 1 / (2 * m),
}


@dataclass(frozen=True)
class Caller:
    """Calls the code on a case, converting λ on the way in and the scale on the way out."""

    subject: Subject
    sides: tuple[Side, ...]
    penalty: str
    has_biases: bool

    def their_lambda(self, case: Case, side: Side) -> float:
        return case.lam * TO_THEIR_LAMBDA[self.penalty](len(case.X)) * side.scale.of(case.Y.shape[1])

    def __call__(self, case: Case, twice: bool) -> Answer:
        return self.answer(case, [self.subject.run(p, [f], inputs, twice)[0] for p, f, inputs in self.calls(case)])

    def calls(self, case: Case) -> list[tuple[Plan, Form, Inputs]]:
        return [
            (side.trial.plan, side.trial.form, Inputs(case.thetas, case.X, case.Y, self.their_lambda(case, side)))
            for side in self._called
        ]

    @property
    def _called(self) -> tuple[Side, ...]:
        """One call may give both parts."""
        return self.sides[:1] if self.sides[0].trial is self.sides[-1].trial else self.sides

    def answer(self, case: Case, of_the_calls: Sequence[Outcome]) -> Answer:
        outcomes = {id(side.trial): each for side, each in zip(self._called, of_the_calls, strict=True)}
        parts = {}
        for side in self.sides:
            outcome = outcomes[id(side.trial)]
            if len(outcome.costs if side.part == "cost" else outcome.gradients) <= side.pick:
                crash = outcome.crash or Crash(f"It returns no {side.part} on some networks.")
                raise CallFailed(str(crash), crash.cause)
            with np.errstate(all="ignore"):
                parts[side.part] = [np.array(array / side.scale.of(case.Y.shape[1])) for array in side.raw(outcome)]
        if not self.has_biases:  # nothing is asked of a gradient that the code has no use for
            for got, true in zip(
                parts["gradient"], Standard(case, Net(case.hidden, case.output, case.loss)).gradients, strict=True
            ):
                got[:, 0] = true[:, 0]
        gradient = self.sides[-1]
        step_size = STEP_SIZE * gradient.scale.of(case.Y.shape[1]) if gradient.trial.updated else 0.0
        every = outcomes.values()
        writes = [o.write for o in every if o.write]
        mutated, repeatable = any(o.mutated for o in every), all(o.repeatable for o in every)
        return Answer(parts, mutated, repeatable, step_size, writes, outcomes[id(gradient.trial)].autodiff)
