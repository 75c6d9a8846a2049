"""Give the verdict on a reading. JAX decides right or wrong; the recipe only explains."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from manualbp.check.call.extras import batch_cases, edge_cases, self_consistent
from manualbp.check.call.observing import FOREIGN, Crash, Observation, Reading, distance, flat, observe
from manualbp.check.call.precision import Agreement, agreement, any_plainly_off
from manualbp.check.failure import Unusable
from manualbp.mistakes.diagnosis import Diagnosis, diagnose, fewest_at_output
from manualbp.mistakes.locate import constant_factor
from manualbp.verify.probes import probe

PROBES = 12
PROBES_IF_LARGE = 3
SCALINGS = ("averaged", "wrong-size", "doubled", "halved", "times-m")  # in the ids of mistakes that are only a factor


@dataclass(frozen=True, eq=False)
class Part:
    """The findings on the cost, or on the gradient."""

    name: str
    plain: Agreement
    penalised: Agreement | None  # None if the code takes no λ
    diagnosis: Diagnosis

    @property
    def wrong(self) -> bool:
        return "wrong" in (self.plain, self.penalised)


@dataclass(frozen=True, eq=False)
class Judgement:
    reading: Reading
    observations: list[Observation]
    parts: list[Part]
    habits: list[str]  # the ids of mistakes that show in no number

    @property
    def wrong(self) -> bool:
        return bool(self.habits) or any(part.wrong for part in self.parts)


def judge(reading: Reading) -> Judgement:
    """Raises Unusable, or Crash, where no verdict would be safe."""
    judgement = _compare(reading)
    explained = all(part.diagnosis.complete for part in judgement.parts)
    ordinarily_off = any(any_plainly_off(each) for each in judgement.observations if not each.edge)
    for shape, excuses_all in reading.alternatives if ordinarily_off else ():
        if any(part.wrong for part in judgement.parts) and (excuses_all or not explained):
            with suppress(Crash):
                other = _compare(replace(reading, shape=shape))
                if _faults(other) < _faults(judgement) and (_faults(other) == 0 or not excuses_all):
                    judgement = other
    if doubt := _doubt_of_wrong(judgement) if judgement.wrong else _doubt_of_correct(judgement):
        raise Unusable(doubt)
    return judgement


def _faults(judgement: Judgement) -> int:
    return sum(len(p.diagnosis.changes) + FOREIGN * (not p.diagnosis.complete) for p in judgement.parts)


def _compare(reading: Reading) -> Judgement:
    first = probe(reading.shape, reading.net, 0)
    large = len(first.X) * sum(theta.size for theta in first.thetas) > 50_000
    # Two probes in a row share their widths and differ in depth, and the next two the other way about.
    cases = [probe(reading.shape, reading.net, n + n // 6) for n in range(PROBES_IF_LARGE if large else PROBES)]
    observations = [observe(reading, case, twice=n == 0) for n, case in enumerate(cases)]
    edges = batch_cases(reading, updates=bool(observations[0].plain.answer.step_size))
    for edge, case in chain(edges, edge_cases(reading) if reading.contract else ()):
        with suppress(Crash, Unusable):
            observations.append(replace(observe(reading, case), edge=edge))
    answers = [point.answer for each in observations for point in (each.plain, each.penalised)]
    habits = ["mutates-input"] * any(answer.mutated for answer in answers)
    habits += ["state-between-calls"] * (not all(answer.repeatable for answer in answers))
    return Judgement(
        reading, observations, [_part(name, reading, observations) for name in reading.takes_lambda], habits
    )


def _part(name: str, reading: Reading, observations: Sequence[Observation]) -> Part:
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
            diagnosis = diagnose(name, seen, close=1e-9)
        if plain != "wrong":
            diagnosis = replace(diagnosis, data_term=diagnosis.data_term or ())
    return Part(name, plain, penalised, diagnosis)


def _doubt_of_correct(judgement: Judgement) -> str:
    for part in judgement.parts:
        if "unclear" in (part.plain, part.penalised):
            return (
                f"Its {part.name} agrees with JAX to four digits but not to seven, and rounding is not the cause. "
                "Remove any small constant, such as an epsilon or a typed-out e, and check it again."
            )
    return judgement.reading.doubt


def _doubt_of_wrong(judgement: Judgement) -> str:
    """A difference from JAX is a mistake only if it cannot come from how the code was called."""
    reading = judgement.reading
    if reading.contract or judgement.habits:
        return ""
    doubts = [_doubt_of_part(part, judgement) for part in judgement.parts if part.wrong]
    if reading.shape.square and not any(part.diagnosis.changes for part in judgement.parts):
        return reading.doubt
    advice = "To settle it, wrap it as adapter(thetas, X, Y, lam), which returns the standard cost and its gradients."
    return f"{doubts[0]} {advice}" if all(doubts) else ""


def _doubt_of_part(part: Part, judgement: Judgement) -> str:
    reading, diagnosis = judgement.reading, part.diagnosis
    seen = [each.seen(part.name) for each in judgement.observations]
    factors = [
        constant_factor(flat(o.plain.got(part.name)), flat(o.plain.exact(part.name)), 1e-4)
        for o in judgement.observations
    ]
    only_scaled = all(factor and factor > 0 for factor in factors)
    if any(not (reading.fixes_scale is False and any(word in c.id for word in SCALINGS)) for c in diagnosis.changes):
        return ""
    if not reading.fixes_scale and (only_scaled or part.name == "cost"):
        return f"Its {part.name} is scaled in a way of its own, and it follows no course that says which is right."
    if diagnosis.data_term is not None and part.name == "gradient" and _is_l1(judgement.observations[0]):
        return "Its penalty is on Σ|W|, and this checker knows only ΣW²."
    if diagnosis.data_term is not None:
        return "The parameter that was taken for λ does something else." if reading.guessed_lambda else ""
    if not reading.takes_lambda[part.name] and _has_fixed_penalty(part.name, judgement.observations[0]):
        return "It adds a penalty whose λ cannot be set."
    if _may_be_another_network(judgement):
        return "It is near a network that this checker knows, but may have an activation, or a clip, of its own."
    if part.name not in reading.blamable and distance(part.name, seen) == FOREIGN:
        return f"Its {part.name} bears no relation to that of the network which the rest of it computes."
    return ""


def _may_be_another_network(judgement: Judgement) -> bool:
    """Whether nothing shows that its forward pass is ours, and nothing shows that its gradient is not its own."""
    ordinary = [each for each in judgement.observations if not each.edge]
    if any(part.plain != "wrong" or _shows_our_forward_pass(part.name, ordinary) for part in judgement.parts):
        return False
    return len(judgement.parts) == 1 or self_consistent(judgement.reading, ordinary[0].plain.case) is not False


def _shows_our_forward_pass(part: str, observations: Sequence[Observation]) -> bool:
    """The cost does, or the output layer's weights, if they are ours up to a factor or to known mistakes."""
    got, exact = [o.plain.got(part)[-1] for o in observations], [o.plain.exact(part)[-1] for o in observations]
    if part == "cost":
        scaled = bool(constant_factor(flat(got), flat(exact), 1e-5))
    else:
        scaled = all(constant_factor(a[:, 1:], b[:, 1:], 1e-5) for a, b in zip(got, exact, strict=True))
    seen = [replace(each.seen(part), p=replace(each.p, lam=0.0)) for each in observations]
    return scaled or fewest_at_output(part, seen, 2, 1e-5) is not None


def _is_l1(observation: Observation) -> bool:
    plain, penalised = observation.plain.got("gradient"), observation.penalised.got("gradient")
    extra = flat([(b - a)[:, 1:] for a, b in zip(plain, penalised, strict=True)])
    return bool(constant_factor(extra, np.sign(flat([theta[:, 1:] for theta in observation.p.thetas])), 1e-3))


def _has_fixed_penalty(part: str, observation: Observation) -> bool:
    point = observation.plain
    if part == "cost":
        return False
    extra = [(got - exact)[:, 1:] for got, exact in zip(point.got(part), point.exact(part), strict=True)]
    return bool(constant_factor(flat(extra), flat([np.asarray(t)[:, 1:] for t in point.case.thetas]), 1e-3))
