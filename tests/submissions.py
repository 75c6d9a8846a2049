"""Small backprops in each convention, from tests/check/code, and a way to break them by editing their text."""

import json
from pathlib import Path

CODE = Path(__file__).parent / "check" / "code"


def source(name, *edits):
    """The file's text, with each (old, new) replaced."""
    text = (CODE / name).read_text()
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
