"""Follow a program's real run while its tape is judged, and add what that shows to a `correct` report."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from manualbp.check.compare.watching import Recording, record
from manualbp.check.failure import Unusable, our_bug
from manualbp.check.learning.gaps import nan_in_data
from manualbp.check.learning.runs import Program, Run, program_of
from manualbp.check.learning.taps import Tap
from manualbp.check.options import Options
from manualbp.check.report.contents import Hindrance
from manualbp.check.report.place import quoted
from manualbp.check.report.report import Report

NOT_LEARNING = "Its gradient is right, but it does not learn."
HARDLY = "Its gradient is right, but it hardly learns."
NOT_FINITE = "Its gradient is right, but its loss does not stay finite."


class Follower:
    """To be closed, which ends a run that nobody has asked about."""

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options = path, options
        self._cancelled, self._pool = threading.Event(), ThreadPoolExecutor(1)
        self._gap: Hindrance | None = None
        self._started: Future[tuple[Recording, Program, Run] | None] | None = None

    def record(self) -> Recording:
        """The recording to judge. If the data hold NaN, it is made again with zeros in their place."""
        recording = record(self.path, self.options)
        if gap := nan_in_data(recording.tape):
            self._gap = gap
            return record(self.path, replace(self.options, fills_gaps=True))
        if self.options.learning and not (self.options.adapter or self.options.edited):
            self._started = self._pool.submit(self._follow, recording)
        return recording

    def _follow(self, recording: Recording) -> tuple[Recording, Program, Run] | None:
        program = program_of(self.path, recording.tape, replace(self.options, cancelled=self._cancelled))
        return (recording, program, program.run()) if program else None

    def added_to(self, report: Report) -> Report:
        if self._gap and (report.verdict != "correct" or not self.options.learning):
            said = self._gap.message + quoted([self._gap.place] if self._gap.place else [])
            is_reason = report.verdict == "unchecked"
            return replace(report, reason=f"{report.reason}\n{said}") if is_reason else report.with_warnings([said])
        if self._gap:
            return _hindered(report, NOT_FINITE, [self._gap])
        if report.verdict != "correct" or not self._started:
            return report
        try:
            return _explained(report, *followed) if (followed := self._started.result()) else report
        except Unusable:  # at full length it met a limit, which says nothing of its learning
            return report
        except Exception as error:  # the verdict stands
            return report.with_warnings([f"Its real run was not followed. {our_bug(error)}"])

    def close(self) -> None:
        self._cancelled.set()
        self._pool.shutdown()


def _explained(report: Report, recording: Recording, program: Program, run: Run) -> Report:
    from manualbp.check.learning.causes import causes  # which starts JAX

    # The taps were a guess. They count only if the loss that it descends is a standard one, at that very place.
    tape, verdict = recording.tape, next((each for each in recording.verdicts if each.steps and each.family), None)
    targets = verdict and verdict.steps[0].replayed.targets
    if not (verdict and targets) or all(tape.nodes[n].site != tape.nodes[program.meeting].site for n in targets.nodes):
        return report
    if run.has_erred and not (run.birth or run.stalls) and verdict.own_loss is not None:
        run = program.run([Tap.at(tape, verdict.own_loss, "own_loss")])  # 0·ln 0 is NaN, though the outputs are sound
    report = replace(report, losses=tuple(run.losses), steps_followed=run.steps)
    learning = causes(program, run, verdict) if run.birth or run.stalls else []
    summary = NOT_FINITE if run.birth else NOT_LEARNING if run.fails else HARDLY
    return _hindered(report, summary, learning) if learning else report


def _hindered(report: Report, summary: str, learning: list[Hindrance]) -> Report:
    return replace(report, reason=f"{summary} {learning[0].message}", learning=tuple(learning))
