"""Files of layers, engines, and scripts that compute a gradient and take no step."""

import json

import pytest

from benchmarks.mutation import programs
from manualbp.check import check
from manualbp.check.layers.route import judged_layers
from manualbp.check.options import Options
from manualbp.check.report.gradescope import as_gradescope
from manualbp.check.report.marking import for_marking
from submissions import CASES, cases

TWENTY = (CASES / "layers" / "twenty_layers.py").read_text(encoding="utf-8")
# The layer, its right text, what stands in its place, and a piece of the line that must be shown.
SLIPS = [
    ("affine_backward", ".reshape(x.shape), x", ", x", "return (dout @ w.T)"),
    ("linear_backward", "keepdims=True) / m", "keepdims=True)", "dW, db, dA ="),
    (
        "conv_backward",
        "padded[n, :, i * s : i * s + k, j * s : j * s + k]\n",
        "padded[n, :, i : i + k, j : j + k]\n",
        "dw[f]",
    ),
    ("pool_backward", "+ b] += dout", "+ b] = dout", "= dout[n, c, i, j]"),
    ("squared_loss", " / target.size", "", "loss, grad ="),
    ("softmax_loss", "2 * reg * W", "reg * W", "dW ="),
    ("Stepping", "below = grad", "self.weights = self.weights - lr * self.x.T @ grad; below = grad", "below ="),
    ("Lazy", "= self.x.T @ grad\n", "= self.x.T @ grad**2\n", 'self.grads["W"]'),
    ("Embedding", "np.add.at(self.dtable, self.tokens, grad)", "self.dtable[self.tokens] += grad", "self.dtable["),
    ("Norm", "g = grad * self.gamma", "g = grad", "dx ="),
    ("Dropout", "grad * self.mask", "grad * (np.random.rand(*grad.shape) > self.p)", "return grad *"),
    ("Slope", "(1 - self.forward(z))", "(1 - z)", "(1 - z)"),
    ("Tanh", "(1 - self.y**2)", "(1 - self.y)", "(1 - self.y)"),
    ("Product", "dout * self.y, dout * self.x", "dout * self.x, dout * self.y", "return dout *"),
]
FIXES = {
    "layers_fc_norm.py": ["* gamma"],
    "layers_recurrent_steps.py": ["+ dnext_c"],
    "engine_scalar_value.py": ["+            self.grad += other.data", "+            other.grad += self.data"],
    "engine_wengert_tape.py": ["+        return Var("],
    "softmax_over_whole_batch.py": ["axis=1, keepdims=True"],
    "layers_pool_objects.py": ["/ self.mask.sum(axis=(2, 4), keepdims=True)"],
}
ONE_GRADIENT = """import numpy as np
rng = np.random.default_rng(0)
X, y = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))
W1, W2 = rng.normal(size=(3, 5)), rng.normal(size=(5, 2))
h = np.tanh(X @ W1)
out = h @ W2
loss = np.mean((out - y) ** 2)
dout = 2 * (out - y)
dW2 = h.T @ dout / y.size
dh = dout @ W2.T * (1 - h**2)
dW1 = X.T @ dh / y.size
W1[0, 0] += 1e-6
print(dW1[0, 0], (np.mean((np.tanh(X @ W1) @ W2 - y) ** 2) - loss) / 1e-6)
"""
SWAPPED = """def scale_forward(x, gamma, beta):
    return x * gamma + beta, (x, gamma)

def scale_backward(dout, cache):
    x, gamma = cache
    dgamma, dbeta = (dout * x).sum(axis=0), dout.sum(axis=0)
    dx = dout * gamma
    return dx, dbeta, dgamma
"""


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "layers.py").write_text(text, encoding="utf-8")
        return path

    return save


def verdicts(path):
    return {layer.name: each for layer, each in judged_layers(path, None, Options()).items()}


@pytest.mark.slow
@pytest.mark.parametrize(("path", "case"), cases("layers"))
def test_each_case_has_its_verdict_its_parts_and_its_line(path, case):
    report = check(path)
    assert report.verdict == case["verdict"], report
    assert case.get("parts", {}).items() <= {part.name: part.verdict for part in report.parts}.items()
    assert not case["lines"] or report.places[0].line in case["lines"], report
    assert bool(report.diff) == (path.name in FIXES)
    assert all(line in report.diff for line in FIXES.get(path.name, ()))


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((CASES / "layers").glob("*.fixed.py")), ids=lambda path: path.name)
def test_each_repaired_twin_is_correct(path):
    assert check(path)


@pytest.mark.slow
def test_twenty_styles_are_right_and_neither_a_base_class_nor_a_list_of_layers_is_a_part():
    report = check(CASES / "layers" / "twenty_layers.py")
    assert report and [part.verdict for part in report.parts] == ["correct"] * 20, report


@pytest.mark.slow
def test_each_slip_is_found_at_its_line_and_spoils_no_other_layer(saved):
    text = TWENTY
    for _, right, wrong, _ in SLIPS:
        assert text.count(right) == 1, right
        text = text.replace(right, wrong)
    found = verdicts(saved(text))
    assert {name for name, each in found.items() if each.verdict != "correct"} == {slip[0] for slip in SLIPS}
    shown = {name: (found[name].verdict, [each.code for each in found[name].places[:1]]) for name, *_ in SLIPS}
    assert not {name: shown[name] for name, *_, line in SLIPS if line not in "".join(shown[name][1])}


def test_gradients_stand_in_the_order_of_the_inputs_unless_a_caller_takes_them_otherwise(saved):
    assert verdicts(saved(SWAPPED))["scale_backward"].verdict == "wrong"
    caller = "def use(dout, cache):\n    dx, dbeta, dgamma = scale_backward(dout, cache)\n"
    assert verdicts(saved(SWAPPED + caller))["scale_backward"].verdict == "correct"


def test_a_parameter_with_no_gradient_is_never_correct(saved):
    report = check(saved(SWAPPED.replace("dx, dbeta, dgamma", "dx, dgamma")))
    assert report.verdict == "unchecked" and "No gradient of beta" in report.reason


def test_a_layer_that_cannot_be_defined_is_not_passed_over(saved):
    broken = "class Dense:\n    def backward(self, grad, rate=MISSING):\n        return grad\n"
    found = verdicts(saved(SWAPPED + broken))["Dense"]
    assert found.verdict == "unchecked" and "MISSING" in found.reason


def test_a_softmax_that_leaves_its_slope_to_a_loss_needs_that_loss(saved):
    softmax = TWENTY[TWENTY.index("class Softmax") : TWENTY.index("class CrossEntropy")].replace("(Layer)", "")
    assert verdicts(saved("import numpy as np\n" + softmax))["Softmax"].verdict == "unchecked"


@pytest.mark.slow
def test_one_layer_by_its_name():
    path = CASES / "layers" / "layers_fc_norm.py"
    assert [part.name for part in check(f"{path}:affine_backward").parts] == ["affine_backward"]
    assert check(f"{path}:batchnorm_forward").places[0].line == 55


def test_a_gradient_with_no_step(saved):
    assert check(saved(ONE_GRADIENT))
    report = check(saved(ONE_GRADIENT.replace("h**2", "h")))
    assert (report.verdict, report.places[0].line) == ("wrong", 10)


@pytest.mark.slow
def test_the_score_is_by_layer_and_our_own_miss_costs_no_marks(saved):
    text = (CASES / "layers" / "layers_fc_norm.py").read_text(encoding="utf-8")
    unwritten = "def elu_forward(x):\n    return None, x\ndef elu_backward(dout, cache):\n    pass\n"
    report = for_marking(check(saved(text + unwritten)), None)
    assert [test["score"] for test in json.loads(as_gradescope(report, 5))["tests"]] == [1, 1, 0, 1, 0]
    unfollowed = unwritten.replace("None", "np.fft.fft(x).real").replace("pass", "return dout")
    assert for_marking(check(saved(text + unfollowed)), None).score is None


WHOLE_NETWORK = """import numpy as np
def loss_and_grads(W, x, onehot):
    logits = x @ W
    log_p = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    dW = x.T @ (np.exp(log_p) - onehot)
    return -(onehot * log_p).sum(), dW
"""
A_CALL = "loss_and_grads(np.ones((5, 2)), np.ones((7, 5)), np.eye(2)[np.arange(7) % 2])\n"


@pytest.mark.parametrize("name", ["onehot", "answers"])
@pytest.mark.parametrize("script", ["", A_CALL], ids=["alone", "called"])
def test_a_loss_that_needs_one_hot_targets_is_given_them(tmp_path, name, script):
    (path := tmp_path / "net.py").write_text((WHOLE_NETWORK + script).replace("onehot", name))
    assert [each.verdict for each in judged_layers(path, None, Options(), runs=True).values()] == ["correct"]


@pytest.mark.slow
def test_a_right_function_does_not_vouch_for_a_training_that_was_not_followed(tmp_path):
    (path := tmp_path / "adam.py").write_text(programs.load()["adam"].source.replace("params[key] -=", "params[key] ="))
    report = check(path)
    assert report.verdict == "unchecked" and report.places[0].code.startswith("params[key] ="), report
