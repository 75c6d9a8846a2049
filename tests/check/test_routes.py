"""Whole files through both routes, in a child process, as users give them."""

import ast
import builtins
import json

import numpy as np
import pytest

from manualbp import Activation
from manualbp.check import check, checking
from manualbp.check.failure import Cause
from submissions import CASES, cases, edited, line_of, loaded, named, notebook, source, written

SCRIPT = source("script.py")
FAULT = ("slope(z1)", "slope(a1)")


@pytest.mark.parametrize(("path", "case"), cases("modules"))
@pytest.mark.slow
def test_modules_with_no_script(path, case, program):
    if path.suffix == ".m":
        program("octave")
    report = check(path)
    assert report.verdict == case["verdict"], report
    assert not case["lines"] or min(abs(p.line - line) for p in report.places[:2] for line in case["lines"]) <= 1


def renamed(text):
    """Every name that the file itself gives, in a way that says nothing."""
    tree = ast.parse(text)
    nodes = list(ast.walk(tree))
    own = [n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)]
    own += [n.arg for n in nodes if isinstance(n, ast.arg)]
    own += [
        getattr(n, "id", None) or n.attr
        for n in nodes
        if isinstance(n, ast.Name | ast.Attribute) and isinstance(n.ctx, ast.Store)
    ]
    kept = {*dir(builtins), *dir(np), *dir(np.ndarray), *dir(dict), "__init__"}
    new = {name: f"q{'qzv'[i % 3] * (1 + i // 3)}" for i, name in enumerate(dict.fromkeys(own)) if name not in kept}
    for node in nodes:
        for field in ("name", "arg", "id", "attr"):
            if getattr(node, field, None) in new:
                setattr(node, field, new[getattr(node, field)])
    return ast.unparse(tree)


@pytest.mark.slow
def test_with_meaningless_names_no_verdict_turns_and_most_stay(tmp_path):
    listed = [c for c in json.loads((CASES / "modules" / "cases.json").read_text()) if c["file"].endswith(".py")]
    pairs = {
        case["file"]: (
            case["verdict"],
            check(written(tmp_path / "q.py", renamed((CASES / "modules" / case["file"]).read_text()))).verdict,
        )
        for case in listed
    }
    assert all(got in (wanted, "unchecked") for wanted, got in pairs.values()), pairs
    assert sum(wanted == got for wanted, got in pairs.values()) >= len(pairs) / 2, pairs


def test_a_program_of_several_modules_that_writes_plots_and_takes_arguments(cli, tmp_path):
    helpers, rest = SCRIPT.split("rng = ")
    written(tmp_path / "lib" / "units.py", edited(helpers, ("sigmoid(z) * (1 - sigmoid(z))", "1 - np.tanh(z) ** 2")))
    written(tmp_path / "rate.txt", "0.1")
    main = f"""import os, sys
import matplotlib.pyplot as plt
import numpy as np
from lib.units import sigmoid, slope
figure, (left, right) = plt.subplots(1, 2)
plt.show()
assert float(open(sys.argv[1]).read()) == 0.1
open("rate.txt", "w").write("spoiled")
os.system("touch made")
rng = {rest}"""
    status, output = cli("check", written(tmp_path / "main.py", main), "--json", "--", "rate.txt")
    report = json.loads(output)
    assert (status, report["case"], report["results"]["cost_with_penalty"]) == (1, None, "absent"), output
    assert report["places"][0] | {"code": "", "message": ""} == {
        "file": "lib/units.py",
        "cell": None,
        "line": 9,
        "code": "",
        "message": "",
    }
    assert "was skipped" in " ".join(report["warnings"])
    assert sorted(p.name for p in tmp_path.rglob("*")) == ["lib", "main.py", "rate.txt", "units.py"]
    assert (tmp_path / "rate.txt").read_text() == "0.1"


@pytest.mark.slow
def test_a_notebook_that_writes_its_own_module_and_fails_after_training(tmp_path):
    helpers, rest = edited(SCRIPT, FAULT).split("rng = ")
    cells = [
        "%%writefile units.py\n" + helpers,
        "%pylab inline\nfrom units import *",
        f"%%time\nrng = {rest}",
        "import absent",
    ]
    report = check(written(tmp_path / "net.ipynb", notebook(*cells)))
    assert (report.places[0].cell, report.places[0].line) == (3, 1 + line_of(rest, FAULT[1])), report


def test_a_program_that_stops_says_where_or_falls_back_to_its_definitions(tmp_path):
    stop = "\ndata = np.loadtxt('absent.csv')\n"
    report = check(written(tmp_path / "a.py", SCRIPT.replace("\nrng =", f"{stop}rng =")))
    assert report.verdict == "unchecked" and "absent.csv" in report.reason and report.places[0].line == 12, report
    assert check(written(tmp_path / "b.py", source("home_made.py") + stop))


def test_no_run_keeps_to_definitions(tmp_path):
    assert check(written(tmp_path / "a.py", SCRIPT), run=False).verdict == "unchecked"


def test_a_wrong_function_that_the_program_does_not_use_is_a_warning(tmp_path):
    draft = source("ng.py", ("slope(z2)", "slope(a2[1:])"))
    report = check(written(tmp_path / "a.py", draft + SCRIPT))
    assert report and "does not use it" in report.warnings[0], report


@pytest.mark.slow
def test_two_functions_that_disagree_get_no_verdict(tmp_path):
    other = source("ng.py", ("slope(z2)", "slope(a2[1:])"), ("nnCostFunction", "nnCostFunction2"))
    assert "defined earlier, is wrong" in check(written(tmp_path / "b.py", other + source("ng.py"))).warnings[-1]
    report = check(written(tmp_path / "a.py", source("ng.py") + other))
    assert report.verdict == "unchecked" and "a.py:nnCostFunction2" in report.reason, report


def test_a_class_that_only_gives_gradients():
    text = (
        source("home_made.py")
        .split("        self.w2 -=")[0]
        .replace("train_step(self, X, y, learning_rate)", "gradients(self, X, y)")
    )
    text += "        return X.T @ d1, d1.sum(axis=0), hidden.T @ d2, d2.sum(axis=0)\n"
    assert check(loaded(text, "Brain"))
    assert named(check(loaded(text.replace("hidden**2", "np.tanh(hidden) ** 2"), "Brain"))) == {
        ("derivative-of-activation", "gradient")
    }
    assert check(loaded(text.replace("out - y", "y - out"), "Brain")).verdict == "unchecked"  # its update may add


PLAIN_ADAPTER = """
import numpy as np
def adapter(thetas, X, Y, lam):
    U, V = (theta[:, 1:] for theta in thetas)
    a = np.tanh(X @ U.T)
    e = (a @ V.T - Y) / len(X)
    gradients = [(e @ V * (1 - a**2)).T @ X, e.T @ a]
    return np.sum(e**2) * len(X) / 2, [np.insert(g, 0, 0, axis=1) for g in gradients]
"""


def test_an_adapter_with_no_penalty_and_no_biases():
    report = check(loaded(PLAIN_ADAPTER, "adapter"))
    assert report and all(words in " ".join(report.warnings) for words in ("no penalty", "biases change neither")), (
        report
    )
    assert check(loaded(PLAIN_ADAPTER.replace("a**2", "a"), "adapter")).verdict == "wrong"


@pytest.mark.slow
@pytest.mark.parametrize(("in_cost", "verdict"), [("** 2", "wrong"), (".__abs__() * 2", "correct")])
def test_an_l1_slope_is_held_to_the_codes_own_cost(in_cost, verdict):
    text = source("ng.py", ("m * T[:, 1:]", "m * np.sign(T[:, 1:])"), ("[:, 1:] ** 2", f"[:, 1:]{in_cost}"))
    report = check(loaded(text, "nnCostFunction"))
    assert report.verdict == verdict, report


@pytest.mark.slow
def test_a_fault_that_only_the_course_forbids_has_its_line(tmp_path):
    text = source("ng.py", ("D1 / m, D2 / m", "D1, D2"), ("G[:, 1:] += lambda_ / m * T[:, 1:]", "G += lambda_ / m * T"))
    report = check(written(tmp_path / "a.py", text))
    assert line_of(text, "G += lambda_") in [place.line for place in report.places], report
    assert {part.name: part.verdict for part in report.parts}["cost"] == "correct" and report.score == 1 / 6


def test_an_activation():
    assert check(Activation(np.tanh, lambda z: 1 - np.tanh(z) ** 2))
    assert named(check(Activation(np.tanh, lambda z: 1 - z**2))) == {("derivative-formula-on-z", "gradient")}


def test_a_bug_of_ours_says_so(monkeypatch, our_bugs, tmp_path):
    monkeypatch.setattr(checking, "report_on_file", lambda *_: [][0])
    report = check(written(tmp_path / "a.py", SCRIPT))
    assert (report.verdict, report.cause) == ("unchecked", Cause.OUR_BUG) and "bug in manualbp" in report.reason
    assert our_bugs.pop() == report.reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "is_ours"), [("memoryview(W1)", True), ("W1 @ W1", False)], ids=["only when traced", "always"]
)
def test_a_crash_is_the_programs_only_if_it_happens_unwatched(tmp_path, line, is_ours):
    report = check(written(tmp_path / "train.py", edited(SCRIPT, ("for epoch", f"{line}\nfor epoch"))))
    assert (report.verdict, report.places[0].code) == ("unchecked", line)
    assert ("The checker cannot follow" in report.reason, "It crashes" in report.reason) == (is_ours, not is_ours)


@pytest.mark.slow
def test_a_crash_at_weights_that_we_have_drawn_is_not_the_programs(tmp_path):
    text = """import math
variance = 2.0
for step in range(100):
    for x in (1.0, -2.0, 1.5):
        print(math.log(variance) + x * x / variance)
        variance -= 0.01 * (1 / variance - x * x / variance**2)
"""
    report = check(written(tmp_path / "train.py", text))
    assert report.verdict == "unchecked" and "runs well when it is not watched" in report.reason, report


def test_a_crash_that_cut_loops_may_cause_is_not_blamed_on_the_program(tmp_path):
    text = edited(
        SCRIPT, ("for epoch", "losses = []\nfor epoch"), ("    error =", "    losses.append(loss)\n    error =")
    )
    report = check(written(tmp_path / "train.py", text + "np.reshape(losses, (1000, 1000))\n"))
    assert report.verdict == "correct" and "may come from watching" in report.warnings[-1]


@pytest.mark.slow
def test_time_that_guessed_sizes_take_is_no_endless_loop(tmp_path):
    text = """
def backprop(thetas, X, y, lam):
    for _ in range(10**12 * (X.size > 400)):
        pass
    return X[:, 399]
"""
    report = check(written(tmp_path / "slow.py", text), timeout=4)
    assert "guessing its sizes" in report.reason and "endless" not in report.reason


@pytest.mark.slow
def test_a_right_function_does_not_vouch_for_a_loop_that_throws_its_steps_away(tmp_path):
    text = """import numpy as np
def gradients(X, Y, W1, W2):
    a = np.tanh(X @ W1)
    error = a @ W2 - Y
    return X.T @ (error @ W2.T * (1 - a**2)), a.T @ error
def update(W1, W2, dW1, dW2):
    new_W1, new_W2 = W1 - 0.1 * dW1, W2 - 0.1 * dW2
    return W1, W2
X, Y, W1, W2 = np.random.randn(5, 2), np.random.randn(5, 2), np.random.randn(2, 3), np.random.randn(3, 2)
for epoch in range(100):
    W1, W2 = update(W1, W2, *gradients(X, Y, W1, W2))
"""
    report = check(written(tmp_path / "train.py", text))
    assert (report.verdict, report.places[0].line) == ("unchecked", line_of(text, "new_W1")), report
