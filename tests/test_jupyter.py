"""What the docs promise for Jupyter, in a real kernel, whose globals and streams are not a script's."""

import json
from pathlib import Path

import nbclient
import nbformat
import pytest
from jupyter_client.manager import run_kernel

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
    "crash": "\n\ndef backprop(thetas, X, Y, lam):\n    return 1 / 0\ncheck(backprop)",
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
    assert "In [5], line 4:  return 1 / 0" in report


def test_checking_leaves_the_notebooks_variables_alone(outputs):
    assert shown(outputs["globals"]) == "([[0, 1], [1, 1]], [1, 0], 3)"


def test_the_lesson_shows_as_a_page(outputs):
    assert "math" in shown(outputs["lesson"], "text/html")


def test_training_shows_its_progress_and_its_curves(outputs):
    assert "/4" in "".join(output.text for output in outputs["training"])
    assert shown(outputs["curves"], "image/png")


def run_cell(kernel, code, cell, deleted=()):
    """As JupyterLab sends it. Returns the result by its media type, and what was printed."""
    request = {"code": code, "silent": False, "store_history": True}
    message = kernel.session.msg("execute_request", request, metadata={"cellId": cell, "deletedCells": list(deleted)})
    kernel.shell_channel.send(message)
    result = {"printed": ""}
    while True:
        output = kernel.get_iopub_msg(timeout=240)
        if output["parent_header"].get("msg_id") == message["msg_id"]:
            content = output["content"]
            result |= content.get("data", {}) | {"printed": result["printed"] + content.get("text", "")}
            if content.get("execution_state") == "idle":
                return result


def test_the_magic_checks_the_notebook_as_it_now_stands(tmp_path):
    script = (Path(__file__).parents[1] / "examples" / "train.py").read_text().replace("5000", "50")
    start, loop = script.replace("size=(2, 4)", "size=json.load(open('size.json'))").split("for _")
    stale, hidden_error = "    W2 -= hidden.T @ error\n", "    W1 -= X.T"
    mended = loop.replace(stale, "").replace(hidden_error, stale + hidden_error)
    (tmp_path / "size.json").write_text(json.dumps([2, 4]))
    with run_kernel(cwd=tmp_path) as kernel:
        run_cell(kernel, "import json\n" + start, "start")
        run_cell(kernel, "%load_ext manualbp", "load")
        run_cell(kernel, "\nfor _" + loop, "loop")
        wrong = run_cell(kernel, "%check --hint where", "check")
        run_cell(kernel, "1 / 0", "slip")
        run_cell(kernel, "for _" + mended, "loop", deleted=["slip"])
        right = run_cell(kernel, "%check", "check")
        refused = run_cell(kernel, "%check --hint all", "check")
    assert wrong["text/plain"].startswith("WRONG: this notebook.") and "Fix:" not in wrong["text/plain"]
    assert "In [3], line 9\n    hidden_error = error @ W2.T" in wrong["text/plain"]
    assert "<b>In [3], line 9</b>" in wrong["text/html"] and ".ipynb" not in wrong["text/html"]
    assert right["text/plain"].startswith("CORRECT") and "ZeroDivisionError" not in right["text/plain"]
    assert refused["printed"].startswith("UsageError: argument --hint: invalid choice: 'all'")
    assert [path.name for path in tmp_path.iterdir()] == ["size.json"]
