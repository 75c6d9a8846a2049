"""Small backprops in each convention, from tests/check/code, and a way to break them by editing their text."""

import ast
import builtins
import json
import linecache
import random
import sys
import warnings
from contextlib import ExitStack, suppress
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import numpy as np
import pytest

from manualbp.check.compare.summary import report_on_tape
from manualbp.check.record.pacing import Enough
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.rewrite import install_hooks, rewritten
from manualbp.verify.pins import Pins

CASES = Path(__file__).parent / "check" / "cases"
CODE = Path(__file__).parent / "check" / "code"


def source(name, *edits):
    """The file's text, with each (old, new) replaced."""
    return edited((CODE / name).read_text(), *edits)


def edited(text, *edits):
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new)
    return text


def loaded(text, name):
    namespace = {"__name__": "submission"}
    exec(compile(text, "submission.py", "exec"), namespace)
    return namespace[name]


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def notebook(*cells):
    code = [{"cell_type": "code", "source": c, "metadata": {}, "outputs": [], "execution_count": None} for c in cells]
    return json.dumps({"cells": code, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def named(report):
    return {(mistake.id, mistake.where) for mistake in report.mistakes}


def cases(folder):
    """Small files as people write them, each with its verdict and its faulty lines."""
    listed = json.loads((CASES / folder / "cases.json").read_text(encoding="utf-8"))
    return [pytest.param(CASES / folder / case["file"], case, id=case["file"]) for case in listed]


def watched(text, **pins):
    """The watch route alone, in this process, which spares the start of a child."""
    recorder = Recorder()
    recorder.below = sys._getframe()
    linecache.cache["train.py"] = (len(text), None, text.splitlines(keepends=True), "train.py")
    tree = ast.Module([rewritten(statement) for statement in ast.parse(text).body], [])
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    main, others = ModuleType("__main__"), sys.modules["__main__"]
    with patch.dict(vars(builtins)), suppress(Enough), warnings.catch_warnings(action="ignore"), ExitStack() as stack:
        stack.callback(sys.modules.update, __main__=others)
        sys.modules["__main__"] = main  # or its classes would be taken for pytest's
        install_hooks(recorder)
        exec(compile(tree, "train.py", "exec"), vars(main))
    return report_on_tape(recorder.tape, "train.py", Pins(**pins))


def line_of(text, words):
    [number] = [n for n, line in enumerate(text.splitlines(), start=1) if words in line]
    return number
