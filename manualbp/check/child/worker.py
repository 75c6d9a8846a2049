"""The child process: load one file, then answer requests for its plans and for calls, until the input ends."""

import os
import random
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from manualbp.check.call import bench
from manualbp.check.call.finding import find_plans
from manualbp.check.call.invoke import Inputs
from manualbp.check.call.plans import Plan
from manualbp.check.child import wire
from manualbp.check.source.code import Code
from manualbp.check.source.modules import load_definitions as load_python
from manualbp.check.source.octave import load_octave


def answer(code: Code, request: dict[str, Any]) -> Any:
    if "target" in request:
        return find_plans(code, request["target"])
    plan = Plan.from_dict(request["plan"])
    forms = plan.forms()
    return bench.run(code, plan, [forms[i] for i in request["forms"]], Inputs(**request["inputs"]), request["twice"])


def serve(path: Path, root: Path | None) -> None:
    # The user's code finds its input closed, and what it prints goes to standard error.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 - it is the one that their code draws from
    code = None
    for line in requests:
        try:
            code = code or (load_octave if path.suffix.lower() == ".m" else load_python)(path, root)
            reply = {"result": answer(code, wire.decode(line))}
        except BaseException as error:
            reply = {"unusable": bench.explain(error, code)}
        replies.write(wire.encode(reply))
        replies.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
