"""Working memory is used again, and no result ever shows it."""

import copy
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import manualbp as mb
from manualbp import memory
from manualbp.blocks import BLOCK_ROWS

NET = mb.Network.random([40, 50, 30], seed=0)


def problem(m, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(m, 40)), rng.integers(30, size=m)


def results(X, y, lam=1.0):
    trace = mb.backprop(NET, X, y, lam)
    traced = [trace.gradients, *map(vars, trace.layers)]
    return [mb.cost_and_gradient(NET, X, y, lam), mb.predict(NET, X), mb.predict(NET, X, layer=1), traced]


@pytest.mark.parametrize("lam", [0, 1])
@pytest.mark.parametrize("m", [300, BLOCK_ROWS + 300])
def test_a_later_call_changes_no_result(m, lam):
    results(*problem(m), lam)  # so that the workspaces have grown
    kept = results(*problem(m), lam)
    before = copy.deepcopy(kept)
    results(*problem(m, seed=1), lam)
    np.testing.assert_equal(kept, before)


def test_threads_share_none_of_it():
    problems = [problem(100 + 30 * seed, seed) for seed in range(8)] * 10
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda each: mb.cost_and_gradient(NET, *each), problems))
    for (J, gradients), each in zip(together, problems, strict=True):
        alone = mb.backprop(NET, *each)
        assert [J, *mb.unroll(gradients)[::50]] == pytest.approx([alone.cost, *mb.unroll(alone.gradients)[::50]])


def test_an_activation_may_call_the_library():
    def nested(z):
        mb.cost_and_gradient(NET, *problem(300, seed=1))
        return np.sin(z)

    plain, nesting = (mb.Network(NET.thetas, mb.Activation(g, np.cos)) for g in (np.sin, nested))
    for _ in range(2):
        np.testing.assert_equal(*(mb.cost_and_gradient(net, *problem(300)) for net in (plain, nesting)))


def test_a_second_call_allocates_less_than_one_layer():
    X, y = problem(900)
    mb.cost_and_gradient(NET, X, y, 1)
    tracemalloc.start()
    mb.cost_and_gradient(NET, X, y, 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 900 * 30 * 8


def test_what_is_kept_is_bounded(monkeypatch):
    monkeypatch.setattr(memory, "LARGEST", 100_000)
    monkeypatch.setattr(memory, "_idle", [])
    X, y = problem(900)
    tracemalloc.start()
    costs = [mb.cost(NET, X, y) for _ in range(2)]
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 110_000
    assert costs == pytest.approx([mb.backprop(NET, X, y).cost] * 2, rel=1e-14)
