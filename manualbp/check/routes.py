"""Take both routes where both apply, and make one report of the two.

A fault that either route proves, in code that the program uses, is `wrong`.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from manualbp.check.compare.watching import record, report_on_recording
from manualbp.check.failure import Cause, Unusable
from manualbp.check.head_start import start_oracle
from manualbp.check.options import Options
from manualbp.check.report.report import Report
from manualbp.check.source.outline import outline
from manualbp.check.standard.advice import NOT_FOUND
from manualbp.check.standard.route import Called, by_course, by_script
from manualbp.check.standard.subjects import Subject, file_subject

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
    is_run, is_called = _routes_of_python(path, target, options) if is_python else (False, True)
    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        watching = pool.submit(_watch, path, options) if is_run else None
        start_oracle(for_calls=is_called and not is_run)
        try:
            subject, called = _call(stack, path, target, options) if is_called else (None, None)
            watched = watching.result() if watching else None
        except BaseException:
            options.cancelled.set()  # or the pool would wait for the program
            raise
        report = _joined(watched, called, _scripted(subject if is_python else None, path.name, options))
    if adapter := options.adapter:  # the places that matter are the student's
        return report.with_places(sorted(report.places, key=lambda place: place.file == adapter.name))
    return report


def report_on_function(subject: Subject, source: str, options: Options) -> Report:
    return _joined(None, by_course(subject, source, options), _scripted(subject, source, options))


def _routes_of_python(path: Path, target: str | None, options: Options) -> tuple[bool, bool]:
    """Whether it is run, and whether it is called."""
    contents = outline(options.adapter or path)
    if options.adapter:
        is_called = "adapter" in contents.definitions
        return not is_called, is_called
    is_run = contents.has_script and options.run and not target
    return is_run, bool(contents.definitions) or not is_run


def _call(stack: ExitStack, path: Path, target: str | None, options: Options) -> tuple[Subject | None, Called | None]:
    """The subject's process lasts as long as the stack, since a guessed script may need it later."""
    try:
        subject = stack.enter_context(file_subject(path, target, options))
        return subject, by_course(subject, path.name, options)
    except Unusable as error:
        return None, Called(Report.unchecked(error, path.name))


def _watch(path: Path, options: Options) -> Watched:
    try:
        recording = record(path, options)
    except Unusable as error:
        return Watched(Report.unchecked(error, path.name))
    functions = frozenset(frame.function for site in recording.tape.sites for frame in site)
    return Watched(report_on_recording(recording, path.name, options), functions)


def _scripted(subject: Subject | None, source: str, options: Options) -> Callable[[str], Report]:
    """Guessed scripts are run only if they are needed."""
    if subject is None:
        return lambda _: Report("unchecked", NOT_FOUND, source=source, cause=Cause.NOT_FOUND)
    return lambda calling: by_script(subject, source, options, calling=calling)


def _joined(watched: Watched | None, called: Called | None, scripted: Callable[[str], Report]) -> Report:
    stopped = None
    if watched and watched.report.verdict == "unchecked":
        stopped, watched = watched.report, None
    if not called or called.report.verdict == "unchecked":
        return watched.report if watched else _last_resort(stopped, called, scripted)
    if watched:
        is_used = called.function in watched.functions or called.function == "adapter"
        return _of_both(watched.report, called) if is_used else _with_unused(watched.report, called)
    may_change = called.report.verdict == "correct" or called.is_only_scaled
    return _of_both(scripted(called.function), called) if may_change else called.report


def _last_resort(stopped: Report | None, called: Called | None, scripted: Callable[[str], Report]) -> Report:
    """Neither route gave a verdict, so a script is guessed. `stopped` says what became of the program's own."""
    reports = [called.report] if called else []
    if stopped is not None:
        reports.append(stopped)
    if called and called.report.cause in FINAL:
        return _most_telling(reports, stopped)
    guessed = scripted("")
    if guessed.verdict == "unchecked":
        return _most_telling([*reports, guessed], stopped)
    if stopped is not None and stopped.cause != Cause.NOT_FOUND:
        return guessed.with_warnings([f"Its own script was not judged. {stopped.reason}"])
    return guessed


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
        report = replace(report, needs_a_person=report.needs_a_person or trained.needs_a_person)
        return report.with_warnings(trained.warnings).with_places(trained.places)
    return report


def _with_unused(watched: Report, called: Called) -> Report:
    if called.report.verdict == "correct":
        return watched
    warning = (
        f"{called.function}() is wrong, but the program does not use it. To see why, check FILE:{called.function}."
    )
    return watched.with_warnings([warning])


def _most_telling(reports: list[Report], stopped: Report | None) -> Report:
    """A bug of ours comes first, then starter code, and then what stopped the program itself."""
    telling = [each for each in reports if each.cause != Cause.NOT_FOUND]
    for cause in (Cause.OUR_BUG, Cause.STARTER):
        for report in telling:
            if report.cause == cause:
                return report
    if stopped is not None and stopped in telling:
        lines = dict.fromkeys([*stopped.reason.split("\n"), *telling[0].reason.split("\n")])
        return replace(stopped, reason="\n".join(lines))
    return telling[0] if telling else reports[-1]
