"""scikit-learn estimators: thin wrappers around `train`."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from manualbp.activations import Spec
from manualbp.arrays import Array
from manualbp.backprop import predict
from manualbp.data import check_lambda
from manualbp.history import Epoch, Fit
from manualbp.monitor import Monitor, Stopping
from manualbp.network import Network
from manualbp.training import descend, finite_data, train, update_rule

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.model_selection import train_test_split
    from sklearn.utils import check_random_state
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets, type_of_target, unique_labels
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError("manualbp.estimators needs scikit-learn 1.6 or later: pip install scikit-learn") from error

__all__ = ["BackpropClassifier", "BackpropRegressor"]

FLOATS = [np.float64, np.float32]


def _takes_steps(estimator: "_Backprop") -> bool:
    if estimator.method == "lbfgs":
        raise AttributeError("partial_fit needs method='adam' or 'sgd': L-BFGS works on the whole set.")
    return True


class _Backprop(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: Spec | Sequence[Spec] = "relu",
        *,
        lam: float = 0.01,
        method: str = "adam",
        learning_rate: float | None = None,
        momentum: float = 0.0,
        batch_size: int | None = 200,
        max_epochs: int = 200,
        cost_threshold: float | None = None,
        gradient_threshold: float | None = None,
        validation_fraction: float | None = None,
        patience: int = 10,
        restarts: int = 1,
        initial_thetas: Sequence[ArrayLike] | None = None,
        callback: Callable[[Epoch], object] | None = None,
        progress: bool = False,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.lam = lam
        self.method = method
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.cost_threshold = cost_threshold
        self.gradient_threshold = gradient_threshold
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.restarts = restarts
        self.initial_thetas = initial_thetas
        self.callback = callback
        self.progress = progress
        self.random_state = random_state

    def _start(self, X: Array, outputs: int, output: str, loss: str) -> Network:
        self._rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        self._rule = update_rule(self.method, *self._step_options())
        hidden: Any = self.hidden_layer_sizes
        sizes = (X.shape[1], *([hidden] if isinstance(hidden, Integral) else hidden), outputs)
        if self.initial_thetas is None:
            return Network.random(sizes, self.activation, output, loss, seed=self._rng, dtype=X.dtype)
        net = Network(self.initial_thetas, self.activation, output, loss)
        if (net.sizes[0], net.sizes[-1]) != (sizes[0], outputs):
            raise ValueError(
                f"initial_thetas has sizes {net.sizes}; expected {sizes[0]} inputs and {outputs} outputs for this data."
            )
        return net

    def _step_options(self) -> tuple[float | None, float, int | None]:
        """Options that the method has no use for are dropped, so that one grid can search over methods."""
        if self.method == "lbfgs":
            return None, 0.0, None
        return self.learning_rate, self.momentum if self.method == "sgd" else 0.0, self.batch_size

    def _fit(self, net: Network, X: Array, Y: Array, sample_weight: ArrayLike | None) -> Self:
        weights = finite_data(net, X, Y, sample_weight).weights
        arrays, validation = [X, Y] if weights is None else [X, Y, weights], None
        if self.validation_fraction is not None:
            seed = int(self._rng.integers(2**31))
            parts = train_test_split(*arrays, test_size=self.validation_fraction, random_state=seed)
            arrays, validation = parts[::2], tuple(parts[1::2])
        learning_rate, momentum, batch_size = self._step_options()
        passed_on = ["method", "max_epochs", "cost_threshold", "gradient_threshold", "patience", "restarts"]
        fit = train(
            net,
            arrays[0],
            arrays[1],
            lam=self.lam,
            sample_weight=None if weights is None else arrays[2],
            learning_rate=learning_rate,
            momentum=momentum,
            batch_size=batch_size,
            validation=validation,
            seed=self._rng,
            **{name: getattr(self, name) for name in [*passed_on, "callback", "progress"]},
        )
        return self._keep(fit)

    def _partial_fit(self, net: Network, X: Array, Y: Array, sample_weight: ArrayLike | None) -> Self:
        rule = update_rule(self.method, *self._step_options())
        assert rule is not None
        if type(self._rule) is type(rule):  # keep the running averages, and take up a new learning rate
            settings = {name: getattr(rule, name) for name in ("learning_rate", "momentum") if hasattr(rule, name)}
            rule = type(rule)(**vars(self._rule) | settings)
        monitor = Monitor(Stopping(max_epochs=1, callback=self.callback), net)
        data = finite_data(net, X, Y, sample_weight)
        self._rule = descend(monitor, data, check_lambda(self.lam), rule, self.batch_size, self._rng)
        return self._keep(monitor.fit())

    def _keep(self, fit: Fit) -> Self:
        self.network_, self.history_, self.stop_reason_ = fit.network, fit.history, fit.stop_reason
        return self

    def _outputs(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "network_")
        return predict(self.network_, validate_data(self, X, reset=False, dtype=FLOATS))


class BackpropClassifier(ClassifierMixin, _Backprop):  # type: ignore[misc]
    """A network trained by cross-entropy: one sigmoid for two classes, softmax for more, sigmoids for multilabel.

    The arguments are those of `manualbp.train`; docs/training.md has the rest.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        X, y = self._checked(X, y, reset=True)
        return self._fit(self._start_with(X, y, unique_labels(y)), X, self._encoded(y), sample_weight)

    @available_if(_takes_steps)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """One more epoch, on this data alone. The first call needs `classes`: every label that will ever come."""
        first = not hasattr(self, "network_")
        X, y = self._checked(X, y, reset=first)
        if first and classes is None and y.ndim == 1:
            raise ValueError("classes must be passed on the first call to partial_fit: every label that will come.")
        net = self._start_with(X, y, unique_labels(y if classes is None else classes)) if first else self.network_
        if classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError(f"classes is {classes}; expected those of the first call, {self.classes_}.")
        return self._partial_fit(net, X, self._encoded(y), sample_weight)

    def predict_proba(self, X: ArrayLike) -> Array:
        h = self._outputs(X)
        return np.hstack([1 - h, h]) if h.shape[1] == 1 else h

    def predict(self, X: ArrayLike) -> Array:
        p = self.predict_proba(X)
        return np.asarray((p > 0.5).astype(self._label_type) if self._multilabel else self.classes_[p.argmax(axis=1)])

    def _checked(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[Array, Array]:
        inputs, labels = validate_data(self, X, y, reset=reset, multi_output=True, dtype=FLOATS)
        labels = labels.toarray() if hasattr(labels, "toarray") else labels
        check_classification_targets(labels)
        return inputs, labels if type_of_target(labels) == "multilabel-indicator" else column_or_1d(labels, warn=True)

    def _start_with(self, X: Array, y: Array, classes: Array) -> Network:
        if len(classes) < 2:
            raise ValueError(f"y holds only one class, {classes[0]}; expected two or more.")
        self.classes_, self._multilabel, self._label_type = classes, y.ndim == 2, y.dtype
        outputs = 1 if len(classes) == 2 and y.ndim == 1 else len(classes)
        return self._start(X, outputs, "softmax" if outputs > 1 and y.ndim == 1 else "sigmoid", "cross_entropy")

    def _encoded(self, y: Array) -> Array:
        if y.ndim == 2:
            return y
        if (unknown := y[~np.isin(y, self.classes_)]).size:
            raise ValueError(f"y holds the label {unknown[0]}; expected one of the classes {self.classes_}.")
        return np.asarray(np.searchsorted(self.classes_, y))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class BackpropRegressor(RegressorMixin, _Backprop):  # type: ignore[misc]
    """A network with a linear output, trained by squared error.

    The arguments are those of `manualbp.train`; docs/training.md has the rest.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        return self._fit(*self._prepared(X, y, reset=True), sample_weight)

    @available_if(_takes_steps)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """One more epoch, on this data alone."""
        return self._partial_fit(*self._prepared(X, y, reset=not hasattr(self, "network_")), sample_weight)

    def predict(self, X: ArrayLike) -> Array:
        h = self._outputs(X)
        return h[:, 0] if h.shape[1] == 1 else h

    def _prepared(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[Network, Array, Array]:
        inputs, targets = validate_data(self, X, y, reset=reset, multi_output=True, y_numeric=True, dtype=FLOATS)
        Y = targets.reshape(len(targets), -1)
        if not reset and Y.shape[1] != self.network_.sizes[-1]:
            raise ValueError(f"y has {Y.shape[1]} columns; expected {self.network_.sizes[-1]}, as in the first call.")
        return self._start(inputs, Y.shape[1], "linear", "squared_error") if reset else self.network_, inputs, Y

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
