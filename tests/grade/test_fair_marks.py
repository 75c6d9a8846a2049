"""What a number cannot be given for, and feedback in the student's own terms."""

import json
import re
from pathlib import Path

import pytest

from classes import a_class, rows_in
from manualbp.check import check
from manualbp.mistakes.catalogue import CATALOGUE
from submissions import edited, line_of, source, written

EXAMPLE = Path(__file__).parents[2] / "examples" / "class"
NOT_THEIRS = re.compile("Θ|theta|adapter|overflow", re.IGNORECASE)
COST = """
def total(T1, T2, X, Y, lam):
    a = 1 / (1 + xp.exp(-(X @ T1[:, 1:].T + T1[:, 0])))
    h = 1 / (1 + xp.exp(-(a @ T2[:, 1:].T + T2[:, 0])))
    penalty = lam / 2 * ((T1[:, 1:] ** 2).sum() + (T2[:, 1:] ** 2).sum())
    return (penalty - (Y * xp.log(h) + (1 - Y) * xp.log(1 - h)).sum()) / len(X)

def backprop(T1, T2, X, Y, lam):
"""
BY_JAX = f"""import jax.numpy as xp
from jax import value_and_grad as both
{COST}    return both(total, (0, 1))(T1, T2, X, Y, lam)
"""
BY_TORCH = f"""import torch as xp
{COST}    T1, T2 = (xp.tensor(T, requires_grad=True) for T in (T1, T2))
    J = total(T1, T2, xp.tensor(X), xp.tensor(Y), lam)
    J.backward()
    return J.item(), T1.grad.numpy(), T2.grad.numpy()
"""
FROZEN = """import numpy as np
rng = np.random.default_rng(0)
X = rng.normal(size=(30, 3))
Y = np.sin(X[:, :2])
hidden, bias = rng.normal(size=(3, 8)), rng.normal(size=8)
out = rng.normal(size=(8, 2))
for epoch in range(200):
    a = np.tanh(X @ hidden + bias)
    error = a @ out - Y
    loss = np.sum(error**2) / 60
    out -= 0.1 * a.T @ error / 30
"""
TRAIN_HIDDEN = "    hidden -= 0.1 * X.T @ (error @ out.T * (1 - a**2)) / 30\n    out -="


def on_gradescope(cli, path):
    cli("check", path, "--gradescope", path.with_name("results.json"), "--timeout", 120)
    return json.loads(path.with_name("results.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "library", "text", "words"),
    [("jax", "JAX", BY_JAX, "return both"), ("torch", "PyTorch", BY_TORCH, "J.backward")],
    ids=["jax", "torch"],
)
def test_a_gradient_from_autodiff_awaits_a_person(cli, tmp_path, module, library, text, words):
    pytest.importorskip(module)
    results = on_gradescope(cli, written(tmp_path / "a.py", text))
    assert results["score"] == 0 and "awaits a human" in results["output"]
    assert f"{library}'s autodiff" in results["output"] and f"line {line_of(text, words)}:" in results["output"]


def test_autodiff_that_only_tests_a_backprop_by_hand_costs_nothing(tmp_path):
    text = source("ng.py") + "\ndef check_it(f, x):\n    import jax\n    return jax.grad(f)(x)\n"
    report = check(written(tmp_path / "a.py", text))
    assert report and not report.needs_a_person


def test_a_hidden_layer_that_is_never_trained_awaits_a_person_and_a_bias_does_not(cli, tmp_path):
    folder = a_class(tmp_path, {"frozen.py": FROZEN, "bias.py": edited(FROZEN, ("    out -=", TRAIN_HIDDEN))})
    cli("grade", folder, "--csv", tmp_path / "a.csv")
    rows = rows_in(tmp_path / "a.csv")
    assert (rows["frozen.py"]["verdict"], rows["frozen.py"]["score"]) == ("unchecked", "")
    assert "never trains" in rows["frozen.py"]["reason"] and rows["bias.py"]["verdict"] == "correct"


@pytest.mark.slow
def test_feedback_has_no_names_but_the_students(cli, tmp_path):
    cli("grade", EXAMPLE / "submissions", "--adapter", EXAMPLE / "adapter.py", "--feedback", tmp_path / "feedback")
    texts = [path.read_text(encoding="utf-8") for path in (tmp_path / "feedback").iterdir()]
    assert len(texts) == 5 and not [text for text in texts if NOT_THEIRS.search(text)]


def test_no_mistake_is_told_in_one_courses_names():
    assert not [each.id for each in CATALOGUE.values() if NOT_THEIRS.search(f"{each.what} {each.why} {each.fix}")]
