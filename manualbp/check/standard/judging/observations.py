"""What the code gives on a probe, in this project's terms, beside what JAX gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.tolerances import PLAINLY
from manualbp.check.failure import Unusable
from manualbp.check.report.place import Place
from manualbp.mistakes.diagnosis import Seen
from manualbp.mistakes.recipe import Pass
from manualbp.verify.bound import tolerances
from manualbp.verify.case import Case
from manualbp.verify.compare import shares
from manualbp.verify.oracle import Values, oracle
from manualbp.verify.probes import Net, Shape

Parts = dict[str, list[Array]]  # "gradient", a matrix for each layer, and if there is one "cost", as a list of one


class CallFailed(Unusable):
    """One call failed. The code may still answer others."""


@dataclass(frozen=True, eq=False)
class Answer:
    parts: Parts
    mutated: bool = False
    repeatable: bool = True
    step_size: float = 0.0  # if the gradient was read from an update
    writes: Sequence[Place] = ()  # the lines that mutate
    autodiff: Place | None = None  # the line at which a library differentiates


@dataclass(frozen=True)
class Reading:
    """How the code was understood: all that judging it needs."""

    ask: Callable[[Case, bool], Answer]  # calls it twice, if the flag is set
    net: Net
    shape: Shape
    takes_lambda: Mapping[str, bool]  # for each part that it gives
    called: str
    understood: str
    contract: bool = False  # the user has said what the code computes, so any difference is a mistake
    blamable: frozenset[str] = frozenset()  # parts whose call is so plain that even foreign numbers are a mistake
    guessed_lambda: bool = False
    takes_classes: bool = False  # its labels are class numbers, which mean nothing with one output
    open_question: str = ""  # a reason that it cannot be called correct
    warnings: Sequence[str] = ()
    alternatives: Sequence[Shape] = ()  # other sizes that the code may be meant for
    offers_outputs: bool = False  # it takes the number of outputs, so being right with one is not enough


@dataclass(frozen=True, eq=False)
class Point:
    """One call."""

    case: Case
    answer: Answer

    @cached_property
    def _oracle(self) -> Values:
        return oracle(self.case)

    def got(self, part: str) -> list[Array]:
        return self.answer.parts[part]

    def exact(self, part: str) -> list[Array]:
        return _select(self._oracle, part)

    def error(self, part: str) -> Array:
        return np.asarray(flat(self.got(part)) - flat(self.exact(part)))

    @np.errstate(all="ignore")
    def miss(self, part: str) -> float:
        """The largest error, as a share of the largest entry."""
        return float(np.nan_to_num(np.abs(self.error(part)).max(), nan=np.inf) / np.abs(flat(self.exact(part))).max())

    def is_within(self, part: str, dtype: str = "float64") -> bool:
        return not flat(self._beyond(part, dtype)).any()

    def is_plainly_off(self, part: str) -> bool:
        """By more than rounding or a guard could explain."""
        return not self.is_within(part, "float32") and self.miss(part) > PLAINLY

    def wrong_entries(self, part: str) -> list[Array]:
        """If some are plainly off, those that are only rounded do not count."""
        return self._beyond(part, "float64", PLAINLY if self.is_plainly_off(part) else 0)

    def _beyond(self, part: str, dtype: str, share: float = 0) -> list[Array]:
        bounds = _select(tolerances(self.case, self._oracle, dtype), part)
        layers = zip(self.got(part), self.exact(part), bounds, strict=True)
        return [shares(got, exact, np.maximum(bound, share * np.abs(exact).max())) > 1 for got, exact, bound in layers]


@dataclass(frozen=True, eq=False)
class Observation:
    """One probe, without and with its penalty."""

    plain: Point
    penalised: Point
    takes_lambda: Mapping[str, bool] = field(repr=False)
    edge: str = ""  # what is unusual about its sizes

    @cached_property
    def p(self) -> Pass:
        return Pass.of(self.penalised.case, self.plain.answer.step_size)

    @property
    def points(self) -> tuple[Point, Point]:
        return self.plain, self.penalised

    @property
    def is_plainly_off(self) -> bool:
        return any(
            (self.penalised if takes else self.plain).is_plainly_off(part) for part, takes in self.takes_lambda.items()
        )

    def seen(self, part: str) -> Seen:
        return Seen(self.p, self.plain.got(part), self.penalised.got(part) if self.takes_lambda[part] else None)


def observe(reading: Reading, case: Case, *, twice: bool = False) -> Observation:
    without = replace(case, lam=0.0)
    plain = Point(without, reading.ask(without, twice))
    penalised = Point(case, reading.ask(case, False)) if any(reading.takes_lambda.values()) else plain
    return Observation(plain, penalised, reading.takes_lambda)


def describe(net: Net) -> str:
    def name(spec: object) -> str:
        return "{} (slope {:g})".format(*next(iter(spec.items()))) if isinstance(spec, dict) else str(spec)

    loss = "cross-entropy" if net.loss == "cross_entropy" else "squared error"
    return f"{name(net.hidden)} hidden units, {name(net.output)} output, {loss}"


def flat(arrays: Sequence[Any]) -> Array:
    return np.concatenate(arrays, axis=None)


def _select(values: Values, part: str) -> list[Array]:
    return [np.asarray(values.cost)] if part == "cost" else values.gradients
