"""Put a comparison into words: the mistakes, where the rest lies, the map, and the smallest failing case."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.tolerances import PLAINLY
from manualbp.check.failure import Cause, Unusable
from manualbp.check.report.report import RESULTS, Finding, Report
from manualbp.check.standard.judging.comparison import Comparison, PartResult
from manualbp.check.standard.judging.edges import edge_warnings
from manualbp.check.standard.judging.marks import marks
from manualbp.check.standard.judging.observations import Point, describe
from manualbp.check.standard.judging.proof import open_question, own_slope_factor
from manualbp.check.standard.judging.smallest import smallest_failure
from manualbp.mistakes.diagnosis import CLOSE, EXACTLY
from manualbp.mistakes.families.handling import STATE_BETWEEN_CALLS
from manualbp.mistakes.locate import locate

IMPRECISE = {
    "float32": "It agrees with JAX to about seven digits only: some of it is in float32, or is rounded.",
    "guard": "A tiny constant guards its logarithm or its division, which moves the last digits.",
}
MAP_ROWS, MAP_COLUMNS = 8, 10


def report_on(comparison: Comparison, source: str, *, shrink: bool) -> Report:
    """Raises Unusable where no verdict would be safe."""
    factor = own_slope_factor(comparison)
    if question := open_question(comparison, factor):
        raise Unusable(question, Cause.UNSETTLED)
    reading, parts, wrong = comparison.reading, comparison.parts, comparison.wrong_parts
    results = {part.name: _result(part.plain) for part in parts}
    results |= {f"{part.name}_with_penalty": _result(part.penalised) for part in parts}
    imprecise = [IMPRECISE[each] for part in parts for each in (part.plain, part.penalised) if each in IMPRECISE]
    warnings = [*reading.warnings, *imprecise]
    if fixed := reading.shape.fixed():
        warnings.append(f"Its sizes are fixed at {', '.join(fixed)}, so the verdict holds for those alone.")
    report = Report(
        "correct",
        f"{_they(parts, 'agree')} with JAX on all {len(comparison.observations)} random networks.",
        source=source,
        called=reading.called,
        understood=reading.understood,
        network=f"{describe(reading.net)}; {_hidden_layers(reading.shape.depths)}",
        results=dict.fromkeys(RESULTS, "absent") | results,
        consistent=None if factor is None else abs(factor - 1) < PLAINLY,
        warnings=tuple(dict.fromkeys(warnings)),
        parts=marks(comparison),
    )
    if not comparison.wrong:
        return report.with_warnings(edge_warnings(reading))
    reason = f"{_they(wrong, 'differ')} from JAX's."
    if not wrong:
        reason = "Its first call agrees with JAX, but it is not safe to call twice."
    elif report.consistent:
        reason += " They agree with each other, so a finite-difference check would pass."
    failing, gradient = comparison.failing, parts[-1]
    shown = (smallest_failure(comparison) if shrink else None) or failing
    return replace(
        report.with_places(comparison.observations[0].plain.answer.writes),
        verdict="wrong",
        reason=reason,
        mistakes=tuple(_findings(comparison)),
        unexplained=tuple(sentence for part in wrong for sentence in _unexplained(part, comparison)),
        wrong_entries=_map(gradient, failing) if gradient.wrong and gradient.is_off(failing) else (),
        case=shown.case,
        symptom=next((_symptom(part.name, shown) for part in wrong[::-1] if part.is_off(shown)), ""),
    )


def _hidden_layers(depths: tuple[int, ...]) -> str:
    fewest, most = min(depths) - 1, max(depths) - 1
    if fewest < most:
        return f"{fewest} to {most} hidden layers"
    return "1 hidden layer" if most == 1 else f"{most} hidden layers"


def _they(parts: list[PartResult], verb: str) -> str:
    return f"Its {parts[0].name} {verb}s" if len(parts) == 1 else f"Its cost and gradient {verb}"


def _result(agreement: str | None) -> str:
    return {None: "absent", "wrong": "wrong", "unclear": "unchecked"}.get(agreement, "correct")


def _findings(comparison: Comparison) -> Iterator[Finding]:
    for part in comparison.parts:
        for name in dict.fromkeys(change.id for change in part.diagnosis.changes):
            scopes = [change.scope for change in part.diagnosis.changes if change.id == name]
            yield Finding.of(name, part.name, f"This is in {' and '.join(scopes)} only." if all(scopes) else "")
    yield from (Finding.of(habit.id) for habit in comparison.habits)


def _unexplained(part: PartResult, comparison: Comparison) -> Iterator[str]:
    if STATE_BETWEEN_CALLS in comparison.habits:  # which is explanation enough
        return
    seen = [each.seen(part.name) for each in comparison.observations]
    points = [point for each in comparison.observations for point in each.points]
    failing = [each for each in comparison.observations if any(map(part.is_off, each.points))]
    if failing and all(each.edge for each in failing):
        yield f"The {part.name} goes wrong only with {' or '.join(each.edge for each in failing)}."
        seen = [failing[0].seen(part.name)]
    close = CLOSE if any(point.is_plainly_off(part.name) for point in points if part.applies_to(point)) else EXACTLY
    if part.diagnosis.data_term is None:
        yield from locate(part.name, "data term", seen, (), close)
    if part.diagnosis.penalty is None:
        yield from locate(part.name, "penalty", seen, part.diagnosis.data_term or (), close)


def _map(part: PartResult, point: Point) -> tuple[tuple[str, ...], ...]:
    """For each layer, rows of x for a wrong entry and . for a right one. A large matrix loses its middle."""

    def ends(count: int, most: int) -> list[int | None]:
        return list(range(count)) if count <= most else [*range(most - 3), None, count - 2, count - 1]

    def mark(wrong: Array, i: int | None, j: int | None) -> str:
        if i is None:
            return " " if j is None else "⋮"
        if j is None:
            return "…"
        return "x" if wrong[i, j] else "."

    return tuple(
        tuple("".join(mark(wrong, i, j) for j in ends(wrong.shape[1], MAP_COLUMNS)) for i in ends(len(wrong), MAP_ROWS))
        for wrong in point.wrong_entries(part.name)
    )


def _symptom(name: str, point: Point) -> str:
    errors = [np.nan_to_num(np.abs(g - e), nan=np.inf) for g, e in zip(point.got(name), point.exact(name), strict=True)]
    l = max(range(len(errors)), key=lambda l: errors[l].max())
    at = np.unravel_index(np.argmax(errors[l]), errors[l].shape)
    label = "the cost"
    if name == "gradient":
        label = f"the gradient in layer {l + 1} (unit {at[0] + 1}, {f'input {at[1]}' if at[1] else 'bias'})"
    digits = 6 if point.is_plainly_off(name) else 12
    return (
        f"{label} is {point.got(name)[l][at] + 0:.{digits}g}, and should be {point.exact(name)[l][at] + 0:.{digits}g}"
    )
