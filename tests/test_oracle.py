import jax
import numpy as np
import pytest
from hypothesis import given, settings

from manualbp.verify import Case, cases
from manualbp.verify.bound import tolerances
from manualbp.verify.compare import worst_entries
from manualbp.verify.oracle import oracle
from manualbp_reference import evaluate, evaluate_plain, padded


@settings(max_examples=25)
@given(cases(dtype="float64"))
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
    compiled = padded._compiled._cache_size()
    for size in range(2, 12):
        assert run(size, size + 1, size + 2).gradients[0].shape == (size + 1, size + 1)
    assert padded._compiled._cache_size() == compiled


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
        evaluate([np.ones((2, 3))], [[1, 2]], [[1]])
