"""Whole checks of programs whose gradient is right."""

from pathlib import Path

import pytest

from manualbp.check import assert_correct, check
from manualbp.check.learning.runs import Program
from submissions import edited, source, watched, written

CASES = Path(__file__).parents[1] / "cases" / "learning"
SHORT = ("range(1_000_000)", "range(1500)")
SHUFFLED = ("    z1 = X", "    rng.shuffle(X)\n    z1 = X")

LATE_NAN = [
    ("dW1 = np.zeros((4, 5))", "table = rng.normal(size=(7000, 4))\ntable[3001, 2] = np.nan"),
    ("range(1_000_000):", "range(1000):\n    X = table[7 * epoch : 7 * epoch + 7]"),
]


def first_cause(report):
    assert report.verdict == "correct", report
    assert not report.learning or report.learning[0].message in report.reason
    return next(((each.id, each.place.line) for each in report.learning), None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause", "words"),
    [
        ("curve_fit_relu", ("rate-too-large", 12), "with a rate of 0.005"),
        ("loan_approval_net", ("saturated", 10), "The inputs are the cause"),
        ("surface_relu_momentum", ("dead-units", 9), "100% of the units of layer 1"),
        ("passengers_csv", ("nan-in-data", 22), "X has a NaN in row 5, column 2"),
        ("cosine_softmax_head", ("overflow", 16), "step 1,"),
        ("softmax_batch_maximum", ("overflow", 11), "underflow"),
        ("digit_value_output", ("targets-out-of-range", 20), "from 0 to 9, and the output only from 0 to 1"),
        ("xor_layer_stack", ("linear-model", 34), "smaller rates, larger rates"),
        ("zeros_in_a_class", ("equal-weights", 6), "with small random starting values"),
        ("raw_regression", ("inputs-too-large", 4), "with standardised inputs"),  # a rate of 1e-7 barely works
        ("xor_small_start", None, "to rounding"),
        ("online_sgd_lists", None, "to rounding"),
    ],
)
def test_the_cause_comes_first(name, cause, words):
    report = check(CASES / f"{name}.py")
    assert first_cause(report) == cause and words in report.reason, report


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ([SHORT, SHUFFLED], ("rows-mismatched", 18)),
        ([SHORT, *((f"0.1 * {d}", f"1e-7 * {d}") for d in ("dW1", "db1", "dW2", "db2"))], ("rate-too-small", 31)),
    ],
)
def test_a_learning_script_is_spoilt(edits, cause, tmp_path):
    assert first_cause(check(written(tmp_path / "train.py", edited(source("script.py"), *edits)))) == cause


@pytest.mark.slow
def test_a_nan_is_found_in_a_row_that_only_the_real_run_comes_to(tmp_path):
    report = check(written(tmp_path / "train.py", source("script.py", *LATE_NAN)))
    assert first_cause(report) == ("nan-in-data", 16) and "table has a NaN in row 3001, column 2" in report.reason, (
        report
    )


@pytest.mark.slow
def test_an_assertion_does_not_follow_the_run(monkeypatch):
    runs = []
    monkeypatch.setattr(Program, "run", lambda program: runs.append(program))
    assert_correct(CASES / "curve_fit_relu.py")
    assert not runs


@pytest.mark.slow
def test_a_grader_does_not_follow_the_run(cli, tmp_path):
    status, printed = cli("check", CASES / "curve_fit_relu.py", "--json", "--gradescope", tmp_path / "results.json")
    assert status == 0 and '"learning": []' in printed


def test_a_sigmoid_behind_a_large_bias_is_saturated_and_not_dead():
    report = watched(source("script.py", ("np.zeros(5)", "np.full(5, -20.0)")))
    assert any("100% of the units of layer 1 are saturated" in warning for warning in report.warnings), report


def test_a_softmax_that_subtracts_a_large_number_is_not_saturated():
    report = watched((CASES / "softmax_batch_maximum.py").read_text().replace("range(300)", "range(2)"))
    assert report and not any("saturated" in warning for warning in report.warnings), report
