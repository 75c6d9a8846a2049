"""Whether a comparison proves its verdict. A difference from JAX may come from how the code was called."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from manualbp.arrays import Array
from manualbp.check.compare.tolerances import PLAINLY, ROUNDING
from manualbp.check.failure import Unusable
from manualbp.check.standard.judging.comparison import Comparison, PartResult
from manualbp.check.standard.judging.observations import flat
from manualbp.check.standard.judging.slopes import slope_factor
from manualbp.mistakes.diagnosis import CLOSE
from manualbp.mistakes.locate import constant_factor

UNCLEAR = (
    "Its {} agrees with JAX to four digits but not to six, and rounding is not the cause. A small constant may be, "
    "such as an epsilon or a typed-out e."
)


def own_slope_factor(comparison: Comparison) -> float | None:
    """Its gradient over the slope of its own cost: 0 if they are in no proportion, and None if that is not known."""
    reading, case = comparison.reading, comparison.failing.case
    case = case if all(reading.takes_lambda.values()) else replace(case, lam=0.0)

    def cost(thetas: list[Array]) -> float:
        return float(reading.ask(replace(case, thetas=thetas), False).parts["cost"][0])

    if comparison.cost and not comparison.wrong_parts:
        return 1.0
    with suppress(Unusable):
        if comparison.cost and reading.shape.biases:
            return slope_factor(cost, case.thetas, reading.ask(case, False).parts["gradient"])
    return None


def open_question(comparison: Comparison, factor: float | None) -> str:
    """What stands in the way of the verdict, if anything does. `factor` is the `own_slope_factor`."""
    reading, parts = comparison.reading, comparison.parts
    if not comparison.wrong:
        unclear = [part.name for part in parts if "unclear" in (part.plain, part.penalised)]
        return UNCLEAR.format(unclear[0]) if unclear else reading.open_question
    if reading.contract or comparison.habits:
        return ""
    if reading.shape.square and not any(part.diagnosis.changes for part in parts):
        return reading.open_question
    is_of_one_network = any(part.plain != "wrong" for part in parts) or reading.blamable >= {"cost", "gradient"}
    if factor is not None and factor <= 0 and is_of_one_network:
        return ""
    questions = [_question_of(part, comparison, factor) for part in comparison.wrong_parts]
    return questions[0] if all(questions) else ""


def _question_of(part: PartResult, comparison: Comparison, factor: float | None) -> str:
    reading, first = comparison.reading, comparison.observations[0]
    if part.diagnosis.changes:
        return ""
    weights, plain = (_weights(each) for each in (first.plain.case.thetas, first.plain.got("gradient")))
    if part.diagnosis.data_term is not None:
        if factor != 0 and constant_factor(
            _weights(first.penalised.got("gradient")) - plain, weights / abs(weights), PLAINLY
        ):
            return "Its penalty is not ΣW², which is the only one that this checker can hold it to."
        return "The parameter that was taken for λ does something else." if reading.guessed_lambda else ""
    extra = plain - _weights(first.plain.exact("gradient"))
    if part.name == "gradient" and part.penalised is None and constant_factor(extra, weights, PLAINLY):
        return "It adds a penalty whose λ cannot be set."
    if not any(has_our_forward_pass(each, comparison) for each in comparison.parts) and (factor is None or factor > 0):
        return "It is near a network that this checker knows, but may have an activation, or a clip, of its own."
    if part.name not in reading.blamable and not bears_a_relation(part, comparison):
        return f"Its {part.name} bears no relation to that of the network which the rest of it computes."
    return ""


def has_our_forward_pass(part: PartResult, comparison: Comparison) -> bool:
    """The cost shows that, and so does the output layer's gradient, if it is ours up to a factor or a known mistake."""
    is_known = part.plain not in ("wrong", "unclear") or bool(part.diagnosis.data_term)
    return is_known or _is_multiple(part, comparison, -1, ROUNDING)


def bears_a_relation(part: PartResult, comparison: Comparison) -> bool:
    return part.diagnosis.data_term is not None or any(_is_multiple(part, comparison, l, PLAINLY) for l in (0, -1))


def is_only_scaled(comparison: Comparison) -> bool:
    """Whether on each probe the whole gradient is a multiple of ours."""
    points = [each.plain for each in comparison.observations]
    return all(constant_factor(flat(p.got("gradient")), flat(p.exact("gradient")), CLOSE) for p in points)


def _is_multiple(part: PartResult, comparison: Comparison, layer: int, within: float) -> bool:
    """The costs of all the probes by one factor, or a layer's weights by a factor for each probe."""
    got, exact = zip(*((o.plain.got(part.name), o.plain.exact(part.name)) for o in comparison.ordinary), strict=True)
    if part.name == "cost":
        return bool(constant_factor(flat(got), flat(exact), within))
    return all(constant_factor(a[layer][:, 1:], b[layer][:, 1:], within) for a, b in zip(got, exact, strict=True))


def _weights(layers: Sequence[Array]) -> Array:
    return flat([layer[:, 1:] for layer in layers])
