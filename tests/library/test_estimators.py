import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import manualbp as mb
from manualbp.estimators import BackpropClassifier, BackpropRegressor

IRIS = load_iris(as_frame=True)
X, NAMES = IRIS.data, IRIS.target_names[IRIS.target]


@parametrize_with_checks([BackpropClassifier(), BackpropRegressor()])
def test_scikit_learns_own_checks(estimator, check):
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
