"""Take each route that applies to a file or a function, and make one report of what they show.

There are three: watch the program's own script, call a course's function, and watch a script that is guessed.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from manualbp.check.compare.steps import errors_come_back
from manualbp.check.compare.watching import Recording, report_on_recording
from manualbp.check.failure import Cause, Unusable, our_bug
from manualbp.check.frameworks import is_all_in_a_framework, not_followed
from manualbp.check.head_start import start_oracle
from manualbp.check.learning.following import Follower
from manualbp.check.options import Options
from manualbp.check.report.advice import ADD_ADAPTER, ADD_TRAINING, RUN_IT
from manualbp.check.report.evidence import Evidence, joined, most_telling
from manualbp.check.report.report import Report
from manualbp.check.scripts.runs import functions_on
from manualbp.check.scripts.verdict import evidence_of
from manualbp.check.source.outline import Outline, outline
from manualbp.check.standard.route import Called, by_course
from manualbp.check.standard.subjects import Subject, file_subject

# After these, no guessed script would do better.
FINAL = (Cause.STARTER, Cause.AMBIGUOUS, Cause.TIMED_OUT, Cause.DIED, Cause.OUR_BUG)


@dataclass(frozen=True)
class Watched:
    evidence: Evidence
    recording: Recording | None = None


def report_on_file(path: Path, target: str | None, options: Options) -> Report:
    if path.suffix.lower() == ".m":
        if options.adapter:
            raise Unusable("An adapter imports the file, so that has to be Python.")
        start_oracle(for_calls=True)
        with file_subject(path, target, options) as subject:
            return _evidence(None, by_course(subject, path.name, options), None, path.name, options).report

    contents = outline(options.adapter or path)
    is_adapted = "adapter" in contents.definitions
    is_run = not is_adapted if options.adapter else contents.has_script and options.run and not target
    is_called = not is_run or bool(contents.definitions and not options.adapter)
    with closing(Follower(path, options)) as follower, ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        watching = pool.submit(_watch, follower, path, options) if is_run else None
        start_oracle(for_calls=is_called and not is_run)
        try:
            loaded, course = _call(stack, path, target, options) if is_called else (None, None)
            watched = watching.result() if watching else None
        except BaseException:
            options.cancelled.set()  # or the pool would wait for the program
            raise
        from manualbp.check.layers import joining  # which starts JAX

        own = watched.evidence.report if watched else None
        may_hold_layers = not (options.adapter or is_adapted or is_all_in_a_framework(contents))
        may_hold_layers = may_hold_layers and (not course or course.verdict == "unchecked")
        layers = joining.layers_of(contents, own, target, options) if may_hold_layers else {}
        loaded = None if joining.is_all(layers, contents) else loaded
        found = _evidence(watched.evidence if watched else None, course, loaded, path.name, options)
        report = follower.added_to(_with_own_script(found, watched, contents) if watched else found.report)
    has_no_step = own is not None and own.cause == Cause.NOT_FOUND
    is_open = bool(layers) and not (target or has_no_step) and (contents.script_trains or _has_trained(watched))
    is_open = is_open or bool(found.entry and not target and all(found.entry != each.name for each in layers))
    report = joining.with_layers(replace(found, report=report), layers, is_open=is_open)
    if any(part.verdict == "wrong" and part.name in {layer.name for layer in layers} for part in report.parts):
        from manualbp.check.fix.layers import fixed_layers

        return _searched(report, options, lambda report: fixed_layers(report, path, layers, options, runs=has_no_step))
    if report.verdict != "correct":
        report = _searched(report, options, lambda report: _fixed(report, found, watched, path, target, options))
    if adapter := options.adapter:  # the places that matter are the student's
        return report.with_places(sorted(report.places, key=lambda place: place.file == adapter.name))
    if report.verdict != "unchecked" or report.cause in (Cause.OUR_BUG, Cause.STARTER):
        return report
    if (in_a_framework := not_followed(contents, path.name)) is not None:
        return in_a_framework
    if is_adapted:
        return report
    if contents.script_trains:
        return _advised(report, ADD_ADAPTER if is_run else RUN_IT)
    return _advised(report, ADD_TRAINING)


def report_on_function(subject: Subject, source: str, options: Options) -> Report:
    return _advised(_evidence(None, by_course(subject, source, options), subject, source, options).report, ADD_TRAINING)


def _has_trained(watched: Watched | None) -> bool:
    tape = watched.recording.tape if watched and watched.recording else None
    return tape is not None and (bool(tape.updates) or errors_come_back(tape) is not None)


def _searched(report: Report, options: Options, with_a_fix: Callable[[Report], Report]) -> Report:
    """Whatever becomes of the search, the verdict stands."""
    try:
        return with_a_fix(report) if options.search else report
    except Unusable:
        return report
    except Exception as error:
        return report.with_warnings([f"The search for a fix broke off. {our_bug(error)}"])


def _fixed(
    report: Report, found: Evidence, watched: Watched | None, path: Path, target: str | None, options: Options
) -> Report:
    from manualbp.check.fix.fixing import fixed_function, fixed_module, fixed_training  # which starts JAX

    recheck = partial(report_on_file, path, target)
    if isinstance(found, Called) and found.comparison and report.verdict == "wrong":
        report = fixed_function(report, path, found.comparison, options, recheck)
    if found.script and report.verdict == "wrong":
        return fixed_module(report, path, found.script, options, recheck)
    if watched and watched.recording and not report.diff:
        return fixed_training(report, path, watched.recording, options, recheck)
    return report


def _call(stack: ExitStack, path: Path, target: str | None, options: Options) -> tuple[Subject | None, Evidence | None]:
    """The subject's process lasts as long as the stack, since a guessed script may need it later."""
    try:
        subject = stack.enter_context(file_subject(path, target, options))
        return subject, by_course(subject, path.name, options)
    except Unusable as error:
        return None, Evidence(Report.unchecked(error, path.name))


def _watch(follower: Follower, path: Path, options: Options) -> Watched:
    try:
        recording = follower.record()
    except Unusable as error:
        return Watched(Evidence(Report.unchecked(error, path.name)))
    report = report_on_recording(recording, path.name, options)
    return Watched(Evidence(report, functions=functions_on(recording.tape)), recording)


def _evidence(
    own: Evidence | None, course: Evidence | None, subject: Subject | None, source: str, options: Options
) -> Evidence:
    """A script is guessed only where the program's own gave no verdict, and one could still change the result."""
    called = course if course and course.verdict != "unchecked" else None
    if own and own.verdict != "unchecked":
        return joined(own, called) if called else own
    if called and called.verdict == "wrong" and not called.yields_to_training:
        return called
    try:
        is_final = course and course.report.cause in FINAL
        runs = subject.guess(called.function if called else "") if subject and not is_final else []
        guessed = evidence_of(runs, source, options.pins)
    except Unusable as error:
        guessed = Evidence(Report.unchecked(error, source))
    if guessed.verdict != "unchecked":
        return joined(guessed, called) if called else guessed
    if called and guessed.report.cause != Cause.AMBIGUOUS:
        return called
    tried = [guessed, course] if guessed.entry else [course, guessed]  # a script that ran got further than a call
    others = [each.report for each in tried if each and each.verdict == "unchecked"]
    return Evidence(most_telling(own.report if own else None, others))


def _with_own_script(found: Evidence, watched: Watched, contents: Outline) -> Report:
    """A call of ours cannot make up for a training of its own that crashes, or that leaves a question open."""
    report, own, recording = found.report, watched.evidence.report, watched.recording
    if report.verdict != "correct" or own.verdict != "unchecked" or own.cause == Cause.NOT_FOUND:
        return report
    if recording and _is_left_open(recording, found, contents):
        right = f"{found.entry}() is right as the checker calls it. To see how, check FILE:{found.entry}."
        return own.with_warnings([right])
    return report.with_warnings([f"Its own script was not judged. {own.reason}"])


def _is_left_open(recording: Recording, found: Evidence, contents: Outline) -> bool:
    """Not if it never got as far as its training, as for want of its data. An adapter is no guess, and may stand in."""
    # A notebook goes on after a crash, and then misses the names that the cell would have set.
    crashes = [*recording.crashes[:1], *(each for each in recording.crashes if not each.is_certain)]
    if recording.in_training or any(contents.trains_at(each.label, each.line, found.functions) for each in crashes):
        return True
    has_begun = recording.tape.updates or not (recording.crashes or recording.ended_early)
    return bool(has_begun) and found.entry != "adapter"


def _advised(report: Report, next_step: str) -> Report:
    is_of_use = report.verdict == "unchecked" and report.cause in (Cause.NOT_FOUND, Cause.UNSETTLED)
    return replace(report, reason=report.reason + next_step) if is_of_use else report
