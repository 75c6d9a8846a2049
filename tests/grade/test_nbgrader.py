"""assert_correct in the test cell of an assignment that real nbgrader generates and marks."""

import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from classes import NG, ON_BIAS

pytestmark = pytest.mark.slow

TEST = "from manualbp.check import assert_correct\n\nassert_correct(nnCostFunction, hint='why')"
MARK = """
from nbgrader.api import Gradebook
from nbgrader.apps import NbGraderAPI
from traitlets.config import Config

api = NbGraderAPI(config=Config({"Execute": {"timeout": 300}}))  # the machine may be busy
assert api.generate_assignment("ex4")["success"]
for student in ["right", "wrong"]:
    assert api.autograde("ex4", student)["success"]
    with Gradebook("sqlite:///gradebook.db") as book:
        print(student, book.find_submission("ex4", student).score)
"""


def cell(text, name, **fields):
    flags = {"grade": False, "solution": False, "locked": False, "task": False, "schema_version": 3}
    return new_code_cell(text, metadata={"nbgrader": flags | {"grade_id": name} | fields})


def test_a_right_and_a_wrong_notebook(tmp_path):
    solution = f"### BEGIN SOLUTION\n{NG}### END SOLUTION"
    for folder, answer in {"source": solution, "submitted/right": NG, "submitted/wrong": ON_BIAS}.items():
        cells = [cell(answer, "answer", solution=True), cell(TEST, "test", grade=True, locked=True, points=5)]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
        (tmp_path / folder / "ex4").mkdir(parents=True)
        nbformat.write(new_notebook(cells=cells, metadata=kernel), tmp_path / folder / "ex4" / "ex4.ipynb")
    marked = subprocess.run([sys.executable, "-c", MARK], cwd=tmp_path, capture_output=True, text=True)
    assert marked.stdout.split() == ["right", "5.0", "wrong", "0.0"], marked.stderr

    def outputs(student):
        return nbformat.read(tmp_path / "autograded" / student / "ex4" / "ex4.ipynb", 4).cells[1].outputs

    assert outputs("right") == []
    (error,) = outputs("wrong")
    assert error.ename == "AssertionError" and error.evalue.startswith("WRONG")
    assert "penalty-on-bias" in error.evalue and "Fix:" not in error.evalue
