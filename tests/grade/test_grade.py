import csv
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from classes import HELPERS, MAIN, NG, ON_BIAS, a_class, a_zip, doing, rows_in, snapshot
from manualbp.check import Report
from manualbp.grade.table import as_csv, row
from submissions import notebook, source


@pytest.mark.slow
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
    assert output.startswith("Found a plain folder: 9 students.")
    commonest, next_commonest = (group.split("\n") for group in output.strip().split("\n\n")[-2:])
    assert commonest[0].split() == ["2", "penalty-on-bias"] and commonest[-1].strip() == "=1+1; dee"
    assert next_commonest[0].split() == ["1", "derivative-formula-on-z"] and next_commonest[-1].strip() == "bob"
    assert list(rows["ann"])[-5:] == ["file", "student", "student_id", "score", "place"]
    assert [rows["ann"][key] for key in ("file", "student", "score")] == ["ann/ex4/main.py", "ann", "1"]
    assert rows["cyd"]["score"] == "" and "put it in a folder" in rows["needs_another.py"]["warnings"]
    feedback = (tmp_path / "out" / "bob.txt").read_text(encoding="utf-8")
    assert "derivative-formula-on-z" in feedback and "Fix" not in feedback
    assert snapshot(folder) == before and (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfsubmission,")
    cli("grade", folder, "--csv", folder / "b.csv")
    assert (folder / "b.csv").read_bytes() == (tmp_path / "a.csv").read_bytes()


@pytest.mark.slow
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


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
@pytest.mark.slow
def test_a_signal_keeps_the_rows_and_leaves_nothing_behind(tmp_path, request, number):
    former = signal.signal(number, signal.default_int_handler)  # under nohup, the child would ignore it too
    request.addfinalizer(lambda: signal.signal(number, former))
    files = {"a.txt": ""} | {f"{name}.py": doing("while True: pass") for name in "bcdefgh"}
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "manualbp", "grade", a_zip(tmp_path, files), "--timeout", "600"]
    with subprocess.Popen(
        [*command, "--csv", tmp_path / "a.csv", "--feedback", tmp_path],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as grading:
        process = psutil.Process(grading.pid)
        while not ((tmp_path / "a.txt.txt").exists() and process.children()) and grading.poll() is None:
            time.sleep(0.1)
        time.sleep(0.5)
        children = process.children(recursive=True)
        grading.send_signal(number)
        assert "7 still to check" in grading.communicate()[0] and grading.returncode == 128 + number
    assert list(rows_in(tmp_path / "a.csv")) == ["a.txt"]
    assert children and not any(child.is_running() for child in children)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\n=1", "＝1", "\t=1", "\r=1", "a;=1"])
def test_no_cell_is_a_formula(text):
    _, cells = csv.reader(as_csv([row(text, Report("unchecked", text, source=text), text, text)]).splitlines())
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


@pytest.mark.parametrize(
    "option, path",
    [
        ("--csv", "class/ann/data.csv"),
        ("--csv", "class/ann/new.csv"),
        ("--csv", "class/bob.csv"),
        ("--csv", "link.csv"),
        ("--feedback", "class/ann"),
        ("--feedback", "class/ann/feedback"),
        ("--feedback", "class/cyd"),
        ("--feedback", "linked"),
    ],
)
def test_results_never_go_over_a_submission(cli, tmp_path, option, path):
    folder = a_class(tmp_path, {"ann/a.py": NG, "ann/data.csv": "1,2", "bob.csv": "3,4", "cyd/ann.txt": "An essay"})
    (tmp_path / "link.csv").symlink_to(folder / "bob.csv")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / "ann.txt").symlink_to(folder / "cyd" / "ann.txt")
    before = snapshot(folder)
    status, output = cli("grade", folder, option, tmp_path / path)
    assert status == 2 and "left alone" in output and snapshot(folder) == before


def test_the_table_never_goes_over_the_download(cli, tmp_path):
    download = a_zip(tmp_path, {"a.py": NG})
    before = snapshot(tmp_path)
    assert cli("grade", download, "--csv", download)[0] == 2 and snapshot(tmp_path) == before


def test_results_inside_the_class_are_no_students_the_next_time(cli, tmp_path):
    folder = a_class(tmp_path, {"ann.pdf": "", "bob.pdf": ""})
    for _ in range(2):
        status, _ = cli("grade", folder, "--csv", folder / "a.csv", "--feedback", folder / "out" / "feedback")
        assert status == 0 and list(rows_in(folder / "a.csv")) == ["ann.pdf", "bob.pdf"]
