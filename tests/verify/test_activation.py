import math

import numpy as np
import pytest
from scipy.special import expit

from manualbp import Activation
from manualbp.activations import ELEMENTWISE, NAMED
from manualbp.verify.activation import check_activation


def tanh_gelu(z):
    return z / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z**3)))


def pair(name):
    unit = NAMED[name]
    return unit.g, lambda z: unit.g_prime(z, unit.g(z.copy()))


RIGHT = {name: pair(name) for name in ELEMENTWISE} | {
    "relu with g′(0) = 1": (lambda z: np.maximum(z, 0), lambda z: z >= 0),
    "relu6": (lambda z: np.clip(z, 0, 6), lambda z: (z > 0) & (z < 6)),
    "abs": (np.abs, np.sign),
    "a step": (lambda z: z > 0, np.zeros_like),
    "a staircase": (np.floor, np.zeros_like),
    "a sawtooth": (lambda z: np.abs(z % 2 - 1), lambda z: np.sign(z % 2 - 1)),
    "elu": (lambda z: np.where(z > 0, z, 2 * (np.exp(z) - 1)), lambda z: np.where(z > 0, 1, 2 * np.exp(z))),
    "swish": (lambda z: z * expit(z), lambda z: expit(z) * (1 + z * (1 - expit(z)))),
    "naive softplus": (lambda z: np.log(1 + np.exp(z)), expit),
    "steep": (lambda z: expit(50 * z), lambda z: 50 * expit(50 * z) * expit(-50 * z)),
    "siren": (lambda z: np.sin(30 * z), lambda z: 30 * np.cos(30 * z)),
    "exp": (np.exp, np.exp),
    "log": (np.log, lambda z: 1 / z),
    "cube root": (np.cbrt, lambda z: 1 / (3 * np.cbrt(z) ** 2)),
    "offset": (lambda z: 1000 + np.tanh(z), lambda z: np.cosh(z) ** -2),
}


def in_float32(function):
    return lambda z: function(z.astype(np.float32))


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_derivative_is_correct_and_one_that_is_a_thousandth_off_is_wrong(name):
    f, f_prime = RIGHT[name]
    assert check_activation(Activation(f, f_prime)).verdict == "correct"
    assert check_activation(Activation(f, in_float32(f_prime))).verdict != "wrong" or name == "siren"
    assert check_activation(Activation(in_float32(f), f_prime)).verdict != "wrong"
    assert check_activation(Activation(f, lambda z: f_prime(z) * 1.001 + 0.001)).verdict == "wrong"


@pytest.mark.parametrize(
    ("f", "f_prime", "words", "right_for"),
    [
        (expit, lambda a: a * (1 - a), "function of a = g(z)", "a"),
        (np.tanh, lambda a: 1 - a**2, "function of a = g(z)", "a"),
        (lambda z: expit(2 * z), lambda z: expit(2 * z) * expit(-2 * z), "0.5 times the slope", None),
        (np.cos, np.sin, "-1 times the slope", None),
        (lambda z: np.clip(z, 0, 6), lambda z: z > 0, "is 1; the slope is 0", None),
        (pair("leaky_relu")[0], pair("relu")[1], "is 0; the slope is 0.01", None),
        (tanh_gelu, pair("gelu")[1], "the slope is", None),
        (np.tanh, lambda z: np.sqrt(z), "is nan", None),
        (in_float32(np.tanh), lambda z: 1 - np.tanh(z), "the slope is", None),
    ],
)
def test_a_wrong_derivative_is_described(f, f_prime, words, right_for):
    found = check_activation(Activation(f, f_prime))
    assert (found.verdict, found.right_for) == ("wrong", right_for)
    assert words in found.sentence
    assert not abs(found.worst.derivative - found.worst.slope) <= found.worst.tolerance


def test_a_derivative_of_z_is_told_not_to_take_a():
    assert "wrong if given a" in check_activation(Activation(*pair("sigmoid"))).sentence
    assert "wrong if given a" not in check_activation(Activation(*pair("relu"))).sentence


@pytest.mark.parametrize(
    ("f", "words"),
    [
        (math.tanh, "TypeError"),
        (np.sum, "shape"),
        (NAMED["softmax"].g, "other entries"),
        (lambda z: z * np.random.default_rng().integers(2, size=z.shape), "chance"),
        (lambda z: z * np.nan, "not finite"),
        (lambda z: z.astype(np.float16), "too rough"),
    ],
)
def test_what_cannot_be_measured_is_unchecked(f, words):
    found = check_activation(Activation(f, np.ones_like))
    assert found.verdict == "unchecked"
    assert words in found.sentence
