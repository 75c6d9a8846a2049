import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from hypothesis import given, settings

import manualbp as mb
from manualbp.verify import Case, cases
from manualbp.verify.bound import tolerances
from manualbp.verify.compare import worst_entries
from manualbp.verify.oracle import oracle
from manualbp_reference import cost, evaluate, evaluate_plain, padded
from manualbp_reference import settings as jax_settings


@settings(max_examples=25)
@given(cases(dtype="float64"))
@pytest.mark.slow
def test_padding_changes_nothing(case):
    plain = evaluate_plain(
        case.thetas, case.X, case.Y, case.lam, case.hidden, case.output, case.loss, case.sample_weight
    )
    got, allowed = oracle(case), tolerances(case, plain)
    assert abs(got.cost - plain.cost) <= allowed.cost
    for name in ("gradients", "z", "a", "delta"):
        assert max(e.share for e in worst_entries(name, *(getattr(v, name) for v in (got, plain, allowed)))) <= 1


def test_new_shapes_do_not_compile():
    def run(n, K, m):
        return evaluate([np.ones((K, n + 1))], np.ones((m, n)), np.ones((m, K)), hidden="tanh")

    run(1, 1, 1)
    compiled = padded._compiled(padded.COMMON)._cache_size()
    for size in range(2, 12):
        assert run(size, size + 1, size + 2).gradients[0].shape == (size + 1, size + 1)
    assert padded._compiled(padded.COMMON)._cache_size() == compiled


@pytest.mark.parametrize(("z", "delta"), [(0.0, -0.5), (-720.0, -1.0), (1e5, 0.0)])
def test_where_naive_formulas_differentiate_wrongly(z, delta):
    assert oracle(Case([[[z, 0]]], [[0]], [[1]])).delta[0].item() == delta


def test_float64_does_not_leak_into_the_callers_jax():
    result = evaluate([[[0.1, 0.2]]], [[1]], [[1]])
    assert type(result.gradients[0]) is np.ndarray
    assert result.gradients[0].dtype == np.float64
    assert jax.numpy.ones(1).dtype == np.float32


def test_shapes_that_padding_would_hide_are_refused():
    with pytest.raises(ValueError, match="do not chain"):
        evaluate([np.ones((2, 4))], [[1, 2]], [[1, 0]])
    with pytest.raises(ValueError, match="Y has shape"):
        evaluate([np.ones((2, 3))], [[1, 2]], [[1, 0, 0]])


NET = mb.Network.random([2, 4, 3], seed=0)
X, LABELS = np.random.default_rng(0).normal(size=(5, 2)), np.array([0, 2, 1, 1, 2])


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"hidden": "tanh", "output": "softmax"},
        {"hidden": [{"sigmoid": 2}], "output": "relu", "loss": "squared_error"},
    ],
)
def test_cost_goes_through_grad_and_jit(kind):
    J, gradients = mb.cost_and_gradient(mb.Network(NET.thetas, **kind), X, LABELS, 0.7)
    with jax_settings.oracle_settings():
        got = jax.jit(jax.value_and_grad(lambda *arrays: cost(*arrays, **kind)))(NET.thetas, X, LABELS, 0.7)
    np.testing.assert_allclose(float(got[0]), J, rtol=1e-13)
    np.testing.assert_allclose(mb.unroll(got[1]), mb.unroll(gradients), atol=1e-14)


@pytest.mark.parametrize("Y", [LABELS, np.eye(3)[LABELS]])
def test_cost_goes_through_vmap_over_examples_in_the_users_own_float32(Y):
    with jax.numpy_rank_promotion("raise"):
        each = jax.jit(jax.vmap(cost, in_axes=(None, 0, 0)))(NET.thetas, X, Y)
    assert each.dtype == np.float32
    np.testing.assert_allclose(each, [mb.cost(NET, X[[i]], Y[[i]]) for i in range(5)], rtol=1e-5)


def test_cost_takes_lists_and_never_broadcasts_a_vector_of_targets():
    arguments = [[0, 1], [1, 0], [1, 1]], [1, 1, 0]
    assert float(cost([[[0.5, 1, -2]]], *arguments)) == pytest.approx(mb.cost(mb.Network([[[0.5, 1, -2]]]), *arguments))


def test_a_number_that_is_no_class_gives_no_cost():
    assert np.isnan(jax.jit(cost)(NET.thetas, X, LABELS + 1))


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ({"hidden": "swish"}, "Unknown activation"),
        ({"hidden": {"tanh": 2}}, "Unknown activation"),
        ({"hidden": ["tanh", "tanh"]}, "expected 1"),
        ({"output": "linear"}, "squared_error"),
    ],
)
def test_cost_names_a_bad_choice(kind, message):
    with pytest.raises(ValueError, match=message):
        jax.jit(lambda: cost(NET.thetas, X, LABELS, **kind))()


def test_a_compiler_option_that_xla_has_dropped_costs_only_time(monkeypatch):
    monkeypatch.setattr(jax_settings, "QUICK_COMPILE", {"xla_no_such_option": 1})
    assert jax_settings._compiler_options.__wrapped__() == {}


UNDER_OTHER_SETTINGS = """
import jax, manualbp_reference as oracle
before = dict(jax.config.values)
for evaluate in oracle.evaluate, oracle.evaluate_plain:
    print(evaluate([[[0.1, 0.2], [0.3, 0.4]]], [[1], [2]], [0, 1], 1, output="softmax").cost)
    evaluate([[[0.0, 1e200]]], [[1e200]], [[0]])  # infinite, and then NaN
assert jax.config.values == before
"""


def test_the_users_settings_neither_matter_nor_change():
    switches = ["DEBUG_NANS", "DEBUG_INFS", "DISABLE_JIT", "CHECK_TRACER_LEAKS", "LOG_COMPILES", "EXPLAIN_CACHE_MISSES"]
    theirs = {f"JAX_{switch}": "1" for switch in switches} | {
        "JAX_NUMPY_RANK_PROMOTION": "raise",
        "JAX_NUMPY_DTYPE_PROMOTION": "strict",
        "JAX_TRANSFER_GUARD": "disallow_explicit",
        "JAX_DEFAULT_MATMUL_PRECISION": "bfloat16",
        "JAX_PLATFORMS": "rocm",  # a GPU that this JAX has no plugin for
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    run = subprocess.run(
        [sys.executable, "-c", UNDER_OTHER_SETTINGS], env=os.environ | theirs, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (0, "")
    J = mb.cost(mb.Network([[[0.1, 0.2], [0.3, 0.4]]], output="softmax"), [[1], [2]], [0, 1], 1)
    assert list(map(float, run.stdout.split())) == pytest.approx([J, J], rel=1e-14)
