"""Watch a file run, in a child process."""

from dataclasses import dataclass, replace
from pathlib import Path

from manualbp.check.failure import ADAPTER_STOPPED, Cause
from manualbp.check.launch import child, file_request
from manualbp.check.options import Options
from manualbp.check.report.place import Place
from manualbp.check.report.report import Report
from manualbp.check.source.crashes import Crash
from manualbp.check.watch import tape
from manualbp.check.watch.tape import TAPE_FILE, Tape

SHARE_OF_THE_TIME = 0.8  # then the child stops the program, and has the rest to hand over the tape
MAX_WARNINGS = 3  # about what the program was kept from doing


@dataclass(frozen=True, eq=False)
class Recording:
    tape: Tape
    crashes: list[Crash]
    warnings: list[str]
    ended_early: str  # why the program was stopped before it was seen to train, if it was: "time" or "size"


def record(path: Path, options: Options) -> Recording:
    with child("manualbp.check.watch.record.program", options) as program:
        seconds = options.timeout * SHARE_OF_THE_TIME
        reply = program.ask(**file_request(path, options), arguments=options.arguments, seconds=seconds)
        with (program.scratch / TAPE_FILE).open("rb") as file:
            recorded = tape.load(file)
    return Recording(recorded, [*map(Crash.from_dict, reply["crashes"])], reply["warnings"], reply["ended_early"])


def report_on_recording(recording: Recording, source: str, options: Options) -> Report:
    report = Report("unchecked", "It was run, and was not seen to train.", source=source, cause=Cause.NOT_FOUND)
    if len(recording.tape.nodes) > 1:
        from manualbp.check.watch.summary import report_on_tape  # which starts JAX

        report = report_on_tape(recording.tape, source, options.pins)
    warnings = recording.warnings[:MAX_WARNINGS]
    if report.cause == Cause.NOT_FOUND:
        report = _stopped(report, recording, options)
    elif crash := next((each for each in recording.crashes if each.label), None):
        warnings.append(
            f"{crash.label}, line {crash.line}: {crash.text.rstrip('.')}. Anything that needed this was not watched."
        )
    return replace(report, warnings=(*report.warnings, *warnings))


def _stopped(report: Report, recording: Recording, options: Options) -> Report:
    """What kept the program from training."""
    if recording.crashes:
        crash = recording.crashes[0]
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
