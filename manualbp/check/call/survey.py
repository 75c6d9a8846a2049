"""Try every form of a plan on a few probes, and see under which network its numbers make sense."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from manualbp.arrays import Array
from manualbp.check.call.conventions import CONVENTIONS, Convention
from manualbp.check.call.forms import Form
from manualbp.check.call.invoke import STEP_SIZE, Inputs, Outcome
from manualbp.check.call.observing import FOREIGN, distance
from manualbp.check.call.plans import Plan
from manualbp.check.call.subjects import Subject
from manualbp.mistakes.diagnosis import Seen, replay
from manualbp.mistakes.recipe import Pass
from manualbp.verify.case import Case
from manualbp.verify.probes import Net, Shape, probe

PROBES = 3


@dataclass(frozen=True)
class Scale:
    """How a cost that is no mistake may differ from the standard one."""

    doubled: bool = False
    summed: bool = False
    over_outputs: bool = False

    def of(self, m: int, K: int) -> float:
        return (1 + self.doubled) * (m if self.summed else 1) / (K if self.over_outputs else 1)

    def __str__(self) -> str:
        words = {
            "has no ½": self.doubled,
            "is summed over examples": self.summed,
            "is averaged over outputs": self.over_outputs,
        }
        return " and ".join(text for text, holds in words.items() if holds)


@dataclass(frozen=True, eq=False)
class Trial:
    """A form in which a plan ran."""

    plan: Plan
    index: int  # among the plan's forms
    form: Form
    outcomes: list[Outcome]  # one for each probe, at λ = 0

    @property
    def convention(self) -> Convention:
        return CONVENTIONS[self.plan.convention]

    @property
    def updated(self) -> bool:
        return self.outcomes[0].updated

    @property
    def one_at_a_time(self) -> bool:
        return self.form.examples.one_at_a_time and "pairs" not in self.plan.roles

    def count(self, part: str) -> int:
        return min(len(o.costs if part == "cost" else o.gradients) for o in self.outcomes)


@dataclass(frozen=True, eq=False)
class Side:
    """Where one part comes from."""

    part: str
    trial: Trial
    pick: int  # which of the costs, or gradients, that the call returns
    scale: Scale

    @property
    def free_step(self) -> bool:
        return self.part == "gradient" and self.trial.updated and "step" not in self.trial.plan.roles

    def raw(self, outcome: Outcome) -> list[Array]:
        return [np.asarray(outcome.costs[self.pick])] if self.part == "cost" else outcome.gradients[self.pick]

    def factor(self, at_zero: Outcome, p: Pass) -> float:
        """What its numbers are divided by. A step size that cannot be set is read off the output layer."""
        if not self.free_step:
            return self.scale.of(*p.y.shape)
        true = replay("gradient", replace(p, lam=0.0), output_only=True)[0]
        with np.errstate(all="ignore"):
            return float(np.linalg.norm(self.raw(at_zero)[-1][:, 1:]) / np.linalg.norm(true[:, 1:])) or 1.0

    def step_size(self, factor: float) -> float:
        return STEP_SIZE * factor if self.part == "gradient" and self.trial.updated else 0.0


@dataclass(frozen=True, eq=False)
class Survey:
    subject: Subject
    shape: Shape
    nets: Sequence[Net]
    loss_is_pinned: bool

    @cached_property
    def cases(self) -> list[Case]:
        return [probe(self.shape, Net(), number, seed=1) for number in range(PROBES)]

    @cached_property
    def passes(self) -> list[tuple[Net, list[Pass]]]:
        nets = [net for net in self.nets if not (net.output == "softmax" and self.shape.outputs == 1)]
        return [(net, [Pass.of(replace(case, lam=0.0, **vars(net))) for case in self.cases]) for net in nets]

    def trials(self, plans: Sequence[Plan]) -> tuple[list[Trial], Outcome]:
        """The forms that run, and the failure that got furthest."""
        found, furthest = [], Outcome(progress=-2)
        for plan in plans:
            forms = plan.forms()
            running: dict[int, list[Outcome]] = {index: [] for index in range(len(forms))}
            for number, case in enumerate(self.cases):
                inputs = Inputs(case.thetas, case.X, case.Y, 0.0)
                outcomes = self.subject.run(plan, list(running), inputs, False) if running else []
                for index, outcome in zip(list(running), outcomes, strict=True):
                    running[index].append(outcome)
                    if outcome.error:
                        del running[index]
                        failure = replace(outcome, progress=outcome.progress + number * 10**7)
                        furthest = max(furthest, failure, key=lambda each: each.progress)
            found += [Trial(plan, index, forms[index], outcomes) for index, outcomes in running.items()]
        return found, furthest

    def nearest(self, part: str, trials: Sequence[Trial], net: Net | None = None) -> tuple[int, list[tuple[Side, Net]]]:
        """The least distance at which any of these gives this part of a network, and all that do."""
        options = list(self._options(part, trials, net))
        for most in range(3):
            known: dict[tuple[bytes, int], int] = {}  # many forms give the same numbers
            distances = []
            for _, each_net, seen in options:
                key = (b"".join(np.float32(s.plain[-1]).tobytes() for s in seen), self.nets.index(each_net))
                known[key] = known[key] if key in known else distance(part, seen, most)
                distances.append(known[key])
            if (least := min(distances, default=FOREIGN)) < FOREIGN:
                break
        return least, [(side, n) for (side, n, _), d in zip(options, distances, strict=True) if d == least]

    @np.errstate(all="ignore")
    def seen(self, side: Side, passes: Sequence[Pass]) -> list[Seen]:
        factors = [side.factor(outcome, p) for outcome, p in zip(side.trial.outcomes, passes, strict=True)]
        return [
            Seen(replace(p, step_size=side.step_size(factor)), [x / factor for x in side.raw(outcome)], None)
            for outcome, p, factor in zip(side.trial.outcomes, passes, factors, strict=True)
        ]

    def scales(self, convention: Convention, net: Net) -> list[Scale]:
        squares = net.loss == "squared_error"
        if not convention.fixes_scale:
            return [Scale(*flags) for flags in product([False, True][: 1 + squares], [False, True], [False, True])]
        return [
            Scale(),
            *[Scale(doubled=True), Scale(doubled=True, over_outputs=True)] * (squares and not self.loss_is_pinned),
        ]

    def _options(self, part: str, trials: Sequence[Trial], only: Net | None) -> Iterator[tuple[Side, Net, list[Seen]]]:
        for trial, (net, passes) in product(trials, self.passes):
            for pick, scale in product(range(trial.count(part)), self.scales(trial.convention, net)):
                side = Side(part, trial, pick, scale)
                if only in (None, net) and not (side.free_step and scale != Scale()):
                    yield side, net, self.seen(side, passes)
