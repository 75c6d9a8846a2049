"""Call the code on random networks, and compare it with JAX. JAX decides right or wrong; the recipe only explains."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from manualbp.check.failure import Cause, Unusable
from manualbp.check.report.advice import ONLY_ONE_OUTPUT
from manualbp.check.standard.judging.edges import batch_cases, edge_cases
from manualbp.check.standard.judging.observations import CallFailed, Observation, Point, Reading, observe
from manualbp.check.standard.judging.precision import Agreement, agreement
from manualbp.mistakes.diagnosis import EXACTLY, Diagnosis, diagnose
from manualbp.mistakes.families.averaging import DIVIDED_BY_WRONG_SIZE
from manualbp.mistakes.families.handling import MUTATES_INPUT, STATE_BETWEEN_CALLS
from manualbp.mistakes.mistake import Mistake
from manualbp.verify.probes import probe

PROBES = 12
PROBES_IF_LARGE = 3
UNEXPLAINED = 9  # counts as so many mistakes


@dataclass(frozen=True, eq=False)
class PartResult:
    """The findings on the cost, or on the gradient."""

    name: str
    plain: Agreement
    penalised: Agreement | None  # None if the code takes no λ
    diagnosis: Diagnosis

    @property
    def wrong(self) -> bool:
        return "wrong" in (self.plain, self.penalised)

    def applies_to(self, point: Point) -> bool:
        return self.penalised is not None or point.case.lam == 0

    def is_off(self, point: Point) -> bool:
        """Beyond rounding. If the code is imprecise, or was named for a mistake, only a plain difference counts."""
        if not self.applies_to(point):
            return False
        is_slight = self.plain in ("exact", "wrong") and not self.diagnosis.changes
        return not point.is_within(self.name) if is_slight else point.is_plainly_off(self.name)


@dataclass(frozen=True, eq=False)
class Comparison:
    reading: Reading
    observations: list[Observation]
    parts: list[PartResult]
    habits: list[Mistake]  # those that show in no number

    @property
    def cost(self) -> PartResult | None:
        return self.parts[0] if len(self.parts) == 2 else None

    @property
    def gradient(self) -> PartResult:
        return self.parts[-1]

    @property
    def ordinary(self) -> list[Observation]:
        return [each for each in self.observations if not each.edge]

    @property
    def wrong_parts(self) -> list[PartResult]:
        return [part for part in self.parts if part.wrong]

    @property
    def wrong(self) -> bool:
        return bool(self.habits or self.wrong_parts)

    @property
    def failing_observations(self) -> list[Observation]:
        return [each for each in self.observations if any(map(self._is_off, each.points))]

    @property
    def failing(self) -> Point:
        points = [point for each in self.observations for point in (each.penalised, each.plain)]
        return next(filter(self._is_off, points), points[0])

    def _is_off(self, point: Point) -> bool:
        return any(part.is_off(point) for part in self.wrong_parts)

    @property
    def faults(self) -> int:
        return sum(len(part.diagnosis.changes) + UNEXPLAINED * (not part.diagnosis.complete) for part in self.parts)


def compare(reading: Reading) -> Comparison:
    """At the sizes, of those that the code may be meant for, at which it does best."""
    best = _at_its_sizes(reading)
    is_explained = all(part.diagnosis.complete for part in best.parts)
    ids = {change.id for part in best.parts for change in part.diagnosis.changes}
    may_have_its_own_m = not is_explained or DIVIDED_BY_WRONG_SIZE.id in ids
    for shape in reading.alternatives if any(each.is_plainly_off for each in best.ordinary) else ():
        if best.wrong_parts and (shape.m == reading.shape.m or may_have_its_own_m):
            with suppress(CallFailed):
                other = _at_its_sizes(replace(reading, shape=shape))
                best = other if other.faults < best.faults and not (is_explained and other.faults) else best
    if reading.offers_outputs and best.reading.shape.outputs != reading.shape.outputs and not best.wrong:
        raise Unusable(f"{ONLY_ONE_OUTPUT} If it is meant for one, say so with --sizes.", Cause.AMBIGUOUS)
    return best


def _at_its_sizes(reading: Reading) -> Comparison:
    first = probe(reading.shape, reading.net, 0)
    is_large = len(first.X) * sum(theta.size for theta in first.thetas) > 50_000
    # Two probes in a row share their widths and differ in depth, and the next two the other way about.
    cases = [probe(reading.shape, reading.net, n + n // 6) for n in range(PROBES_IF_LARGE if is_large else PROBES)]
    observations = [observe(reading, case, twice=n == 0) for n, case in enumerate(cases)]
    edges = batch_cases(reading, updates=bool(observations[0].plain.answer.step_size))
    for edge, case in chain(edges, edge_cases(reading) if reading.contract else ()):
        with suppress(Unusable):
            observations.append(replace(observe(reading, case), edge=edge))
    answers = [point.answer for each in observations for point in each.points]
    habits = {
        MUTATES_INPUT: any(answer.mutated for answer in answers),
        STATE_BETWEEN_CALLS: not all(answer.repeatable for answer in answers),
    }
    parts = [_part(name, reading, observations) for name in reading.takes_lambda]
    return Comparison(reading, observations, parts, [habit for habit, holds in habits.items() if holds])


def _part(name: str, reading: Reading, observations: Sequence[Observation]) -> PartResult:
    plain, penalised = agreement(name, [each.plain for each in observations], reading.ask), None
    if reading.takes_lambda[name]:
        penalised = agreement(name, [each.penalised for each in observations], reading.ask)
        if plain == "exact" and penalised in ("guard", "unclear"):  # the penalty has no logarithm to guard
            penalised = "wrong"
    diagnosis = Diagnosis((), ())
    if "wrong" in (plain, penalised):
        seen = [each.seen(name) for each in observations]
        diagnosis = diagnose(name, seen)
        if diagnosis.data_term == () and (plain == "wrong" or diagnosis.penalty == ()):  # a slight error
            diagnosis = diagnose(name, seen, close=EXACTLY)
        if plain != "wrong":
            diagnosis = replace(diagnosis, data_term=diagnosis.data_term or ())
    return PartResult(name, plain, penalised, diagnosis)
