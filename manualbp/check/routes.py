"""Take both routes where both apply, and make one report of the two.

A fault that either route proves, in code that the program uses, is `wrong`.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from manualbp.check.call.advice import NOT_FOUND
from manualbp.check.call.route import Called, by_course, by_script
from manualbp.check.call.subjects import Subject, file_subject
from manualbp.check.failure import Cause, Unusable
from manualbp.check.head_start import start_oracle
from manualbp.check.options import Options
from manualbp.check.report.report import Report
from manualbp.check.source.outline import outline
from manualbp.check.watch.watching import record, report_on_recording

# After these, no guessed script would do better.
FINAL = (Cause.STARTER, Cause.AMBIGUOUS, Cause.TIMED_OUT, Cause.DIED, Cause.OUR_BUG)


@dataclass(frozen=True)
class Watched:
    report: Report
    functions: frozenset[str] = field(default_factory=frozenset)  # that the program was seen to use


def report_on_file(path: Path, target: str | None, options: Options) -> Report:
    is_python = path.suffix.lower() != ".m"
    if options.adapter and not is_python:
        raise Unusable("An adapter imports the file, so that has to be Python.")
    contents = outline(options.adapter or path) if is_python else None
    if options.adapter and contents:
        is_called = "adapter" in contents.definitions
        is_run = not is_called
    else:
        is_called = not contents or bool(contents.definitions or target) or not (contents.has_script and options.run)
        is_run = bool(contents and contents.has_script and options.run and not target)
    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        watching = pool.submit(_watch, path, options) if is_run else None
        start_oracle(for_calls=is_called and not is_run)
        try:
            subject = stack.enter_context(file_subject(path, target, options)) if is_called else None
            called = by_course(subject, path.name, options) if subject else None
        except Unusable as error:
            subject, called = None, Called(_unchecked(error, path.name))
        except BaseException:
            options.cancelled.set()  # or the pool would wait for the program
            raise
        try:
            watched = watching.result() if watching else None
        except BaseException:
            options.cancelled.set()
            raise
        report = _joined(watched, called, _scripted(subject if is_python else None, path.name, options))
    if options.adapter:  # the places that matter are the student's
        report = report.with_places(sorted(report.places, key=lambda place: place.file == options.adapter.name))  # type: ignore[union-attr]
    return report


def report_on_function(subject: Subject, source: str, options: Options) -> Report:
    return _joined(None, by_course(subject, source, options), _scripted(subject, source, options))


def _watch(path: Path, options: Options) -> Watched:
    try:
        recording = record(path, options)
    except Unusable as error:
        return Watched(_unchecked(error, path.name))
    functions = frozenset(frame.function for site in recording.tape.sites for frame in site)
    return Watched(report_on_recording(recording, path.name, options), functions)


def _unchecked(error: Unusable, source: str) -> Report:
    return Report("unchecked", str(error), source=source, cause=error.cause)


def _scripted(subject: Subject | None, source: str, options: Options) -> Callable[[str], Report]:
    """Guessed scripts are run only if they are needed."""
    if subject is None:
        return lambda _: Report("unchecked", NOT_FOUND, source=source, cause=Cause.NOT_FOUND)
    return lambda calling: by_script(subject, source, options, calling=calling)


def _joined(watched: Watched | None, called: Called | None, scripted: Callable[[str], Report]) -> Report:
    has_call = called is not None and called.report.verdict != "unchecked"
    if watched and watched.report.verdict != "unchecked":
        if not (called and has_call):
            return watched.report
        if called.function not in watched.functions and called.function != "adapter":
            return _with_unused(watched.report, called)
        return _of_both(watched.report, called)
    if called and has_call:
        may_change = called.report.verdict == "correct" or called.is_only_scaled
        return _of_both(scripted(called.function), called) if may_change else called.report
    reports = [each.report for each in (called, watched) if each]
    is_hopeless = any(each.cause in FINAL for each in reports[: bool(called)])
    if not is_hopeless and (guessed := scripted("")).verdict != "unchecked":
        stopped = [each.reason for each in reports[bool(called) :] if each.cause != Cause.NOT_FOUND]
        return replace(guessed, warnings=(*guessed.warnings, *(f"Its own script was not judged. {s}" for s in stopped)))
    reports += [] if is_hopeless else [guessed]
    return _most_telling(reports, watched)


def _of_both(trained: Report, called: Called) -> Report:
    """`trained` is from watching the code's own training, which knows the update and no course's promises."""
    report = called.report
    if report.verdict == "wrong" and trained.verdict == "correct" and called.is_only_scaled:
        return trained
    if trained.verdict == "wrong" and report.verdict == "correct":
        return trained
    if trained.verdict == "wrong":
        return report.with_places([*report.places, *trained.places])
    if trained.verdict == "correct" and report.verdict == "correct":
        report = replace(report, reason=f"{report.reason} Its own training steps down that gradient.")
        return replace(report, warnings=(*report.warnings, *trained.warnings), places=trained.places)
    return report


def _with_unused(watched: Report, called: Called) -> Report:
    if called.report.verdict == "correct":
        return watched
    warning = (
        f"{called.function}() is wrong, but the program does not use it. To see why, check FILE:{called.function}."
    )
    return replace(watched, warnings=(*watched.warnings, warning))


def _most_telling(reports: list[Report], watched: Watched | None) -> Report:
    """A bug of ours comes first, then starter code, and then what stopped the program itself."""
    telling = [each for each in reports if each.cause != Cause.NOT_FOUND]
    for cause in (Cause.OUR_BUG, Cause.STARTER):
        if found := next((each for each in telling if each.cause == cause), None):
            return found
    if watched and watched.report in telling:
        others = [each.reason for each in telling[:1] if each is not watched.report]
        lines = dict.fromkeys("\n".join([watched.report.reason, *others]).split("\n"))
        return replace(watched.report, reason="\n".join(lines))
    return telling[0] if telling else reports[-1]
