"""Reasons to withhold a verdict: a difference from JAX may come from how the code was called."""

from collections.abc import Sequence
from dataclasses import replace

from manualbp.check.report.advice import SHOW_ADAPTER
from manualbp.check.standard.comparison import Comparison, PartResult
from manualbp.check.standard.observations import Observation, flat
from manualbp.mistakes.diagnosis import fewest_at_output
from manualbp.mistakes.locate import constant_factor


def doubt_of_correct(comparison: Comparison) -> str:
    for part in comparison.parts:
        if "unclear" in (part.plain, part.penalised):
            return (
                f"Its {part.name} agrees with JAX to four digits but not to seven, and rounding is not the cause. "
                "Remove any small constant, such as an epsilon or a typed-out e, and check it again."
            )
    return comparison.reading.doubt


def doubt_of_wrong(comparison: Comparison, slope_factor: float | None) -> str:
    """`slope_factor` is its gradient over the slope of its own cost, or 0 if they are in no proportion."""
    reading = comparison.reading
    if reading.contract or comparison.habits:
        return ""
    if reading.shape.square and not any(part.diagnosis.changes for part in comparison.parts):
        return reading.doubt
    is_of_one_network = any(part.plain != "wrong" for part in comparison.parts) or reading.blamable >= {
        "cost",
        "gradient",
    }
    if slope_factor is not None and slope_factor <= 0 and is_of_one_network:
        return ""
    doubts = [_doubt_of_part(part, comparison, slope_factor) for part in comparison.parts if part.wrong]
    return f"{doubts[0]} {SHOW_ADAPTER}" if all(doubts) else ""


def _doubt_of_part(part: PartResult, comparison: Comparison, slope_factor: float | None) -> str:
    reading, diagnosis = comparison.reading, part.diagnosis
    ordinary = [each for each in comparison.observations if not each.edge]
    if diagnosis.changes:
        return ""
    if diagnosis.data_term is not None and _is_penalty_of_its_own(ordinary[0], slope_factor):
        return "Its penalty is not ΣW², which is the only one that this checker can hold it to."
    if diagnosis.data_term is not None:
        return "The parameter that was taken for λ does something else." if reading.guessed_lambda else ""
    if not reading.takes_lambda[part.name] and part.name == "gradient" and _has_fixed_penalty(ordinary[0]):
        return "It adds a penalty whose λ cannot be set."
    is_ours = any(each.plain != "wrong" or shows_our_forward_pass(each.name, ordinary) for each in comparison.parts)
    if not is_ours and (slope_factor is None or slope_factor > 0):
        return "It is near a network that this checker knows, but may have an activation, or a clip, of its own."
    if part.name not in reading.blamable and not _bears_a_relation(part.name, ordinary):
        return f"Its {part.name} bears no relation to that of the network which the rest of it computes."
    return ""


def shows_our_forward_pass(part: str, observations: Sequence[Observation], close: float = 1e-5) -> bool:
    """The cost does, or the output layer's weights, if they are ours up to a factor or to known mistakes."""
    got, exact = [o.plain.got(part)[-1] for o in observations], [o.plain.exact(part)[-1] for o in observations]
    if part == "cost":
        scaled = bool(constant_factor(flat(got), flat(exact), close))
    else:
        scaled = all(constant_factor(a[:, 1:], b[:, 1:], close) for a, b in zip(got, exact, strict=True))
    seen = [replace(each.seen(part), p=replace(each.p, lam=0.0)) for each in observations]
    return scaled or fewest_at_output(part, seen, 2, close) is not None


def _bears_a_relation(part: str, observations: Sequence[Observation]) -> bool:
    pairs = [(each.plain.got(part)[0], each.plain.exact(part)[0]) for each in observations]
    in_first_layer = part == "gradient" and all(constant_factor(a[:, 1:], b[:, 1:], 1e-3) for a, b in pairs)
    return in_first_layer or shows_our_forward_pass(part, observations, 1e-3)


def _is_penalty_of_its_own(observation: Observation, slope_factor: float | None) -> bool:
    """Such as Σ|W|, with its own slope in the gradient; or that slope, where there is no cost to hold it to."""
    plain, penalised = observation.plain.got("gradient"), observation.penalised.got("gradient")
    extra = flat([(b - a)[:, 1:] for a, b in zip(plain, penalised, strict=True)])
    signs = flat([theta[:, 1:] > 0 for theta in observation.p.thetas]) * 2.0 - 1
    return bool(constant_factor(extra, signs, 1e-3)) and slope_factor != 0


def _has_fixed_penalty(observation: Observation) -> bool:
    point = observation.plain
    extra = [(got - exact)[:, 1:] for got, exact in zip(point.got("gradient"), point.exact("gradient"), strict=True)]
    return bool(constant_factor(flat(extra), flat([theta[:, 1:] for theta in point.case.thetas]), 1e-3))
