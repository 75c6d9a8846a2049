"""Watch a file run, in a child process."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from manualbp.check.child.clock import BUSY, WAITING
from manualbp.check.failure import ADAPTER_STOPPED, Cause
from manualbp.check.launch import child, file_request
from manualbp.check.options import Options
from manualbp.check.record import tape
from manualbp.check.record.pacing import FEWEST_STEPS
from manualbp.check.record.shrinking import Shrinking
from manualbp.check.record.tape import FULL, REDRAWN, TAPE_FILE, TOO_LARGE, Tape
from manualbp.check.report.advice import NO_TRAINING, STOPPED
from manualbp.check.report.place import Place, quoted
from manualbp.check.report.report import Report
from manualbp.check.source.crashes import Crash
from manualbp.check.source.outline import outline

if TYPE_CHECKING:
    from manualbp.check.compare.verdict import Verdict

SHARE_OF_THE_TIME = 0.8  # then the child stops the program, and has the rest to hand over the tape
MAX_WARNINGS = 3  # about what the program was kept from doing
SPARE_SECONDS = 1
IF_SLOW = "Allow more with --timeout."
OUR_CRASH = "The checker cannot follow this line, which runs well when it is not watched."


@dataclass(frozen=True, eq=False)
class Recording:
    tape: Tape
    crashes: list[Crash]
    warnings: list[str]
    ended_early: str  # why the program was stopped, if it was: BUSY, WAITING, FULL or TOO_LARGE
    seconds: float = 0.0  # of processor time
    in_training: tuple[Crash, ...] = ()  # the crashes that broke off a training
    shrinking: Shrinking | None = None  # that it ran with or, after TOO_LARGE, should be run with
    is_our_crash: bool = False  # the first one does not happen when the program is not traced
    verdicts: list["Verdict"] = field(default_factory=list)  # on its trainings, once it has been reported on


def record(path: Path, options: Options) -> Recording:
    """Watching may be what broke a program, so a crash that would decide the verdict is tried again without."""
    recording = _recorded_at_some_size(path, options)
    first, has_computed = recording.crashes[:1], len(recording.tape.nodes) > 1
    if suspects := _crashes_in_training(recording, options.adapter or path):
        own = _lines(_run(path, options, is_traced=False).crashes)
        recording = replace(recording, in_training=tuple(each for each in suspects if _lines([each]) <= own))
    elif first and first[0].label and not first[0].is_certain and has_computed and _has_hardly_trained(recording.tape):
        # Left alone, the program gets to the same line sooner.
        own = _lines(_run(path, options, recording.seconds + SPARE_SECONDS, is_traced=False).crashes)
    else:
        return recording
    return replace(recording, is_our_crash=not _lines(first) <= own)


def _crashes_in_training(recording: Recording, path: Path) -> list[Crash]:
    """A later training that crashes in its first step was never seen to be one, so only its text can tell."""
    if not recording.tape.updates:
        return []
    first = [each for each in recording.crashes[:1] if outline(path).trains_at(each.label, each.line, set())]
    return [*recording.in_training, *first]


def _lines(crashes: list[Crash]) -> set[tuple[str, int]]:
    return {(each.label, each.line) for each in crashes}


def _recorded_at_some_size(path: Path, options: Options) -> Recording:
    """At its own size if that is cheap, or else at a smaller one, or else at its own after all."""
    first = _run(path, options, may_shrink=True)
    if first.ended_early != TOO_LARGE:
        return first
    seconds = options.timeout * SHARE_OF_THE_TIME
    if first.shrinking:
        smaller = _run(path, options, shrinking=first.shrinking)
        if first.shrinking.was_complete(smaller.tape) and not smaller.in_training:
            return replace(smaller, shrinking=first.shrinking)
        seconds -= smaller.seconds
    whole = _run(path, options, seconds)
    return replace(whole, ended_early=TOO_LARGE) if _is_cut_short(whole) else whole


def _run(
    path: Path,
    options: Options,
    seconds: float = inf,
    *,
    is_traced: bool = True,
    may_shrink: bool = False,
    shrinking: Shrinking | None = None,
) -> Recording:
    with child("manualbp.check.record.program", options) as program:
        program.process.if_slow = IF_SLOW
        reply = program.ask(
            **file_request(path, options),
            arguments=options.arguments,
            seconds=min(seconds, options.timeout * SHARE_OF_THE_TIME),
            is_traced=is_traced,
            may_shrink=may_shrink,
            fills_gaps=options.fills_gaps,
            shrinking=shrinking,
        )
        program.process.stop()  # so that nothing can change the file while it is mapped
        with program.opened(TAPE_FILE) as file:
            recorded = tape.load(file)
    return Recording(
        recorded,
        [*map(Crash.from_dict, reply["crashes"])],
        reply["warnings"],
        reply["ended_early"],
        reply["seconds"],
        tuple(map(Crash.from_dict, reply["in_training"])),
        reply["shrinking"] and Shrinking(**reply["shrinking"]),
    )


def report_on_recording(recording: Recording, source: str, options: Options) -> Report:
    report = Report("unchecked", NO_TRAINING, source=source, cause=Cause.NOT_FOUND)
    if len(recording.tape.nodes) > 1:
        from manualbp.check.compare.summary import report_on_verdicts, verdicts_on  # which starts JAX

        recording.verdicts[:] = verdicts_on(recording.tape, options.pins)
        report = report_on_verdicts(recording.tape, source, recording.verdicts)
    warnings = recording.warnings[:MAX_WARNINGS]
    if report.cause == Cause.NOT_FOUND or (report.verdict == "unchecked" and _is_cut_short(recording)):
        return _stopped(report, recording, options).with_warnings(warnings)
    if report.verdict == "correct" and recording.in_training:
        crash = recording.in_training[0]
        reason = f"Its steps were right until it broke off its training. {crash}"
        places = (Place.of(crash.label, crash.line, crash.code, crash.text),)
        return Report("unchecked", reason, warnings=tuple(warnings), source=source, places=places, cause=Cause.DIED)
    return report.with_warnings([*warnings, *_not_watched(recording)])


def _is_cut_short(recording: Recording) -> bool:
    return bool(recording.ended_early) and _has_hardly_trained(recording.tape)


def _has_hardly_trained(recorded: Tape) -> bool:
    """Whether the run ended before any parameter had been redrawn a few times."""
    redrawn = Counter(node.site for node in recorded.nodes if node.name == REDRAWN)
    return max(redrawn.values(), default=0) < FEWEST_STEPS


def _not_watched(recording: Recording) -> Iterator[str]:
    if shrinking := recording.shrinking:
        yield (
            f"It was too large to record, so it was run with {shrinking.to} in the place of {shrinking.length:,},"
            " in its code and as the length of its data."
        )
    if crash := next((each for each in recording.crashes if each.label), None):
        yield _later_crash(crash, is_own=crash.is_certain or crash in recording.in_training)
    if recording.ended_early and (frames := recording.tape.sites[recording.tape.nodes[-1].site]):
        why = {BUSY: "its time was up", WAITING: "it began to wait"}.get(recording.ended_early, "the tape was full")
        yield f"It was watched as far as {frames[0].label}, line {frames[0].line}, and then {why}."


def _later_crash(crash: Crash, *, is_own: bool) -> str:
    where, what = f"{crash.label}, line {crash.line}", crash.text.rstrip(".")
    doubt = "" if is_own else " That may come from watching, which cuts loops short and changes the weights."
    return f"{where}: {what}.{doubt} Anything that needed this was not watched."


def _stopped(report: Report, recording: Recording, options: Options) -> Report:
    """What kept the program from training."""
    if recording.crashes:
        crash = recording.crashes[0]
        if recording.is_our_crash:
            ours = (Place.of(crash.label, crash.line, crash.code, OUR_CRASH),)
            return replace(report, reason=OUR_CRASH + quoted(ours), cause=Cause.OTHER, places=ours)
        places = (Place.of(crash.label, crash.line, crash.code, crash.text),) if crash.label else ()
        if options.adapter and crash.label == options.adapter.name:
            reason = f"{ADAPTER_STOPPED} {crash}"
            return replace(report, reason=reason, cause=Cause.ADAPTER, places=places)
        reason = f"{STOPPED} {crash}" if crash.label else str(crash)
        return replace(report, reason=reason, cause=crash.cause, places=places)
    if recording.ended_early == BUSY:
        reason = f"It timed out after {options.timeout:g} s of processor time, before it was seen to train. {IF_SLOW}"
        return replace(report, reason=reason, cause=Cause.TIMED_OUT)
    if recording.ended_early == WAITING:
        reason = "It timed out while it slept or waited for something, before it was seen to train. Remove the waiting."
        return replace(report, reason=reason, cause=Cause.TIMED_OUT)
    if recording.ended_early in (FULL, TOO_LARGE):
        reason = "It does too much arithmetic in a step to be recorded. Check it with a smaller batch or network."
        return replace(report, reason=reason, cause=Cause.OTHER)
    return report
