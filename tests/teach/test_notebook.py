from pathlib import Path

import nbclient
import nbformat
import pytest

pytestmark = pytest.mark.slow

NOTEBOOK = Path(__file__).parents[2] / "examples" / "derivation.ipynb"
VERDICTS = "print([(report.verdict, [mistake.id for mistake in report.mistakes]) for report in Out.values()])"


def test_the_notebook_agrees_with_jax_and_then_is_caught_out():
    notebook = nbformat.read(NOTEBOOK, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(VERDICTS))
    outputs = [output for cell in nbclient.execute(notebook).cells for output in cell.get("outputs", [])]
    assert "".join(output.get("text", "") for output in outputs).count("agrees with JAX") == 13
    assert outputs[-1].text.strip() == str([("correct", []), ("wrong", ["derivative-of-activation"])])
