"""Every mistake, made as a person would make it, in code that shares nothing with the catalogue's recipe."""

import pytest

from manualbp.check import check
from manualbp.check.options import Options
from manualbp.check.routes import report_on_function
from manualbp.check.standard.subjects import function_subject
from manualbp.mistakes.catalogue import CATALOGUE
from submissions import loaded, named, source, written

SQUARES = "(np.sum(T1[:, 1:] ** 2) + np.sum(T2[:, 1:] ** 2))"
COST_RATE = "J += lambda_ / (2 * m)"
LOSS = "np.sum(-Y[i] * np.log(h) - (1 - Y[i]) * np.log(1 - h))"
PENALTY = "G[:, 1:] += lambda_ / m * T[:, 1:]"
MEANS = "G1, G2 = D1 / m, D2 / m"
BACK = "T2[:, 1:].T @ d3"
LAST_SUM = "D2 += np.outer(d3, a2)"
RETURN = "    return J, np"

IN_COST = {
    "penalty-on-bias": [(SQUARES, "(np.sum(T1**2) + np.sum(T2**2))")],
    "penalty-skips-first-row": [("[:, 1:] ** 2", "[1:, :] ** 2")],
    "penalty-skips-last-column": [("[:, 1:] ** 2", "[:, :-1] ** 2")],
    "penalty-skips-first-weight": [("[:, 1:] ** 2", "[:, 2:] ** 2")],
    "penalty-skips-layer": [(SQUARES, "np.sum(T1[:, 1:] ** 2)")],
    "penalty-missing": [(COST_RATE, "J += 0")],
    "penalty-not-averaged": [(COST_RATE, "J += lambda_ / 2")],
    "penalty-averaged-twice": [(COST_RATE, "J += lambda_ / (2 * m) / m")],
    "penalty-times-m": [(COST_RATE, "J += lambda_ / 2 * m")],
    "penalty-doubled": [(COST_RATE, "J += lambda_ / m")],
    "penalty-halved": [(COST_RATE, "J += lambda_ / (4 * m)")],
    "penalty-sign": [(COST_RATE, "J -= lambda_ / (2 * m)")],
    "not-averaged": [("J = total / m", "J = total")],
    "averaged-twice": [("J = total / m", "J = total / m / m")],
    "averaged-over-outputs": [("J = total / m", "J = total / Y.size")],
    "divided-by-wrong-size": [("J = total / m", "J = total / X.shape[1]")],
    "last-example-only": [("total += ", "total = ")],
    "skips-an-example": [("total += ", "total += (i > 0) * ")],
    "sign-flipped": [("J = total / m", "J = -total / m")],
    "log-base-10": [("np.log(", "np.log10(")],
    "negative-term-missing": [(LOSS, "np.sum(-Y[i] * np.log(h))")],
}
IN_GRADIENT = {
    "penalty-on-bias": [(PENALTY, "G += lambda_ / m * T")],
    "penalty-skips-first-row": [(PENALTY, "G[1:] += lambda_ / m * T[1:]")],
    "penalty-skips-last-column": [(PENALTY, "G[:, :-1] += lambda_ / m * T[:, :-1]")],
    "penalty-skips-first-weight": [(PENALTY, "G[:, 2:] += lambda_ / m * T[:, 2:]")],
    "penalty-skips-layer": [("[(G1, T1), (G2, T2)]", "[(G2, T2)]")],
    "penalty-missing": [(PENALTY, "pass")],
    "penalty-not-averaged": [("+= lambda_ / m *", "+= lambda_ *")],
    "penalty-averaged-twice": [("+= lambda_ / m *", "+= lambda_ / m**2 *")],
    "penalty-times-m": [("+= lambda_ / m *", "+= lambda_ * m *")],
    "penalty-doubled": [("+= lambda_ / m *", "+= 2 * lambda_ / m *")],
    "penalty-halved": [("+= lambda_ / m *", "+= lambda_ / (2 * m) *")],
    "penalty-sign": [("+= lambda_ / m *", "-= lambda_ / m *")],
    "penalty-bias-ones": [(PENALTY, "G += lambda_ / m * np.insert(T[:, 1:], 0, 1, axis=1)")],
    "penalty-from-gradient": [("m * T[:, 1:]", "m * G[:, 1:]")],
    "not-averaged": [(MEANS, "G1, G2 = D1, D2")],
    "averaged-twice": [("d3 = h - Y[i]", "d3 = (h - Y[i]) / m")],
    "averaged-per-layer": [("* slope(z2)", "* slope(z2) / m")],
    "averaged-inside-loop": [(LAST_SUM, LAST_SUM + "; D1 /= m; D2 /= m"), (MEANS, "G1, G2 = D1, D2")],
    "averaged-over-outputs": [(MEANS, "G1, G2 = D1 / Y.size, D2 / Y.size")],
    "divided-by-wrong-size": [(MEANS, "G1, G2 = D1 / len(T1), D2 / len(T1)")],
    "last-example-only": [("+= np.outer", "= np.outer")],
    "skips-an-example": [("        d3 = h", "        if i == m - 1: break\n        d3 = h")],
    "sign-flipped": [("d3 = h - Y[i]", "d3 = Y[i] - h")],
    "extra-output-derivative": [("d3 = h - Y[i]", "d3 = (h - Y[i]) * slope(z3)")],
    "missing-output-derivative": [(LOSS, "np.sum((h - Y[i]) ** 2) / 2")],
    "hidden-derivative-missing": [(" * slope(z2)", "")],
    "derivative-of-activation": [("slope(z2)", "slope(a2[1:])")],
    "derivative-formula-on-z": [("slope(z2)", "z2 * (1 - z2)")],
    "wrong-activation-derivative": [("slope(z2)", "(1 - np.tanh(z2) ** 2)")],
    "derivative-from-wrong-layer": [("slope(z2)", "slope(z3)")],
    "drops-last-column": [(BACK, "T2[:, :-1].T @ d3")],
    "missing-transpose": [(BACK, "T2[:, 1:] @ d3")],
    "gradient-used-as-weights": [(BACK, "np.outer(d3, a2)[:, 1:].T @ d3")],
    "bias-gradient-zero": [(RETURN, "    G1[:, 0] = G2[:, 0] = 0\n" + RETURN)],
    "bias-gradient-summed": [(RETURN, "    G1[:, 0], G2[:, 0] = G1[:, 0].sum(), G2[:, 0].sum()\n" + RETURN)],
    "bias-scaled-differently": [(RETURN, "    G1[:, 0] *= m; G2[:, 0] *= m\n" + RETURN)],
    "error-sent-back-without-slope": [
        (LOSS, "np.sum((h - Y[i]) ** 2) / 2"),
        ("np.outer(d3, a2)", "np.outer(d3 * slope(z3), a2)"),
    ],
    "derivative-of-gradient": [(f"({BACK}) * slope(z2)", f"slope({BACK})")],
    "wrong-layer-input": [("np.outer(d3, a2)", "np.outer(d3, np.append(1, z2))")],
    "softmax-diagonal-only": [
        ("h = sigmoid(z3)", "h = np.exp(z3) / np.exp(z3).sum()"),
        (LOSS, "np.sum(-Y[i] * np.log(h))"),
        ("d3 = h - Y[i]", "d3 = -Y[i] / h * h * (1 - h)"),
    ],
    "unroll-order": [(".ravel()", ".ravel('F')")],
    "mutates-input": [(RETURN, "    T1[:, 0] = 0\n" + RETURN)],
    "state-between-calls": [
        ("import numpy as np", "import numpy as np\nKEPT = {}"),
        ("np.zeros(T2.shape)", "KEPT.setdefault(T2.shape, np.zeros(T2.shape))"),
    ],
}
BACK_STEP = "        d1 = d2 @ self.w2.T * (1 - hidden**2)\n"
UPDATED_EARLY = [(BACK_STEP, ""), ("        self.w1 -=", BACK_STEP + "        self.w1 -=")]


def checked(*edits):
    """Without the search for the smallest case, which other tests cover."""
    subject = function_subject(loaded(source("ng.py", *edits), "nnCostFunction"))
    return report_on_function(subject, "nnCostFunction", Options(shrink=False))


def test_the_whole_catalogue_is_tested():
    assert IN_COST.keys() == {name for name, mistake in CATALOGUE.items() if "cost" in mistake.parts}
    watched = {"weights-updated-early", "delta-averaged-over-batch", "dropout-not-sent-back", "gradients-not-reset"}
    assert {*IN_GRADIENT, *watched, "wrong-update"} == {n for n, m in CATALOGUE.items() if "gradient" in m.parts}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("where", "name"), [*(("cost", name) for name in IN_COST), *(("gradient", name) for name in IN_GRADIENT)]
)
def test_each_mistake_is_named(where, name):
    report = checked(*(IN_COST if where == "cost" else IN_GRADIENT)[name])
    assert (report.verdict, named(report), report.unexplained) == ("wrong", {(name, where)}, ()), report
    assert report.case is not None and report.score < 1
    assert report.places


def test_a_write_into_an_argument_has_its_line(tmp_path):
    text = source("ng.py", *IN_GRADIENT["mutates-input"])
    report = check(written(tmp_path / "ng.py", text))
    assert report.places[0].code == "T1[:, 0] = 0"
    assert text.splitlines()[report.places[0].line - 1].strip() == "T1[:, 0] = 0"


def test_weights_updated_early():
    report = check(loaded(source("home_made.py", *UPDATED_EARLY), "Brain"))
    assert named(report) == {("weights-updated-early", "gradient")}, report


@pytest.mark.parametrize(
    ("in_cost", "in_gradient"),
    [
        (["log-base-10", "penalty-on-bias"], ["sign-flipped", "penalty-doubled"]),
        ([], ["not-averaged", "derivative-of-activation", "penalty-skips-first-row"]),
        (["negative-term-missing"], ["extra-output-derivative", "drops-last-column", "mutates-input"]),
    ],
)
def test_several_at_once(in_cost, in_gradient):
    report = checked(*(e for n in in_cost for e in IN_COST[n]), *(e for n in in_gradient for e in IN_GRADIENT[n]))
    assert named(report) == {(n, "cost") for n in in_cost} | {(n, "gradient") for n in in_gradient}, report


def test_a_mistake_that_a_finite_difference_would_pass():
    report = checked(*IN_COST["penalty-on-bias"], *IN_GRADIENT["penalty-on-bias"])
    assert named(report) == {("penalty-on-bias", "cost"), ("penalty-on-bias", "gradient")}
    assert report.consistent and "finite-difference check would pass" in report.reason
    assert list(report.results.values()) == ["correct", "correct", "wrong", "wrong"]
    assert {row for rows in report.wrong_entries for row in rows} == {"x......", "x...."}


def test_a_mistake_in_one_layer():
    report = checked((RETURN, "    G2[:, 0] += lambda_ / m * T2[:, 0]\n" + RETURN))
    assert named(report) == {("penalty-on-bias", "gradient")}
    assert "the output layer only" in report.mistakes[0].message


def test_a_skipped_output_layer_of_one_unit_is_not_taken_for_a_skipped_row():
    function = loaded(
        source("ng.py", *IN_COST["penalty-skips-layer"], ("np.eye(num_labels)[y - 1]", "y")), "nnCostFunction"
    )
    assert named(check(function, sizes=[3, 4, 1])) == {("penalty-skips-layer", "cost")}


def test_errors_that_cancel_are_no_mistake():
    assert checked(("d3 = h - Y[i]", "d3 = Y[i] - h"), ("+= np.outer", "-= np.outer"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("* slope(z2)", "* slope(z2) * 1.37"), "In layer 1, the gradient's data term is 1.37 times"),
        (("* slope(z2)", "* slope(z2) * 1.00001"), "In layer 1, the gradient's data term is 1.00001 times"),
        (("+= lambda_ / m *", "+= 3.3 * lambda_ / m *"), "the gradient's penalty is 3.3 times"),
        (("J = total / m", "J = 0.77 * total / m"), "The cost's data term is 0.77 times"),
        (("D1 / m, D2 / m", "D1 / max(X.shape), D2 / max(X.shape)"), "only with more inputs than examples"),
        (("range(m)", "range(min(m, 64))"), "only with 263 examples"),
        ((COST_RATE + " * " + SQUARES, COST_RATE + " * " + SQUARES[1:-1]), "The cost's data term is"),
        (("* slope(z2)", "* np.cos(z2)"), "In layer 1, the gradient's data term is far off"),
    ],
)
def test_an_unknown_mistake_is_located_and_not_named(edit, words):
    report = checked(edit)
    assert (report.verdict, report.mistakes) == ("wrong", ()), report
    assert words in " ".join(report.unexplained), report


@pytest.mark.parametrize(
    ("edits", "warning"),
    [
        ([], "overflows"),
        ([("    m = X", "    X, T1, T2 = np.float32(X), np.float32(T1), np.float32(T2)\n    m = X")], "float32"),
        ([("np.zeros(T1.shape)", "np.zeros(T1.shape, np.float32)")], "float32"),
        ([("log(h)", "log(h + 1e-8)"), ("log(1 - h)", "log(1 - h + 1e-8)")], "tiny constant"),
        ([("log(h)", "log(h + 1e-5)")], "tiny constant"),
        ([("T2[:, 1:] ** 2", "T2[:, 1:26] ** 2")], "37 hidden units"),
        ([("np.eye(num_labels)", "np.eye(10)")], "10 outputs"),
        ([("np.eye(num_labels)", "np.eye(len(set(y)))")], "counts the classes"),
    ],
)
def test_warnings_leave_the_verdict_correct(edits, warning):
    report = checked(*edits)
    assert report.verdict == "correct" and warning in " ".join(report.warnings), report
