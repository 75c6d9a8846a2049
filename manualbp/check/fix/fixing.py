"""From a report to the same report with its proved fix, if one is found."""

from collections.abc import Callable
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from manualbp.check.compare.blame.departures import TAKES_IT
from manualbp.check.compare.summary import verdicts_on
from manualbp.check.compare.verdict import Verdict
from manualbp.check.compare.watching import Recording
from manualbp.check.failure import Cause
from manualbp.check.fix.budget import USUAL, Attempt, Texts, trying
from manualbp.check.fix.calls import CallSearch
from manualbp.check.fix.edits import Source
from manualbp.check.fix.moves import EARLY
from manualbp.check.fix.patch import with_fix
from manualbp.check.fix.search import Search
from manualbp.check.fix.suspects import all_spots, label_of, spots
from manualbp.check.launch import Child
from manualbp.check.options import Options
from manualbp.check.report.advice import STOPPED
from manualbp.check.report.place import Place
from manualbp.check.report.report import OTHER_FAULTS, RESULTS, Finding, Part, Report
from manualbp.check.source.crashes import Crash
from manualbp.check.standard.judging.comparison import Comparison

PROVED = "With this change it was run afresh, and each step that was watched is the gradient of its loss."
PROVED_BY_CALLS = "With this change it was called afresh, and agrees with JAX on every random network."
TO_CHANGE = "This is the line to change."
MENDS_A_PART = "A small change to this line mends a part of the step."

Recheck = Callable[[Options], Report]


@np.errstate(all="ignore")
def fixed_training(report: Report, path: Path, recording: Recording, options: Options, recheck: Recheck) -> Report:
    wrong = _first_wrong(recording.verdicts) if report.verdict == "wrong" else None
    crash = _shape_error(recording) if report.verdict == "unchecked" else None
    if not (crash or wrong):
        return report
    texts, shrinking = recording.tape.texts, recording.shrinking
    proofs: list[Report] = []

    def prove(after: Texts) -> bool:
        proofs.append(recheck(_for_a_proof(options, after)))
        return proofs[-1].verdict == "correct"

    with trying("trials", path, options) as (trials, tick):
        if shrinking:
            trials.ask(job="shrink", shrinking=shrinking)
        search = Search(trials, options, options.search, tick, prove, shrinking.length if shrinking else 0)
        if wrong:
            return _searched(report, path, search, Attempt(texts, (), recording.tape, wrong))
        if crash and crash.label in texts:
            report = _with_shapes(report, trials, texts, crash)
            found = search.after_a_crash(Attempt(texts, (), recording.tape), (crash.label, crash.line))
            if found and (repaired := _with_edits(report, path, texts, found, PROVED, options)).diff:
                return _led_by_the_edits(_as_wrong(repaired, proofs[-1]), texts, found)
    return report


@np.errstate(all="ignore")
def fixed_module(report: Report, path: Path, script: str, options: Options, recheck: Recheck) -> Report:
    """With no script of its own. The proof must guess the same one."""

    def prove(after: Texts) -> bool:
        proof = recheck(_for_a_proof(options, after))
        return proof.verdict == "correct" and (proof.called, proof.understood) == (report.called, report.understood)

    with trying("script_trials", path, options) as (trials, tick):
        trials.ask(job="use_script", script=script)
        search = Search(trials, options, options.search, tick, prove)
        tape = search.recorded({})
        if wrong := _first_wrong(verdicts_on(tape, options.pins)):
            return _searched(report, path, search, Attempt(tape.texts, (), tape, wrong))
    return report


@np.errstate(all="ignore")
def fixed_function(report: Report, path: Path, comparison: Comparison, options: Options, recheck: Recheck) -> Report:
    """Of a course. The proof must read it as the same network, called in the same way."""
    if not comparison.wrong_parts:
        return report

    def prove(after: Texts) -> bool:
        proof = recheck(_for_a_proof(options, after))
        return proof.verdict == "correct" and (proof.called, proof.network) == (report.called, report.network)

    with trying("call_trials", path, options) as (trials, tick):
        search = CallSearch(trials, options, options.search, tick, prove, comparison)
        texts = search.texts()
        # A course sets its helpers too, so a line that hands one the wrong value is mended before the helper is.
        shown = [
            each for each in report.places if not each.function or f"{each.function}(" not in report.places[0].code
        ]
        found = search.repaired(Attempt(texts), [(label_of(each), each.line) for each in shown])
        if found and (repaired := _with_edits(report, path, texts, found, PROVED_BY_CALLS, options)).diff:
            return _led_by_the_edits(repaired, texts, found)
    return report


def _first_wrong(verdicts: list[Verdict]) -> Verdict | None:
    return next((each for each in verdicts if each.word == "wrong" and each.steps), None)


def _searched(report: Report, path: Path, search: Search, start: Attempt) -> Report:
    """Of a repair that is not whole, only the line is given."""
    found, part = search.repaired(start), search.first_part
    if found and (repaired := _with_edits(report, path, start.texts, found, PROVED, search.options)).diff:
        return _led_by_the_edits(repaired, start.texts, found)
    if part and not part.edits[0].mistake and part.edits[0].cost < USUAL:
        places = _edited_places(report, start.texts, part, MENDS_A_PART)  # a branch may only switch a slip off
        return report.with_places([*(each for each in places if not each.code.endswith(":")), *report.places])
    return report


def _for_a_proof(options: Options, after: Texts) -> Options:
    return replace(options, edited=after, search=0, shrink=False, learning=False)


def _with_edits(report: Report, path: Path, before: Texts, found: Attempt, proved: str, options: Options) -> Report:
    edited = {edit.label for edit in found.edits}
    before, after = ({label: texts[label] for label in texts if label in edited} for texts in (before, found.texts))
    return with_fix(report, path, before, after, proved, options)


def _shape_error(recording: Recording) -> Crash | None:
    crash = recording.crashes[0] if recording.crashes and not recording.is_our_crash else None
    is_before_a_verdict = recording.in_training or not any(each.steps for each in recording.verdicts)
    return crash if crash and crash.may_be_of_shapes and is_before_a_verdict else None


def _with_shapes(report: Report, trials: Child, texts: Texts, crash: Crash) -> Report:
    sources = {label: Source(label, text) for label, text in texts.items()}
    everywhere = all_spots(sources)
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
    reason = report.reason.replace(STOPPED, "Its shapes do not fit.")
    parts = (
        *(Part(each.name, "wrong") for each in proof.parts),
        *([] if proof.parts else [Part(OTHER_FAULTS, "wrong")]),
    )
    results = dict.fromkeys(RESULTS, "absent") | {"gradient": "wrong"}
    return replace(report, verdict="wrong", reason=reason, parts=parts, results=results, places=(), cause=Cause.OTHER)


def _led_by_the_edits(report: Report, before: Texts, found: Attempt) -> Report:
    """The lines that were edited come first. What was said of other lines was only a guess."""
    places = _edited_places(report, before, found, TO_CHANGE)
    named = [Finding.of(edit.mistake) for edit in found.edits if edit.mistake]
    mistakes = tuple({each.id: each for each in [*named, *([] if found.is_of_forward else report.mistakes)]}.values())
    first = found.edits[0].mistake or ("" if found.is_of_forward else report.first_mistake)
    if [edit.mistake for edit in found.edits] == [EARLY] and report.first_mistake == EARLY:
        places = [*report.places[:2], *places]  # two lines tell this one best
    return replace(report, mistakes=mistakes, first_mistake=first).with_places(places)


def _edited_places(report: Report, before: Texts, found: Attempt, message: str) -> list[Place]:
    """With what the report says of them, if that tells more."""
    said = {(label_of(each), each.line): each for each in report.places}
    places = []
    for label, line in sorted(_edited_lines(before, found), key=lambda each: each != next(iter(said), None)):
        known, code = said.get((label, line)), before[label].split("\n")[line - 1].strip()
        places.append(known if known and known.message != TAKES_IT else Place.of(label, line, code, message))
    return places


def _edited_lines(before: Texts, found: Attempt) -> list[tuple[str, int]]:
    """As they were numbered before any edit, in the order of the edits."""
    lines, texts = [], before
    for edit, after in zip(found.edits, found.history, strict=True):
        old, now = before[edit.label].split("\n"), texts[edit.label].split("\n")
        line = edit.line if edit.column < 0 else texts[edit.label].count("\n", 0, edit.start) + 1
        blocks = SequenceMatcher(None, old, now, autojunk=False).get_matching_blocks()
        same = next((a + line - b for a, b, size in blocks if b < line <= b + size), None)
        line = same or (old.index(now[line - 1]) + 1 if now[line - 1] in old else min(line, len(old)))
        code, final = old[line - 1], found.texts[edit.label].split("\n")
        is_taken_back = edit.column >= 0 and final.count(code) >= old.count(code)
        lines += [] if is_taken_back else [(edit.label, line)]
        texts = after
    return lines
