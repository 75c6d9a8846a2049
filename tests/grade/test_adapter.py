"""The instructor's adapter, on the worked class of docs/grading.md, whose output tests/test_docs.py compares."""

import json
import shutil
from pathlib import Path

import pytest

from classes import a_class, rows_in
from manualbp.check import Report
from manualbp.check.failure import Cause
from manualbp.grade.adapter import ENOUGH, names_wanted, unless_faulty
from submissions import written

EXAMPLE = Path(__file__).parents[2] / "examples" / "class"
ADAPTER, SCRIPT, CLASS = EXAMPLE / "adapter.py", EXAMPLE / "train.py", EXAMPLE / "submissions"
NO_PENALTY, TWICE = CLASS / "delta_104_9004_ex4.py", CLASS / "bravo_LATE_102_9008_ex4.py"


def test_the_docs_quote_the_adapter():
    assert ADAPTER.read_text().split("\n\n", 1)[1] in (EXAMPLE.parents[1] / "docs" / "grading.md").read_text("utf-8")


def test_a_training_script_points_into_the_students_file(cli, tmp_path):
    cli("grade", CLASS, "--adapter", SCRIPT, "--csv", tmp_path / "a.csv")
    rows = rows_in(tmp_path / "a.csv", "student")
    assert [rows[name]["verdict"] for name in ("alpha", "echo")] == ["correct", "unchecked"]
    assert [rows[name]["place"] for name in ("bravo", "charlie")] == [
        "ex4.py, line 17",
        "ex4.ipynb, code cell 3, line 10",
    ]
    assert 0 < float(rows["bravo"]["score"]) < 1 and rows["echo"]["reason"].startswith("It has no cost_and_slopes")


@pytest.mark.slow
def test_a_penalty_is_expected_unless_the_assignment_has_none(cli):
    status, output = cli("check", NO_PENALTY, "--adapter", ADAPTER, "--json")
    assert status == 1 and {mistake["id"] for mistake in json.loads(output)["mistakes"]} == {"penalty-missing"}
    assert cli("check", NO_PENALTY, "--adapter", ADAPTER, "--no-penalty")[0] == 0


def test_the_file_with_the_assignments_names_is_chosen_and_the_adapter_is_no_student(cli, tmp_path):
    files = {"ann/a.py": TWICE.read_text(), "ann/backprop.py": "def backward(delta, grad, layer): ...", "bob/a.pdf": ""}
    folder = a_class(tmp_path, files)
    cli("grade", folder, "--adapter", shutil.copy(ADAPTER, folder), "--csv", tmp_path / "a.csv")
    rows = rows_in(tmp_path / "a.csv")
    assert list(rows) == ["ann", "bob"] and (rows["ann"]["file"], rows["ann"]["verdict"]) == ("ann/a.py", "wrong")


@pytest.mark.slow
@pytest.mark.parametrize(
    "adapter, old, new, words",
    [
        (ADAPTER, "def adapter", "df adapter", "syntax error"),
        (ADAPTER, "import submission", "", "never imports submission"),
        (ADAPTER, "theta[:, 0]", "thta[:, 0]", "thta"),
        (ADAPTER, "submission.cost_and_slopes", "submission.cost_and_slops", "cost_and_slops"),
        (ADAPTER, "import numpy", "import nunpy", "nunpy"),
        (ADAPTER, "return cost, [", "cost, [", "worked on none"),
        (SCRIPT, "rng.integers", "rng.integer", "integer"),
    ],
)
def test_a_faulty_adapter_is_reported_once(cli, tmp_path, adapter, old, new, words):
    folder = a_class(tmp_path, {"ann.py": TWICE.read_text(), "bob.py": TWICE.read_text()})
    faulty = written(tmp_path / "mine.py", adapter.read_text().replace(old, new))
    status, output = cli(
        "grade", folder, "--adapter", faulty, "--csv", tmp_path / "a.csv", "--feedback", tmp_path / "f"
    )
    assert status == 2 and output.count(f"The adapter {faulty}") == 1 and words in output
    assert not (tmp_path / "a.csv").exists() and not list(tmp_path.glob("f/*"))


def test_whose_fault_it_is():
    failed, judged = Report("unchecked", "", cause=Cause.ADAPTER), Report("wrong", "")
    for reports in [[failed] * 5 + [judged] + [failed] * 100, [failed, Report("unchecked", "")]]:
        assert list(unless_faulty(ADAPTER, enumerate(reports))) == list(enumerate(reports))
    results = enumerate([failed] * 120)
    with pytest.raises(ValueError, match=f"failed on {ENOUGH} of the {ENOUGH}"):
        next(unless_faulty(ADAPTER, results))
    assert len(list(results)) == 120 - ENOUGH


def test_the_names_that_an_adapter_asks_for(tmp_path):
    text = "import submission as s, os\nfrom submission import a, b as c\nfrom submission import *\ns.d.e(os.f)"
    assert names_wanted(written(tmp_path / "adapter.py", text)) == {"a", "b", "d"}
