"""From all that a kernel has run to the notebook that its user sees."""

import pytest

from manualbp.cli.session import Cell, as_notebook

FORWARD = "def forward(x):\n    return np.tanh(x @ W + b) * 2 + 1 - 1"
WITH_RELU = FORWARD.replace("np.tanh", "relu")
TRAIN = "for _ in range(9):\n    W -= forward(X)"


@pytest.mark.parametrize(
    ("runs", "prompts"),
    [
        pytest.param([FORWARD, "b = 0", TRAIN], [1, 2, 3], id="run once from the top"),
        pytest.param([FORWARD, TRAIN, WITH_RELU], [3, 2], id="an edited cell keeps its place"),
        pytest.param([(FORWARD, "a"), TRAIN, ("forward = abs", "a")], [3, 2], id="however much it changes, by its id"),
        pytest.param([(FORWARD, "a"), (FORWARD, "b")], [1, 2], id="a copy is another cell"),
        pytest.param(
            ["W1 = rng.normal( size = ( 2 , 3 ) )", "W2 = rng.normal( size = ( 2 , 3 ) )"], [1, 2], id="twins"
        ),
        pytest.param([FORWARD, TRAIN, "relu = abs", WITH_RELU], [3, 4, 2], id="a cell added above"),
        pytest.param([FORWARD, "W = forward(1)", FORWARD], [3, 2], id="never above what it needs"),
        pytest.param([("def f(:", "a"), "%time x = 1", "", ("def f(): pass", "a")], [4, 2], id="not plain Python"),
    ],
)
def test_each_cell_counts_once_as_it_was_last_run(runs, prompts):
    cells = [Cell(number, *([run] if isinstance(run, str) else run)) for number, run in enumerate(runs, start=1)]
    assert [cell.number for cell in as_notebook(cells)] == prompts
