"""Files as people really write and save them."""

import json

import pytest

from manualbp.check import check
from manualbp.verify import Case
from submissions import named, notebook, source, written

NG = source("ng.py")
BIAS_PENALISED = ("G[:, 1:] += lambda_ / m * T[:, 1:]", "G += lambda_ / m * T")
SCRIPT = """
import not_installed
import matplotlib.pyplot as plt
from scipy.io import loadmat
data = loadmat("ex4data1.mat")
open(__file__ + ".ran", "w").close()
plt.show()
while True:
    pass
"""


def test_the_definitions_run_and_the_script_does_not(tmp_path):
    helpers, main = NG.split("def nnCostFunction")
    written(tmp_path / "helpers.py", helpers + SCRIPT)
    report = check(written(tmp_path / "ex4.py", f"from helpers import *\n{SCRIPT}\ndef nnCostFunction{main}"))
    assert report, report
    assert {path.name for path in tmp_path.iterdir()} == {"helpers.py", "ex4.py"}


def test_a_notebook_is_judged_by_its_last_definition(tmp_path):
    cells = ["%matplotlib inline\n!pip install x\nimport numpy as np", "%%bash\nls", NG, "oops (", SCRIPT]
    assert check(written(tmp_path / "ex4.ipynb", notebook(*cells)))
    report = check(written(tmp_path / "ex4.ipynb", notebook(*cells, source("ng.py", BIAS_PENALISED))))
    assert named(report) == {("penalty-on-bias", "gradient")}


def test_a_broken_last_definition_is_not_excused_by_an_earlier_one(tmp_path):
    report = check(written(tmp_path / "ex4.ipynb", notebook(NG, NG.replace("range(m):", "range(m)"))))
    assert report.verdict == "unchecked" and "code cell 2, line 20" in report.reason


@pytest.mark.parametrize(("encoding", "head"), [("utf-8-sig", "# Übung"), ("cp1252", "# coding: cp1252\nübung = 4")])
def test_encodings_and_line_ends(encoding, head, tmp_path):
    (path := tmp_path / "übung 4.py").write_bytes(f"{head}\n{NG}".replace("\n", "\r\n").encode(encoding))
    assert check(path)


def test_naming_a_function(tmp_path):
    other = source("ng.py", BIAS_PENALISED, ("nnCostFunction", "second"))
    path = written(tmp_path / "two.py", NG + other)
    assert check(f"{path}:nnCostFunction")
    assert check(f"{path}:second").verdict == "wrong"
    assert "It has: sigmoid, slope, nnCostFunction, second" in check(f"{path}:third").reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.py", "", "No backprop was found"),
        ("a.py", "class Net:\n    def backward(self):\n        pass", "def adapter(thetas, X, Y, lam)"),
        ("a.py", NG.replace("range(m)", "range(0)"), "starter"),
        ("a.py", NG + "print 'done'", "Python 2"),
        ("a.py", NG.replace("range(m)", "xrange(m)"), "Python 2"),
        ("a.py", NG.replace("range(m):", "range(m)"), "a.py, line 20"),
        ("a.py", NG.replace("slope(z2)", "slope(z)"), "a.py, line 28"),
        ("a.py", "import absent\n" + NG.replace("np.exp", "absent.exp"), "needs the module absent"),
        ("a.ipynb", notebook("x = 1", NG.replace("slope(z2)", "[][0]")), "code cell 2, line 28"),
        ("a.ipynb", NG, "not a readable notebook"),
        ("a.py", "#" * 3 * 2**20, "limit of 2 MB"),
        ("a.c", "int main() {}", "--exec"),
    ],
    ids=range(12),
)
def test_unchecked_with_the_reason(name, text, words, tmp_path):
    report = check(written(tmp_path / name, text))
    assert report.verdict == "unchecked" and words in report.reason, report


def test_exit_codes_and_json(cli, tmp_path):
    paths = [written(tmp_path / "a.py", NG), written(tmp_path / "b.py", source("ng.py", BIAS_PENALISED)), "absent.py"]
    for expected, (path, verdict) in enumerate(zip(paths, ["correct", "wrong", "unchecked"], strict=True)):
        status, output = cli("check", path, "--json")
        fields = json.loads(output)
        assert (status, fields["verdict"]) == (expected, verdict) and fields["reason"]
        assert [list(m) for m in fields["mistakes"]] == [["id", "where", "message", "fix"]] * (verdict == "wrong")


@pytest.mark.slow
def test_the_saved_case_is_small_and_fails(cli, tmp_path):
    path = written(tmp_path / "b.py", source("ng.py", BIAS_PENALISED))
    _, output = cli("check", path, "--save-case", tmp_path / "case.json")
    case = Case.from_json((tmp_path / "case.json").read_text())
    assert (case.sizes, len(case.X)) == ((1, 1, 2), 1)
    assert case.lam and any(theta[:, 0].any() for theta in case.thetas)
    assert len(output.partition("\nChange b.py")[0].splitlines()) <= 30
    assert cli("check", path, "--save-case", path)[0] == 2 and path.read_text() == source("ng.py", BIAS_PENALISED)


@pytest.mark.slow
def test_hints(cli, tmp_path):
    path = written(tmp_path / "b.py", source("ng.py", BIAS_PENALISED))
    for hint, shown in [("where", []), ("why", ["penalty-on-bias"]), ("fix", ["penalty-on-bias", "[:, 1:]"])]:
        for more in ([], ["--json"]):
            _, output = cli("check", path, "--hint", hint, *more)
            assert [words for words in ("penalty-on-bias", "[:, 1:]") if words in output] == shown


def test_the_users_text_stays_text(cli, tmp_path):
    path = written(tmp_path / "\x1b[2J.py", NG.replace("m = X.shape[0]", "raise ValueError(chr(27) + '[31m')"))
    _, output = cli("check", path)
    assert "\x1b" not in output and r"\x1b[31m" in output


@pytest.mark.slow
def test_octave(program, tmp_path):
    program("octave")
    text = source("nnCostFunction.m", ("  g = @(z) 1 ./ (1 + exp(-z));\n", ""))
    written(tmp_path / "g.m", "function a = g(z)\n  a = 1 ./ (1 + exp(-z))\nend\n")  # and it prints
    written(tmp_path / "reshape_all.m", "exit")
    assert check(written(tmp_path / "nnCostFunction.m", text))
    report = check(written(tmp_path / "my solution (1).m", text.replace("R2(:, 1) = 0", "R2(1, :) = 0")))
    assert named(report) == {("penalty-skips-first-row", "cost"), ("penalty-skips-first-row", "gradient")}
    for old, new, words in [
        ("h - Y", "h - nope", "line 14"),
        ("h - Y", "(h - Y", "line 1"),
        ("d3 =", "exit;", "Octave"),
    ]:
        report = check(written(tmp_path / "nnCostFunction.m", text.replace(old, new)))
        assert report.verdict == "unchecked" and words in report.reason, report


def test_without_octave(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no octave on the PATH" in check(written(tmp_path / "f.m", source("nnCostFunction.m"))).reason
