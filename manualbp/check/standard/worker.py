"""The jobs that run the user's code. As a child process, it loads one file and does them until its input ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from manualbp.check.calls.arguments import Inputs
from manualbp.check.calls.forms import Form
from manualbp.check.calls.plans import Plan
from manualbp.check.calls.routines import Routines, routines
from manualbp.check.child import streams, wire
from manualbp.check.child.bounds import confine
from manualbp.check.child.guard import guard
from manualbp.check.child.libraries import with_hook
from manualbp.check.record import tape
from manualbp.check.record.plots import skip_plots_and_pauses
from manualbp.check.scripts.runs import Run, guessed_runs
from manualbp.check.scripts.script import Script, recorded
from manualbp.check.source.modules import load_definitions, offer_submission
from manualbp.check.source.octave import load_octave
from manualbp.check.standard.candidates import course_plans
from manualbp.check.standard.outcomes import Outcome, outcomes


@dataclass(frozen=True)
class Worker:
    found: Routines

    def plans(self) -> list[Plan]:
        return course_plans(self.found)

    def run(self, plan: Plan, forms: Sequence[Form], inputs: Inputs, twice: bool) -> list[Outcome]:
        return outcomes(self.found.code, plan, forms, inputs, twice)

    def watch(self, script: Script) -> tape.Tape | None:
        result = recorded(self.found.code.namespace(), script)
        return result if isinstance(result, tape.Tape) else None

    def guess(self, judged: str) -> list[Run]:
        return guessed_runs(self.found, judged)


@cache
def load(path: str, root: str | None, adapter: str | None, readable: str | None, target: str | None) -> Worker:
    file, folder, scratch = Path(path), Path(root) if root else None, Path.cwd()
    allowed = readable.split("\0") if readable else None
    if file.suffix.lower() == ".m":
        confine(file, allowed, scratch)
        return Worker(routines(load_octave(file, folder), target))
    seen_as = guard(Path(adapter or path), allowed, scratch).seen_as
    skip_plots_and_pauses()
    if adapter:
        offer_submission(file, folder, seen_as, with_hook)
        file, folder, target = Path(adapter), None, "adapter"
    return Worker(routines(load_definitions(file, folder, seen_as, with_hook), target))


def _sendable(result: Any, scratch: Path) -> Any:
    """With each tape saved, and the name of its file in its place."""
    if isinstance(result, list):
        return [_sendable(each, scratch) for each in result]
    if isinstance(result, Run):
        return vars(result) | {"tape": _sendable(result.tape, scratch)}
    if isinstance(result, tape.Tape):
        return tape.saved_in(scratch, result)
    return result


def _answer(scratch: Path, request: dict[str, Any]) -> Any:
    return _sendable(wire.unpacked(request["job"])(load(**request["file"])), scratch)


if __name__ == "__main__":
    streams.serve(partial(_answer, Path.cwd()), keeps_printing=True)
