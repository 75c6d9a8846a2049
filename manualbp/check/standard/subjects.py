"""Code that has to be understood before it can be judged: a file in a child process, or a function in this one."""

import inspect
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manualbp.check.launch import child, file_request
from manualbp.check.options import Options
from manualbp.check.record import tape
from manualbp.check.record.tape import Tape
from manualbp.check.scripts.runs import Purpose, Run, Tries, try_scripts
from manualbp.check.scripts.same_call import SameCall, tape_of_call
from manualbp.check.source.code import Code
from manualbp.check.source.crashes import Crash
from manualbp.check.standard import bench
from manualbp.check.standard.arguments import Inputs
from manualbp.check.standard.attempt import Outcome
from manualbp.check.standard.candidates import find_plans
from manualbp.check.standard.plans import Plan
from manualbp.check.standard.routines import routines


@dataclass(frozen=True)
class Subject:
    plans: list[Plan]
    run: Callable[[Plan, Sequence[int], Inputs, bool], list[Outcome]]  # in these of the plan's forms, twice or once
    watch: Callable[[SameCall], Tape | None]
    try_scripts: Callable[[str], Tries]  # only the training entries that call this function, if one is named


@contextmanager
def file_subject(path: Path, target: str | None, options: Options) -> Iterator[Subject]:
    with child("manualbp.check.child.worker", options) as worker:
        file = file_request(path, options) | {"target": target}

        def loaded(name: str | None) -> Tape | None:
            if name is None:
                return None
            with worker.opened(name) as saved:
                return tape.load(saved)

        def run(plan: Plan, forms: Sequence[int], inputs: Inputs, twice: bool) -> list[Outcome]:
            reply = worker.ask(job="run", file=file, plan=plan, forms=list(forms), inputs=inputs, twice=twice)
            return [Outcome.from_dict(fields) for fields in reply]

        def watch(call: SameCall) -> Tape | None:
            return loaded(worker.ask(job="watch", file=file, call=call))

        def tries(calling: str) -> Tries:
            runs, crash = worker.ask(job="scripts", file=file, calling=calling)
            found = [Run(**run | {"purpose": Purpose(run["purpose"]), "tape": loaded(run["tape"])}) for run in runs]
            return Tries(found, crash and Crash.from_dict(crash))

        yield Subject([Plan.from_dict(fields) for fields in worker.ask(job="plans", file=file)], run, watch, tries)


def function_subject(function: Callable[..., Any]) -> Subject:
    """A function, a class or a method. Its globals are searched for a forward pass and a cost that go with it."""
    owner = type(function.__self__) if inspect.ismethod(function) else function
    name = getattr(owner, "__name__", type(owner).__name__)
    home = getattr(inspect.unwrap(owner.__init__ if inspect.isclass(owner) else owner), "__globals__", {})
    namespace = home if home.get(name) is owner else home | {name: owner}
    code = Code(lambda: namespace, [name])
    found = routines(code, name if owner is function else f"{name}.{function.__name__}")

    def run(plan: Plan, forms: Sequence[int], inputs: Inputs, twice: bool) -> list[Outcome]:
        every = plan.forms()
        with redirect_stdout(io.StringIO()):
            return bench.run(code, plan, [every[i] for i in forms], inputs, twice)

    return Subject(
        find_plans(code, found),
        run,
        lambda call: tape_of_call(namespace, call),
        lambda calling: try_scripts(code, found, calling=calling),
    )
