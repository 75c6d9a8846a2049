"""Hypothesis writes programs: a style, a network, an optimizer, and a planted fault or none."""

from textwrap import dedent, indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from submissions import watched

UNITS = {
    "sigmoid": ("1 / (1 + np.exp(-z))", "a * (1 - a)"),
    "tanh": ("np.tanh(z)", "1 - a**2"),
    "relu": ("np.maximum(z, 0)", "z > 0"),
    "softsign": ("z / (1 + np.abs(z))", "1 / (1 + np.abs(z)) ** 2"),
}
OUTPUTS = {
    "linear": ("z", "np.mean((h - Y) ** 2)", "h - Y"),
    "sigmoid": ("1 / (1 + np.exp(-z))", "np.sum((Y - h) ** 2) / 2", "(h - Y) * h * (1 - h)"),
    "logistic": ("1 / (1 + np.exp(-z))", "-np.mean(Y * np.log(h) + (1 - Y) * np.log(1 - h))", "h - Y"),
    "softmax": ("np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)", "-np.sum(Y * np.log(h + 1e-9))", "h - Y"),
}
RULES = {
    "sgd": "return p - 0.1 * g",
    "decay": "return p * (1 - 0.001) - 0.1 * g",
    "momentum": "M[k] = 0.9 * M.get(k, 0) - 0.1 * g\nreturn p + M[k]",
    "nesterov": "old = M.get(k, 0)\nM[k] = 0.9 * old - 0.1 * g\nreturn p - 0.9 * old + 1.9 * M[k]",
    "rmsprop": "V[k] = 0.9 * V.get(k, 0) + 0.1 * g**2\nreturn p - 0.01 / (np.sqrt(V[k]) + 1e-8) * g",
    "adam": dedent("""\
        M[k] = M.get(k, 0) + 0.1 * (g - M.get(k, 0))
        V[k] = 0.999 * V.get(k, 0) + 0.001 * g * g
        return p - 0.01 * (M[k] / (1 - 0.9**t)) / ((V[k] / (1 - 0.999**t)) ** 0.5 + 1e-8)"""),
    "clip": "return p - 0.1 * np.clip(g, -0.05, 0.05)",
    "norm": "size = np.linalg.norm(g)\nreturn p - 0.1 * (g * 0.5 / size if size > 0.5 else g)",
}
FAULTS = {
    "hidden-derivative-missing": (" * slope(zs[l - 1], As[l])", ""),
    "bias-gradient-summed": ("delta.sum(axis=0)", "delta.sum() + 0 * delta[0]"),
    "weights-updated-early": ("delta @ old.T", "delta @ W[l].T"),
    "wrong-update": ("stepped(('b', l), b[l], db", "stepped(('b', l), b[l], -db"),
    "delta-averaged-over-batch": ("As[l].T @ delta", "As[l].T @ (0 * delta + delta.mean(axis=0))"),
}
HEAD = """
import numpy as np
rng = np.random.default_rng(1)
sizes = {sizes}
data = rng.normal(size=(24, sizes[0])).astype({dtype})
labels = np.eye(sizes[-1])[np.arange(24) % sizes[-1]]
W = [rng.normal(size=shape).astype({dtype}) * {scale} for shape in zip(sizes, sizes[1:])]
b = [np.zeros(n) for n in sizes[1:]]
M, V = {{}}, {{}}
def unit(z): return {unit[0]}
def slope(z, a): return {unit[1]}
def output(z): return {output[0]}
def stepped(k, p, g, t):
{rule}
"""
STEP = """
zs, As = [], [X]
for l in range(len(W)):
    zs.append(As[-1] @ W[l] + b[l])
    As.append(unit(zs[-1]) if l < len(W) - 1 else output(zs[-1]))
h = As[-1]
{loss}
delta = {delta}
for l in reversed(range(len(W))):
    dW, db, old = As[l].T @ delta, delta.sum(axis=0), W[l]
    W[l] = stepped(('W', l), W[l], dW, t)
    b[l] = stepped(('b', l), b[l], db, t)
    if l:
        delta = delta @ old.T * slope(zs[l - 1], As[l])
"""
STYLES = {
    "inline": "X, Y = data, labels\nfor t in range(1, 100000):\n{step}",
    "function": "def step(X, Y, t):\n{step}\nt = 0\nwhile t < 100000:\n    t += 1\n    step(data, labels, t)",
    "batches": dedent("""\
        class Trainer:
            def __call__(self, X, Y, t):
        {deeper}
        trainer = Trainer()
        for epoch in range(1000):
            for i in range(0, 24, 8):
                trainer(data[i : i + 8], labels[i : i + 8], epoch * 3 + i // 8 + 1)"""),
}


@st.composite
def programs(draw):
    def one_of(options):
        return draw(st.sampled_from(list(options)))

    output = OUTPUTS[one_of(OUTPUTS)]
    head = HEAD.format(
        sizes=one_of([[4, 5, 3], [4, 5, 5, 3]]),
        dtype=one_of(["float", "np.float32"]),
        scale=one_of([1e-3, 1, 30]),
        unit=UNITS[one_of(UNITS)],
        output=output,
        rule=indent(RULES[one_of(RULES)], "    "),
    )
    step = STEP.format(loss=one_of([f"print({output[1]})", "pass"]), delta=output[2])
    return head + STYLES[one_of(STYLES)].format(step=indent(step, "    "), deeper=indent(step, "        "))


@pytest.mark.slow
@settings(max_examples=40)
@given(programs())
def test_a_right_program_is_correct(text):
    report = watched(text)
    assert report.verdict == "correct", report


@pytest.mark.slow
@settings(max_examples=40)
@given(programs(), st.sampled_from(list(FAULTS)))
def test_a_faulty_program_is_wrong(text, mistake):
    report = watched(text.replace(*FAULTS[mistake]))
    assert report.verdict == "wrong", report
    assert report.places and report.score < 1
