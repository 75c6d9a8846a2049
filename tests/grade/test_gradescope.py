import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from classes import HELPERS, LOOP, MAIN, NG, NO_SLOPE, zipped
from manualbp.check import Report
from manualbp.check.report.gradescope import as_gradescope
from manualbp.check.report.report import Part
from submissions import written

EXAMPLE = Path(__file__).parents[2] / "examples" / "gradescope"


def marks(results):
    return [(test["name"], test["score"], test["max_score"], test["status"]) for test in results["tests"]]


def test_each_part_is_a_test():
    parts = (Part("cost", "correct"), Part("<b>W</b>", "wrong"), Part("b", "correct"), Part("penalty", "correct"))
    results = json.loads(as_gradescope(Report("wrong", "It differs.", parts=parts), 10))
    assert results["score"] == 7.5 and "It differs." in results["output"]
    assert marks(results)[:2] == [("cost", 2.5, 2.5, "passed"), ("<b>W</b>", 0, 2.5, "failed")]
    assert {each["output_format"] for each in (results, *results["tests"])} == {"text"}


def test_unchecked_awaits_a_human(cli, tmp_path):
    status, _ = cli("check", tmp_path / "absent.py", "--gradescope", tmp_path / "results.json")
    results = json.loads((tmp_path / "results.json").read_text())
    assert status == 2 and results["score"] == 0 and marks(results) == [("backprop", 0, 100, "failed")]
    assert "awaits a human" in results["output"] and "no such file" in results["output"]


@pytest.mark.slow
@pytest.mark.parametrize("hint, named, fixed", [("where", False, False), ("why", True, False), ("fix", True, True)])
def test_it_follows_the_hint(cli, tmp_path, hint, named, fixed):
    results = tmp_path / "results.json"
    file = written(tmp_path / "a.py", LOOP.replace(*NO_SLOPE))
    status, _ = cli("check", file, "--gradescope", results, "--hint", hint)
    text = results.read_text()
    assert status == 1 and "line 13" in text
    assert ("hidden-derivative-missing" in text, "Fix:" in text) == (named, fixed)


def test_bad_input(cli, tmp_path):
    file = written(tmp_path / "a.py", NG)
    for arguments, words in [
        ([file, "--gradescope", file], "left alone"),
        ([file, "--gradescope", tmp_path / "absent" / "results.json"], "no such folder"),
        ([file, "--gradescope", tmp_path / "results.json", "--points", "nan"], "number of points"),
        ([file, "--points", 10], "without --gradescope"),
        (["--exec", "true", "--adapter", file], "is for a file"),
    ]:
        status, output = cli("check", *arguments)
        assert status == 2 and words in output
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == NG


def run_autograder(folder, manualbp):
    """On a stand-in for /autograder, as setup.sh would leave it. `manualbp` is the body of that command."""
    shutil.copytree(EXAMPLE, folder / "source")
    (folder / "results").mkdir()
    written(folder / "venv" / "bin" / "manualbp", f"#!/bin/sh\n{manualbp}\n").chmod(0o755)
    subprocess.run([shutil.copy(EXAMPLE / "run_autograder", folder)], check=True, capture_output=True)
    return json.loads((folder / "results" / "results.json").read_text())


@pytest.mark.slow
def test_the_example_autograder(tmp_path):
    written(tmp_path / "submission" / "helpers.py", HELPERS)
    (tmp_path / "submission" / "ex4.zip").write_bytes(zipped({"main.py": MAIN}))
    results = run_autograder(tmp_path, f'exec "{sys.executable}" -m manualbp "$@"')
    assert results["score"] == 100 and results["output"].startswith("CORRECT: submission/main.py")
    assert sum(test["score"] for test in results["tests"]) == pytest.approx(100)


def test_the_example_has_a_result_even_if_the_check_is_killed(tmp_path):
    results = run_autograder(tmp_path, "kill -9 $$")
    assert results["score"] == 0 and "awaits a human" in results["output"]
