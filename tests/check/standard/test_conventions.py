"""Each way of writing a backprop is understood with no options, both when it is right and when it is wrong."""

import pytest

from manualbp.check import check
from submissions import loaded, named, source, written

SIGNATURE = "nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_)"
UNPACKING = source("ng.py").split(SIGNATURE + ":\n")[1].split("    m = X")[0]
RETURNED = "J, np.concatenate([G1.ravel(), G2.ravel()])"
APART = """

def cost(p, n, hidden, k, X, y, lam):
    return _both(p, n, hidden, k, X, y, lam)[0]


def gradient(p, n, hidden, k, X, y, lam):
    return _both(p, n, hidden, k, X, y, lam)[1]
"""
PORTS = {
    "as it is": [],
    "by columns": [("size + 1)\n    T2", "size + 1, order='F')\n    T2"), ("1)\n    m =", "1, order='F')\n    m ="),
                   (".ravel()", ".ravel('F')")],
    "labels from 0": [("[y - 1]", "[y]")],
    "a column of labels": [("[y - 1]", "[y[:, 0] - 1]")],
    "one-hot": [("np.eye(num_labels)[y - 1]", "y")],
    "X with its ones": [("np.append(1, X[i])", "X[i]")],
    "λ misnamed": [("lambda_", "learning_rate")],
    "separate thetas": [(SIGNATURE, "work(T1, T2, X, y, lambda_)"), (UNPACKING, "    num_labels = len(T2)\n"),
                        (RETURNED, "J, G1, G2")],
    "listed thetas": [(SIGNATURE, "backprop(thetas, X, y, lambda_)"), (RETURNED, "J, [G1, G2]"),
                      (UNPACKING, "    T1, T2 = thetas\n    num_labels = len(T2)\n")],
    "fixed sizes": [(SIGNATURE, "backprop(nn_params, X, y, lambda_)"), ("input_layer_size", "400"),
                    ("hidden_layer_size", "25"), ("num_labels", "10")],
    "weights in globals": [(SIGNATURE, "backprop(X, y, lambda_)"), (UNPACKING, "    num_labels = len(T2)\n"),
                           (RETURNED, "J, G1, G2\nT1, T2 = load()")],
    "cost and gradient apart": [("nnCostFunction", "_both"), (RETURNED, RETURNED + APART)],
}  # fmt: skip


@pytest.mark.parametrize("port", PORTS)
@pytest.mark.slow
def test_ports_of_ngs_function(port, tmp_path):
    text = source("ng.py", *PORTS[port])
    right = check(written(tmp_path / "right.py", text))
    assert set(right.results.values()) == {"correct"}, right
    wrong = check(written(tmp_path / "wrong.py", text.replace("slope(z2)", "slope(a2[1:])")))
    assert named(wrong) == {("derivative-of-activation", "gradient")}, wrong


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "network", "edit", "mistake"),
    [
        ("deep.py", "tanh hidden units, sigmoid output, cross-entropy; 1 to 3",
         ("np.sum(dZ, axis=1, keepdims=True)", "np.sum(dZ)"), "bias-gradient-summed"),
        ("two_layer_net.py", "relu hidden units, softmax output", ("2 * reg", "reg"), "penalty-halved"),
        ("nielsen.py", "sigmoid output, squared error; 1 to 3", (" * a[l] * (1 - a[l])", ""),
         "hidden-derivative-missing"),
        ("home_made.py", "tanh hidden units, linear output", ("(1 - hidden**2)", "hidden * (1 - hidden)"),
         "wrong-activation-derivative"),
        ("adapter.py", "cross-entropy; 1 to 3", ("a[l] * (1 - a[l])", "a[l] * (1 - a[l]) / m"), "averaged-per-layer"),
    ],
)  # fmt: skip
def test_other_courses(name, network, edit, mistake, tmp_path):
    right = check(written(tmp_path / "right.py", source(name)))
    assert right.verdict == "correct" and network in right.network, right
    wrong = check(written(tmp_path / "wrong.py", source(name, edit)))
    assert named(wrong) == {(mistake, "gradient")}, wrong


def test_both_of_cs231ns_penalties_are_right():
    assert check(
        loaded(source("two_layer_net.py", ("2 * reg", "reg"), ("+ reg * (", "+ 0.5 * reg * (")), "TwoLayerNet")
    )


def test_without_a_cost_the_loss_is_named():
    report = check(loaded(source("nielsen.py"), "Net"))
    assert report.results["cost"] == "absent" and "squared error" in report.warnings[0]


STEP = "eta / len(mini_batch) * sum_w[l]"


@pytest.mark.parametrize("rule", ["eta * np.sign(sum_w[l])", f"np.clip({STEP}, -0.01, 0.01)"])
def test_an_update_rule_of_its_own_is_no_mistake(rule):
    report = check(loaded(source("nielsen.py", (STEP, rule)), "Net"))
    assert report.verdict == "correct", report


def test_an_update_with_another_factor_for_the_weights_than_for_the_biases_is_wrong():
    assert check(loaded(source("nielsen.py", (STEP, f"0.1 * {STEP}")), "Net")).verdict == "wrong"


def test_code_that_is_right_for_one_example_and_wrong_for_a_batch_is_not_passed():
    text = source("home_made.py", ("        d2 =", "        out = np.exp(out) / np.exp(out).sum()\n        d2 ="))
    report = check(loaded(text, "Brain"))
    assert report.verdict == "unchecked" and "one example at a time" in report.reason, report


KEEPS_LAMBDA = """
class Model:
    def __init__(self, sizes, l2):
        self.l2 = l2

    def loss(self, thetas, X, Y):
        return f(thetas, X, Y, {})[0]

    def gradients(self, thetas, X, Y):
        return f(thetas, X, Y, {})[1]
"""


@pytest.mark.parametrize(
    ("in_cost", "in_gradient", "verdict"),
    [("self.l2", "self.l2", "correct"), (0, "self.l2", "correct"), (0, 0, "correct"), ("self.l2", 0, "unchecked")],
)
def test_a_lambda_in_the_object_need_not_be_for_every_method(in_cost, in_gradient, verdict):
    report = check(loaded(source("adapter.py") + KEEPS_LAMBDA.format(in_cost, in_gradient), "Model"))
    assert report.verdict == verdict, report


@pytest.mark.parametrize("with_cost", [True, False])
@pytest.mark.parametrize(
    ("g", "slope"),
    [
        ("np.clip(Z, 0, 6)", "((0 < A_prev) & (A_prev < 6))"),
        ("np.maximum(Z, Z / 1000)", "np.where(A_prev > 0, 1, 0.001)"),
    ],
)
@pytest.mark.slow
def test_an_activation_near_a_known_one_is_no_mistake(g, slope, with_cost):
    text = source("deep.py", ("np.tanh(Z)", g), ("(1 - A_prev**2)", slope))
    report = check(loaded(text + "del compute_cost" * (not with_cost), "backward_propagation"))
    assert report.verdict == "correct", report


@pytest.mark.parametrize(("edit", "where"), [((" / m", ""), "gradient"), ((" / Y.shape[1]", ""), "cost")])
def test_a_course_says_which_of_two_scales_is_right(edit, where):
    assert named(check(loaded(source("deep.py", edit), "backward_propagation"))) == {("not-averaged", where)}


def test_a_method_called_loss_need_not_be_cs231ns():
    loss = """
    def loss(self, X, y):
        return np.mean((np.tanh(X @ self.w1 + self.b1) @ self.w2 + self.b2 - y) ** 2)
"""
    assert check(loaded(source("home_made.py") + loss, "Brain")).results["cost"] == "correct"


@pytest.mark.parametrize(
    ("decay", "verdict"),
    [("eta * lmbda / n", "correct"), ("eta * lmbda / len(mini_batch)", "wrong"), ("lmbda / n", "wrong")],
)
def test_nielsens_weight_decay(decay, verdict):
    text = source(
        "nielsen.py", ("eta):", "eta, lmbda, n):"), ("= self.weights[l] -", f"= (1 - {decay}) * self.weights[l] -")
    )
    report = check(loaded(text, "Net"))
    assert (report.verdict, report.mistakes) == (verdict, ()), report


def test_a_cost_for_one_output_beside_a_gradient_for_any():
    binary = source("deep.py", ("    return -np.sum(", "    assert len(Y) == 1\n    return -np.sum("))
    report = check(loaded(binary, "backward_propagation"))
    assert (report.verdict, report.results["cost"]) == ("correct", "correct"), report


def test_one_hidden_size_for_two_layers():
    wrapper = """
def nn_cost(params, n_in, n_hidden, n_out, X, Y, lam):
    a, b, c = np.split(params, np.cumsum([n_hidden * (n_in + 1), n_hidden * (n_hidden + 1)]))
    return f([a.reshape(n_hidden, -1), b.reshape(n_hidden, -1), c.reshape(n_out, n_hidden + 1)], X, Y, lam)
"""
    report = check(loaded(source("adapter.py") + wrapper, "nn_cost"))
    assert report and "2 hidden layers" in report.network, report


@pytest.mark.slow
def test_a_mistake_that_needs_depth():
    report = check(loaded(source("adapter.py", ("if l:", "if l and l < len(thetas) - 1: delta = delta @ W\n"
                                                         "        elif l:")), "f"))  # fmt: skip
    assert report.verdict == "wrong", report


@pytest.mark.slow
def test_an_unknown_network_is_held_to_its_own_forward_pass_until_it_is_pinned():
    steep = source(
        "adapter.py", ("np.exp(-(", "np.exp(-(2 if len(a) < len(thetas) else 1) * ("), ("@ W *", "@ W * 2 *")
    )
    assert check(loaded(steep, "f"))
    assert check(loaded(steep, "f"), hidden={"sigmoid": 2})
    assert check(loaded(steep, "f"), hidden="tanh").verdict == "wrong"


def test_a_pin_that_the_code_does_not_follow():
    report = check(loaded(source("adapter.py"), "f"), loss="squared_error")
    assert report.verdict == "wrong" and "not what was pinned" in " ".join(report.warnings)
