"""One small training script, edited in each way that the rules for a verdict speak of."""

import pytest

from benchmarks.mutation import programs
from manualbp.check.report.report import with_hint
from submissions import cases, edited, line_of, source, watched

SCRIPT = source("script.py")
SQUARES, ENTROPY = "np.mean((h - Y) ** 2)", "-np.mean(Y * np.log(h) + (1 - Y) * np.log(1 - h))"
SOFTMAX = ("h = sigmoid(z2)", "h = np.exp(z2) / np.exp(z2).sum(axis=1, keepdims=True)")
PENALTY = (SQUARES, "np.sum((h - Y) ** 2) / 2 + 0.05 * (np.sum(W1**2) + np.sum(W2**2))")
DECAY = [("0.1 * dW1", "0.1 * (dW1 + 0.1 * W1)"), ("0.1 * dW2", "0.1 * (dW2 + 0.1 * W2)")]
NO_LOSS = (SQUARES, "0")

# The first edit is at the line to blame.
MISTAKES = {
    "hidden-derivative-missing": [("back = d2 @ W2.T", "back = d2 @ W2.T "), ("back * slope(z1)", "back")],
    "derivative-of-activation": [("slope(z1)", "slope(a1)")],
    "derivative-formula-on-z": [("back * slope(z1)", "back * (z1 * (1 - z1))")],
    "wrong-activation-derivative": [("back * slope(z1)", "back * (1 - a1**2)")],
    "derivative-of-gradient": [("back * slope(z1)", "1 * slope(back)"), (SQUARES, "np.sum((h - Y) ** 2) / 2")],
    "error-sent-back-without-slope": [("d2 @ W2.T", "error @ W2.T")],
    "missing-output-derivative": [("error = h - Y", "error = h - Y "), ("error * slope(z2)", "error")],
    "extra-output-derivative": [("error * slope(z2)", "error * slope(z2) "), (SQUARES, ENTROPY)],
    "softmax-diagonal-only": [("error * slope(z2)", "error * (h * (1 - h))"), SOFTMAX],
    "bias-gradient-summed": [("d2.sum(axis=0)", "d2.sum()")],
    "bias-scaled-differently": [("d2.sum(axis=0)", "d2.mean(axis=0)"), ("d1.sum(axis=0)", "d1.mean(axis=0)")],
    "delta-averaged-over-batch": [("a1.T @ d2", "np.outer(a1.sum(axis=0), d2.mean(axis=0))")],
    "wrong-layer-input": [("a1.T @ d2", "z1.T @ d2")],
    "sign-flipped": [("error = h - Y", "error = Y - h")],
    "wrong-update": [("b1 -= 0.1", "b1 += 0.1")],
    "gradients-not-reset": [("dW1 = X.T @ d1", "dW1 += X.T @ d1")],
    "weights-updated-early": [("back = d2 @ W2.T", "W2 -= 0.1 * a1.T @ d2; back = d2 @ W2.T"), ("W2 -= 0.1 * dW2", "")],
    "penalty-missing": [("W2 -= 0.1 * dW2", "W2 -= 0.1 * dW2 "), PENALTY],
    "penalty-doubled": [("0.1 * dW2", "0.1 * (dW2 + 0.2 * W2)"), DECAY[0], PENALTY],
    "penalty-sign": [("0.1 * dW1", "0.1 * (dW1 - 0.1 * W1)")],
    "negative-term-missing": [(SQUARES, "-np.mean(Y * np.log(h))"), ("error * slope(z2)", "error")],
}


@pytest.mark.parametrize("name", MISTAKES)
def test_each_mistake_is_named_and_placed(name):
    report = watched(edited(SCRIPT, *MISTAKES[name]))
    assert (report.verdict, [mistake.id for mistake in report.mistakes]) == ("wrong", [name]), report
    assert report.places[0].line == line_of(SCRIPT, MISTAKES[name][0][0]), report
    assert len(str(report).splitlines()) <= 30
    hidden = with_hint(report, "where")
    assert name not in str(hidden) + hidden.to_json() and hidden.places[0].line == report.places[0].line


@pytest.mark.parametrize(
    "edits",
    [
        [],
        [("h - Y\n", "Y - h\n"), ("-=", "+=")],
        DECAY,
        [PENALTY, *DECAY],
        [(SQUARES, "np.sqrt(np.mean(np.square(Y - h)))")],
        [(SQUARES, "np.mean(np.abs(h - Y))")],
        [(SQUARES, "np.sum((h - Y) ** 4)"), ("h - Y\n", "(h - Y) ** 3\n")],
        [(SQUARES, ENTROPY), ("error = h - Y", "error = -Y / h + (1 - Y) / (1 - h)")],
        [SOFTMAX, NO_LOSS, ("error * slope(z2)", "h.copy(); d2[range(7), Y.argmax(1)] -= 1")],
        [("0.1 *", "0.1 / (1 + epoch) *")],
        [("0.1 * dW1", "0.1 * (dW1 + 0.01 * rng.normal(size=(4, 5)))")],
        [("W2 -= 0.1 * dW2", "for i in range(5): W2[i] = np.round(W2[i] - 0.1 * dW2[i], 5)")],
        [("a1 = sigmoid(z1)", "a1 = np.vectorize(sigmoid)(z1)")],
        [
            ("1 / (1 + np.exp(-z))", "expit(z)"),
            ("import numpy as np", "import numpy as np\nfrom scipy.special import expit"),
        ],
        [("z1 = X", "assert isinstance(W1, np.ndarray); W1 = __import__('copy').deepcopy(W1); z1 = X")],
        [("X @ W1", "frame.dot(W1).values"), ("dW1 = np.z", "frame = __import__('pandas').DataFrame(X); dW1 = np.z")],
    ],
    ids=range(16),
)
def test_right_in_other_ways(edits):
    report = watched(edited(SCRIPT, *edits))
    assert (report.verdict, report.score) == ("correct", 1), report


def test_a_rate_for_each_layer_is_a_choice():
    report = watched(edited(SCRIPT, ("0.1 * dW1", "0.3 * dW1"), ("0.1 * db1", "0.3 * db1")))
    assert report.verdict == "correct" and "different rates" in report.warnings[0]


def test_a_factor_that_is_no_setting_is_wrong_and_the_factors_are_given():
    report = watched(edited(SCRIPT, ("0.1 * dW1", "0.1 * dW1 / len(X)"), ("0.1 * db1", "0.1 * db1 / len(X)")))
    assert report.verdict == "wrong" and "points the right way" in report.reason and "0.1429" in report.reason
    assert [part.name for part in report.parts if part.verdict == "wrong"] == ["layer 1 weights", "layer 1 biases"]


@pytest.mark.parametrize("name", ["b1", "W1", "W2"])
def test_a_gradient_that_is_never_applied_is_wrong(name):
    report = watched(edited(SCRIPT, (f"{name} -= 0.1 * d{name}", "pass")))
    assert [mistake.id for mistake in report.mistakes] == ["wrong-update"], report


@pytest.mark.parametrize(
    ("edits", "words", "line"),
    [
        ([("rng.normal(size=(4, 5))", "np.ones((4, 5))"), ("rng.normal(size=(5, 3))", "np.ones((5, 3))")], "equal", 14),
        ([("rng.normal(size=(7, 4))", "rng.normal(size=(7, 4)) * 255")], "saturated", 19),
        ([("np.zeros(5)", "rng.normal(size=5)"), ("db1 = d1.sum(axis=0)", ""), ("b1 -= 0.1 * db1", "")], "never", 14),
        ([("0.1 * db2", "0.1 * (db2 + 0.1 * b2)")], "includes the biases", 34),
    ],
)
def test_right_code_that_cannot_learn_gets_a_warning(edits, words, line):
    report = watched(edited(SCRIPT, *edits))
    assert report.verdict == "correct" and words in report.warnings[0] and report.places[0].line == line, report


@pytest.mark.parametrize("is_faulty", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        ("a1 = sigmoid(z1)", "a1 = sigmoid(__import__('pandas').DataFrame(z1).to_numpy())"),
        ("a1 = sigmoid(z1)", "a1 = __import__('scipy.stats').stats.logistic.cdf(z1)"),
        ("back = d2 @ W2.T", "back = np.array(eval(repr((d2 @ W2.T).tolist())))"),
        ("W1 -= 0.1 * dW1", "W1 -= 0.1 * np.array(eval(repr(dW1.tolist())))"),
        ("W1 -= 0.1 * dW1", "W1 = __import__('pickle').loads(__import__('pickle').dumps(W1 - 0.1 * dW1))"),
    ],
    ids=range(5),
)
def test_what_the_tape_cannot_follow_is_never_a_false_verdict(edit, is_faulty):
    report = watched(edited(SCRIPT, edit, *[("X.T @ d1", "X.T @ back")] * is_faulty))
    is_proved = report.verdict == "correct" and not is_faulty and "layer 1 weights" in [p.name for p in report.parts]
    assert is_proved or (report.verdict == "unchecked" and report.places), report


def test_a_rule_of_no_known_shape_is_probed_like_any_other():
    text = SCRIPT.replace("0.1 * dW1", "0.1 * np.tanh(dW1)").replace("0.1 * dW2", "0.1 * np.tanh(dW2)")
    assert watched(text).verdict == "correct"


@pytest.mark.parametrize("update", ["W2[:, :2] -= 0.1 * dW2[:, :2]", "for i in range(4): W2[i] -= 0.1 * dW2[i]"])
def test_a_gradient_that_is_only_partly_applied_is_wrong(update):
    report = watched(edited(SCRIPT, ("W2 -= 0.1 * dW2", update)))
    assert report.verdict == "wrong" and report.places[0].code == update, report


def test_a_forward_pass_that_looks_ahead_is_no_fault():
    ahead = [("dW1 = np.z", "v = np.zeros((4, 5)); dW1 = np.z"), ("X @ W1", "X @ (W1 + 0.9 * v)")]
    assert watched(edited(SCRIPT, *ahead, ("W1 -= 0.1 * dW1", "v = 0.9 * v - 0.1 * dW1; W1 += v"))).verdict != "wrong"


def test_an_unbound_method_of_arrays_is_followed():
    assert watched(edited(SCRIPT, ("d2.sum(axis=0)", "np.ndarray.sum(d2, axis=0)"))).verdict == "correct"


def test_an_optimizer_that_holds_stale_zeros_is_shown():
    start, _ = SCRIPT.split("    W1 -= ")
    report = watched(edited(start, ("dW1 = np.z", "held = dW1 = np.z"), ("1_000_000", "50")) + "    W1 -= 0.1 * held\n")
    assert (report.verdict, report.places[0].code) == ("unchecked", "W1 -= 0.1 * held")
    assert "only zeros" in report.reason


def test_a_slope_that_a_loss_function_holds_already_is_placed_there():
    text = edited(
        SCRIPT,
        (SQUARES, "-np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h))"),
        ("error = h - Y", "error = loss_slope(h, Y)"),
        ("def slope", "def loss_slope(h, Y):\n    return h - Y\n\n\ndef slope"),
    )
    assert [place.code for place in watched(text).places[:2]] == ["return h - Y", "d2 = error * slope(z2)"]


def test_conjugate_gradients_are_no_fault():
    text = """
import numpy as np
X, Y, w = np.random.randn(7, 4), np.random.randn(7), np.random.randn(4)
def gradient(w):
    e = np.tanh(X @ w) - Y
    print(e @ e)
    return X.T @ (e * (1 - np.tanh(X @ w) ** 2))
direction = -gradient(w)
for _ in range(100):
    old, w = w, w + 0.1 * direction
    g, before = gradient(w), gradient(old)
    direction = -g + (g @ g) / (before @ before) * direction
"""
    assert watched(text).verdict != "wrong"


def test_a_loss_that_is_computed_after_the_training_never_convicts():
    text = """
import numpy as np
X, Y, W = np.random.randn(80, 4), np.eye(3)[np.arange(80) % 3], np.random.randn(4, 3)
def forward(x):
    return 1 / (1 + np.exp(-(x @ W)))
for epoch in range(1):
    for x, y in zip(X, Y):
        W -= 0.1 * np.outer(x, forward(x) - y)
    print(np.mean((np.array([forward(x) for x in X]) - Y) ** 2))
"""
    report = watched(text)
    assert report.verdict == "correct" and "held to binary cross-entropy" in report.warnings[0]


@pytest.mark.parametrize(
    ("pins", "verdict"),
    [
        ({"hidden": "sigmoid", "output": "sigmoid", "loss": "squared_error"}, "correct"),
        ({"hidden": "tanh"}, "unchecked"),
        ({"output": "linear"}, "unchecked"),
        ({"loss": "cross_entropy"}, "wrong"),
    ],
)
def test_pins_bind(pins, verdict):
    assert watched(edited(SCRIPT, NO_LOSS), **pins).verdict == verdict


def test_a_later_network_is_judged_too():
    setup, loop = SCRIPT.split("rng = ")
    report = watched(f"{SCRIPT}\nrng = {loop.replace('slope(z1)', 'slope(a1)')}")
    assert report.verdict == "wrong" and report.places[0].line > len(SCRIPT.splitlines()) and setup
    assert "2 trainings" in str(report)


@pytest.mark.parametrize(("slope", "verdict"), [("1 - a**2", "correct"), ("1 - a", "wrong")])
@pytest.mark.parametrize(
    "call", ["minimize(both, w, jac=True).x", "fmin_cg(lambda w: both(w)[0], w, lambda w: both(w)[1])"]
)
def test_a_gradient_handed_to_scipy_is_a_step(call, slope, verdict):
    text = f"""
import numpy as np
from scipy.optimize import fmin_cg, minimize
X, Y, w = np.random.randn(7, 4), np.random.randn(7, 3), np.random.randn(35)
def both(w):
    U, V = w[:20].reshape(4, 5), w[20:].reshape(5, 3)
    a = np.tanh(X @ U)
    e = a @ V - Y
    return np.sum(e**2) / 2, np.r_[(X.T @ (e @ V.T * ({slope}))).ravel(), (a.T @ e).ravel()]
assert {call}.shape == (35,)
"""
    assert watched(text).verdict == verdict


@pytest.mark.parametrize(("path", "case"), cases("programs"))
def test_programs_after_public_bug_reports(path, case):
    report = watched(path.read_text())
    assert (report.verdict, [mistake.id for mistake in report.mistakes]) == (
        case["verdict"],
        [case["id"]] * bool(case["id"]),
    )
    assert not case["lines"] or report.places[0].line in case["lines"]
    assert "warning" not in case or f"(line {report.places[0].line})" in case["warning"]


MOMENTUM = [
    ("dW1 = np.zeros((4, 5))", "v1, v2, u1, u2 = 0 * W1, 0 * W2, 0 * b1, 0 * b2"),
    ("W1 -= 0.1 * dW1", "v1 = 0.9 * v1 - 0.1 * dW1; W1 += v1"),
    ("W2 -= 0.1 * dW2", "v2 = 0.9 * v2 - 0.1 * dW2; W2 += v2"),
    ("b1 -= 0.1 * db1", "u1 = 0.9 * u1 - 0.1 * db1; b1 += u1"),
    ("b2 -= 0.1 * db2", "u2 = 0.9 * u2 - 0.1 * db2; b2 += u2"),
]


def test_a_velocity_is_no_weight():
    assert watched(edited(SCRIPT, *MOMENTUM)).verdict == "correct"
    report = watched(text := edited(SCRIPT, *MOMENTUM, ("b1 += u1", "b1 = u1")))
    assert (report.verdict, report.first_mistake) == ("wrong", "wrong-update"), report
    assert report.places[0].line == line_of(text, "b1 = u1")


def test_arrays_that_one_line_steps_have_the_names_that_the_program_gives_them():
    updates = SCRIPT[SCRIPT.index("W1 -= ") : SCRIPT.index("if epoch")]
    loop = "for array, gradient in zip(net.values(), [dW1, db1, dW2, db2]):\n        array -= 0.1 * gradient\n    "
    held = ("dW1 = np.zeros((4, 5))", "net = {'W1': W1, 'b1': b1, 'W2': W2, 'b2': b2}")
    rows = dict(watched(edited(SCRIPT, (updates, loop), held, ("slope(z1)", "slope(a1)"))).watched)
    assert (rows["Right"], rows["Wrong"]) == ("W2, b2", "W1, b1")
    assert "layer 1 of 2, at W1" in rows["Layer"]


def test_with_no_loss_the_layers_must_still_agree_with_each_other():
    odd = ("sigmoid(z) * (1 - sigmoid(z))", "sigmoid(z) * (2 - sigmoid(z))")
    assert watched(edited(SCRIPT, NO_LOSS, odd)).verdict == "wrong"
    assert watched(edited(SCRIPT, NO_LOSS, ("error = h - Y", "error = (h - Y) ** 3"))).verdict == "unchecked"


def test_binary_cross_entropy_is_not_the_loss_of_a_softmax():
    own = ("loss = " + SQUARES, "p = np.clip(h, 1e-12, 1); loss = " + ENTROPY.replace("h", "p"))
    report = watched(edited(SCRIPT, SOFTMAX, own, ("error * slope(z2)", "error")))
    assert (report.verdict, report.results["cost"]) == ("wrong", "wrong"), report


def test_a_bias_that_is_multiplied_by_its_step_stays_0():
    assert watched(edited(SCRIPT, ("b1 -= 0.1 * db1", "b1 = b1 * (0.1 * db1)"))).verdict == "wrong"


def test_a_step_that_uses_no_targets_is_not_passed():
    slip = ("error * slope(z2)", "-h * (1 - h)")
    assert watched(edited(SCRIPT, slip)).verdict == "wrong"
    assert watched(edited(SCRIPT, slip, NO_LOSS)).verdict == "unchecked"


def test_a_constant_beside_the_weights_is_no_decay():
    report = watched(edited(SCRIPT, ("W2 -= 0.1 * dW2", "W2 = W2 + 0.01 - 0.1 * dW2")))
    assert (report.verdict, report.first_mistake) == ("wrong", "wrong-update"), report


def test_a_term_that_is_0_in_the_first_steps_is_seen_in_a_late_one():
    report = watched(edited(SCRIPT, ("W2 -= 0.1 * dW2", "W2 -= 0.1 * dW2 + epoch // 100")))
    assert report.verdict == "wrong", report


def test_a_slip_that_shows_only_in_the_first_step_is_not_correct():
    report = watched(edited(SCRIPT, ("back * slope(z1)", "back * slope(z1) * (a1 * epoch > 0)")))
    assert report.verdict == "unchecked" and "In its first step alone" in report.reason, report


def test_a_rate_that_is_0_for_one_layer_in_the_first_step_is_no_slip():
    warming = [(f"{each} -= 0.1", f"{each} -= 0.1 * min(epoch, 1)") for each in ("W1", "b1")]
    assert watched(edited(SCRIPT, *warming)).verdict == "correct"


@pytest.mark.parametrize("array", ["W1", "W2", "b2"])
def test_an_array_that_is_set_to_its_step_is_wrong(array):
    report = watched(edited(SCRIPT, (f"{array} -= 0.1", f"{array} = 0.1")))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(SCRIPT, f"{array} -= 0.1")), report


@pytest.mark.parametrize("error", ["h - 2", "h + Y - Y", "h - Y[:, ::-1]"])
def test_a_step_towards_other_targets_than_the_losss_is_wrong(error):
    report = watched(edited(SCRIPT, ("error = h - Y", f"error = {error}")))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(SCRIPT, "error = h - Y")), report


@pytest.mark.parametrize("metric", ["(h[:, 0] - Y[:, 0]) ** 2", "(h - 0.5) ** 2", "(a1 - X[:, :1]) ** 2"])
def test_other_squares_are_metrics(metric):
    assert watched(edited(SCRIPT, (SQUARES, f"np.mean({metric})"))).verdict == "correct"


def test_errors_that_are_sent_back_to_the_inputs_and_not_used_are_no_loss():
    text = """
import math, random
w, v = [random.gauss(0, 1) for _ in range(2)], random.gauss(0, 1)
for step in range(200):
    x = [random.choice([-0.5, 0.5]) for _ in range(2)]
    a = math.tanh(w[0] * x[0] + w[1] * x[1])
    h = math.tanh(v * a)
    top = (x[0] * x[1] - h) * (1 - h**2)
    below = top * v * (1 - a**2)
    unused = [below * w[i] * (1 - x[i] ** 2) for i in range(2)]
    v += 0.1 * top * a
    for i in range(2):
        w[i] += 0.1 * below * x[i]
"""
    report = watched(text)
    assert report.verdict == "correct", report


@pytest.mark.parametrize(
    "edits",
    [
        [("W1 -= 0.1 * dW1", "W1 = -W1 - 0.1 * dW1")],
        [("W1 -= 0.1 * dW1", "W1 -= 0.1 * X.T @ (Y @ W2.T * (z1 > 0))"), ("dW1 = X.T @ d1", "pass")],
        [("error = h - Y", "error = (h - Y) / epoch")],
        [("b1 -= 0.1 * db1", "b1 -= 0.1 * b2.sum()"), ("db1 = d1.sum(axis=0)", "pass")],
        [("W2 -= 0.1 * dW2", "W2 = (W2 - 0.1 * dW2) / (1 + 3 * (epoch > 1))")],
        [("back = d2 @ W2.T", "back = d2 * b2 @ (W2 / b2).T")],
    ],
    ids=[
        "turned round",
        "no average of the layer above",
        "divided by 0 at first",
        "made of other weights",
        "an update only at first",
        "divided by a bias of 0",
    ],
)
def test_a_slip_beside_steps_that_are_right(edits):
    report = watched(text := edited(SCRIPT, *edits))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, edits[0][1])), report


def test_a_decay_that_the_loss_scales_is_not_passed():
    assert watched(edited(SCRIPT, ("0.1 * dW2", "0.1 * (dW2 + 0.1 * W2 * loss)"))).verdict == "unchecked"
    assert watched(edited(SCRIPT, *DECAY, ("-= 0.1 *", "-= 0.1 * loss *"))).verdict == "correct"


@pytest.mark.parametrize(("total", "verdict"), [("np.sum", "correct"), ("", "wrong")])
def test_a_weight_that_grows_into_one_for_each_example(total, verdict):
    text = f"""
import numpy as np
x, y, w, v = np.random.randn(4), np.random.rand(4), np.random.randn(), np.random.randn()
for step in range(100):
    a = np.tanh(w * x)
    e = v * a - y
    w, v = w - 0.1 * {total}(e * v * (1 - a**2) * x), v - 0.1 * np.sum(e * a)
"""
    assert watched(text).verdict == verdict


def test_a_step_that_is_not_finite_is_placed_where_that_begins():
    report = watched(text := edited(SCRIPT, ("error = h - Y", "error = (h - Y) / Y")))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "error = ")), report


def test_a_bias_that_stays_still_only_because_it_is_0_is_not_passed():
    report = watched(text := edited(SCRIPT, ("db2 = d2.sum(axis=0)", "db2 = b2.sum()")))
    assert (report.verdict, report.places[0].line) == ("unchecked", line_of(text, "b2 -= ")), report


def test_a_decay_of_all_of_the_weights_is_wrong():
    report = watched(text := edited(SCRIPT, ("b2 -= 0.1 * db2", "b2 = b2 - 0.1 * db2 - b2")))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "b2 = b2 -")), report


def test_a_bias_that_is_overwritten_by_an_old_one_is_not_passed():
    report = watched(edited(SCRIPT, ("b1 -= 0.1 * db1", "b1 = b2[:1]"), ("b2 -= 0.1 * db2", "b2 = b2 - 0.1 * db2")))
    assert report.verdict == "unchecked" and "an earlier step has replaced" in report.reason, report


@pytest.mark.parametrize(
    ("slip", "reason"),
    [
        ("w[1] = w[0] - 0.1 * (out - y)", "by something other than its gradient"),
        ("spare = 0.1 * (out - y)", "never takes it"),
    ],
)
def test_an_entry_that_has_a_line_of_its_own(slip, reason):
    text = """
import numpy as np
u, w = np.random.randn(), np.random.randn(2)
for step in range(100):
    x, y = np.random.randn(), np.random.rand()
    a = np.tanh(u * x)
    out = w[0] * a + w[1]
    u = u - 0.1 * (out - y) * w[0] * (1 - a * a) * x
    w[1] = w[1] - 0.1 * (out - y)
    w[0] = w[0] - 0.1 * (out - y) * a
"""
    assert watched(text).verdict == "correct"
    report = watched(edited(text, ("w[1] = w[1] - 0.1 * (out - y)", slip)))
    assert report.verdict == "wrong" and reason in report.reason, report


def test_inputs_that_happen_to_have_the_signs_of_the_weights_are_no_penalty():
    text = """
import numpy as np
w, v = np.random.randn(2), np.random.randn()
for step in range(200):
    x = np.sign(np.random.randn(2))
    a = np.tanh(w @ np.array([float(each) for each in x]))
    e = v * a - x[0]
    w, v = w - np.array([int(each) for each in x]) * (e * v * (1 - a * a)) * 0.1, v - 0.1 * e * a
"""
    assert watched(text).verdict == "correct"


def test_weights_that_are_overwritten_by_activations_are_no_state():
    report = watched(edited(SCRIPT, ("W1 -= 0.1 * dW1", "W1 = X.T @ a1"), ("dW1 = X.T @ d1", "")))
    assert report.verdict != "correct" and report.places[0].code == "W1 = X.T @ a1", report


def test_targets_that_cancel_are_none():
    text = edited(SCRIPT, NO_LOSS, ("h = sigmoid(z2)", "h = z2"), ("error * slope(z2)", "error"))
    report = watched(edited(text, ("error = h - Y", "error = (h + Y) - Y")))
    assert report.verdict == "unchecked" and "not seen to use any targets" in report.reason, report


@pytest.mark.parametrize("error", ["h - (Y + Y)", "h - -Y"])
def test_with_no_loss_an_error_may_not_make_up_its_targets(error):
    report = watched(text := edited(SCRIPT, NO_LOSS, ("error = h - Y", f"error = {error}")))
    assert (report.verdict, report.places[0].line) == ("unchecked", line_of(text, "error =")), report
    assert "computes the targets" in report.reason


def test_a_rate_in_front_of_a_product_is_a_setting_and_a_factor_behind_it_is_none():
    own_rate = edited(SCRIPT, ("0.1 * dW1", "0.3 * X.T @ d1"), ("0.1 * db1", "0.3 * db1"))
    assert watched(own_rate).verdict == "correct"
    assert watched(edited(SCRIPT, ("0.1 * dW1", "0.1 * X.T @ d1 * 3"))).verdict == "wrong"


def test_a_value_that_is_right_for_the_bias_is_blamed_where_the_weights_take_it():
    text = edited(SCRIPT, ("dW2 = a1.T @ d2", "dW2 = np.zeros((5, 3)) + db2"), ("    db2 = d2.sum(axis=0)\n", ""))
    report = watched(text := edited(text, ("    dW2 =", "    db2 = d2.sum(axis=0)\n    dW2 =")))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "dW2 =")), report


def test_a_second_loop_that_goes_on_with_the_same_weights_is_judged_by_its_own_loss():
    second = edited(SCRIPT[SCRIPT.index("for epoch") :], ("slope(z1)", "slope(a1)"))
    report = watched(text := edited(SCRIPT, ("1_000_000", "20")) + second)
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "slope(a1)")), report


def test_a_rate_over_a_root_starts_no_new_step():
    rule = "    V = 0.9 * V + 0.1 * dW1**2\n    W1 -= 0.01 / (np.sqrt(V) + 1e-8) * dW1\n"
    text = edited(
        SCRIPT, *MISTAKES["weights-updated-early"], ("    W1 -= 0.1 * dW1\n", rule), ("rng =", "V = 0\nrng =")
    )
    report = watched(edited(text, NO_LOSS))
    assert (report.verdict, report.first_mistake) == ("wrong", "weights-updated-early"), report
    assert "trainings" not in str(report)


def test_the_z_of_a_dead_output_is_no_loss():
    text = """import numpy as np
def relu(z):
    z[z < 0] = 0
    return z
def slope(z):
    z[z > 0] = 1
    return z
W, b = [np.random.rand(6, 4), np.random.rand(1, 6)], [np.random.rand(6), np.random.rand(1)]
for step in range(100):
    a = [np.random.rand(4)]
    for i in (0, 1):
        a.append(relu(W[i] @ a[i] + b[i]))
    loss = (a[2] - a[0].sum()) ** 2
    delta = 2 * (a[2] - a[0].sum()) * slope(a[2])
    for i in (1, 0):
        dW, db = np.outer(delta, a[i]), delta
        if i:
            delta = delta @ W[i] * slope(a[i])
        b[i] -= 0.01 * db
        W[i] -= 0.01 * dW
"""
    report = watched(text)
    assert report.verdict == "unchecked", report


def test_a_missing_term_is_blamed_where_the_sum_is_made():
    right = programs.load()["attention"].source
    report = watched(text := edited(right, ("dmixed + dQ @ Wq.T + dK @ Wk.T + dV @ Wv.T", "dV @ Wv.T")))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "dx = ")), report


def test_an_array_is_not_frozen_by_a_counter_that_is_0_in_the_first_epoch():
    right = programs.load()["l2_minibatches"].source
    report = watched(text := edited(right, ("-step_size * db2", "-step_size * epoch")))
    assert report.verdict != "correct" and report.places[0].line == line_of(text, "b2 +="), report


def test_with_no_loss_a_sign_inside_an_optimizer_is_still_wrong():
    rule = "def scaled(g):\n    return 0.01 * g / (np.abs(g) + 1e-8)\n\n\nrng ="
    steps = [(f"0.1 * d{name}", f"scaled(d{name})") for name in ("W1", "b1", "W2", "b2")]
    right = edited(SCRIPT, NO_LOSS, ("rng =", rule), *steps)
    assert watched(right).verdict == "correct"
    assert watched(edited(right, ("scaled(db1)", "scaled(-db1)"))).verdict == "wrong"


UNROLLED = """import numpy as np
V, W = np.random.randn(3, 2), np.random.randn(1, 3)
def train(x, y):
    global V, W
    a = np.tanh(V @ np.array([x]).T)
    h = np.tanh(W @ a)
    delta = (h - y) * (1 - h**2)
    below = W.T @ delta * (1 - a**2)
    W -= 0.1 * delta @ a.T
    V -= 0.1 * below @ np.array([x])
for epoch in range(500):
    train([1, 1], 0)
    train([1, 0], 1)
    train([0, 1], 1)
    train([0.5, 0], 0)
"""


def test_each_example_may_have_a_call_of_its_own():
    assert watched(UNROLLED).verdict == "correct"
    assert (
        watched(edited(UNROLLED, ("V @ np.array([x]).T", "V @ np.array([x]).T + 1"), ("0.5", "0"))).verdict == "correct"
    )
    report = watched(text := edited(UNROLLED, ("W.T @ delta", "W.T @ (h - y)")))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "below =")), report


LOSS_ON_ITS_OWN_PASS = """import math, random
V = [[random.gauss(0, 1) for _ in range(2)] for _ in range(3)]
W = [random.gauss(0, 1) for _ in range(3)]
def forward(x):
    a = [math.tanh(row[0] * x[0] + row[1] * x[1]) for row in V]
    return a, 1 / (1 + math.exp(-sum(w * each for w, each in zip(W, a))))
for epoch in range(300):
    total = 0
    for x, y in [([1, 2], 0), ([1, -1], 1), ([-2, 1], 1), ([-1, -1], 0)]:
        h = forward(x)[1]
        total -= y * math.log(h) + (1 - y) * math.log(1 - h)
        a, h = forward(x)
        delta = -(y / h - (1 - y) / (1 - h)) * h * (1 - h)
        below = [delta * w * (1 - each**2) for w, each in zip(W, a)]
        for j in range(3):
            W[j] -= 0.1 * (delta * a[j] + 0.0001 * W[j])
            for i in range(2):
                V[j][i] -= 0.1 * (below[j] * x[i] + 0.0001 * V[j][i])
    print(total)
"""


def test_one_output_is_known_though_it_meets_its_target_twice():
    assert watched(LOSS_ON_ITS_OWN_PASS).verdict == "correct"
    assert watched(edited(LOSS_ON_ITS_OWN_PASS, (" * h * (1 - h)", ""))).verdict == "wrong"


def test_weights_that_are_stepped_early_and_read_entry_by_entry_are_still_weights():
    text = """import numpy as np
V, b, W = np.random.randn(2, 2), np.random.randn(2), np.random.randn(1, 2)
for epoch in range(300):
    for x, y in [([1, 2], 0), ([1, -1], 1), ([-2, 1], 1)]:
        a = np.tanh(V @ x + b)
        delta = W @ a - y
        W -= 0.1 * delta * a
        below = (1 - a**2) * delta * W
        V -= 0.1 * below.T * x
        b -= 0.1 * below[0]
"""
    assert watched(text).mistakes[0].id == "weights-updated-early"


def test_a_slope_that_is_always_0_is_wrong_whatever_the_loss():
    assert watched(edited(UNROLLED, ("(1 - h**2)", "(h * 1 - h)"))).verdict == "wrong"


def test_an_early_read_in_a_long_comprehension_is_shown_on_its_own_line():
    stepping = "    W -= 0.1 * delta @ a.T\n"
    reading = "np.array([\n        w * delta[0]\n        for w in W[0]\n    ])"
    loop = UNROLLED[: UNROLLED.index("    train([1, 1]")] + "    train(np.random.randn(2), np.random.rand())\n"
    text = edited(loop, (stepping, ""), ("    below = W.T @ delta", f"{stepping}    below = {reading}"))
    report = watched(text)
    assert report.places[0].line == line_of(text, "w * delta") and "after line" in report.places[0].message, report


def test_the_scores_are_no_outputs_where_it_reports_their_cross_entropy():
    right = edited(SCRIPT, ("np.mean((h - Y) ** 2)", "-np.mean(Y * np.log(h) + (1 - Y) * np.log(1 - h))"))
    right = edited(right, ("error * slope(z2)", "error"))
    assert watched(right).verdict == "correct"
    report = watched(text := edited(right, ("error = h - Y", "error = z2 - Y")))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "error = ")), report


def test_a_loss_that_fits_only_some_steps_is_not_the_one_meant():
    """A tanh's one output is now and then positive, and then cross-entropy can be computed."""
    loop = UNROLLED[: UNROLLED.index("    train([1, 1]")] + "    train(np.random.randn(2), np.random.choice([-1, 1]))\n"
    report = watched(edited(loop, ("a**2", "np.tanh(a) ** 2"), ("h**2", "np.tanh(h) ** 2")))
    assert report.verdict == "wrong" and dict(report.watched)["Loss"] == "squared error", report


def test_a_gradient_is_not_scaled_by_the_loss_beside_a_decay_that_is_not():
    right = programs.load()["l2_minibatches"].source
    assert watched(edited(right, ("dscores /= n", "dscores /= n * loss"))).verdict != "correct"


def test_a_single_bias_makes_no_second_player_of_a_metric():
    right = programs.load()["momentum"].source
    assert watched(edited(right, ("g_out / len(x)", "g_out / len(x.T)"))).verdict == "wrong"


def test_a_bias_that_is_stepped_by_data_and_grows_is_no_state():
    right = programs.load()["dicts_in_columns"].source
    assert watched(edited(right, ('"db1": db1', '"db1": Y'))).verdict == "wrong"


@pytest.mark.parametrize("first", [0, 1])
def test_an_output_that_is_computed_twice_is_no_cross_entropy(first):
    text = f"""import numpy as np
V, W = np.random.randn(3, 2), np.random.randn(1, 3)
def forward(x):
    a = np.tanh(V @ x)
    return a, 1 / (1 + np.exp(-W @ a))
for step in range(500):
    x, y = np.random.randn(2, 1), np.array([[(step + {first}) % 2]])
    error = forward(x)[1] - y
    a, h = forward(x)
    shown = forward(x)[1]
    delta = error * h * (1 - h)
    V, W = V - 0.1 * (W.T @ delta * (1 - a**2)) @ x.T, W - 0.1 * delta @ a.T
"""
    assert watched(text).verdict == "correct"


@pytest.mark.parametrize("weights", ["rate * (a.T @ error)", "a.T @ (rate * error)"])
def test_a_rate_of_zero_before_a_sum_is_no_fault(weights):
    report = watched(f"""
import numpy as np
X, Y = np.random.randn(6, 2), np.random.randn(6, 2)
for rate in np.linspace(0, 0.1, 2):
    W, b = np.random.randn(2, 2), np.random.randn(2)
    for step in range(100):
        a = np.tanh(X)
        error = a @ W + b - Y
        print(np.sum(error**2))
        W -= {weights}
        b -= np.sum(rate * error, axis=0)
""")
    assert report.verdict != "wrong", report


@pytest.mark.parametrize("error", ["y - (out + out)", "-out - y"])
def test_outputs_that_only_the_error_changes_are_not_vouched_for(error):
    report = watched(edited(programs.load()["xor_no_loss"].source, ("y - out", error)))
    assert report.verdict == "unchecked" and "changes the outputs" in report.reason, report


def test_a_term_that_holds_no_error_is_blamed_where_it_is_made():
    text = programs.load()["batch_norm"].source
    report = watched(edited(text, ("-0.5 * np.sum(dz_hat * centred, axis=0) * ", "")))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "dvar = ")), report


def test_a_velocity_is_no_second_players_loss():
    report = watched(edited(programs.load()["momentum"].source, ("g_out @ w2.T", "(g_out + 1) @ w2.T")))
    assert report.verdict == "wrong" and report.places[0].code.startswith("g_h = "), report


@pytest.mark.parametrize("shown", ["(h - Y) / len(Y)", "np.mean(h - Y)"])
def test_a_sum_of_bare_errors_is_no_loss(shown):
    report = watched(edited(SCRIPT, (SQUARES, shown), ("error * slope(z2)", "slope(z2)")))
    assert report.verdict != "correct", report


def test_a_state_that_has_become_nan_is_seen():
    adding, stepping = "mem += grad * grad", "param -= learning_rate * grad / np.sqrt(mem + 1e-8)"
    text = programs.load()["char_rnn"].source
    report = watched(edited(text, (adding, "pass"), (stepping, f"{stepping}; mem += grad / grad")))
    assert report.verdict != "correct", report


def test_new_weights_that_are_thrown_away_are_shown():
    lost = (f"{name} -= " for name in ("W1", "b1", "W2", "b2"))
    text = edited(SCRIPT, ("1_000_000", "50"), *((each, f"new_{each[:2]} = {each[:2]} - ") for each in lost))
    report = watched(text)
    assert "starts from the old ones" in report.reason and report.places[0].line == line_of(text, "new_W1"), report


def test_a_loop_that_leaves_its_updates_outside_is_told_so():
    text = edited(SCRIPT.partition("    if epoch")[0], ("1_000_000", "50"))
    report = watched(edited(text, *((f"    {name} -= ", f"{name} -= ") for name in ("W1", "b1", "W2", "b2"))))
    assert report.verdict == "unchecked" and "nothing in its loop changes the weights" in report.reason, report


def test_a_step_that_is_lost_is_blamed_on_its_own_line():
    report = watched(text := edited(SCRIPT, ("b1 -= 0.1 * db1", "new = b1 - 0.1 * db1")))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "new = ")), report


ONE_EXAMPLE_AND_OUTPUT = [
    ("rng.normal(size=(7, 4)), np.eye(3)[np.arange(7) % 3]", "rng.normal(size=(1, 4)), np.ones((1, 1))"),
    ("(5, 3)), np.zeros(3)", "(5, 1)), np.zeros(1)"),
]


def test_a_wrong_delta_that_passes_for_a_rate_is_blamed_and_not_the_bias_that_is_right():
    report = watched(
        edited(SCRIPT, *ONE_EXAMPLE_AND_OUTPUT, ("h = sigmoid(z2)", "h = z2"), ("d2.sum(axis=0)", "error.sum(axis=0)"))
    )
    assert (report.verdict, report.places[0].code) == ("wrong", "d2 = error * slope(z2)"), report
    assert dict(report.watched)["Right"] == "b2"


def test_a_single_step_is_too_few():
    report = watched(edited(SCRIPT, ("1_000_000", "1")))
    assert report.verdict == "unchecked" and "too few steps" in report.reason, report


def test_a_last_step_whose_loss_goes_on_into_a_mean_is_judged_like_the_others():
    summed = [("dW1 = np.zeros((4, 5))", "total = 0"), ("loss = np.mean", "total = total + np.sum"), (", loss)", ")")]
    text = edited(SCRIPT, *ONE_EXAMPLE_AND_OUTPUT, ("1_000_000", "100"), *summed)
    report = watched(text + "print(total / 100)\n")
    assert report.verdict == "correct", report
