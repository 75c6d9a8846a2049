"""Which of a student's files is judged, where there are programs among them."""

import pytest

from classes import EARLY, LOOP, NETWORK, NG, NO_SLOPE, ON_BIAS, TRAINING, a_class, rows_in
from submissions import source, written

UNPENALISED = """\
from cost import *

weights, X, y = np.random.randn(26), np.random.randn(5, 3), np.array([1, 2, 1, 2, 2])
for _ in range(50):
    J, slopes = nnCostFunction(weights, 3, 4, 2, X, y, 0)
    weights = weights - 0.1 * slopes
"""


@pytest.mark.slow
def test_programs_and_their_modules(cli, tmp_path):
    files = {
        "no def/main.py": LOOP.replace(*NO_SLOPE),
        "no def/plots.py": "def plot(loss, gradient, layer):\n    pass",
        "package/main.py": "from src.network import *\n" + TRAINING,
        "package/src/network.py": NETWORK.replace(*EARLY),
        "never tries the penalty/main.py": UNPENALISED,
        "never tries the penalty/cost.py": ON_BIAS,
        "own adapter/a.py": source("adapter.py", ("def f(", "def adapter(")),
        "own adapter/backprop.py": ON_BIAS,
        "no data/ex4.py": "from cost import *\nX = np.load('absent.npy')  # backprop: delta, gradient, layer",
        "no data/cost.py": NG,
    }
    cli("grade", a_class(tmp_path, files), "--csv", tmp_path / "a.csv")
    rows = rows_in(tmp_path / "a.csv")
    assert {row["file"]: row["verdict"] for row in rows.values() if row["student"] != "package"} == {
        "no def/main.py": "wrong",
        "never tries the penalty/cost.py": "wrong",
        "own adapter/a.py": "correct",
        "no data/cost.py": "correct",
    }
    assert rows["no def"]["place"] == "main.py, line 13"
    assert rows["package"]["mistakes"] == "weights-updated-early" and "network.py, line 23" in rows["package"]["place"]


def test_arguments_go_to_the_program(cli, tmp_path):
    text = "import sys\nassert sys.argv[1:] == ['--json', '--', 'a b']\n" + LOOP
    file = written(tmp_path / "class" / "train.py", text)
    status, output = cli("check", file, "--hint", "why", "--", "--json", "--", "a b")
    assert status == 0 and output.startswith("CORRECT")
    assert "1 correct" in cli("grade", file.parent, "--", "--json", "--", "a b")[1]


def test_two_dashes_before_the_file_only_end_the_options(cli):
    for before in [[], ["--json"], ["--hint", "why"]]:
        assert "no such file" in cli("check", *before, "--", "-absent.py")[1]
