import copy
import io
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier, MLPRegressor

import manualbp as mb
from manualbp.verify.files import read_cases
from manualbp_reference import evaluate

rng = np.random.default_rng(0)
X = rng.normal(size=(12, 3))
Y = np.eye(3)[np.arange(12) % 3]
NET = mb.Network.random([3, 4, 3], seed=0)
METHODS = ["sgd", "adam", "lbfgs"]
FILE = Path(__file__).parents[1] / "data" / "published.json"
PUBLISHED = {f["name"]: (case, f["published"]) for case, f in read_cases(FILE)}


def weights(fit):
    return mb.unroll(fit.network.thetas)


def oracle_gradient(theta, rows=slice(None), lam=0.0, sample_weight=None):
    return mb.unroll(evaluate(mb.roll(theta, NET.sizes), X[rows], Y[rows], lam, sample_weight=sample_weight).gradients)


def sklearn_from(net, estimator, targets, **options):
    """scikit-learn's weights after training from ours."""
    mlp = estimator(
        hidden_layer_sizes=net.sizes[1:-1], activation="logistic", alpha=2.0, batch_size=len(X), tol=0, **options
    )
    mlp.set_params(max_iter=1).fit(X, targets)
    mlp.coefs_, mlp.intercepts_ = [t[:, 1:].T.copy() for t in net.thetas], [t[:, 0].copy() for t in net.thetas]
    vars(mlp).pop("_optimizer", None)
    mlp.set_params(max_iter=8, warm_start=True).fit(X, targets)
    return mb.unroll([np.column_stack([b, W.T]) for W, b in zip(mlp.coefs_, mlp.intercepts_, strict=True)])


def test_momentum_against_steps_on_the_oracles_gradient():
    theta = before = mb.unroll(NET.thetas)
    for _ in range(5):
        theta, before = theta - 0.3 * oracle_gradient(theta, lam=2) + 0.8 * (theta - before), theta
    fit = mb.train(NET, X, Y, 2, method="sgd", learning_rate=0.3, momentum=0.8, max_epochs=5)
    assert weights(fit) == pytest.approx(theta, rel=1e-11)
    assert fit.history.cost[-1] == pytest.approx(evaluate(mb.roll(theta, NET.sizes), X, Y, 2).cost, rel=1e-12)


def test_adam_against_weighted_averages_of_the_oracles_gradients():
    theta, seen = mb.unroll(NET.thetas), []
    for _ in range(5):
        seen.insert(0, oracle_gradient(theta, lam=2))
        mean = np.average(seen, axis=0, weights=0.9 ** np.arange(len(seen)))
        square = np.average(np.square(seen), axis=0, weights=0.999 ** np.arange(len(seen)))
        theta = theta - 0.05 * mean / (np.sqrt(square) + 1e-8)
    assert weights(mb.train(NET, X, Y, 2, learning_rate=0.05, max_epochs=5)) == pytest.approx(theta, rel=1e-10)


@pytest.mark.parametrize("size", [1, 5])
def test_a_batch_keeps_the_whole_sets_lambda_and_weights(size):
    w = np.arange(1.0, 13)
    theta, order = mb.unroll(NET.thetas), np.random.default_rng(7).permutation(12)
    is_weight = mb.unroll([np.broadcast_to(np.arange(t.shape[1]) > 0, t.shape) for t in NET.thetas])
    for rows in np.split(order, range(size, 12, size)):
        data_term = oracle_gradient(theta, rows, sample_weight=w[rows]) * w[rows].mean() / w.mean()
        theta = theta - 0.1 * (data_term + 3 / w.sum() * is_weight * theta)
    fit = mb.train(NET, X, Y, 3, w, method="sgd", batch_size=size, max_epochs=1, seed=7)
    assert weights(fit) == pytest.approx(theta, rel=1e-11)


def test_the_step_of_han_and_kamber():
    case, published = PUBLISHED["han-kamber"]
    fit = mb.train(case.network, case.X, case.Y, method="sgd", learning_rate=0.9, max_epochs=1)
    assert fit.network.thetas[-1][0] == pytest.approx(published["last_theta_after_one_step_of_0_9"], abs=5e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
class TestAgainstScikitLearn:
    def test_sgd(self):
        theirs = sklearn_from(NET, MLPClassifier, Y, solver="sgd", learning_rate_init=0.3, nesterovs_momentum=False)
        fit = mb.train(NET, X, Y, 2, method="sgd", learning_rate=0.3, momentum=0.9, max_epochs=8)
        assert weights(fit) == pytest.approx(theirs, rel=1e-11)

    def test_adam(self):
        # It adds its ε = 1e-8 before the bias correction, which moves a step by up to 3e-7 / |gradient| of itself.
        theirs = sklearn_from(NET, MLPClassifier, Y, solver="adam", learning_rate_init=0.01)
        assert weights(mb.train(NET, X, Y, 2, max_epochs=8)) == pytest.approx(theirs, abs=1e-5)

    def test_lbfgs(self):
        theirs = sklearn_from(NET, MLPClassifier, Y, solver="lbfgs")
        assert weights(mb.train(NET, X, Y, 2, method="lbfgs", max_epochs=8)) == pytest.approx(theirs, rel=1e-8)

    def test_regression(self):
        net = mb.Network(NET.thetas, output="linear", loss="squared_error")
        theirs = sklearn_from(net, MLPRegressor, X**2, solver="sgd", learning_rate_init=0.1, momentum=0)
        assert weights(mb.train(net, X, X**2, 2, method="sgd", max_epochs=8)) == pytest.approx(theirs, rel=1e-11)


def test_lbfgs_ends_where_the_oracles_gradient_is_zero():
    fit = mb.train(NET, X, Y, 0.5, method="lbfgs", max_epochs=2000)
    assert fit.stop_reason == "converged"
    assert np.abs(oracle_gradient(weights(fit), lam=0.5)).max() < 1e-6


@pytest.mark.parametrize("method", METHODS)
class TestStopping:
    def test_max_epochs(self, method):
        fit = mb.train(NET, X, Y, 1, method=method, max_epochs=4)
        assert (fit.stop_reason, len(fit.history)) == ("max_epochs", 4)
        assert fit.history.cost[-1] == mb.cost(fit.network, X, Y, 1)

    @pytest.mark.parametrize(("name", "curve", "level"), [("cost", "cost", 1.9), ("gradient", "gradient_norm", 0.15)])
    def test_thresholds(self, method, name, curve, level):
        fit = mb.train(NET, X, Y, method=method, max_epochs=1000, **{f"{name}_threshold": level})
        *earlier, last = getattr(fit.history, curve)
        assert fit.stop_reason == f"{name}_threshold"
        assert last <= level < min(earlier, default=np.inf)

    def test_validation_keeps_the_best(self, method):
        held_out = (X, Y[::-1])
        fit = mb.train(NET, X, Y, method=method, validation=held_out, patience=3, max_epochs=5000)
        assert fit.stop_reason == "validation"
        assert mb.cost(fit.network, *held_out) == min(fit.history.validation_cost) == fit.history.validation_cost[-4]

    def test_the_callback_sees_gradients_and_can_stop(self, method):
        seen = []
        fit = mb.train(NET, X, Y, method=method, restarts=3, callback=lambda e: seen.append(e) or e.number == 3)
        assert (fit.stop_reason, [epoch.number for epoch in seen]) == ("callback", [1, 2, 3])
        assert mb.unroll(seen[1].gradients) == pytest.approx(oracle_gradient(mb.unroll(seen[1].network.thetas)))

    def test_ctrl_c_returns_what_has_been_learned(self, method):
        def press(epoch):
            if epoch.number == 3:
                raise KeyboardInterrupt

        fit = mb.train(NET, X, Y, method=method, callback=press, restarts=2)
        assert fit.stop_reason == "interrupted"
        assert np.array_equal(weights(fit), weights(mb.train(NET, X, Y, method=method, max_epochs=3)))

    def test_arguments_and_float32_are_kept(self, method):
        arguments = [mb.Network.random([3, 2, 3], seed=0, dtype="f4"), X.astype("f4"), Y.copy(), 1.0, np.ones(12)]
        before = copy.deepcopy(arguments)
        assert weights(mb.train(*arguments, method=method, max_epochs=3, restarts=2)).dtype == np.float32
        np.testing.assert_equal([arguments[0].thetas, *arguments[1:]], [before[0].thetas, *before[1:]])


def test_restarts_keep_the_best_and_the_seed_repeats_them():
    ends = {}
    options = {"batch_size": 4, "max_epochs": 5, "restarts": 4}
    fit = mb.train(NET, X, Y, seed=1, callback=lambda epoch: ends.update({epoch.start: epoch.cost}), **options)
    assert len(set(ends.values())) == 4
    assert mb.cost(fit.network, X, Y) == min(ends.values())
    assert np.array_equal(weights(fit), weights(mb.train(NET, X, Y, seed=1, **options)))
    assert not np.array_equal(weights(fit), weights(mb.train(NET, X, Y, seed=2, **options)))


@pytest.mark.parametrize("batch_size", [None, 1])
@pytest.mark.parametrize(
    ("output", "loss", "rate"), [("linear", "squared_error", 50), ("sigmoid", "cross_entropy", 1e6)]
)
def test_divergence_names_the_learning_rate(batch_size, output, loss, rate):
    net = mb.Network(NET.thetas, "relu", output, loss)
    with pytest.raises(ValueError, match=r"diverged.*learning rate of (50|1e.06)"):
        mb.train(net, X, Y, 1, method="sgd", learning_rate=rate, batch_size=batch_size, seed=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "newton"}, "unknown method"),
        ({"method": "lbfgs", "batch_size": 4}, "whole set"),
        ({"momentum": 0.9}, "method='sgd'"),
        ({"method": "sgd", "momentum": 1}, "less than 1"),
        ({"learning_rate": 0}, "above 0"),
        ({"batch_size": 0}, "batch_size is 0"),
        ({"max_epochs": 2.5}, "whole number"),
        ({"restarts": 0}, "restarts is 0"),
        ({"validation": 0.1}, "a pair"),
        ({"validation": (X.T, Y)}, "validation set, X"),
        ({"callback": 3}, "a function"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mb.train(NET, X, Y, **options)


@pytest.mark.parametrize("watched", [True, False])
def test_the_bar_shows_in_a_terminal_and_never_in_a_pipe(watched, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: watched
    monkeypatch.setattr(sys, "stderr", stream)
    mb.train(NET, X, Y, max_epochs=3, callback=lambda epoch: time.sleep(0.3))
    assert "cost" in stream.getvalue() if watched else stream.getvalue() == ""


def test_plot():
    from matplotlib.figure import Figure

    history = mb.train(NET, X, Y, max_epochs=5, validation=(X[:3], Y[:3])).history
    lines = history.plot(Figure().subplots()).lines
    assert [tuple(line.get_ydata()) for line in lines] == [history.cost, history.validation_cost]


@pytest.mark.parametrize("validation", [None, (X, np.zeros(12))], ids=["by cost", "by validation cost"])
def test_restarts_keep_a_first_start_that_is_already_at_the_minimum(validation):
    exact = mb.Network([np.zeros((4, 4)), np.zeros((1, 5))], "tanh", "linear", "squared_error")
    fit = mb.train(exact, X, np.zeros(12), method="lbfgs", restarts=3, max_epochs=1, validation=validation, seed=0)
    assert mb.cost(fit.network, X, np.zeros(12)) == 0
