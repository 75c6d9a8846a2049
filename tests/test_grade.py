import csv
import signal
import subprocess
import sys
import time

import psutil
import pytest

from manualbp.check import Report
from manualbp.grade.table import as_csv, row
from submissions import notebook, source, written

NG = source("ng.py")
HELPERS, MAIN = NG[: NG.index("def nnCost")], "from helpers import *\n" + NG[NG.index("def nnCost") :]
ON_BIAS = source("ng.py", ("G[:, 1:] += lambda_ / m * T[:, 1:]", "G += lambda_ / m * T"))


def doing(line):
    return "import ctypes, os, sys\n" + source("ng.py", ("    m = X", f"    {line}\n    m = X"))


def a_class(folder, files):
    for name, text in files.items():
        written(folder / "class" / name, text)
    return folder / "class"


def rows_in(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {each["submission"]: each for each in csv.DictReader(file)}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_class(cli, tmp_path):
    files = {
        "Zoë.py": doing("open(__file__ + '.log', 'w').close()"),
        "=1+1.ipynb": notebook(ON_BIAS),
        "ann/ex4/main.py": MAIN,
        "ann/ex4/helpers.py": HELPERS,
        "ann/ex4/check_gradients.py": "def check(cost, gradient, layers):\n    return cost - gradient",
        "ann/.ipynb_checkpoints/old.ipynb": notebook(ON_BIAS),
        "bob/main.py": MAIN,
        "bob/helpers.py": HELPERS.replace("sigmoid(z) * (1 - sigmoid(z))", "z * (1 - z)"),
        "cyd/a.py": NG,
        "cyd/b.py": ON_BIAS,
        "dee/starter.py": NG.replace("range(m)", "range(0)"),
        "dee/mine.py": ON_BIAS,
        "eve/essay.txt": "",
        "helpers.py": HELPERS,
        "needs_another.py": MAIN,
        ".DS_Store": "",
        "__MACOSX/._a.py": "",
    }
    folder = a_class(tmp_path, files)
    before = snapshot(folder)
    status, output = cli("grade", folder, "--csv", tmp_path / "a.csv", "--feedback", tmp_path / "out", "--hint", "why")
    rows = rows_in(tmp_path / "a.csv")
    assert {name: (each["verdict"], each["mistakes"]) for name, each in rows.items()} == {
        "'=1+1.ipynb": ("wrong", "penalty-on-bias"),
        "ann": ("correct", ""),
        "bob": ("wrong", "derivative-formula-on-z"),
        "cyd": ("unchecked", ""),
        "dee": ("wrong", "penalty-on-bias"),
        "eve": ("unchecked", ""),
        "helpers.py": ("unchecked", ""),
        "needs_another.py": ("unchecked", ""),
        "Zoë.py": ("correct", ""),
    }
    assert "cyd/a.py is correct, cyd/b.py is wrong" in rows["cyd"]["reason"]
    assert [rows["dee"][key] for key in ("gradient", "gradient_with_penalty")] == ["correct", "wrong"]
    assert status == 0 and "9 submissions: 2 correct, 3 wrong, 4 unchecked" in output
    assert output.split()[-4:] == ["2", "penalty-on-bias", "1", "derivative-formula-on-z"]
    feedback = (tmp_path / "out" / "bob.txt").read_text(encoding="utf-8")
    assert "derivative-formula-on-z" in feedback and "Fix" not in feedback
    assert snapshot(folder) == before and (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfsubmission,")
    cli("grade", folder, "--csv", folder / "b.csv")
    assert (folder / "b.csv").read_bytes() == (tmp_path / "a.csv").read_bytes()


def test_misbehaviour_costs_no_one_else_anything(cli, tmp_path):
    lines = {
        "timed out": "while True: pass",
        "exit": "sys.exit()",
        "input": "input()",
        "floods": "while True: print('x' * 10**5)",
        "memory": "kept = [np.zeros(10**8) for _ in range(100)]",
        "crashed": "ctypes.string_at(0)",
    }
    folder = a_class(tmp_path, {"good.py": NG} | {f"{words}.py": doing(line) for words, line in lines.items()})
    cli("grade", folder, "--csv", tmp_path / "a.csv", "--timeout", 5)
    rows = rows_in(tmp_path / "a.csv")
    assert rows.pop("good.py")["verdict"] == "correct" and len(rows) == len(lines)
    assert all(each["verdict"] == "unchecked" and name[:-3] in each["reason"] for name, each in rows.items())


def test_an_octave_folder(cli, program, tmp_path):
    program("octave")
    files = {
        "ex4/nnCostFunction.m": source("nnCostFunction.m"),
        "ex4/ex4.m": "% backpropagation: the cost, delta and gradient of the hidden layer\nclear",
        "ex4/checkNNGradients.m": "function checkNNGradients(lambda)\n% backpropagation: cost, gradient, layer\nend",
        "ex2/costFunction.m": "function [J, grad] = costFunction(theta, X, y)\nJ = 0; grad = theta;\nend",
    }
    assert "1 correct" in cli("grade", a_class(tmp_path, {f"ann/{name}": text for name, text in files.items()}))[1]


def test_ctrl_c_keeps_the_rows_and_leaves_no_process(tmp_path):
    folder = a_class(tmp_path, {"a.py": NG} | {f"{name}.py": doing("while True: pass") for name in "bcdefgh"})
    command = [sys.executable, "-m", "manualbp", "grade", folder, "--csv", tmp_path / "a.csv", "--feedback", tmp_path]
    with subprocess.Popen([*command, "--timeout", "600"], stdout=subprocess.PIPE, text=True) as grading:
        while not (tmp_path / "a.py.txt").exists() and grading.poll() is None:
            time.sleep(0.1)
        time.sleep(1)
        children = psutil.Process(grading.pid).children(recursive=True)
        grading.send_signal(signal.SIGINT)
        assert "7 still to check" in grading.communicate()[0] and grading.returncode == 130
    assert list(rows_in(tmp_path / "a.csv")) == ["a.py"]
    assert children and not any(child.is_running() for child in children)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\n=1", "＝1", "\t=1", "\r=1", "a;=1"])
def test_no_cell_is_a_formula(text):
    _, cells = csv.reader(as_csv([row(text, Report("unchecked", text, source=text))]).splitlines())
    assert not any(part.strip().startswith(tuple("=+-@＝")) for cell in cells for part in cell.split(";"))


def test_bad_input(cli, tmp_path):
    folder = a_class(tmp_path, {"a.py": NG})
    (tmp_path / "empty").mkdir()
    for arguments, words in [
        ([tmp_path / "absent"], "No such file"),
        ([tmp_path / "empty"], "is empty"),
        ([folder / "a.py"], "is a file"),
        ([folder, "--feedback", folder], "folder of its own"),
        ([folder, "--csv", tmp_path / "absent" / "a.csv"], "no such folder"),
    ]:
        status, output = cli("grade", *arguments)
        assert status == 2 and words in output
