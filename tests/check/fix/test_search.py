"""The search for a fix: what it finds, and what it must never offer."""

import numpy as np
import pytest

from benchmarks.mutation import programs
from manualbp.check.checking import check_file
from manualbp.check.options import Options
from submissions import edited, line_of, loaded, notebook, source, written

pytestmark = pytest.mark.slow
SCRIPT, NG = source("script.py"), source("ng.py")
EARLY = [("    W2 -= 0.1 * dW2\n", ""), ("    back = d2", "    W2 -= 0.1 * a1.T @ d2\n    back = d2")]


def checked(tmp_path, text, name="train.py", **options):
    return check_file(written(tmp_path / name, text), None, Options(**options))


def after(report):
    [change] = report.repair.changes
    return change.new.decode()


@pytest.mark.parametrize(
    "slips",
    [
        [("slope(z1)", "slope(a1)")],
        [("slope(z1)", "slope(a1)"), ("d2.sum(axis=0)", "d2.mean(axis=0)")],
        [("d2 @ W2.T", "d2 @ W2")],
    ],
    ids=["one slip", "two slips", "a shape error"],
)
def test_a_script_gets_its_own_text_back(tmp_path, slips):
    report = checked(tmp_path, text := edited(SCRIPT, *slips))
    assert (report.verdict, after(report)) == ("wrong", SCRIPT), report
    assert report.places[0].line in [line_of(SCRIPT, old) for old, _ in slips]
    assert (tmp_path / "train.py").read_text() == text


def test_a_step_is_mended_towards_the_loss_that_is_reported(tmp_path):
    report = checked(tmp_path, edited(SCRIPT, ("error * slope(z2)", "error")))
    assert "+    error = (h - Y) * slope(z2)" in report.diff


def test_a_notebook_is_fixed_in_its_cell(tmp_path):
    helpers, loop = edited(SCRIPT, *EARLY).split("rng =")
    report = checked(tmp_path, notebook(helpers, "rng =" + loop), "train.ipynb")
    assert report.mistakes[0].id == "weights-updated-early" and report.places[0].cell == 2
    assert checked(tmp_path, after(report), "after.ipynb").verdict == "correct"


@pytest.mark.parametrize(
    "slips",
    [
        [("slope(z2)", "slope(a2[1:])")],
        [("lambda_ / m * T", "lambda_ * T"), ("total / m", "total")],
    ],
    ids=["the gradient", "the cost and the penalty"],
)
def test_a_courses_function(tmp_path, slips):
    report = checked(tmp_path, text := edited(NG, *slips), "ex4.py")
    assert sum(old != new for old, new in zip(text.split("\n"), after(report).split("\n"), strict=True)) == len(slips)
    arguments = np.random.default_rng(0).normal(size=21), 3, 4, 1, np.eye(5, 3), np.ones(5, int), 0.7
    mended, right = (loaded(each, "nnCostFunction")(*arguments) for each in (after(report), NG))
    assert np.allclose(np.hstack(mended), np.hstack(right), rtol=1e-12, atol=0)


def test_the_adapter_is_never_edited(tmp_path):
    """The slip is its own."""
    script = SCRIPT.replace("def slope(z):\n    return sigmoid(z) * (1 - sigmoid(z))", "from submission import slope")
    adapter = written(tmp_path / "adapter.py", edited(script, ("d2.sum(axis=0)", "d2.mean(axis=0)")))
    report = checked(tmp_path, SCRIPT.partition("rng =")[0], adapter=adapter)
    assert (report.verdict, report.diff) == ("wrong", None), report


def test_a_feature_is_not_dropped_to_make_the_shapes_fit(tmp_path):
    report = checked(tmp_path, edited(SCRIPT, ("size=(7, 4)", "size=(7, 5)"), ("dW1 = X.T", "dW1 = X[:, 1:].T")))
    assert (report.verdict, report.diff) == ("unchecked", None), report
    assert "X has shape (7, 5), from line 13" in report.reason


def test_part_of_a_repair_is_not_offered(tmp_path):
    beyond_repair = ("back * slope(z1)", "np.cos(back[::-1]) ** 3")
    report = checked(tmp_path, edited(SCRIPT, beyond_repair, ("d2.sum(axis=0)", "d2.mean(axis=0)")), search=300_000)
    assert (report.verdict, report.diff) == ("wrong", None), report
    assert report.places[0].code == "db2 = d2.mean(axis=0)"


def test_a_class_with_no_script_gets_its_own_text_back(tmp_path):
    right = source("home_made.py")
    report = checked(tmp_path, edited(right, ("(1 - hidden**2)", "(1 + hidden**2)")), "brain.py")
    assert after(report) == right, report


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("momentum", "mu * vb1", "mu / vb1"),
        ("momentum", "b2 += vb2", "b2 = vb2"),
        ("dicts_in_columns", 'params["W2"] - learning_rate', "learning_rate"),
        ("xor_no_loss", "return a * (1 - a)", "return a"),
        ("char_rnn", "np.zeros_like(state)", "state"),  # and not by handing the forward pass a state of 0
        ("attention", "np.eye(4)[targets]", "np.eye(4)[targets - 1]"),  # and not by shifting the loss's labels too
    ],
)
def test_the_slip_itself_is_undone(tmp_path, name, old, new):
    right = programs.load()[name].source
    report = checked(tmp_path, edited(right, (old, new)))
    assert (after(report), report.places[0].line) == (right, line_of(right, old)), report


def test_three_common_slips_together(tmp_path):
    at_activations = [("slope(z1)", "slope(a1)"), ("slope(z2)", "slope(h)")]
    report = checked(tmp_path, edited(SCRIPT, *EARLY, *at_activations, ("d2 @ W2.T", "error @ W2.T")))
    assert "return z * (1 - z)" in after(report) and "back = d2 @ W2.T" in after(report), report
    assert after(report).index("W2 -=") > after(report).index("back =")


def test_updates_move_together_past_every_line_that_reads_them(tmp_path):
    start = """import math, random
u, w, p, q = (random.gauss(0, 1) for _ in range(4))
for step in range(200):
    x, y = random.gauss(0, 1), random.random()
    a, b = math.tanh(u * x), math.tanh(w * x)
    e = p * a + q * b - y
"""
    top = "    p -= 0.1 * e * a\n    q -= 0.1 * e * b\n"
    below = "    u -= 0.1 * e * p * (1 - a * a) * x\n    w -= 0.1 * e * q * (1 - b * b) * x\n"
    assert after(checked(tmp_path, start + top + below)) == start + below + top


def test_a_stray_term_in_the_error_is_not_matched_by_another(tmp_path):
    report = checked(tmp_path, edited(programs.load()["xor_no_loss"].source, ("y - out", "y - (out + b_out)")))
    assert (report.verdict, report.diff) == ("wrong", None), report


NEURONS = """import math, random
class Neuron:
    def __init__(self, n, unit, slope):
        self.weights = [random.gauss(0, 1) for _ in range(n)]
        self.unit, self.slope = unit, slope
    def forward(self, inputs):
        self.inputs, self.z = inputs, sum(w * x for w, x in zip(self.weights, inputs))
        return self.unit(self.z)
    def learn(self, error):
        self.delta = error * self.slope(self.z)
        self.old_weights = self.weights.copy()
        for i in range(len(self.weights)):
            self.weights[i] -= 0.1 * self.delta * self.inputs[i]
    def sent_back(self, i):
        return self.old_weights[i] * self.delta
def tanh(z):
    return math.tanh(z)
def tanh_prime(z):
    return 1 - math.tanh(z) ** 2
hidden = [Neuron(2, tanh, tanh_prime) for _ in range(2)]
top = Neuron(2, tanh, tanh_prime)
for step in range(200):
    x, y = [random.gauss(0, 1), random.gauss(0, 1)], random.random()
    out = top.forward([each.forward(x) for each in hidden])
    loss = (out - y) ** 2
    top.learn(out - y)
    for i, each in enumerate(hidden):
        each.learn(top.sent_back(i))
"""


@pytest.mark.parametrize(
    "slips",
    [
        [("        self.old_weights = self.weights.copy()\n", ""), ("self.old_weights[i]", "self.weights[i]")],
        [("self.weights.copy()", "self.weights")],
        [("top = Neuron(2, tanh, tanh_prime)", "top = Neuron(2, tanh, tanh)")],
    ],
    ids=["no order will do", "a copy that is none", "a function is handed on as its own slope"],
)
def test_neurons_get_their_own_text_back(tmp_path, slips):
    report = checked(tmp_path, edited(NEURONS, *slips))
    assert after(report) == NEURONS, report


ENTRIES = """import numpy as np
W, v = np.random.randn(2, 2), np.random.randn(3)
for step in range(200):
    x, y, count = np.random.randn(2), np.random.rand(), 0
    a = np.tanh(W @ x)
    e = v[0] * a[0] + v[1] * a[1] + v[2] - y
    d = e * v[:2] * (1 - a**2)
    W[0, 0] -= 0.1 * d[0] * x[0]
    W[0, 1] -= 0.1 * d[0] * x[1]
    W[1, 0] -= 0.1 * d[1] * x[0]
    W[1, 1] -= 0.1 * d[1] * x[1]
    v[0] -= 0.1 * e * a[0]
    v[1] -= 0.1 * e * a[1]
    v[2] -= 0.1 * e
"""


@pytest.mark.parametrize(
    "slips",
    [
        [("W[0, 1] -= 0.1 * d[0]", "W[1, 0] -= 0.1 * d[0]"), ("W[1, 0] -= 0.1 * d[1]", "W[0, 1] -= 0.1 * d[1]")],
        [("v[2] -=", "v[1] -=")],  # and not by silencing the step that has gone astray
    ],
    ids=["two are exchanged", "one is stepped twice"],
)
def test_entries_with_lines_of_their_own(tmp_path, slips):
    report = checked(tmp_path, edited(ENTRIES, *slips))
    assert after(report) == ENTRIES, report


@pytest.mark.parametrize(
    ("right", "slip"),
    [
        ([("back * slope(z1)", "back * a1 * (1 - a1)")], ("back * a1 * (1 - a1)", "back * z1 * (1 - z1)")),
        ([("h = sigmoid(z2)", "h = z2"), ("error * slope(z2)", "error")], ("d2 = error", "d2 = error * h * (1 - h)")),
        ([], ("z2 = a1 @ W2", "z2 = z1 @ W2")),
    ],
    ids=["a slope of another value", "a slope too many", "the forward pass skips its activation"],
)
def test_no_slip_is_cancelled_by_another(tmp_path, right, slip):
    report = checked(tmp_path, edited(SCRIPT, *right, slip))
    assert after(report) == edited(SCRIPT, *right), report


def test_a_method_that_keeps_what_it_is_given_is_not_tried_as_a_slope(tmp_path):
    """It would break the run in which the other lines' edits are tried."""
    right = edited(NEURONS, ("def forward(", "def fire("), (".forward(", ".fire("))
    report = checked(tmp_path, edited(right, ("[i] * self.delta\n", "[i] + self.delta\n")))
    assert after(report) == right, report


def test_a_helper_that_returns_nothing_is_not_tried_as_a_slope(tmp_path):
    helper = "def grow(size):\n    sizes.append(size)\n\n\nsizes = []\nrng ="
    right = edited(SCRIPT, ("rng =", helper), ("    back =", "    assert not sizes\n    back ="))
    assert after(checked(tmp_path, edited(right, ("X.T @ d1", "X.T @ (d1 + back)")))) == right


def test_a_product_that_is_a_call_is_borrowed_for_another_index(tmp_path):
    lists = [("error = h - Y", "errors = [h - Y]"), ("d2 = error * slope(z2)", "pass")]
    steps = [("    dW2 =", "    d2 = np.multiply(errors[-1], h - h**2)\n    dW2 ="), ("d2 @ W2.T", "errors[0] @ W2.T")]
    report = checked(tmp_path, edited(SCRIPT, *lists, *steps))
    assert "+    back = np.multiply(errors[0], h - h**2) @ W2.T" in report.diff, report


def test_a_courses_division_leaves_the_loop_over_the_examples(tmp_path):
    right = edited(
        NG, ("    J = total / m\n", "    D1 /= m\n    D2 /= m\n    J = total / m\n"), ("D1 / m, D2 / m", "D1, D2")
    )
    report = checked(tmp_path, edited(right, ("    D1 /= m\n    D2", "        D1 /= m\n        D2")), "ex4.py")
    assert after(report) == right, report


def test_a_branch_is_not_switched_off(tmp_path):
    branch = "    if epoch >= 0:\n        dW2 = np.cos(dW2[::-1]) ** 3\n    W2 -="
    report = checked(tmp_path, edited(SCRIPT, ("    W2 -=", branch)), search=300_000)
    assert (report.verdict, report.diff) == ("wrong", None), report


def test_a_generator_with_no_seed_draws_the_same_in_every_trial(tmp_path):
    right = edited(SCRIPT, ("default_rng(0)", "default_rng()"))
    slips = [("d2.sum(axis=0)", "d2.mean(axis=0)"), ("d1.sum(axis=0)", "d1.mean(axis=0)")]
    assert after(checked(tmp_path, edited(right, *slips))) == right


LOOPS = """import numpy as np
def slope(a):
    return 1 - a**2
X, Y = np.random.randn(6, 2), np.random.rand(6, 3)
W = [np.random.randn(2, 4), np.random.randn(4, 5), np.random.randn(5, 3)]
for step in range(200):
    a = [X]
    for w in W:
        a.append(np.tanh(a[-1] @ w))
    error = a[-1] - Y
    for i in (2, 1, 0):
        if i < 2:
            error = delta @ old_weights.T
        delta = error * slope(a[i + 1])
        old_weights = W[i].copy()
        W[i] -= 0.1 * a[i].T @ delta
"""


def test_a_loop_keeps_its_layers_weights_for_the_next_turn(tmp_path):
    slips = [("        old_weights = W[i].copy()\n", ""), ("old_weights.T", "W[i + 1].T")]
    report = checked(tmp_path, edited(LOOPS, *slips))
    assert report.mistakes[0].id == "weights-updated-early" and "old_" in report.diff, report
    assert np.allclose(*(np.hstack([w.ravel() for w in trained(each, "W")]) for each in (after(report), LOOPS)))


def test_a_slope_is_borrowed_from_the_layer_above(tmp_path):
    report = checked(tmp_path, edited(LOOPS, ("error = delta @", "error = error @")))
    assert np.allclose(*(np.hstack([w.ravel() for w in trained(each, "W")]) for each in (after(report), LOOPS)))


def trained(text, name):
    np.random.seed(0)  # noqa: NPY002
    return loaded(text, name)


MATRICES = """import math, random
class Matrix:
    def __init__(self, rows):
        self.rows = rows
    def each(self, f, *others):
        return Matrix([[f(*xs) for xs in zip(*rows)] for rows in zip(self.rows, *(m.rows for m in others))])
def turned(a):
    return Matrix([list(column) for column in zip(*a.rows)])
def product(a, b):
    return Matrix([[sum(x * y for x, y in zip(row, column)) for column in zip(*b.rows)] for row in a.rows])
def entrywise(a, b):
    return a.each(lambda x, y: x * y, b)
def drawn(m, n):
    return Matrix([[random.gauss(0, 1) for _ in range(n)] for _ in range(m)])
V, W = drawn(3, 2), drawn(2, 3)
for step in range(200):
    x, y = drawn(2, 1), drawn(2, 1)
    a = product(V, x).each(math.tanh)
    h = product(W, a).each(math.tanh)
    error = h.each(lambda p, q: p - q, y)
    top = entrywise(error, h.each(lambda p: 1 - p * p))
    back = product(turned(W), top)
    below = entrywise(back, a.each(lambda p: 1 - p * p))
    W = W.each(lambda w, g: w - 0.1 * g, product(top, turned(a)))
    V = V.each(lambda w, g: w - 0.1 * g, product(below, turned(x)))
"""


def test_a_home_made_matrix_is_a_value_like_any_other(tmp_path):
    report = checked(tmp_path, edited(MATRICES, ("turned(W), top", "turned(W), error")))
    assert after(report) == MATRICES, report


def test_a_bias_leaves_the_loop_over_the_inputs(tmp_path):
    loop = "    for i in range(2):\n        v[i] -= 0.1 * e * a[i]\n"
    right = edited(ENTRIES, ("    v[0] -= 0.1 * e * a[0]\n    v[1] -= 0.1 * e * a[1]\n", loop))
    assert after(checked(tmp_path, edited(right, ("    v[2] -=", "        v[2] -=")))) == right


def test_a_factor_too_many_takes_its_line_with_it(tmp_path):
    report = checked(
        tmp_path, edited(SCRIPT, ("    dW2 =", "    d1 *= gain\n    dW2 ="), ("rng =", "gain = 3.0\nrng ="))
    )
    assert after(report) == edited(SCRIPT, ("rng =", "gain = 3.0\nrng =")), report


def test_the_line_of_the_error_is_searched_though_it_makes_the_outputs_too(tmp_path):
    right = programs.load()["adam"].source
    report = checked(tmp_path, edited(right, ("onehot) / x.shape[0]", "onehot) / x.shape[0] * logits")))
    assert after(report) == right, report


def test_a_later_training_is_not_mended_by_breaking_it(tmp_path):
    loop = SCRIPT[SCRIPT.index("W1, b1 =") :]
    first = edited(SCRIPT, ("1_000_000", "20"))
    report = checked(tmp_path, first + edited(loop, ("back * slope(z1)", "np.cos(back[::-1]) ** 3")), search=300_000)
    assert (report.verdict, report.diff) == ("wrong", None), report


def test_with_no_loss_a_slope_behind_a_2_shows_squared_error_to_be_meant(tmp_path):
    right = edited(SCRIPT, ("np.mean((h - Y) ** 2)", "0"), ("error * slope(z2)", "2 * error * slope(z2)"))
    report = checked(tmp_path, edited(right, ("slope(z1)", "slope(a1)"), ("slope(z2)", "slope(h)")))
    assert "+    return z * (1 - z)" in report.diff, report


def test_a_stray_array_is_not_left_in_an_average_of_squares(tmp_path):
    right = programs.load()["dropout_rmsprop"].source
    report = checked(tmp_path, edited(right, ("grads[i] * grads[i]", "grads[i] * y_test[i]")))
    assert report.verdict == "wrong" and (report.diff is None or after(report) == right), report


def test_a_delta_is_mended_where_it_is_made_and_not_at_each_use(tmp_path):
    right = programs.load()["summed_batches"].source
    report = checked(tmp_path, edited(right, ("upstream * sigmoid_prime(zs[k])", "sigmoid_prime(zs[k])")))
    assert after(report) == edited(right, ("upstream * sigmoid_prime(zs[k])", "sigmoid_prime(zs[k]) * upstream")), (
        report
    )


def test_two_slips_on_one_path_are_mended_though_the_first_mend_shows_in_no_step(tmp_path):
    right = """import numpy as np
X, Y = np.random.randn(6, 3), np.random.rand(6, 2)
V, W = np.random.randn(3, 3), np.random.randn(3, 2)
for step in range(200):
    z = X @ V
    a = np.tanh(z)
    error = a @ W - Y
    below = error @ W.T * (1 - a**2)
    W -= 0.1 * a.T @ error
    V -= 0.1 * X.T @ below
"""
    report = checked(tmp_path, edited(right, ("1 - a**2", "1 - z**2"), ("X.T @ below", "a.T @ below")))
    assert after(report) == right, report


GLOBALS = """import math, random
from sklearn.datasets import make_moons
X, Y = make_moons(8, noise=0.2)
V = [[random.gauss(0, 1) for _ in range(2)] for _ in range(3)]
W, dW, a = [random.gauss(0, 1) for _ in range(3)], [0.0] * 3, [0.0] * 3
def backward(x, delta):
    for j in range(3):
        dW[j] = delta * a[j]
        below = delta * W[j] * (1 - a[j] ** 2)
        for i in range(2):
            V[j][i] -= 0.1 * below * x[i]
for epoch in range(300):
    for x, y in zip(X.tolist(), Y.tolist()):
        for j in range(3):
            a[j] = math.tanh(V[j][0] * x[0] + V[j][1] * x[1])
        error = sum(W[j] * a[j] for j in range(3)) - y
        print(error**2)
        backward(x, error)
        for j in range(3):
            W[j] -= 0.1 * dW[j]
"""


def test_another_list_is_read_at_the_same_index_though_an_import_draws_random_numbers(tmp_path):
    report = checked(tmp_path, edited(GLOBALS, ("delta * W[j]", "delta * dW[j]")))
    assert after(report) == GLOBALS, report


def test_a_factor_is_dropped_and_not_turned_into_1(tmp_path):
    right = edited(GLOBALS, ("from sklearn.datasets import make_moons\n", "import numpy as np\n"))
    right = edited(right, ("make_moons(8, noise=0.2)", "np.random.randn(8, 2), np.random.rand(8)"))
    report = checked(tmp_path, edited(right, ("(1 - a[j] ** 2)", "(1 - a[j] ** 2) / (a[j] * (1 - a[j]))")))
    assert after(report) == right, report


def test_an_error_is_sent_back_after_its_slope_by_layers_in_an_array(tmp_path):
    sending, slope = "        back = self.W.T @ error\n", "        error = error * (1 - self.a**2)\n"
    right = f"""import numpy as np
class Layer:
    def __init__(self, m, n):
        self.W = np.random.randn(n, m)
    def forward(self, x):
        self.x, self.a = x, np.tanh(self.W @ x)
        return self.a
    def backward(self, error):
{slope}{sending}        self.W -= 0.1 * error @ self.x.T
        return back
layers = np.array([Layer(2, 3), Layer(3, 2)])
X, Y = np.random.randn(2, 5), np.random.rand(2, 5)
for epoch in range(300):
    h = X
    for layer in layers:
        h = layer.forward(h)
    error = h - Y
    for layer in reversed(layers):
        error = layer.backward(error)
"""
    report = checked(tmp_path, edited(right, (slope + sending, sending + slope)))
    assert np.allclose(*(trained(each, "layers")[0].W for each in (after(report), right))), report


@pytest.mark.parametrize("update", ["{0} -= ", "{0} = {0} - "], ids=["two crashes", "two arrays grow"])
def test_no_bias_is_summed_over_the_examples(tmp_path, update):
    right = edited(SCRIPT, *((f"{name} -= ", update.format(name)) for name in ("b1", "b2")))
    report = checked(tmp_path, edited(right, (".sum(axis=0)", "")))
    assert after(report) == edited(right, ("d2.sum(", "np.sum(d2, "), ("d1.sum(", "np.sum(d1, ")), report


def test_a_relu_that_stands_for_its_slope_is_not_cancelled_by_a_division(tmp_path):
    relu = "np.array([[v if v > 0 else 0 for v in row] for row in z1])"
    right = edited(SCRIPT, ("sigmoid(z1)", "np.maximum(z1, 0)"), ("slope(z1)", relu.replace("v if", "1 if")))
    assert after(checked(tmp_path, edited(right, ("1 if", "v if")))) == right


def test_an_edit_that_skips_the_step_does_not_run_the_next_cell(tmp_path):
    slip = edited(SCRIPT, ("1_000_000", "50"), ("d2 @ W2.T", "error @ W2.T"), ("slope(z1)", "slope(a1)"))
    report = checked(tmp_path, notebook(slip, edited(SCRIPT, ("1_000_000", "10**9"))), "train.ipynb")
    assert "slope(z1)" in report.diff and "d2 @ W2.T" in report.diff, report


@pytest.mark.parametrize(
    ("name", "right", "slip"),
    [
        ("adam", "(1 - self.beta1) *", "(0.5 - self.beta1) *"),
        ("adam", "(1 - self.beta2**", "(0.5 - self.beta2**"),
        ("char_rnn", "reversed(range(len(inputs)))", "reversed(range(1, len(inputs)))"),
        ("char_rnn", "reversed(range(len(inputs)))", "reversed(range(len(inputs) - 1))"),
        ("lstm", "(1 - np.tanh(c) ** 2)", "(1)"),
        ("plain_lists", "blame += ", "blame = "),
    ],
)
def test_a_slip_is_undone_and_not_cancelled_elsewhere(tmp_path, name, right, slip):
    text = programs.load()[name].source
    assert after(checked(tmp_path, edited(text, (right, slip)))) == text


def test_a_root_that_divides_gets_its_epsilon(tmp_path):
    report = checked(tmp_path, edited(programs.load()["char_rnn"].source, ("mem + 1e-8", "mem")))
    assert "grad / (np.sqrt(mem) + 1e-8)" in after(report)


def test_a_loss_that_is_clipped_at_its_first_weights_still_guides_the_search(tmp_path):
    right = """import numpy as np
X, Y = 30 * np.random.randn(20, 2), np.eye(3)[np.arange(20) % 3]
V, W = np.random.randn(2, 6), np.random.randn(6, 3)
for epoch in range(300):
    a = np.maximum(X @ V, 0)
    scores = a @ W
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    p = powers / powers.sum(axis=1, keepdims=True)
    print(-np.sum(Y * np.log(np.clip(p, 1e-7, 1 - 1e-7))))
    error = p - Y
    below = error @ W.T * (a > 0)
    W -= 1e-6 * a.T @ error
    V -= 1e-6 * X.T @ below
"""
    assert after(checked(tmp_path, edited(right, ("p - Y", "scores - Y")))) == right


def test_an_update_is_not_moved_past_a_line_that_overwrites_its_gradient(tmp_path):
    early = "    W2 -= 0.1 * a1.T @ d2\n    b2 -= 0.1 * d2.sum(axis=0)\n    d2 = d2 @ W2.T\n"
    gone = ["    dW2 = a1.T @ d2\n", "    db2 = d2.sum(axis=0)\n", "    W2 -= 0.1 * dW2\n", "    b2 -= 0.1 * db2\n"]
    text = edited(SCRIPT, *((each, "") for each in gone), ("    back = d2 @ W2.T\n", early), ("back *", "d2 *"))
    assert "+    next_d2 = d2 @ W2.T" in checked(tmp_path, text).diff


@pytest.mark.parametrize(
    ("name", "right", "slip"),
    [("batch_norm", "(1 - h**2)", "(1 - h**2) * var"), ("dropout_rmsprop", "(out - y) /", "(out) /")],
    ids=["by a decay", "by another optimizer"],
)
def test_edits_that_each_seem_to_help_do_not_add_up_to_another_program(tmp_path, name, right, slip):
    text = programs.load()[name].source
    report = checked(tmp_path, edited(text, (right, slip)))
    assert report.verdict == "wrong" and (not report.diff or after(report) == text), report


@pytest.mark.parametrize(
    "slip",
    [("1 / (1 + np.exp(-z))", "1 / 1 + np.exp(-z)"), ("d2.sum(axis=0)", "np.multiply(b2, d1.mean())")],
    ids=["a sigmoid's brackets", "a bias's whole gradient"],
)
def test_a_line_is_written_afresh(tmp_path, slip):
    report = checked(tmp_path, edited(SCRIPT, slip))
    assert after(report).replace("np.sum(d2, axis=0)", "d2.sum(axis=0)") == SCRIPT, report


def test_a_bias_is_brought_into_the_exponential(tmp_path):
    layer = [("    z1 = X @ W1 + b1\n", ""), ("back * slope(z1)", "back * a1 * (1 - a1)")]
    report = checked(tmp_path, edited(SCRIPT, *layer, ("sigmoid(z1)", "1 / (1 + np.exp(-X @ W1) - b1)")))
    assert "+    a1 = 1 / (1 + np.exp(-X @ W1 - b1))" in report.diff, report


def test_a_slope_that_overwrites_its_argument_takes_a_copy(tmp_path):
    helper = "def mask(a):\n    a[a > 0] = 1\n    return a\n\n\nrng ="
    text = edited(SCRIPT, ("rng =", helper), ("sigmoid(z1)", "np.maximum(z1, 0)"), ("slope(z1)", "mask(a1)"))
    assert after(checked(tmp_path, text)) == edited(text, ("    a[a > 0]", "    a = a.copy()\n    a[a > 0]"))


def test_a_number_that_is_stepped_from_another_gets_its_own_old_value(tmp_path):
    right = """w, b = 0.5, 1.0
for i in range(100):
    error = w * 2.0 + b - 10.0
    loss = error**2
    dl_dw, dl_db = 2 * error * 2.0, 2 * error
    w = w - 0.01 * dl_dw
    b = b - 0.01 * dl_db
"""
    assert after(checked(tmp_path, edited(right, ("b = b -", "b = w -")))) == right
