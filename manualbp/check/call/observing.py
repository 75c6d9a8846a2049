"""What the code gives on a probe, in this project's terms, beside what JAX gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from manualbp.arrays import Array
from manualbp.mistakes.diagnosis import Seen, fewest_at_output, replay
from manualbp.mistakes.locate import constant_factor
from manualbp.mistakes.recipe import Pass
from manualbp.verify.bound import tolerances
from manualbp.verify.case import Case
from manualbp.verify.oracle import Values, oracle
from manualbp.verify.probes import Net, Shape

Parts = dict[str, list[Array]]  # "gradient", a matrix for each layer, and if there is one "cost", as a list of one

ROUGHLY = 1e-3  # close enough to recognise a network by
FOREIGN = 9  # the distance of numbers that bear no relation to the network's


class Crash(Exception):
    """One call failed. The code may still answer others."""


@dataclass(frozen=True, eq=False)
class Answer:
    parts: Parts
    mutated: bool = False
    repeatable: bool = True
    step_size: float = 0.0  # if the gradient was read from an update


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
    fixes_scale: bool = True
    guessed_lambda: bool = False
    takes_classes: bool = False  # its labels are class numbers, which mean nothing with one output
    doubt: str = ""  # a reason that it cannot be called correct
    warnings: Sequence[str] = ()
    alternatives: Sequence[tuple[Shape, bool]] = ()  # sizes that it may be meant for; if they excuse a named mistake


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

    def tolerance(self, part: str, dtype: str = "float64") -> list[Array]:
        return _select(tolerances(self.case, self._oracle, dtype), part)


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

    def seen(self, part: str) -> Seen:
        return Seen(self.p, self.plain.got(part), self.penalised.got(part) if self.takes_lambda[part] else None)


def observe(reading: Reading, case: Case, *, twice: bool = False) -> Observation:
    without = replace(case, lam=0.0)
    plain = Point(without, reading.ask(without, twice))
    penalised = Point(case, reading.ask(case, False)) if any(reading.takes_lambda.values()) else plain
    return Observation(plain, penalised, reading.takes_lambda)


def distance(part: str, seen: Sequence[Seen], most: int = 2) -> int:
    """How far these numbers, at λ = 0, are from the network's: the mistakes that it takes to give the cost, or the
    output layer's gradient; 3 if only some layer's weights are right up to a factor; and otherwise FOREIGN.

    Anything short of FOREIGN cannot be chance, so it shows that the code is being called as its author meant.
    """
    seen = [replace(each, p=replace(each.p, lam=0.0)) for each in seen]
    if (fewest := fewest_at_output(part, seen, most, ROUGHLY if part == "gradient" else ROUGHLY / 4)) is not None:
        return fewest
    if part == "gradient" and most == 2:
        pairs = [(each.plain, replay(part, each.p)) for each in seen]
        for l in (-1, 0):
            if all(constant_factor(got[l][:, 1:], true[l][:, 1:], ROUGHLY) for got, true in pairs):
                return 3
    return FOREIGN


def flat(arrays: Sequence[Array]) -> Array:
    return np.concatenate(arrays, axis=None)


def _select(values: Values, part: str) -> list[Array]:
    return [np.asarray(values.cost)] if part == "cost" else values.gradients
