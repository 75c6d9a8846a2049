"""The child process of the call route: load one file's definitions, and answer requests until the input ends."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from manualbp.check.child import streams, wire
from manualbp.check.child.bounds import confine
from manualbp.check.child.guard import guard
from manualbp.check.child.libraries import with_hook
from manualbp.check.record import tape
from manualbp.check.record.plots import skip_plots_and_pauses
from manualbp.check.scripts.runs import try_scripts
from manualbp.check.scripts.same_call import SameCall, tape_of_call
from manualbp.check.source.code import Code
from manualbp.check.source.crashes import crash_of
from manualbp.check.source.modules import load_definitions, offer_submission
from manualbp.check.source.octave import load_octave
from manualbp.check.standard import bench
from manualbp.check.standard.arguments import Inputs
from manualbp.check.standard.candidates import find_plans
from manualbp.check.standard.plans import Plan
from manualbp.check.standard.routines import Routines, routines


@dataclass(frozen=True)
class Loaded:
    code: Code
    routines: Routines
    scratch: Path

    def saved(self, recorded: tape.Tape | None) -> str | None:
        if recorded is None:
            return None
        with NamedTemporaryFile(dir=self.scratch, delete=False) as file:
            tape.save(recorded, file)
        return Path(file.name).name


@cache
def load(path: str, root: str | None, adapter: str | None, readable: str | None, target: str | None) -> Loaded:
    file, folder, scratch = Path(path), Path(root) if root else None, Path.cwd()
    allowed = readable.split("\0") if readable else None
    if file.suffix.lower() == ".m":
        confine(file, allowed, scratch)
        code = load_octave(file, folder)
        return Loaded(code, routines(code, target), scratch)
    seen_as = guard(Path(adapter or path), allowed, scratch).seen_as
    skip_plots_and_pauses()
    if adapter:
        offer_submission(file, folder, seen_as, with_hook)
        file, folder, target = Path(adapter), None, "adapter"
    code = load_definitions(file, folder, seen_as, with_hook)
    return Loaded(code, routines(code, target), scratch)


def answer(request: dict[str, Any]) -> Any:
    loaded = load(**request["file"])
    match request["job"]:
        case "plans":
            return find_plans(loaded.code, loaded.routines)
        case "watch":
            return loaded.saved(tape_of_call(loaded.code.namespace(), SameCall.from_dict(request["call"])))
        case "scripts":
            tries = try_scripts(loaded.code, loaded.routines, calling=request["calling"])
            return [[vars(run) | {"tape": loaded.saved(run.tape)} for run in tries.runs], tries.crash]
    plan = Plan.from_dict(request["plan"])
    forms = plan.forms()
    inputs = Inputs(**request["inputs"])
    return bench.run(loaded.code, plan, [forms[i] for i in request["forms"]], inputs, request["twice"])


def serve() -> None:
    requests, replies = streams.take_over(keeps_printing=True)
    for line in requests:
        try:
            reply = {"result": answer(wire.decode(line))}
        except BaseException as error:
            crash = crash_of(error, is_from_our_code=True)
            reply = {"unusable": str(crash), "cause": crash.cause}
        replies.write(wire.encode(reply))
        replies.flush()


if __name__ == "__main__":
    serve()
