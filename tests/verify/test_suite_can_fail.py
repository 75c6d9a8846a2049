"""A test that cannot fail shows nothing. These show that wrong code is caught, and that the strategy looks widely."""

import ast
import importlib
import sys
import types
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import manualbp as mb
from manualbp import activations, blocks
from manualbp.data import Data
from manualbp.verify import Case, assert_matches, cases, entries, suite

pytestmark = pytest.mark.slow

TEXTBOOK = cases(
    hidden="sigmoid", output="sigmoid", loss="cross_entropy", sample_weight=False, dtype="float64", max_scale=1
)
SLIPS = ["bias penalised", "first row skipped", "sign", "no 1/m", "g′(a)"]


def textbook(case, slip=None):
    def sigmoid(z):
        return 1 / (1 + np.exp(-z))

    m, a = len(case.X), [case.X]
    for theta in case.thetas:
        a[-1] = np.insert(a[-1], 0, 1, axis=1)
        a.append(sigmoid(a[-1] @ theta.T))
    J = -(case.Y * np.log(a[-1]) + (1 - case.Y) * np.log(1 - a[-1])).sum() / m
    delta, gradients = (case.Y - a[-1] if slip == "sign" else a[-1] - case.Y), []
    for theta, a_in in zip(case.thetas[::-1], a[-2::-1], strict=True):
        J += case.lam / (2 * m) * (theta[:, 1:] ** 2).sum()
        W = theta.copy()
        W[{"bias penalised": np.s_[:0], "first row skipped": np.s_[0]}.get(slip, np.s_[:, 0])] = 0
        gradients.insert(0, delta.T @ a_in / (1 if slip == "no 1/m" else m) + case.lam / m * W)
        g = sigmoid(a_in) if slip == "g′(a)" else a_in
        delta = (delta @ theta * g * (1 - g))[:, 1:]
    return J, gradients


@settings(max_examples=250)
@given(TEXTBOOK)
def test_a_textbook_backprop_passes(case):
    assert_matches(case, *textbook(case))


@pytest.mark.parametrize("slip", SLIPS)
def test_a_wrong_backprop_fails_with_a_case_that_reproduces_it(slip):
    @given(TEXTBOOK)
    def attempt(case):
        assert_matches(case, *textbook(case, slip))

    with pytest.raises(AssertionError, match=r"gradients\[\d\]\[\d, \d\] is .* times its bound") as failure:
        attempt()
    shrunk = eval(str(failure.value).split("case = ")[1], {"Case": Case})
    assert max(shrunk.sizes) <= 2
    with pytest.raises(AssertionError):
        assert_matches(shrunk, *textbook(shrunk, slip))


@pytest.mark.parametrize("hidden", activations.ELEMENTWISE)
@pytest.mark.parametrize("seed", range(10))
def test_one_part_in_a_million_in_the_first_layer_of_a_deep_network(hidden, seed):
    rng = np.random.default_rng(seed)
    net = mb.Network.random([6, 7, 8, 7, 6, 3], hidden, seed=seed)
    case = Case(net.thetas, rng.normal(size=(9, 6)), rng.integers(3, size=9), hidden=hidden)
    J, (first, *rest) = mb.cost_and_gradient(net, case.X, case.Y)
    assert_matches(case, J, [first, *rest])
    with pytest.raises(AssertionError, match=r"gradients\[0\]"):
        assert_matches(case, J, [first * (1 + 1e-6), *rest])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda J, g: (J * (1 + 1e-9), g), "cost is"),
        (lambda J, g: (np.nan, g), "cost is nan"),
        (lambda J, g: (J, [g[0] * np.nan]), "is nan"),
        (lambda J, g: (J, [g[0].T]), "has shape"),
        (lambda J, g: (J, []), "expected 1 matrices"),
    ],
)
def test_malformed_results_fail(spoil, message):
    case = Case([[[0.5, 1]]], [[1]], [[1]])
    with pytest.raises(AssertionError, match=message):
        assert_matches(case, *spoil(*textbook(case)))


@pytest.fixture(scope="module")
def drawn():
    """The cases of `manualbp verify --cases 300 --seed 0`."""
    seen, add = [], suite.Tally.add
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(suite.Tally, "add", lambda tally, case: seen.append(case) or add(tally, case))
        assert not suite.verify_random(300, seed=0).failure
    return seen


def test_the_strategy_covers_what_it_claims():
    seen, lambdas, scales = Counter(), set(), []

    @settings(max_examples=1000)
    @given(cases())
    def collect(case):
        seen.update((topic, value) for topic, values in suite.features(case).items() for value in values)
        lambdas.add(case.lam)
        scales.extend(theta.std() for theta in case.thetas if theta.size > 20 and len(np.unique(theta)) == theta.size)

    collect()
    elementwise = [*activations.ELEMENTWISE, "sloped sigmoid", "sloped leaky_relu"]
    claimed = {
        "hidden layers": "01234",
        "activations": elementwise,
        "cross entropy": ["sigmoid", "softmax"],
        "squared error": elementwise,
        "examples": ["one", "several", "past a block"],
        "targets": ["rows", "class numbers"],
        "sample weights": ["yes", "no"],
        "arithmetic": ["float32", "float64"],
    }
    assert [(topic, v) for topic, values in claimed.items() for v in values if seen[topic, v] < 10] == []
    assert {0, 1e6} <= lambdas
    assert min(scales) < 2e-3
    assert max(scales) > 5e2


def test_a_slip_in_making_class_numbers_one_hot_is_caught(drawn, monkeypatch):
    right = Data.columns

    def counted_from_one(data, *memory):
        return right(data if data.Y.ndim == 2 else replace(data, Y=(data.Y - 1) % data.classes), *memory)

    monkeypatch.setattr(Data, "columns", counted_from_one)
    assert Case([np.zeros((3, 2))], [[0]], [2]).Y.tolist() == [[0, 0, 1]]  # what the oracle is given
    assert "on class numbers" in next(filter(None, map(suite.Tally().add, drawn)))


def test_a_slip_in_sharing_the_rows_among_threads_is_caught(drawn, monkeypatch):
    right = ThreadPoolExecutor.map
    monkeypatch.setattr(
        ThreadPoolExecutor, "map", lambda pool, work, shares: right(pool, work, [s[1:] for s in shares])
    )
    large = [case for case in drawn if blocks.threads_wanted(case.network, len(case.X)) > 2]
    assert "times its bound" in next(filter(None, map(suite.Tally().add, large)))


SOURCE = Path(importlib.import_module("manualbp.backprop").__file__).read_text(encoding="utf-8")
FLIPS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.MatMult: ast.Mult}


def operators(tree):
    return [n for n in ast.walk(tree) if isinstance(n, ast.BinOp | ast.AugAssign) and type(n.op) in FLIPS]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("index", range(len(operators(ast.parse(SOURCE)))))
def test_300_cases_catch_any_flipped_operator_in_the_pass(index, drawn, monkeypatch):
    tree = ast.parse(SOURCE)
    node = operators(tree)[index]
    node.op = FLIPS[type(node.op)]()
    mutant = types.ModuleType("mutant")
    monkeypatch.setitem(sys.modules, "mutant", mutant)
    exec(compile(tree, "mutant", "exec"), vars(mutant))
    for name in ("backprop", "cost", "cost_and_gradient", "predict"):
        monkeypatch.setattr(entries, name, getattr(mutant, name))
    assert any(suite.Tally().add(case) for case in drawn), f"line {node.lineno}: {ast.unparse(node)}"
