"""Try every form of a plan on a few probes, and see under which network its numbers make sense."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.calls.arguments import Inputs
from manualbp.check.calls.conventions import ADAPTER, CONVENTIONS, Convention
from manualbp.check.calls.forms import Form
from manualbp.check.calls.plans import Plan
from manualbp.check.source.crashes import Crash
from manualbp.check.standard.outcomes import Outcome
from manualbp.check.standard.reading.likeness import Distance, Standard, distance, probes
from manualbp.check.standard.subjects import Subject
from manualbp.verify.case import Case
from manualbp.verify.probes import Net, Shape

NO_CALL = Outcome(crash=Crash("No call fits its parameters.", is_certain=False), progress=-2)
NEXT_PROBE = 10**7  # a failure on a later probe got further than any on an earlier one


@dataclass(frozen=True)
class Scale:
    """How a squared error that is no mistake may differ from the standard one."""

    doubled: bool = False
    over_outputs: bool = False

    def of(self, outputs: int) -> float:
        return (2 if self.doubled else 1) / (outputs if self.over_outputs else 1)

    def __str__(self) -> str:
        return "has no ½ and is averaged over outputs" if self.over_outputs else "has no ½"


@dataclass(frozen=True, eq=False)
class Trial:
    """A form in which a plan ran."""

    plan: Plan
    form: Form
    outcomes: list[Outcome]  # one for each probe, at λ = 0

    @property
    def convention(self) -> Convention:
        return CONVENTIONS[self.plan.convention]

    @property
    def updated(self) -> bool:
        return self.outcomes[0].updated

    @property
    def is_adapter(self) -> bool:
        return (self.form.weights, self.form.examples) == ADAPTER and len(self.plan.call.slots) == 4

    def count(self, part: str) -> int:
        return min(len(o.costs if part == "cost" else o.gradients) for o in self.outcomes)


@dataclass(frozen=True, eq=False)
class Side:
    """Where one part comes from."""

    part: str
    trial: Trial
    pick: int = 0  # which of the costs, or gradients, that the call returns
    scale: Scale = Scale()

    def raw(self, outcome: Outcome) -> list[Array]:
        return [np.asarray(outcome.costs[self.pick])] if self.part == "cost" else outcome.gradients[self.pick]


@dataclass(frozen=True, eq=False)
class Survey:
    subject: Subject
    shape: Shape
    nets: Sequence[Net]
    loss_is_pinned: bool

    @cached_property
    def cases(self) -> list[Case]:
        return probes(self.shape, Net())

    @cached_property
    def standards(self) -> list[tuple[Net, list[Standard]]]:
        nets = [net for net in self.nets if not (net.output == "softmax" and self.shape.outputs == 1)]
        return [(net, [Standard(case, net) for case in self.cases]) for net in nets]

    def again(self, trial: Trial, lam: float = 0.0, **changes: Any) -> Outcome:
        """On the first probe, with other `thetas` or another `X`."""
        case = replace(self.cases[0], **changes)
        return self.subject.run(trial.plan, [trial.form], Inputs(case.thetas, case.X, case.Y, lam), False)[0]

    def trials(self, plans: Sequence[Plan]) -> tuple[list[Trial], Outcome]:
        """The forms that run, and the failure that got furthest."""
        found, furthest = [], NO_CALL
        for plan in plans:
            running: dict[Form, list[Outcome]] = {form: [] for form in plan.forms()}
            for number, case in enumerate(self.cases):
                inputs = Inputs(case.thetas, case.X, case.Y, 0.0)
                outcomes = self.subject.run(plan, list(running), inputs, False) if running else []
                for form, outcome in zip(list(running), outcomes, strict=True):
                    running[form].append(outcome)
                    if outcome.crash:
                        del running[form]
                        failure = replace(outcome, progress=outcome.progress + number * NEXT_PROBE)
                        furthest = max(furthest, failure, key=lambda each: each.progress)
            found += [Trial(plan, form, outcomes) for form, outcomes in running.items()]
        return found, furthest

    def nearest(
        self, part: str, trials: Sequence[Trial], only: Net | None = None
    ) -> tuple[Distance, list[tuple[Side, Net]]]:
        """The least distance at which any of these gives this part of a network, and all that do.

        The commonest networks come first, so the search ends with the first hidden activation that gives the same.
        """
        options: list[tuple[Distance, Side, Net]] = []
        for net, standards in self.standards:
            if any(far == Distance.SAME and other.hidden != net.hidden for far, _, other in options):
                break
            known: dict[bytes, Distance] = {}  # many forms give the same numbers
            for trial, scale in product(trials if only in (None, net) else (), self._scales(net)):
                for side in (Side(part, trial, pick, scale) for pick in range(trial.count(part))):
                    got = self._scaled(side)
                    key = b"".join(each[-1].tobytes() for each in got)
                    if key not in known:
                        known[key] = distance(part, got, standards)
                    options.append((known[key], side, net))
        least = min((far for far, _, _ in options), default=Distance.FOREIGN)
        return least, [(side, net) for far, side, net in options if far == least]

    def _scaled(self, side: Side) -> list[list[Array]]:
        pairs = zip(side.trial.outcomes, self.cases, strict=True)
        return [[array / side.scale.of(case.Y.shape[1]) for array in side.raw(outcome)] for outcome, case in pairs]

    def _scales(self, net: Net) -> list[Scale]:
        if net.loss != "squared_error" or self.loss_is_pinned:
            return [Scale()]
        return [Scale(), Scale(doubled=True), Scale(doubled=True, over_outputs=True)]
