"""Ways of writing a layer or an engine that could be misread, each right and then with a slip."""

import pytest

from manualbp.check import check
from manualbp.check.layers.route import judged_layers
from manualbp.check.options import Options
from manualbp.check.routes import report_on_file

LAYERS = """import numpy as np

class Centred:
    def __init__(self, dim):
        self.beta = np.zeros((1, dim))
    def forward(self, x):
        return x - x.mean(axis=0) + self.beta
    def backward(self, dy):
        return dy - dy.mean(axis=0), [(self.beta, dy.sum(axis=0, keepdims=True))]

class Shaped:
    def __init__(self, shape):
        self.W = np.random.randn(*shape)
    def forward(self, x):
        self.x = x
        return x @ self.W
    def backward(self, eta):
        self.dW = self.x.T @ eta
        return eta @ self.W.T

class Identity:
    def forward(self, inputs):
        self.output = inputs
    def backward(self, dvalues):
        self.dinputs = dvalues.copy()

class Leaky:
    def forward(self, x):
        self.x = x
        return np.where(x > 0, x, 0.1 * x)
    def backward(self, grad):
        return np.where(self.x > 0, grad, 0.1 * grad)

class Momentum:
    def __init__(self, n_in, n_out):
        self.W, self.v = np.random.randn(n_in, n_out), np.zeros((n_in, n_out))
    def forward(self, x):
        self.x = x
        return x @ self.W
    def backward(self, grad, lr):
        below = grad @ self.W.T
        self.v = 0.9 * self.v + self.x.T @ grad
        self.W -= lr * self.v
        return below

class ColumnSoftmax:
    def forward(self, z):
        self.h = np.exp(z) / np.sum(np.exp(z))
        return self.h
    def backward(self, grad):
        return ((np.identity(self.h.size) - self.h.T) * self.h) @ grad

class Squares:
    def forward(self, h, y):
        self.miss = h - y
        return {"loss": np.sum(self.miss**2)}
    def backward(self):
        return 2 * self.miss
"""
SLIPS = {
    "Centred": ("dy.sum(axis=0,", "dy.max(axis=0,"),
    "Shaped": ("return eta @", "return 2 * eta @"),
    "Identity": ("dvalues.copy()", "-dvalues"),
    "Leaky": ("0.1 * grad", "0.2 * grad"),
    "Momentum": ("below = grad", "below = -grad"),
    "ColumnSoftmax": ("size) - self.h.T", "size) + self.h.T"),
    "Squares": ("2 * self.miss", "self.miss"),
}
ONE_EXAMPLE_IN_THE_SCRIPT = """import numpy as np

class Loss:
    def forward(self, h, t):
        self.miss = np.atleast_2d(h - t).reshape(h.shape)
        return np.sum(self.miss**2) / 2 / len(np.atleast_2d(h))
    def backward(self):
        return self.miss / len(self.miss)

print(Loss().forward(np.array([1.0, 2.0]), np.array([0.0, 1.0])))
"""
SCALARS = """import math

class Value:
    def __init__(self, data, parents=()):
        self.data, self.parents, self._grad, self.rule = data, parents, [], lambda: None
    def grad(self):
        return sum(self._grad)
    def __add__(self, a):
        out = Value(self.data + a.data, (self, a))
        def rule():
            self._grad.append(out.grad())
            a._grad.append(out.grad())
        out.rule = rule
        return out
    def __mul__(self, other):
        out = Value(self.data * other.data, (self, other))
        def rule():
            self._grad.append(other.data * out.grad())
            other._grad.append(self.data * out.grad())
        out.rule = rule
        return out
    def log(self):
        safe = max(self.data, 1e-9)
        out = Value(math.log(safe), (self,))
        out.rule = lambda: self._grad.append(out.grad() / safe)
        return out
    def backward(self):
        order = []
        def visit(node):
            if node not in order:
                for parent in node.parents:
                    visit(parent)
                order.append(node)
        visit(self)
        self._grad = [1.0]
        for node in reversed(order):
            node.rule()

class Weight(Value):
    pass
"""
ARRAYS = """import numpy as np

class Tensor:
    def __init__(self, data, shares=()):
        self.data, self.shares, self.grad = data, shares, np.zeros(data.shape)
    def __add__(self, other):
        return Tensor(self.data + other.data, [(self, lambda g: g), (other, lambda g: g)])
    def __mul__(self, other):
        return Tensor(self.data * other.data, [(self, lambda g: g * other.data), (other, lambda g: g * self.data)])
    def __pow__(self, n):
        n = n if isinstance(n, Tensor) else Tensor(np.array(float(n)))
        out = self.data**n.data
        slope = n.data * out / self.data
        return Tensor(out, [(self, lambda g: g * slope), (n, lambda g: np.sum(g * out * np.log(abs(self.data))))])
    def max(self):
        mask = self.data == self.data.max()
        return Tensor(self.data.max(), [(self, lambda g: g * mask)])
    def mean(self, axis=1):
        out = self.data.mean(axis=axis, keepdims=True)
        if not axis:
            count = self.data.size
        else:
            count = self.data.size // out.size if isinstance(axis, tuple) else self.data.shape[axis]
        return Tensor(out, [(self, lambda g: g / count)])
    def backward(self):
        order = []
        def visit(node):
            if node not in order:
                for parent, _ in node.shares:
                    visit(parent)
                order.append(node)
        visit(self)
        self.grad = np.ones(self.data.shape)
        for node in reversed(order):
            for parent, share in node.shares:
                parent.grad += share(node.grad)
"""


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "layers.py").write_text(text, encoding="utf-8")
        return path

    return save


def verdicts(path):
    return {layer.name: each.verdict for layer, each in judged_layers(path, None, Options(), runs=True).items()}


@pytest.mark.slow
def test_each_style_is_right_and_its_slip_is_wrong(saved):
    assert verdicts(saved(LAYERS)) == dict.fromkeys(SLIPS, "correct")
    text = LAYERS
    for right, wrong in SLIPS.values():
        assert text.count(right) == 1, right
        text = text.replace(right, wrong)
    assert verdicts(saved(text)) == dict.fromkeys(SLIPS, "wrong")


def test_a_shape_that_only_the_forward_pass_is_given_convicts_nothing(saved):
    assert verdicts(saved(ONE_EXAMPLE_IN_THE_SCRIPT)) == {"Loss": "correct"}


def test_a_backward_pass_with_no_forward_pass_is_not_passed_over(saved):
    fused = "class Fused:\n    def backward(self, h, y):\n        return h - y\n"
    assert verdicts(saved(LAYERS + fused))["Fused"] == "unchecked"


def test_a_gradient_behind_a_method_a_guarded_logarithm_and_a_subclass(saved):
    assert verdicts(saved(SCALARS)) == dict.fromkeys(["__add__", "__mul__", "log", "backward"], "correct")


@pytest.mark.slow
def test_a_product_is_mended_though_it_spoils_the_gradient_that_reaches_it(saved):
    report = check(saved(SCALARS.replace("append(other.data *", "append(other.data +")))
    assert "+            self._grad.append(other.data * out.grad())" in report.diff


def test_an_array_engine_is_tried_with_broadcasting_ties_axes_and_a_traced_exponent(saved):
    wrong = dict.fromkeys(["__pow__", "max", "mean"], "wrong")
    assert verdicts(saved(ARRAYS)) == wrong | {"__add__": "unchecked", "__mul__": "unchecked", "backward": "correct"}


@pytest.mark.slow
def test_a_fix_may_not_break_a_call_that_ran(saved):
    """This edit mends axis=0, and crashes on axis=(0, 1)."""
    report = report_on_file(saved(ARRAYS), "mean", Options(search=100_000))
    assert report.verdict == "wrong" and "g / self.data.shape[axis]" not in (report.diff or "")
