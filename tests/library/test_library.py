import copy
import pickle
import subprocess
import sys
import tracemalloc

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import manualbp as mb
from manualbp_reference import evaluate_plain

NET = mb.Network.random([3, 4, 3], seed=0)
SOFTMAX = mb.Network(NET.thetas, output="softmax")
X = np.array([[1.0, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 1], [1, 0, 0]])
LABELS = np.array([0, 2, 1, 1, 0])
Y = np.eye(3)[LABELS]
FUNCTIONS = [mb.cost, mb.cost_and_gradient, mb.backprop]


def with_entry(array, value):
    changed = array.astype(type(value))
    changed[1, 2] = value
    return changed


def read_only(array):
    frozen = array.copy()
    frozen.flags.writeable = False
    return frozen


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((NET, X.T, Y), r"transposed: pass X\.T"),
        ((NET, np.insert(X, 0, 1, axis=1), Y), "column of ones"),
        ((NET, X[0], Y[:1]), "reshape"),
        ((NET, X, Y.T), r"pass Y\.T"),
        ((NET, X, LABELS + 1), "counted from 1"),
        ((NET, X, LABELS - 1), "negative label -1"),
        ((NET, X, LABELS / 2), "fractional label 0.5"),
        ((NET, X, 2 * Y - 1), r"\[0, 1\]"),
        ((SOFTMAX, X, Y * 0.9), "sums to 0.9"),
        ((NET, X, Y[:1]), "X has 5 rows"),
        ((NET, X[:1], LABELS[:3]), "X has 1 rows"),
        ((NET, X[:0], Y[:0]), "no rows"),
        ((NET, [], []), "no rows"),
        ((NET, with_entry(X, np.nan), Y), r"X\[1, 2\] is NaN"),
        ((NET, with_entry(X, np.inf), Y), r"X\[1, 2\] is infinity"),
        ((NET, with_entry(X, np.inf), Y, 0, [1, 0, 1, 1, 1]), r"X\[1, 2\] is infinity"),
        ((NET, X, with_entry(Y, np.nan)), r"Y\[1, 2\] is NaN"),
        ((NET, with_entry(X, 1j), Y), "complex"),
        ((NET, X, list("abcab")), "Y holds 'a'"),
        ((NET, [[1, 2, 3], [1, 2]], [0, 1]), "X is ragged"),
        ((NET, pd.DataFrame(X).astype("Float64").mask(X == 0), Y), "NaN|<NA>"),
        ((NET, sparse.csr_array(X), Y), "toarray"),
        ((NET, np.ma.masked_equal(X, 0), Y), "masked"),
        ((NET, X, Y, -1), "negative"),
        ((NET, X, Y, np.nan), "finite"),
        ((NET, X, Y, "1"), "one real number"),
        ((NET, X, Y, 0, [1, 1]), "one for each row"),
        ((NET, X, Y, 0, [1, 1, -1, 1, 1]), "negative weight"),
        ((NET, X, Y, 0, np.zeros(5)), "all zero"),
        ((NET.thetas, X, Y), r"Network\(thetas\)"),
    ],
)
def test_bad_data_is_named(function, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(*arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mb.Network([np.ones((4, 3)), np.ones((2, 4))]), "do not chain"),
        (lambda: mb.Network(np.ones((4, 3))), "list of matrices"),
        (lambda: mb.Network([]), "empty"),
        (lambda: mb.Network([[[0, np.nan]]]), "NaN"),
        (lambda: mb.Network(NET.thetas, hidden="sigmod"), "unknown activation"),
        (lambda: mb.Network(NET.thetas, hidden="softmax"), "output only"),
        (lambda: mb.Network(NET.thetas, hidden=["tanh", "relu"]), "expected 1"),
        (lambda: mb.Network(NET.thetas, hidden=np.tanh), "without its derivative"),
        (lambda: mb.Network(NET.thetas, loss="mse"), "unknown loss"),
        (lambda: mb.Network(NET.thetas, output="linear"), "squared_error"),
        (lambda: mb.Network(NET.thetas, output={"sigmoid": 2}), "slope 1"),
        (lambda: mb.Network(NET.thetas, output="softmax", loss="squared_error"), "cross_entropy"),
        (lambda: mb.Network.random([3, 1], output="softmax"), "always 1"),
        (lambda: mb.Network.random([3, 0, 1]), "positive integers"),
        (lambda: mb.Sigmoid(0), "above 0"),
        (lambda: mb.predict(NET, X, layer=3), "0 .the input. to 2"),
        (lambda: mb.predict(NET, with_entry(X, np.inf)), "infinity"),
        (lambda: mb.roll(np.ones(5), [3, 4, 3]), "expected 31"),
        (lambda: mb.unroll(NET.thetas, "A"), "'C'"),
        (lambda: mb.predict(mb.Network(NET.thetas, mb.Activation(np.sum, np.sum)), X), "each entry"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    "dress",
    [
        lambda: (X.tolist(), Y.tolist()),
        lambda: (X.astype(np.uint8), Y.astype(int)),
        lambda: (X.astype(bool), Y.astype(bool)),
        lambda: (X.astype(np.float32), LABELS.astype(float)),
        lambda: (pd.DataFrame(X).astype({0: bool, 1: "Int64"}), pd.Series(LABELS)),
        lambda: (np.matrix(X), np.matrix(Y)),
        lambda: (read_only(X), read_only(Y)),
        lambda: (np.asfortranarray(X), LABELS[:, None]),
    ],
)
def test_data_as_people_hold_it_gives_the_clean_result(dress):
    J, gradients = mb.cost_and_gradient(NET, *dress(), lam=1)
    clean = mb.backprop(NET, X, Y, lam=1)
    assert pytest.approx(clean.cost, rel=1e-14) == J
    assert mb.unroll(gradients) == pytest.approx(mb.unroll(clean.gradients), rel=1e-13)


@pytest.mark.parametrize("hidden", ["sigmoid", "linear", "relu"])
def test_the_callers_arrays_never_change(hidden):
    given = [[theta.copy() for theta in NET.thetas], X.copy(), Y.copy(), np.arange(5.0)]
    before = copy.deepcopy(given)
    net = mb.Network(given[0], hidden)
    for function in FUNCTIONS:
        function(net, given[1], given[2], 1.0, given[3])
    mb.predict(net, given[1], layer=0)[:] = 7
    np.testing.assert_equal(given, before)


def test_a_network_is_immutable_and_so_is_its_copy():
    thetas = [np.ones((1, 2))]
    net = mb.Network(thetas)
    thetas[0][:] = 5
    assert net.thetas[0].tolist() == [[1, 1]]
    for each in (net, pickle.loads(pickle.dumps(net))):
        with pytest.raises(ValueError, match="read-only"):
            each.thetas[0][0, 0] = 2
        with pytest.raises(AttributeError):
            each.loss = "squared_error"


def test_random_is_seeded_and_has_no_symmetry():
    first, again = (mb.unroll(mb.Network.random([3, 4, 2], seed=1).thetas) for _ in range(2))
    assert np.array_equal(first, again)
    assert len(set(first)) == len(first)


def test_unroll_orders():
    assert mb.unroll([[[1, 2], [3, 4]]]).tolist() == [1, 2, 3, 4]
    assert mb.unroll([[[1, 2], [3, 4]]], "F").tolist() == [1, 3, 2, 4]


@pytest.mark.parametrize("thetas", [np.float32, np.float64])
@pytest.mark.parametrize("inputs", [np.float32, np.float64, np.int8])
def test_float32_needs_both_thetas_and_x(thetas, inputs):
    net = mb.Network.random([3, 4, 3], seed=0, dtype=thetas)
    results = [*mb.cost_and_gradient(net, X.astype(inputs), Y, 1.0, np.ones(5))[1], mb.predict(net, X.astype(inputs))]
    assert {result.dtype for result in results} == {np.dtype("f4" if thetas == inputs == np.float32 else "f8")}


@pytest.mark.parametrize("hidden", ["sigmoid", "tanh", "relu", {"sigmoid": 3.0}])
@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
def test_saturation_is_finite_and_silent(hidden, output):
    net = mb.Network([1e5 * theta for theta in NET.thetas], hidden, output)
    with np.errstate(all="raise"):
        J, gradients = mb.cost_and_gradient(net, X, Y, 1.0)
    assert np.isfinite([J, *mb.unroll(gradients)]).all()


def test_a_real_overflow_warns():
    net = mb.Network([1e200 * theta for theta in NET.thetas], "linear", "linear", "squared_error")
    with pytest.warns(RuntimeWarning, match="not finite"):
        mb.cost_and_gradient(net, X, Y)


def test_the_derivatives_at_zero():
    net = mb.Network([np.zeros((1, 2)), [[0, 1]]], "relu")
    trace = mb.backprop(net, [[1]], [1])
    exact = evaluate_plain(net.thetas, [[1]], [[1]], hidden="relu")
    assert [layer.delta.item() for layer in trace.layers] == [d.item() for d in exact.delta] == [0, -0.5]


def test_an_activation_of_ones_own_even_one_that_works_in_place():
    def softplus(z):
        return np.logaddexp(0, z, out=z)

    own = mb.Activation(softplus, lambda z: 1 / (1 + np.exp(-z)))
    J, gradients = mb.cost_and_gradient(mb.Network(NET.thetas, own, own, "squared_error"), X, Y, 0.5)
    exact = evaluate_plain(NET.thetas, X, Y, 0.5, jax.nn.softplus, jax.nn.softplus, "squared_error")
    assert pytest.approx(exact.cost, rel=1e-14) == J
    assert mb.unroll(gradients) == pytest.approx(mb.unroll(exact.gradients), rel=1e-12)


def test_the_whole_data_is_never_copied():
    many, labels = np.ones((1_000_000, 3), np.uint8), np.zeros(1_000_000)
    tracemalloc.start()
    mb.cost_and_gradient(NET, many, labels)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < many.nbytes


def test_importing_loads_nothing_heavy():
    code = "import sys, manualbp; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded
    assert not {"jax", "scipy", "hypothesis", "sklearn", "matplotlib", "tqdm"} & set(loaded)


def test_the_subpackages_load_on_first_use():
    code = "import manualbp as mb; print(mb.teach.explain.__name__, mb.verify.Case.__name__, mb.check.check.__name__)"
    code = f"import sys; sys.path[:] = {sys.path!r}; {code}"  # the oracle may be in the checkout, and not installed
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed == "explain Case check\n"
    with pytest.raises(AttributeError, match="no attribute 'chek'"):
        _ = mb.chek


@pytest.mark.parametrize("dtype", [int, bool, "int8", complex])
def test_random_weights_need_a_real_floating_type(dtype):
    with pytest.raises(ValueError, match="expected float64 or float32"):
        mb.Network.random([2, 2], dtype=dtype)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(("m", "outputs"), [(4, 2), (100, 2), (600, 1), (600, 100), (600, 1500)])
@pytest.mark.parametrize("z", [0, -2, 5, 30, -30])
def test_cross_entropy_keeps_its_digits_for_many_outputs_and_for_sure_answers(z, m, outputs, dtype):
    """A product over the outputs underflows in the one case, and rounds to 1 in the other."""
    net = mb.Network([np.tile(np.array([z, 0], dtype), (outputs, 1))])
    J = mb.cost(net, np.zeros((m, 1), dtype), np.full((m, outputs), z > 0))
    assert pytest.approx(outputs * np.log1p(np.exp(-abs(z))), rel=1000 * float(np.finfo(dtype).eps), abs=0) == J


@pytest.mark.parametrize("shape", [(300, 401), (3, 70_001)])
def test_weights_that_take_many_strips_are_each_penalised_once(shape):
    rng = np.random.default_rng(0)
    net, x = mb.Network([rng.normal(size=shape) / 100]), rng.normal(size=(2, shape[1] - 1))
    exact = evaluate_plain(net.thetas, x, np.eye(shape[0])[:2], 3.0)
    J, (gradient,) = mb.cost_and_gradient(net, x, [0, 1], 3.0)
    assert [J, mb.cost(net, x, [0, 1], 3.0)] == pytest.approx([exact.cost] * 2, rel=1e-13)
    np.testing.assert_allclose(gradient, exact.gradients[0], rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("inputs", [2, 5000])
@pytest.mark.parametrize(("dtype", "large"), [("float64", 1e200), ("float32", 1e30)])
def test_a_gradient_is_finite_though_its_square_is_not(inputs, dtype, large):
    net, x = mb.Network([np.zeros((1, inputs + 1), dtype)]), np.full((1, inputs), large, dtype)
    assert mb.cost_and_gradient(net, x, [0])[1][0][0, -1] == x[0, -1] / 2
    x[0, -1] = np.inf
    with pytest.raises(ValueError, match="is infinity"):
        mb.cost_and_gradient(net, x, [0])
