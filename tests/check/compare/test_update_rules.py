"""Rules that keep a state: those in common use are sound, and a slip in the state's own arithmetic is not."""

from textwrap import indent

import pytest

from benchmarks.mutation import programs
from submissions import line_of, watched

PROGRAM = """
import numpy as np
X, Y = np.random.randn(7, 4), np.random.randn(7, 3)
weights = [np.random.randn(4, 5), np.random.randn(5, 3)]
ms, vs, us = ([np.zeros_like(w) for w in weights] for _ in range(3))
for t in range(1, 500):
    a = np.tanh(X @ weights[0])
    e = a @ weights[1] - Y
    loss = np.sum(e**2)
    for k, g in enumerate([X.T @ (e @ weights[1].T * (1 - a**2)), a.T @ e]):
        w, m, v, u = weights[k], ms[k], vs[k], us[k]
{}
        weights[k], ms[k], vs[k], us[k] = w, m, v, u
"""
MOMENTUM = "m = 0.9 * m - 0.1 * g\nw = w + m"
ADAM = """m = 0.9 * m + 0.1 * g
v = 0.99 * v + 0.01 * g**2
w = w - 0.1 * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.99**t)) + 1e-8)"""
SQUARES = "v = 0.9 * v + 0.1 * g**2\n"
SOUND = {
    "a schedule for the momentum": MOMENTUM.replace("0.9", "t / (t + 3)"),
    "momentum with decay": MOMENTUM.replace("* g", "* (g + 0.01 * w)"),
    "the last gradient": "w = w - 0.1 * g - 0.05 * m\nm = g",
    "clipped velocity": "m = np.clip(0.9 * m - 0.1 * g, -0.05, 0.05)\nw = w + m",
    "adagrad": "v = v + g**2\nw = w - 0.1 * g / np.sqrt(v + 1e-8)",
    "adadelta": SQUARES + "d = np.sqrt((u + 1e-6) / (v + 1e-6)) * g\nu = 0.9 * u + 0.1 * d**2\nw = w - d",
    "rmsprop a step behind": "w = w - 0.1 * g / (np.sqrt(v) + 1)\n" + SQUARES,
    "adamax": "m = 0.9 * m + 0.1 * g\nv = np.maximum(0.99 * v, np.abs(g))\nw = w - 0.1 * m / (v + 1e-8)",
    "amsgrad": ADAM.replace("\nw = ", "\nu = np.maximum(u, v)\nw = ").replace("sqrt(v", "sqrt(u"),
    "adabelief": ADAM.replace("g**2", "(g - m) ** 2 + 1e-8"),
    "adam with decay": "g = g + 0.01 * w\n" + ADAM,
    "rmsprop with momentum": SQUARES + "m = 0.9 * m + g / np.sqrt(v + 1e-8)\nw = w - 0.1 * m",
    "rmsprop after a norm": "g = g / np.linalg.norm(g)\nv = 0.9 * v + 0.1 * g**2\nw = w - 0.1 * g / np.sqrt(v + 1e-8)",
}


def program(rule):
    return PROGRAM.format(indent(rule, " " * 8))


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_rule_is_correct(name):
    report = watched(program(SOUND[name]))
    assert report.verdict == "correct", report


def test_a_sum_of_squares_that_starts_above_0_needs_no_epsilon():
    text = program("v = v + g**2\nw = w - 0.1 * g / np.sqrt(v)")
    assert watched(text).verdict == "unchecked"
    assert watched(text.replace("\nweights =", "\nX = X * [0, 1, 1, 1]\nweights =")).verdict == "wrong"
    assert watched(text.replace("zeros_like", "ones_like")).verdict == "correct"


def test_an_average_that_is_read_before_it_is_made_is_wrong():
    report = watched(text := program("w = w - 0.1 * g / (np.sqrt(v) + 1e-8)\n" + SQUARES))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "w = w -")), report


@pytest.mark.parametrize(
    ("rule", "old", "new"),
    [
        (MOMENTUM, "0.9 * m", "0.9 + m"),
        (MOMENTUM, "0.9 * m", "m / 0.9"),
        (MOMENTUM, "0.9 * m", "0.9 * m * w"),
        (MOMENTUM, "0.9 * m", "0.9 * m * m"),
        (ADAM, "0.99 * v", "0.99 / v"),
        (ADAM, "0.99 * v", "0.99 * v * t"),
        (ADAM, "0.99 * v", "0.99 * ms[k]"),
        (ADAM, "0.9 * m", "0.9 * v"),
        (ADAM, "0.9 * m + 0.1 * g", "(0.9 * m + 0.1 * g) / (1 - 0.9**t)"),
    ],
    ids=lambda each: each[:20],
)
def test_a_slip_in_a_state_is_placed(rule, old, new):
    report = watched(text := program(rule.replace(old, new)))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, new)), report


def test_the_velocity_of_a_single_bias_is_no_shared_factor():
    report = watched(text := programs.load()["momentum"].source.replace("mu * vw2", "mu * vw2 * vb2"))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "* vb2 - lr * gw2")), report


def test_adadelta_in_plain_python_is_no_fault():
    text = """
import math, random
w, vs, us = [random.gauss(0, 1), random.gauss(0, 1)], [0.0, 0.0], [0.0, 0.0]
for step in range(200):
    x, y = random.gauss(0, 1), random.random()
    a = math.tanh(w[0] * x)
    e = w[1] * a - y
    print(e**2)
    for k, g in enumerate([e * w[1] * (1 - a * a) * x, e * a]):
        vs[k] = 0.9 * vs[k] + 0.1 * g * g
        d = abs((us[k] + 1e-6) / (vs[k] + 1e-6)) ** 0.5 * g
        us[k] = 0.9 * us[k] + 0.1 * d * d
        w[k] -= d
"""
    report = watched(text)
    assert report.verdict != "wrong", report


def test_the_bias_of_a_single_neuron_is_no_state():
    text = """
import numpy as np
w, b = np.random.randn(3), np.random.randn()
for step in range(200):
    x, y = np.random.randn(3), np.random.rand()
    a = np.tanh(np.dot(w, x) + b)
    delta = (y - a) * (1 - a**2)
    b += 0.1 * delta
    w += 0.1 * delta * x
"""
    report = watched(text)
    assert (report.verdict, dict(report.watched)["Right"]) == ("correct", "w, b"), report


ONE_OUTPUT = """
import numpy as np
weights, states = [np.random.randn(3, 4), np.zeros(4), np.random.randn(4), 0.0], [(0, 0, 0)] * 4
def stepped(k, w, g):
    m, v, u = states[k]
{}
    states[k] = m, v, u
    return w
for t in range(1, 300):
    (W1, b1, w2, b2), x = weights, np.random.randn(3)
    h, y = np.tanh(x @ W1 + b1), float(x[0] * x[1] > 0)
    p = 1 / (1 + np.exp(-(h @ w2 + b2)))
    d = p - y
    dh = d * w2 * (1 - h**2)
    weights = [stepped(0, W1, x[:, None] * dh), stepped(1, b1, dh), stepped(2, w2, d * h), stepped(3, b2, d)]
"""


@pytest.mark.parametrize("rule", ["w = w - 0.1 * g", ADAM + " - 0.001 * w"], ids=["plain", "with decay kept apart"])
def test_one_example_and_one_output_leave_most_arithmetic_entrywise(rule):
    report = watched(ONE_OUTPUT.format(indent(rule, "    ")))
    assert report.verdict == "correct", report


def test_momentum_from_the_last_weights_is_not_taken_for_a_decay():
    report = watched(program("w, m = w - 0.1 * g + 0.9 * (w - m), w"))
    assert report.verdict != "wrong", report
