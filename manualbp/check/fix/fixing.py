"""From a report to the same report with its proved fix, if one is found."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from manualbp.check.compare.watching import Recording
from manualbp.check.failure import Cause, Unusable
from manualbp.check.fix.edits import Source
from manualbp.check.fix.patch import with_fix
from manualbp.check.fix.search import Attempt, Search, Texts
from manualbp.check.fix.suspects import label_of, spots
from manualbp.check.launch import Child, child, file_request
from manualbp.check.options import Options
from manualbp.check.report.place import Place
from manualbp.check.report.report import OTHER_FAULTS, RESULTS, Finding, Part, Report
from manualbp.check.source.crashes import Crash
from manualbp.terminal import progress

PROVED = "With this change it was run afresh, and each step that was watched is the gradient of its loss."
TO_CHANGE = "This is the line to change."
SHAPE_ERRORS = ("ValueError", "IndexError")

Recheck = Callable[[Options], Report]


@np.errstate(all="ignore")
def fixed(report: Report, path: Path, recording: Recording, options: Options, recheck: Recheck) -> Report:
    wrong = next((each for each in recording.verdicts if each.word == "wrong" and each.steps), None)
    crash = _shape_error(recording) if report.verdict == "unchecked" else None
    if not options.search or options.adapter or not (crash or (wrong and report.verdict == "wrong")):
        return report
    texts = {label: text[:-1] for label, text in recording.tape.sources.items() if text}  # less linecache's last "\n"
    proofs: list[Report] = []

    def prove(after: Texts) -> bool:
        proofs.append(recheck(replace(options, edited=after, search=0)))
        return proofs[-1].verdict == "correct"

    with suppress(Unusable), child("manualbp.check.fix.trials", options) as trials, progress(None, "edit") as bar:
        trials.ask(**file_request(path, options), arguments=options.arguments)
        search = Search(trials, options, prove, options.search, bar.update)
        if crash and crash.label in texts:
            report = _with_shapes(report, trials, texts, crash)
            found = search.after_a_crash(recording.tape, texts, (crash.label, crash.line))
        else:
            found = search.repaired(Attempt(texts, (), recording.tape, wrong)) if wrong else None
        if found and (repaired := with_fix(report, path, texts, found.texts, PROVED, options)).diff:
            return _led_by_the_edits(_as_wrong(repaired, proofs[-1]) if crash else repaired, texts, found)
    return report


def _shape_error(recording: Recording) -> Crash | None:
    crash = recording.crashes[0] if recording.crashes and not recording.is_our_crash else None
    is_of_shapes = crash and any(f"with {name}:" in crash.text for name in SHAPE_ERRORS) and not crash.is_certain
    return (
        crash
        if is_of_shapes and (recording.in_training or not any(each.steps for each in recording.verdicts))
        else None
    )


def _with_shapes(report: Report, trials: Child, texts: Texts, crash: Crash) -> Report:
    sources = {label: Source(label, text) for label, text in texts.items()}
    everywhere = spots(
        sources, [(label, each.lineno) for label, source in sources.items() for each in source.statements]
    )
    lines = []
    for spot in list(spots(sources, [(crash.label, crash.line)]))[:1]:
        for name, shape, maker in trials.ask(job="shapes_at_the_crash", spot=spot, everywhere=list(everywhere)):
            where = (
                f"line {maker[1]}" if maker and maker[0] == crash.label else maker and f"{maker[0]}, line {maker[1]}"
            )
            lines.append(f"{name:.60} has shape {tuple(shape)}" + (f", from {where}." if where else "."))
    return replace(report, reason="\n".join([report.reason, *lines]))


def _as_wrong(report: Report, proof: Report) -> Report:
    """A crash is a fault of the backprop only once an edit has made that right."""
    reason = report.reason.replace("It stopped before it was seen to train.", "Its shapes do not fit.")
    parts = (
        *(Part(each.name, "wrong") for each in proof.parts),
        *([] if proof.parts else [Part(OTHER_FAULTS, "wrong")]),
    )
    results = dict.fromkeys(RESULTS, "absent") | {"gradient": "wrong"}
    return replace(report, verdict="wrong", reason=reason, parts=parts, results=results, places=(), cause=Cause.OTHER)


def _led_by_the_edits(report: Report, before: Texts, found: Attempt) -> Report:
    """The lines that were edited come first. What was said of other lines was only a guess."""
    said = {(label_of(each), each.line): each for each in report.places}
    places = []
    for label, line in _edited_lines(before, found):
        code = before[label].split("\n")[line - 1].strip()
        known = said.get((label, line))
        places.append(
            known if known and not known.message.startswith("This takes") else Place.of(label, line, code, TO_CHANGE)
        )
    named = [Finding.of(edit.mistake) for edit in found.edits if edit.mistake]
    mistakes = tuple({each.id: each for each in [*named, *([] if found.is_of_forward else report.mistakes)]}.values())
    first = found.edits[0].mistake or ("" if found.is_of_forward else report.first_mistake)
    if found.edits[0].mistake and report.places and report.first_mistake == first:  # two lines tell this one best
        places = [*report.places[:2], *places] if len(found.edits) == 1 and "early" in first else places
    return replace(report, mistakes=mistakes, first_mistake=first).with_places(places)


def _edited_lines(before: Texts, found: Attempt) -> list[tuple[str, int]]:
    """As they were numbered before any edit, in the order of the edits."""
    lines, texts = [], before
    for edit, after in zip(found.edits, found.history, strict=True):
        old, now = before[edit.label].split("\n"), texts[edit.label].split("\n")
        line = edit.line if edit.column < 0 else texts[edit.label].count("\n", 0, edit.start) + 1
        blocks = SequenceMatcher(None, old, now, autojunk=False).get_matching_blocks()
        same = next((a + line - b for a, b, size in blocks if b < line <= b + size), None)
        lines.append(
            (edit.label, same or (old.index(now[line - 1]) + 1 if now[line - 1] in old else min(line, len(old))))
        )
        texts = after
    return lines
