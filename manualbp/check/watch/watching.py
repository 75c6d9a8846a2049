"""Watch a file run, in a child process."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from manualbp.check.child.launch import child, file_request
from manualbp.check.failure import Cause
from manualbp.check.options import Options
from manualbp.check.report.report import Report
from manualbp.check.source.crashes import Crash
from manualbp.check.watch import tape
from manualbp.check.watch.tape import TAPE_FILE, Tape

SHARE_OF_THE_TIME = 0.8  # then the child stops the program, and has the rest to hand over the tape


@dataclass(frozen=True, eq=False)
class Recording:
    tape: Tape
    crashes: list[Crash]
    warnings: list[str]
    is_out_of_time: bool


def record(path: Path, options: Options, guess: Any = None) -> Recording:
    with child("manualbp.check.watch.record.program", options) as program:
        seconds = options.timeout * SHARE_OF_THE_TIME
        reply = program.ask(**file_request(path, options), arguments=options.arguments, seconds=seconds, guess=guess)
        with (program.scratch / TAPE_FILE).open("rb") as file:
            recorded = tape.load(file)
    crashes = [Crash(**fields | {"cause": Cause(fields["cause"])}) for fields in reply["crashes"]]
    return Recording(recorded, crashes, reply["warnings"], reply["is_out_of_time"])


def watch_file(path: Path, options: Options) -> Report:
    from manualbp.check.watch.summary import report_on_tape

    recording = record(path, options)
    report = report_on_tape(recording.tape, path.name, options.pins)
    if report.verdict == "unchecked":
        report = replace(
            report,
            reason=report.reason
            + str(recording.crashes[:2])
            + str(recording.is_out_of_time)
            + str(len(recording.tape.nodes)),
        )
    return replace(report, warnings=(*report.warnings, *recording.warnings))
