import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from threadpoolctl import threadpool_info, threadpool_limits

import manualbp as mb
from manualbp import blocks
from manualbp.data import check_data
from manualbp.verify import assert_matches
from manualbp.verify.strategies import long_cases


@pytest.fixture(autouse=True)
def eager_threads(monkeypatch):
    monkeypatch.setattr(blocks, "WORTH_A_THREAD", 1)
    with threadpool_limits(2, "blas"):
        if not blas_threads():
            pytest.skip("this NumPy's BLAS has no threads that can be set")
        yield


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def threads_used(net):
    seen = set()

    def work(block, memory):
        seen.add(threading.get_ident())
        return len(block), []

    assert blocks.add_up(work, net, check_data(net, np.zeros((2501, 2)), np.zeros(2501)))[0] == 2501
    return len(seen)


@settings(max_examples=20)
@given(long_cases())
def test_the_sum_over_threads_is_the_oracles(case):
    assert_matches(case, *mb.cost_and_gradient(case.network, case.X, case.Y, case.lam, case.sample_weight))


def test_threads_follow_the_limit_on_blas_and_spare_a_users_activation():
    net = mb.Network.random([2, 2, 1], seed=0)
    assert threads_used(net) == 2
    assert threads_used(mb.Network(net.thetas, mb.Activation(np.sin, np.cos))) == 1
    with threadpool_limits(1):
        assert threads_used(net) == 1


def test_callers_on_many_threads_leave_blas_as_it_was():
    net, X, before = mb.Network.random([2, 2, 1], seed=0), np.ones((3000, 2)), blas_threads()
    with ThreadPoolExecutor(4) as pool:
        costs = list(pool.map(lambda _: mb.cost(net, X, np.ones(3000)), range(100)))
    assert costs == pytest.approx([mb.cost(net, X[:1], [1])] * 100, rel=1e-12)
    assert blas_threads() == before


def test_two_lbfgs_fits_that_overlap_leave_blas_as_it_was():
    """The first to start is the first to end, so the second starts by seeing the first one's limit."""
    import scipy.optimize  # noqa: F401, loads SciPy's BLAS

    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def fit(reached, awaited):
        def pause(epoch):
            reached.set()
            return awaited.wait(30)

        net = mb.Network.random([1, 1], seed=0)
        return mb.train(net, [[0], [1]], [0, 1], method="lbfgs", callback=pause).stop_reason

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as pool:
        before, first = blas_threads(), pool.submit(fit, first_in, second_in)
        assert first_in.wait(30)
        second = pool.submit(fit, second_in, first_out)
        assert first.result() == "callback"
        first_out.set()
        assert second.result() == "callback"
        assert blas_threads() == before


SCRIPT = """
import os, threading, numpy as np, threadpoolctl, manualbp as mb
threadpoolctl.threadpool_limits(2, "blas")
net, X = mb.Network.random([64, 64, 1], seed=0), np.ones((3000, 64))
def same():
    print(abs(mb.cost(net, X, np.ones(3000)) - mb.cost(net, X[:1], [1])) < 1e-12, flush=True)
same()
"""


def printed_by(more):
    return subprocess.run([sys.executable, "-c", SCRIPT + more], capture_output=True, text=True, timeout=60).stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_starts_threads_of_its_own():
    assert printed_by("os.wait() if os.fork() else same()") == "True\nTrue\n"


def test_a_thread_may_outlive_the_main_one():
    assert (
        printed_by("threading.Thread(target=lambda: (threading.main_thread().join(), same())).start()")
        == "True\nTrue\n"
    )


def test_saturation_is_silent_on_every_thread():
    net = mb.Network([[[0, 1e5]]])
    J, (gradient,) = mb.cost_and_gradient(net, np.tile([[1], [-1]], (1500, 1)), np.ones(3000))
    assert (J, gradient.tolist()) == (5e4, [[-0.5, 0.5]])
    with pytest.warns(RuntimeWarning, match="not finite") as caught:
        mb.cost_and_gradient(mb.Network([[[0, 1e200]]], "linear", "linear", "squared_error"), *np.ones((2, 3000, 1)))
    assert len(caught) == 1
