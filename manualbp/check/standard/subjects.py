"""Code that has to be understood before it can be judged: a file in a child process, or a function in this one."""

import inspect
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from operator import methodcaller
from pathlib import Path
from typing import Any

from manualbp.check.calls.arguments import Inputs
from manualbp.check.calls.forms import Form
from manualbp.check.calls.plans import Plan
from manualbp.check.calls.routines import routines
from manualbp.check.child import wire
from manualbp.check.launch import child, file_request
from manualbp.check.options import Options
from manualbp.check.record import tape
from manualbp.check.scripts.runs import Purpose, Run
from manualbp.check.scripts.script import Script
from manualbp.check.source.code import Code
from manualbp.check.standard.outcomes import Outcome
from manualbp.check.standard.worker import Worker


@dataclass(frozen=True)
class Subject:
    """The jobs of a Worker, wherever that is."""

    plans: list[Plan]
    run: Callable[[Plan, Sequence[Form], Inputs, bool], list[Outcome]]
    watch: Callable[[Script], tape.Tape | None]
    guess: Callable[[str], list[Run]]


@contextmanager
def file_subject(path: Path, target: str | None, options: Options) -> Iterator[Subject]:
    with child("manualbp.check.standard.worker", options) as worker:
        file = file_request(path, options) | {"target": target}

        def ask(job: str, *arguments: object) -> Any:
            return worker.ask(file=file, job=wire.packed(methodcaller(job, *arguments)))

        def loaded(name: str | None) -> tape.Tape | None:
            if name is None:
                return None
            with worker.opened(name) as saved:
                return tape.load(saved)

        def run_of(fields: dict[str, Any]) -> Run:
            fields |= {"plan": Plan.from_dict(fields["plan"]), "purpose": Purpose(fields["purpose"])}
            return replace(Run(**fields), tape=loaded(fields["tape"]))

        yield Subject(
            [Plan.from_dict(fields) for fields in ask("plans")],
            lambda *arguments: [Outcome.from_dict(fields) for fields in ask("run", *arguments)],
            lambda script: loaded(ask("watch", script)),
            lambda judged: [run_of(fields) for fields in ask("guess", judged)],
        )


def function_subject(function: Callable[..., Any]) -> Subject:
    """A function, a class or a method. Its globals are searched for a forward pass and a cost that go with it."""
    owner = type(function.__self__) if inspect.ismethod(function) else function
    name = getattr(owner, "__name__", type(owner).__name__)
    home = getattr(inspect.unwrap(owner.__init__ if inspect.isclass(owner) else owner), "__globals__", {})
    namespace = home if home.get(name) is owner else home | {name: owner}
    target = name if owner is function else f"{name}.{function.__name__}"
    worker = Worker(routines(Code(lambda: namespace, [name]), target))

    def run(*arguments: Any) -> list[Outcome]:
        with redirect_stdout(io.StringIO()):
            return worker.run(*arguments)

    return Subject(worker.plans(), run, worker.watch, worker.guess)
