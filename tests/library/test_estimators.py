import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import manualbp as mb
from manualbp.estimators import BackpropClassifier, BackpropRegressor
from manualbp.holding_out import split

IRIS = load_iris(as_frame=True)
X, NAMES = IRIS.data, IRIS.target_names[IRIS.target]


@parametrize_with_checks([BackpropClassifier(), BackpropRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    if check.func.__name__ == "check_class_weight_classifiers":
        # It asks for the minimum on inputs of scale 20, where units start saturated and Adam stalls from some seeds.
        estimator = BackpropClassifier(method="lbfgs")
    check(estimator)


def test_grid_search_in_a_pipeline_with_string_labels():
    pipeline = make_pipeline(StandardScaler(), BackpropClassifier(8, max_epochs=60, random_state=0))
    grid = {"backpropclassifier__method": ["adam", "lbfgs"], "backpropclassifier__lam": [0.1, 1e4]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, NAMES)
    assert search.best_params_["backpropclassifier__lam"] == 0.1
    assert search.best_score_ > 0.9
    assert search.predict(X[:1]).tolist() == ["setosa"]
    assert search.best_estimator_[-1].network_.sizes == (4, 8, 3)


@pytest.mark.parametrize("options", [{"method": "adam"}, {"method": "sgd", "momentum": 0.5}])
def test_starting_weights_and_partial_fit_follow_train(options):
    net = mb.Network.random([4, 5, 3], "tanh", "softmax", seed=0)
    expected = mb.unroll(mb.train(net, X, IRIS.target, 0.5, max_epochs=3, **options).network.thetas)
    model = BackpropClassifier(activation="tanh", lam=0.5, max_epochs=3, initial_thetas=net.thetas, **options)
    for _ in range(3):
        model.partial_fit(X, NAMES, classes=IRIS.target_names)
    assert mb.unroll(model.network_.thetas) == pytest.approx(expected, rel=1e-12)
    assert mb.unroll(model.fit(X, NAMES).network_.thetas) == pytest.approx(expected, rel=1e-12)


def test_an_activation_of_ones_own_and_a_validation_fraction():
    model = BackpropRegressor(8, mb.Activation(np.sin, np.cos), validation_fraction=0.2, random_state=0)
    model.fit(X.iloc[:, :3], X.iloc[:, 3], sample_weight=np.ones(len(X)))
    assert model.score(X.iloc[:, :3], X.iloc[:, 3]) > 0.85
    assert len(model.history_.validation_cost) == len(model.history_)


def test_misuse_is_named():
    with pytest.raises(ValueError, match="expected 4 inputs and 3 outputs"):
        BackpropClassifier(initial_thetas=[np.ones((2, 5))]).fit(X, NAMES)
    with pytest.raises(ValueError, match="label virginica"):
        BackpropClassifier().partial_fit(X, NAMES, classes=["setosa", "versicolor"])
    assert not hasattr(BackpropRegressor(method="lbfgs"), "partial_fit")


def thetas(model):
    return mb.unroll(model.network_.thetas)


def small(**options):
    return BackpropClassifier(5, **{"max_epochs": 3, "random_state": 0} | options)


def test_class_weights_are_sample_weights():
    X_, y, w = X[40:], NAMES[40:], np.linspace(1, 2, 110)
    listed = small(class_weight={"setosa": 3}).fit(X_, y, sample_weight=w)
    assert thetas(listed) == pytest.approx(thetas(small().fit(X_, y, np.where(y == "setosa", 3, 1) * w)))
    balanced = small(class_weight="balanced").fit(X_, y)
    assert thetas(balanced) == pytest.approx(thetas(small().fit(X_, y, 110 / 3 / np.where(y == "setosa", 10, 50))))


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [({"setoza": 2}, "names 'setoza'"), ({"setosa": -1}, "negative"), ("even", "expected 'balanced'")],
)
def test_bad_class_weights(class_weight, message):
    with pytest.raises(ValueError, match=message):
        small(class_weight=class_weight).fit(X, NAMES)


def test_class_weights_that_scikit_learns_function_gets_wrong():
    """It reads a label of digits as a number, and divides by the total of a class whose examples all weigh nothing."""
    digits = IRIS.target.to_numpy().astype(str)
    listed = small(class_weight={"1": 3}).fit(X, digits)
    assert thetas(listed) == pytest.approx(thetas(small().fit(X, digits, np.where(digits == "1", 3, 1))))
    w = (digits != "0").astype(float)
    assert thetas(small(class_weight="balanced").fit(X, digits, w)) == pytest.approx(thetas(small().fit(X, digits, w)))


def test_the_split_is_scikit_learns_stratified_one():
    labels = np.repeat([0, 1, 2], [80, 15, 5])
    training, held_out = split(100, 0.2, 7, labels)
    expected = train_test_split(np.arange(100), test_size=0.2, random_state=7, stratify=labels)
    assert [sorted(training), sorted(held_out)] == [sorted(rows) for rows in expected]
    assert np.bincount(labels[held_out]).tolist() == [16, 3, 1]


@pytest.mark.parametrize("counts", [[30, 30, 1], [50, 2], [20, 1, 1, 1], [3] * 8, [2, 2], [2, 1, 1, 1, 1]], ids=str)
@pytest.mark.parametrize("fraction", [0.1, 0.5, 0.75])
def test_every_class_is_trained_on_even_where_scikit_learn_cannot_stratify(counts, fraction):
    labels = np.repeat(np.arange(len(counts)), counts)
    for seed in range(5):
        training, held_out = split(len(labels), fraction, seed, labels)
        assert set(labels[training]) == set(labels)
        assert len(held_out) > 0
        assert sorted([*training, *held_out]) == list(range(len(labels)))


def test_a_rare_class_is_learned_beside_a_validation_fraction():
    y = np.repeat(["common", "rare"], [38, 2])
    x = (y == "rare")[:, None] * 4.0 - 2
    for seed in range(8):
        model = small(validation_fraction=0.5, method="lbfgs", max_epochs=30, random_state=seed).fit(x, y)
        assert model.score(x, y) == 1


def test_classes_of_one_example_each_leave_nothing_to_hold_out():
    with pytest.raises(ValueError, match="leave none to hold out"):
        small(validation_fraction=0.5).fit([[0], [1]], [0, 1])


TARGETS = {"binary": NAMES == "setosa", "multiclass": NAMES, "multilabel": (X.to_numpy() > [5, 3, 4, 1]).astype(int)}


@pytest.mark.parametrize("kind", TARGETS)
def test_log_probabilities_stay_finite(kind):
    model = small().fit(X, TARGETS[kind])
    assert np.exp(model.predict_log_proba(X)) == pytest.approx(model.predict_proba(X))
    assert np.isfinite(model.predict_log_proba(X * 1e6)).all()
    assert model.n_iter_ == 3


def test_scikit_learns_names():
    theirs = small(activation=["logistic", "identity"], batch_size="auto").set_params(hidden_layer_sizes=(3, 3))
    ours = clone(theirs).set_params(activation=["sigmoid", "linear"], batch_size=200)
    assert np.array_equal(thetas(theirs.fit(X, NAMES)), thetas(ours.fit(X, NAMES)))


@pytest.mark.parametrize("activation", ["leaky_relu", {"leaky_relu": 0.2}, "gelu", "softplus"], ids=str)
def test_every_kin_of_relu_learns(activation):
    assert clone(small(activation=activation, method="lbfgs", max_epochs=60)).fit(X, NAMES).score(X, NAMES) > 0.95


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
class TestFromSklearn:
    @pytest.mark.parametrize("kind", TARGETS)
    def test_classifier(self, activation, kind):
        mlp = MLPClassifier((5, 4), activation, max_iter=5, random_state=0).fit(X, TARGETS[kind])
        model = BackpropClassifier.from_sklearn(mlp)
        assert np.array_equal(model.predict(X), mlp.predict(X))
        assert model.predict_proba(X) == pytest.approx(mlp.predict_proba(X), rel=1e-10)
        assert model.partial_fit(X, TARGETS[kind]).network_.sizes == clone(model).fit(X, TARGETS[kind]).network_.sizes

    @pytest.mark.parametrize("columns", [0, [0, 1]], ids=str)
    def test_regressor(self, activation, columns):
        mlp = MLPRegressor(hidden_layer_sizes=5, activation=activation, max_iter=5, random_state=0)
        mlp.fit(X, X.to_numpy()[:, columns])
        assert BackpropRegressor.from_sklearn(mlp).predict(X) == pytest.approx(mlp.predict(X), rel=1e-10)


def test_from_sklearn_wants_a_fitted_mlp_of_its_kind():
    with pytest.raises(NotFittedError):
        BackpropClassifier.from_sklearn(MLPClassifier())
    with pytest.raises(TypeError, match="expected a fitted MLPRegressor"):
        BackpropRegressor.from_sklearn(MLPClassifier())


def test_a_refit_that_fails_changes_nothing():
    model = small().fit(X, NAMES)
    before = model.predict(X)
    with pytest.raises(ValueError, match="lam"):
        model.set_params(lam=-1).fit(X.iloc[:, :2], NAMES == "setosa")
    assert np.array_equal(model.predict(X), before)


@pytest.mark.parametrize("options", [{"method": "adam"}, {"method": "sgd", "momentum": 0.5}])
def test_partial_fit_carries_on_from_fit(options):
    resumed = small(**options).fit(X, NAMES).partial_fit(X, NAMES)
    assert thetas(resumed) == pytest.approx(thetas(small(max_epochs=4, **options).fit(X, NAMES)), rel=1e-12)


def test_what_the_first_release_pickled_predicts_clones_and_refits():
    old = pickle.loads((Path(__file__).parents[1] / "data" / "version-0.1.0.pickle").read_bytes())
    X, y, outputs = old["X"], old["y"], old["outputs"]
    for name, method in [("classifier", "predict_proba"), ("regressor", "predict")]:
        for model in (old[name], clone(old[name]).fit(X, y)):
            assert getattr(model, method)(X) == pytest.approx(outputs[name])
            assert model.n_iter_ == 5
        assert old[name].partial_fit(X, y).fit(X, y).n_iter_ == 5
    assert mb.predict(old["fit"].network, X) == pytest.approx(outputs["fit"])
    for shown in (old["fit"], old["fit"].network, old["trace"]):
        assert type(shown).__name__ in repr(shown)
        assert "<td" in shown._repr_html_()
    with pytest.raises(ValueError, match="Make a new one"):
        _ = old["trace"].input_gradient
