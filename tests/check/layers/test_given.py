"""check_backward."""

import inspect

import numpy as np
import pytest

from manualbp.check import check_backward

RNG = np.random.default_rng(0)
X, W, B = RNG.normal(size=(5, 4)), RNG.normal(size=(4, 3)), RNG.normal(size=3)


def affine(x, w, b):
    return x.dot(w) + b, (x, w)


def affine_back(dout, cache):
    x, w = cache
    return dout @ w.T, x.T @ dout, dout.sum(axis=0)


class Pool:
    def forward(self, x):
        self.x, out = x, np.zeros((5, 2))
        for i, j in np.ndindex(5, 2):
            out[i, j] = np.max(x[i, 2 * j : 2 * j + 2])
        self.out = out
        return out

    def backward(self, dout):
        dx = np.zeros_like(self.x)
        for i, j in np.ndindex(5, 4):
            dx[i, j] = dout[i, j // 2] * (self.x[i, j] == self.out[i, j // 2])
        return dx


def test_a_right_layer_and_nothing_of_the_callers_is_changed():
    report = check_backward(affine, affine_back, X, W, B)
    assert report and [part.name for part in report.parts] == ["x", "w", "b"]
    assert inspect.ismodule(np) and "float" not in globals()


def test_methods_and_loops():
    layer = Pool()
    assert check_backward(layer.forward, layer.backward, X)
    assert not vars(layer)


def test_the_factor_must_be_one():
    def averaged(dout, cache):
        x, w = cache
        dw = x.T @ dout / len(x)
        return dout @ w.T, dw, dout.sum(axis=0)

    report = check_backward(affine, averaged, X, W, B)
    assert (report.verdict, report.score) == ("wrong", 2 / 3) and report.places[0].code.startswith("dw =")


def test_the_wrong_shape_is_wrong():
    report = check_backward(affine, lambda dout, cache: (*affine_back(dout, cache)[:2], dout.sum()), X, W, B)
    assert report.verdict == "wrong" and "has shape ()" in report.reason


def test_labels_have_no_gradient():
    def loss(scores, y):
        p = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        return -np.log(p[range(5), y]).sum(), p

    y = np.array([0, 1, 2, 3, 0])
    assert check_backward(loss, lambda dout, p: dout * (p - np.eye(4)[y]), X, y)


@pytest.mark.parametrize(
    ("forward", "backward", "x", "words"),
    [
        (lambda x: np.maximum(x, 0), lambda dout: dout * [0, 1], np.array([0.0, 1.0]), "kink"),
        (lambda x: np.fft.fft(x).real, lambda dout: dout, X, "lost"),
        (lambda x: x, lambda dout: dout[9], X, "IndexError"),
    ],
)
def test_unchecked(forward, backward, x, words):
    report = check_backward(forward, backward, x)
    assert report.verdict == "unchecked" and words in report.reason, report


class Scale:
    def __init__(self, slip=""):
        self.gain, self.slip = np.ones(4), slip

    def forward(self, x):
        self.x = x
        return x * self.gain

    def backward(self, dout):
        if self.slip == "kept":
            self.dgain = dout.sum(axis=0)
        elif self.slip != "missing":
            self.dgain = (dout * self.x).sum(axis=0)
        return dout * 1 if self.slip == "hidden" else dout * self.gain


@pytest.mark.parametrize(
    ("slip", "verdict", "line"),
    [("", "correct", ""), ("kept", "wrong", "= dout.sum"), ("hidden", "wrong", "return"), ("missing", "unchecked", "")],
)
def test_an_objects_own_parameters_are_redrawn_and_judged(slip, verdict, line):
    layer = Scale(slip)
    report = check_backward(layer.forward, layer.backward, X)
    assert report.verdict == verdict and (not line or line in report.places[0].code), report
    assert (layer.gain == 1).all()


def test_a_gain_that_is_given_as_ones_hides_nothing():
    report = check_backward(lambda x, g: (x * g, x), lambda dout, x: (dout, (dout * x).sum(axis=0)), X, np.ones(4))
    assert [part.verdict for part in report.parts] == ["wrong", "correct"]


@pytest.mark.parametrize(("mask", "verdict"), [(np.less, "correct"), (np.greater, "wrong")])
def test_a_parameter_that_is_a_plain_number(mask, verdict):
    class PReLU:
        def __init__(self):
            self.a = 0.25

        def forward(self, x):
            self.x = x
            return np.where(x > 0, x, self.a * x)

        def backward(self, dout):
            self.da = np.sum(dout * self.x * mask(self.x, 0))
            return dout * np.where(self.x > 0, 1, self.a)

    layer = PReLU()
    report = check_backward(layer.forward, layer.backward, np.random.default_rng(0).normal(size=(5, 3)))
    assert report.verdict == verdict, report
