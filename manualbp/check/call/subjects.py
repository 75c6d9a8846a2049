"""Code that has to be understood before it can be judged: a file in a child process, or a function in this one."""

import inspect
import io
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import manualbp
from manualbp.check.call import bench
from manualbp.check.call.finding import find_plans
from manualbp.check.call.invoke import Inputs, Outcome
from manualbp.check.call.plans import Plan
from manualbp.check.child import wire
from manualbp.check.child.process import Process
from manualbp.check.failure import Unusable
from manualbp.check.source.code import Code

ENVIRONMENT = {
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONDONTWRITEBYTECODE"], "1"),
    "PYTHONHASHSEED": "0",
    "PYTHONIOENCODING": "utf-8:replace",
    "MPLBACKEND": "Agg",
}


@dataclass(frozen=True)
class Subject:
    plans: list[Plan]
    run: Callable[[Plan, Sequence[int], Inputs, bool], list[Outcome]]  # in these of the plan's forms, twice or once


@contextmanager
def file_subject(
    path: Path, target: str | None, timeout: float, root: Path | None, cancelled: threading.Event
) -> Iterator[Subject]:
    search = [str(Path(manualbp.__file__).parents[1]), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    search = [os.path.abspath(folder) for folder in search[search[0].endswith("-packages") :] if folder]
    command = [
        sys.executable,
        "-P",
        "-m",
        "manualbp.check.child.worker",
        *(str(p.resolve()) for p in (path, root) if p),
    ]
    with tempfile.TemporaryDirectory(prefix="manualbp-", ignore_cleanup_errors=True) as scratch:
        environment = ENVIRONMENT | {"TMPDIR": scratch, "PYTHONPATH": os.pathsep.join(search)}
        process = Process(command, timeout, Path(scratch), environment, cancelled)

        def ask(convert: Callable[[Any], Any], **request: Any) -> list[Any]:
            line = process.ask(wire.encode(request))
            try:
                reply = wire.decode(line)
                if "unusable" in reply:
                    raise Unusable(reply["unusable"])
                return [convert(each) for each in reply["result"]]
            except (ValueError, TypeError, KeyError):
                raise Unusable("It writes into the checker's own pipe, or forks. Remove that.") from None

        def run(plan: Plan, forms: Sequence[int], inputs: Inputs, twice: bool) -> list[Outcome]:
            return ask(lambda fields: Outcome(**fields), plan=plan, forms=list(forms), inputs=inputs, twice=twice)

        try:
            yield Subject(ask(Plan.from_dict, target=target), run)
        finally:
            process.stop()


def function_subject(function: Callable[..., Any]) -> Subject:
    """A function, a class or a method. Its globals are searched for a forward pass and a cost that go with it."""
    owner = type(function.__self__) if inspect.ismethod(function) else function
    name = getattr(owner, "__name__", type(owner).__name__)
    home = getattr(inspect.unwrap(owner.__init__ if inspect.isclass(owner) else owner), "__globals__", {})
    namespace = home if home.get(name) is owner else home | {name: owner}
    code = Code(lambda: namespace, [name])

    def run(plan: Plan, forms: Sequence[int], inputs: Inputs, twice: bool) -> list[Outcome]:
        every = plan.forms()
        with redirect_stdout(io.StringIO()):
            return bench.run(code, plan, [every[i] for i in forms], inputs, twice)

    return Subject(find_plans(code, name if owner is function else f"{name}.{function.__name__}"), run)
