"""What the docs promise for Jupyter, in a real kernel, whose globals and streams are not a script's."""

import nbclient
import nbformat
import pytest

from submissions import notebook, source

pytestmark = pytest.mark.slow

SET_UP = """
import functools, time
import manualbp as mb
from manualbp.check import check
from manualbp.teach import explain
net, X, y, lam = mb.Network.random([2, 2, 1], seed=0), [[0, 1], [1, 1]], [1, 0], 3
"""
CELLS = {
    "set-up": SET_UP + source("adapter.py") + source("two_layer_net.py"),
    "function": "check(f)",
    "decorated": "check(functools.wraps(f)(lambda *arguments, **named: f(*arguments, **named)))",
    "class": "check(TwoLayerNet)",
    "crash": "def backprop(thetas, X, Y, lam):\n    return 1 / 0\ncheck(backprop)",
    "globals": "X, y, lam",
    "lesson": "explain(net, X, y, lam)",
    "training": "fit = mb.train(net, X, y, max_epochs=4, callback=lambda epoch: time.sleep(0.3))",
    "curves": "fit.history.plot();",
}


@pytest.fixture(scope="module")
def outputs():
    executed = nbclient.execute(nbformat.reads(notebook(*CELLS.values()), as_version=4), allow_errors=True)
    return {name: cell.outputs for name, cell in zip(CELLS, executed.cells, strict=True)}


def shown(outputs, kind="text/plain"):
    (output,) = outputs
    assert output.output_type != "error", output.evalue
    return output.data[kind]


@pytest.mark.parametrize("cell", ["function", "decorated", "class"])
def test_code_from_a_cell_is_checked(outputs, cell):
    assert shown(outputs[cell]).startswith("CORRECT")


def test_a_crash_quotes_the_line_of_the_cell(outputs):
    report = shown(outputs["crash"])
    assert report.startswith("UNCHECKED")
    assert "line 2:  return 1 / 0" in report


def test_checking_leaves_the_notebooks_variables_alone(outputs):
    assert shown(outputs["globals"]) == "([[0, 1], [1, 1]], [1, 0], 3)"


def test_the_lesson_shows_as_a_page(outputs):
    assert "math" in shown(outputs["lesson"], "text/html")


def test_training_shows_its_progress_and_its_curves(outputs):
    assert "/4" in "".join(output.text for output in outputs["training"])
    assert shown(outputs["curves"], "image/png")
