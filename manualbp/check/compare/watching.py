"""Watch a file run, in a child process."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from manualbp.check.failure import ADAPTER_STOPPED, Cause
from manualbp.check.launch import child, file_request
from manualbp.check.options import Options
from manualbp.check.record import tape
from manualbp.check.record.tape import TAPE_FILE, Tape
from manualbp.check.report.place import Place, quoted
from manualbp.check.report.report import Report
from manualbp.check.source.crashes import Crash

SHARE_OF_THE_TIME = 0.8  # then the child stops the program, and has the rest to hand over the tape
MAX_WARNINGS = 3  # about what the program was kept from doing
SPARE_SECONDS = 1
OUR_CRASH = "The checker cannot follow this line, which runs well when it is not watched."


@dataclass(frozen=True, eq=False)
class Recording:
    tape: Tape
    crashes: list[Crash]
    warnings: list[str]
    ended_early: str  # why the program was stopped before it was seen to train, if it was: "time" or "size"
    is_our_crash: bool = False  # the first one does not happen when the program is not traced


def record(path: Path, options: Options) -> Recording:
    started, allowed = time.monotonic(), options.timeout * SHARE_OF_THE_TIME
    recording = _run(path, options, allowed, is_traced=True)
    if not recording.crashes or recording.tape.updates:
        return recording
    crash = recording.crashes[0]
    if crash.is_certain or not crash.label or len(recording.tape.nodes) <= 1:
        return recording
    # Tracing may be what broke it. Left alone, the program gets to the same line sooner.
    seconds = min(time.monotonic() - started + SPARE_SECONDS, allowed)
    own = _run(path, options, seconds, is_traced=False).crashes
    return replace(recording, is_our_crash=all((each.label, each.line) != (crash.label, crash.line) for each in own))


def _run(path: Path, options: Options, seconds: float, *, is_traced: bool) -> Recording:
    with child("manualbp.check.record.program", options) as program:
        request = file_request(path, options)
        reply = program.ask(**request, arguments=options.arguments, seconds=seconds, is_traced=is_traced)
        with program.opened(TAPE_FILE) as file:
            recorded = tape.load(file)
    return Recording(recorded, [*map(Crash.from_dict, reply["crashes"])], reply["warnings"], reply["ended_early"])


def report_on_recording(recording: Recording, source: str, options: Options) -> Report:
    report = Report("unchecked", "It was run, and was not seen to train.", source=source, cause=Cause.NOT_FOUND)
    if len(recording.tape.nodes) > 1:
        from manualbp.check.compare.summary import report_on_tape  # which starts JAX

        nodes = recording.tape.nodes
        nodes[:] = [replace(node, operands=()) if node.name in (tape.DECIDED, tape.SAMPLED) else node for node in nodes]
        report = report_on_tape(recording.tape, source, options.pins)
    warnings = recording.warnings[:MAX_WARNINGS]
    if report.cause == Cause.NOT_FOUND:
        report = _stopped(report, recording, options)
    elif crash := next((each for each in recording.crashes if each.label), None):
        warnings.append(_later_crash(crash))
    return replace(report, warnings=(*report.warnings, *warnings))


def _later_crash(crash: Crash) -> str:
    where, what = f"{crash.label}, line {crash.line}", crash.text.rstrip(".")
    doubt = "" if crash.is_certain else " That may come from watching, which cuts loops short and changes the weights."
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
        reason = f"It stopped before it was seen to train. {crash}" if crash.label else str(crash)
        return replace(report, reason=reason, cause=crash.cause, places=places)
    if recording.ended_early == "time":
        reason = f"It timed out after {options.timeout:g} s, before it was seen to train. Allow more with --timeout."
        return replace(report, reason=reason, cause=Cause.TIMED_OUT)
    if recording.ended_early == "size":
        reason = "It did more arithmetic than a tape holds before it was seen to train. Check it on less data."
        return replace(report, reason=reason, cause=Cause.OTHER)
    return report
