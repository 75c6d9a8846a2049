"""`correct` is never said on the strength of one lucky call, and `unchecked` asks only for what is missing."""

import pytest

from manualbp.check import check
from manualbp.check.source.outline import outline
from submissions import CASES, edited, line_of, loaded, named, source, written

MODULES = CASES / "modules"
DOT_COST = (
    "np.sum(Y * np.log(AL) + (1 - Y) * np.log(1 - AL))",
    "np.sum(Y @ np.log(AL).T + (1 - Y) @ np.log(1 - AL).T)",
)
ANY_SIZES = "\ndef initialize(n_x, n_h, n_y):\n    pass\n"
FIT = "def fit():\n    while True:\n        w -= g\nfit(1)\n"
TRAINING = """
data = np.random.default_rng(0).normal(size=(20, 3))
labels, params = np.arange(20) % 2 + 1, np.random.default_rng(1).normal(size=26)
for epoch in range(100):
    J, gradient = nnCostFunction(params, 3, 4, 2, data, labels, 1.0)
    params = params - 0.1 * gradient
"""


def test_a_cost_that_is_right_only_with_one_output_passes_only_if_that_is_all_it_offers():
    text = source("deep.py", DOT_COST)
    report = check(loaded(text + ANY_SIZES, "backward_propagation"))
    assert report.verdict == "unchecked" and "right with one output" in report.reason, report
    assert check(loaded(text + ANY_SIZES, "backward_propagation"), sizes=[3, 4, 1])
    assert check(loaded(text, "backward_propagation"))


ANY_OUTPUTS = """
import numpy as np

class Net:
    def __init__(self, n_in, n_hidden, n_out):
        self.U, self.V = np.random.randn(n_in, n_hidden), np.random.randn(n_hidden, n_out)

    def forward(self, X):
        self.h = np.tanh(X @ self.U)
        return 1 / (1 + np.exp(-self.h @ self.V))

    def loss(self, output, y):
        return -np.sum(y * np.log(output) + (1 - y) * np.log(1 - output)) / len(y)

    def train(self, X, y, lr=0.1):
        d = (self.forward(X) - y) / len(X)
        self.U -= lr * X.T @ (d @ self.V.T * (1 - self.h**2))
        self.V -= lr * self.h.T @ d
"""


def test_a_class_whose_cost_is_right_only_with_one_output():
    assert check(loaded(ANY_OUTPUTS, "Net")).results["cost"] == "correct"
    report = check(loaded(edited(ANY_OUTPUTS, ("y * np", "y.T @ np"), ("y) * np", "y).T @ np")), "Net"))
    assert report.verdict == "unchecked" and "cost is right with one output" in report.reason, report


def test_a_class_that_crashes_when_its_layers_widen():
    text = edited(
        (MODULES / "three_layer_class.py").read_text(),
        ("range(self.hidden2)", "range(max(self.hidden1, self.hidden2))"),
    )
    report = check(loaded(text, "DeepNet"))
    assert report.verdict == "unchecked" and "7-9" in report.reason and "IndexError" in report.reason, report


def test_a_courses_function_that_crashes_when_its_layers_widen():
    crash = ("        if l:\n", "        if l:\n            a[l][:, len(W) - 1 if l < len(thetas) - 1 else 0]\n")
    report = check(loaded(source("adapter.py", crash), "f"))
    assert report.verdict == "unchecked" and "one width" in report.reason, report


@pytest.mark.slow
def test_a_training_that_uses_a_wrong_twin_of_the_function_that_is_called(tmp_path):
    twin = """
def quick(params, n, h, K, X, y, lam):
    return _twin(params, n, h, K, X, y, lam)[1]

def train(params, input_size, hidden_size, num_labels, X, y, lam, epochs=100):
    for _ in range(epochs):
        params = params - 0.1 * quick(params, input_size, hidden_size, num_labels, X, y, lam)
    return params
"""
    text = source("ng.py", ("nnCostFunction", "_twin"), (" * slope(z2)", " * 1")) + twin + source("ng.py")
    report = check(written(tmp_path / "a.py", text + "\nprint(nnCostFunction)\n"), run=False)
    assert report.verdict == "wrong" and report.places[0].line == line_of(text, "d3) * 1"), report


@pytest.mark.parametrize("run", [True, False])
@pytest.mark.parametrize("name", ["planar_classifier.py", "step_returns_parameters.py"])
@pytest.mark.slow
def test_new_weights_are_not_taken_for_a_gradient(name, run):
    report = check(MODULES / name, run=run)
    assert report.verdict == "correct", report


def test_new_weights_that_are_stepped_wrongly_are_still_wrong(tmp_path):
    text = edited((MODULES / "step_returns_parameters.py").read_text(), ("1 - A1**2", "1 - A1"))
    report = check(written(tmp_path / "a.py", text))
    assert report.verdict == "wrong" and report.places[0].line == line_of(text, "dZ1 = "), report


@pytest.mark.slow
def test_a_crash_in_the_training_is_not_made_up_for_by_a_call(tmp_path):
    text = source("ng.py") + edited(TRAINING, ("0.1 * gradient", "0.1 * gradient[1:]"))
    report = check(written(tmp_path / "a.py", text))
    assert report.verdict == "unchecked" and f"line {line_of(text, 'gradient[1:]')}" in report.reason, report
    assert "nnCostFunction() is right" in report.warnings[-1] and not named(report)


@pytest.mark.slow
def test_a_training_that_cannot_be_followed_is_not_made_up_for_by_a_call(tmp_path):
    step = "np.frombuffer(np.asarray(params - 0.1 * gradient).tobytes())"
    report = check(written(tmp_path / "a.py", source("ng.py") + edited(TRAINING, ("params - 0.1 * gradient", step))))
    assert report.verdict == "unchecked" and "train it on some data" not in report.reason, report


def test_the_lines_that_train(tmp_path):
    text = source("ng.py") + "for name in 'ab':\n    open(name)\n" + TRAINING + FIT
    contents = outline(written(tmp_path / "a.py", text))
    lines = {"open(name)": False, "fit(1)": True, "data = ": False, "0.1 * gradient": True, "return 1 / (1": True}
    assert {words: contents.trains_at("a.py", line_of(text, words), set()) for words in lines} == lines
    assert contents.script_trains and not outline(written(tmp_path / "b.py", source("ng.py"))).script_trains


def test_a_script_that_was_not_run_is_not_asked_for(tmp_path):
    reason = check(written(tmp_path / "a.py", source("script.py")), run=False).reason
    assert "without --no-run" in reason and "Add" not in reason
