import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("digits.py", "within its rounding bound"),
        ("xor.py", r"-> 0\.0\d\n.*-> (0\.9\d|1\.00)\n.*-> (0\.9\d|1\.00)\n.*-> 0\.0\d"),
        ("train_digits.py", r"accuracy: (97\.[5-9]|9[89]\.\d)%"),
        ("regression.py", r"error: 0\.(09|1[0-2])"),
    ],
)
def test_example(name, expected, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)
