"""Put a judgement into words: the mistakes, where the rest lies, the map, and the smallest failing case."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from manualbp.arrays import Array
from manualbp.check.call.extras import edge_warnings, self_consistent
from manualbp.check.call.judging import Judgement, Part
from manualbp.check.call.observing import Point, flat
from manualbp.check.call.precision import SMALL, plainly_off, within
from manualbp.check.call.reading import describe
from manualbp.check.call.shrinking import smallest_failure
from manualbp.check.report.report import RESULTS, Finding, Report
from manualbp.mistakes.catalogue import CATALOGUE
from manualbp.mistakes.diagnosis import CLOSE, alike, replay
from manualbp.mistakes.locate import locate
from manualbp.mistakes.recipe import Pass

IMPRECISE = {
    "float32": "It agrees with JAX to about seven digits only: some of it is in float32, or is rounded.",
    "guard": "A tiny constant guards its logarithm or its division, which moves the last digits.",
}
MAP_ROWS, MAP_COLUMNS = 8, 10


def report_on(judgement: Judgement, source: str, *, shrink: bool) -> Report:
    reading, parts = judgement.reading, judgement.parts
    results = {part.name: _result(part.plain) for part in parts}
    results |= {f"{part.name}_with_penalty": _result(part.penalised) for part in parts}
    warnings = [
        *reading.warnings,
        *(IMPRECISE[a] for part in parts for a in (part.plain, part.penalised) if a in IMPRECISE),
    ]
    if fixed := reading.shape.fixed():
        warnings.append(f"Its sizes are fixed at {', '.join(fixed)}, so the verdict holds for those alone.")
    depths = sorted(depth - 1 for depth in reading.shape.depths)
    layers = f"{depths[0]} to {depths[-1]}" if len(depths) > 1 else depths[0]
    report = Report(
        "correct",
        f"{_they(parts, 'agree')} with JAX on all {len(judgement.observations)} random networks.",
        source=source,
        called=reading.called,
        understood=reading.understood,
        network=f"{describe(reading.net)}; {layers} hidden layer{'s' * (layers != 1)}",
        results=dict.fromkeys(RESULTS, "absent") | results,
        consistent=True if len(parts) == 2 else None,
    )
    if not judgement.wrong:
        return replace(report, warnings=tuple(dict.fromkeys([*warnings, *edge_warnings(reading)])))
    wrong = [part for part in parts if part.wrong]
    points = [point for each in judgement.observations for point in (each.penalised, each.plain)]
    failing = next((point for point in points if any(_off(part, point) for part in wrong)), points[0])
    consistent = self_consistent(reading, failing.case) if len(parts) == 2 and wrong else report.consistent
    reason = f"{_they(wrong, 'differ')} from JAX's."
    if not wrong:
        reason = "Its first call agrees with JAX, but it is not safe to call twice."
    elif consistent:
        reason += " They agree with each other, so a finite-difference check would pass."
    twice = "state-between-calls" in judgement.habits and not wrong
    small = smallest_failure(reading, lambda point: _shows(judgement, point), twice=twice) if shrink else None
    return replace(
        report,
        verdict="wrong",
        reason=reason,
        consistent=consistent,
        mistakes=tuple(_findings(judgement)),
        unexplained=tuple(sentence for part in wrong for sentence in _unexplained(part, judgement)),
        warnings=tuple(dict.fromkeys(warnings)),
        wrong_entries=_map(parts[-1], failing) if parts[-1].wrong and _off(parts[-1], failing) else (),
        case=(small or failing).case,
        symptom=next(
            (_symptom(part.name, small or failing) for part in wrong[::-1] if _off(part, small or failing)), ""
        ),
    )


def _they(parts: list[Part], verb: str) -> str:
    return f"Its {' and '.join(part.name for part in parts)} {verb}{'s' * (len(parts) == 1)}"


def _result(agreement: str | None) -> str:
    return {None: "absent", "wrong": "wrong", "unclear": "unchecked"}.get(agreement, "correct")


def _findings(judgement: Judgement) -> Iterator[Finding]:
    for part in judgement.parts:
        for name in dict.fromkeys(change.id for change in part.diagnosis.changes):
            mistake, scopes = CATALOGUE[name], [c.scope for c in part.diagnosis.changes if c.id == name]
            only = f" This is in {' and '.join(scopes)} only." if all(scopes) else ""
            yield Finding(name, part.name, f"{mistake.what}{only} {mistake.why}", mistake.fix)
    for name in judgement.habits:
        yield Finding(name, "gradient", f"{CATALOGUE[name].what} {CATALOGUE[name].why}", CATALOGUE[name].fix)


def _unexplained(part: Part, judgement: Judgement) -> Iterator[str]:
    if "state-between-calls" in judgement.habits:  # which is explanation enough
        return
    seen = [each.seen(part.name) for each in judgement.observations]
    points = [point for each in judgement.observations for point in (each.plain, each.penalised)]
    failing = [each for each in judgement.observations if _off(part, each.plain) or _off(part, each.penalised)]
    if failing and all(each.edge for each in failing):
        yield f"The {part.name} goes wrong only with {' or '.join(each.edge for each in failing)}."
        seen = [failing[0].seen(part.name)]
    close = CLOSE if any(plainly_off(part.name, point) for point in points if _applies(part, point)) else 1e-9
    for term, changes in [("data term", part.diagnosis.data_term), ("penalty", part.diagnosis.penalty)]:
        if changes is None:
            yield from locate(part.name, term, seen, part.diagnosis.data_term or () if term == "penalty" else (), close)


def _applies(part: Part, point: Point) -> bool:
    return part.penalised is not None or point.case.lam == 0


def _off(part: Part, point: Point) -> bool:
    """Beyond rounding. If the code is imprecise, or was named for a mistake, only a plain difference counts."""
    if not _applies(part, point):
        return False
    slight = part.plain in ("exact", "wrong") and not part.diagnosis.changes
    return not within(part.name, point) if slight else plainly_off(part.name, point)


def _shows(judgement: Judgement, point: Point) -> bool:
    """Whether a small case fails for the reason that the report gives, and not because a size is 1."""
    if not any(part.wrong for part in judgement.parts):
        return point.answer.mutated or not point.answer.repeatable
    p = Pass.of(point.case, point.answer.step_size)
    if point.case.hidden == "relu" and not all(z.all() for z in p.z[:-1]):  # g′(0) is a matter of taste
        return False
    for part in judgement.parts:
        got = point.got(part.name)
        if not np.isfinite(flat(got)).all():
            return False
        replayed = replay(part.name, p, part.diagnosis.changes)
        if part.diagnosis.complete and _applies(part, point) and not alike(replayed, got, SMALL):
            return False
    shown = [part for part in judgement.parts if part.wrong][-1]
    return _off(shown, point) and (plainly_off(shown.name, point) or not _ever_plainly_off(shown, judgement))


def _ever_plainly_off(part: Part, judgement: Judgement) -> bool:
    first = judgement.observations[0]
    return any(_applies(part, point) and plainly_off(part.name, point) for point in (first.plain, first.penalised))


def _wrong_entries(name: str, point: Point) -> list[Array]:
    dtype = "float32" if plainly_off(name, point) else "float64"
    triples = zip(point.got(name), point.exact(name), point.tolerance(name, dtype), strict=True)
    return [~(np.abs(got - exact) <= tolerance) for got, exact, tolerance in triples]


def _map(part: Part, point: Point) -> tuple[tuple[str, ...], ...]:
    """For each Θ, rows of x for a wrong entry and . for a right one. A large matrix loses its middle."""

    def ends(count: int, most: int) -> list[int | None]:
        return list(range(count)) if count <= most else [*range(most - 3), None, count - 2, count - 1]

    def mark(wrong: Array, i: int | None, j: int | None) -> str:
        return " " if i is None and j is None else "⋮" if i is None else "…" if j is None else ".x"[int(wrong[i, j])]

    return tuple(
        tuple("".join(mark(wrong, i, j) for j in ends(wrong.shape[1], MAP_COLUMNS)) for i in ends(len(wrong), MAP_ROWS))
        for wrong in _wrong_entries(part.name, point)
    )


def _symptom(name: str, point: Point) -> str:
    errors = [np.nan_to_num(np.abs(g - e), nan=np.inf) for g, e in zip(point.got(name), point.exact(name), strict=True)]
    l = max(range(len(errors)), key=lambda l: errors[l].max())
    at = np.unravel_index(np.argmax(errors[l]), errors[l].shape)
    label = "J" if name == "cost" else f"∂J/∂Θ{l + 1} (unit {at[0] + 1}, {f'input {at[1]}' if at[1] else 'bias'})"
    digits = 6 if plainly_off(name, point) else 12
    return (
        f"{label} is {point.got(name)[l][at] + 0:.{digits}g}, and should be {point.exact(name)[l][at] + 0:.{digits}g}"
    )
