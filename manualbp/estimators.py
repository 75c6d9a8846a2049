"""scikit-learn estimators: thin wrappers around `train`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit, log_softmax

from manualbp.activations import Spec
from manualbp.arrays import Array
from manualbp.backprop import predict
from manualbp.class_weights import with_class_weights
from manualbp.data import check_lambda
from manualbp.history import Epoch, Fit, History
from manualbp.monitor import Monitor, Stopping
from manualbp.network import Network
from manualbp.sklearn_terms import AUTO_BATCH_SIZE, network_of, options_of, our_activation
from manualbp.training import descend, finite_data, train, update_rule

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.utils import check_random_state
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets, type_of_target, unique_labels
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

    from manualbp.holding_out import split
except ImportError as error:
    raise ImportError("manualbp.estimators needs scikit-learn 1.6 or later: pip install scikit-learn") from error

__all__ = ["BackpropClassifier", "BackpropRegressor"]

FLOATS = [np.float64, np.float32]


def _takes_steps(estimator: "_Backprop") -> bool:
    if estimator.method == "lbfgs":
        raise AttributeError("partial_fit needs method='adam' or 'sgd': L-BFGS works on the whole set.")
    return True


# A dataclass keeps its defaults on the class, so an estimator that was pickled before an option existed has it too.
@dataclass(repr=False, eq=False)
class _Backprop(BaseEstimator):  # type: ignore[misc]
    hidden_layer_sizes: int | Sequence[int] = (100,)
    activation: Spec | Sequence[Spec] = "relu"
    _: KW_ONLY
    lam: float = 0.01
    method: str = "adam"
    learning_rate: float | None = None
    momentum: float = 0.0
    batch_size: int | Literal["auto"] | None = 200
    max_epochs: int = 200
    cost_threshold: float | None = None
    gradient_threshold: float | None = None
    validation_fraction: float | None = None
    patience: int = 10
    restarts: int = 1
    initial_thetas: Sequence[ArrayLike] | None = None
    callback: Callable[[Epoch], object] | None = None
    progress: bool = False
    random_state: Any = None

    @cached_property
    def n_iter_(self) -> int:
        """The epochs of the last fit. Fitting sets it; an estimator pickled without it takes it from its history."""
        return len(self.history_)

    @classmethod
    def _from_sklearn(cls, mlp: Any, kind: Any) -> Self:
        if not isinstance(mlp, kind):
            raise TypeError(f"mlp is a {type(mlp).__name__}; expected a fitted {kind.__name__}.")
        check_is_fitted(mlp)
        self = cls(**options_of(mlp))
        self._seed()
        self._keep(Fit(network_of(mlp), History((), (), ()), "from_sklearn"))
        copied = ("n_iter_", "n_features_in_", "feature_names_in_")
        self.__dict__.update({name: getattr(mlp, name) for name in copied if hasattr(mlp, name)})
        return self

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _seed(self) -> None:
        self._rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _start(self, X: Array, outputs: int, output: str, loss: str) -> Network:
        self._seed()
        self._rule = update_rule(self.method, *self._step_options())
        activation = our_activation(self.activation)
        hidden: Any = self.hidden_layer_sizes
        sizes = (X.shape[1], *([hidden] if isinstance(hidden, Integral) else hidden), outputs)
        if self.initial_thetas is None:
            return Network.random(sizes, activation, output, loss, seed=self._rng, dtype=X.dtype)
        net = Network(self.initial_thetas, activation, output, loss)
        if (net.sizes[0], net.sizes[-1]) != (sizes[0], outputs):
            raise ValueError(
                f"initial_thetas has sizes {net.sizes}; expected {sizes[0]} inputs and {outputs} outputs for this data."
            )
        return net

    def _step_options(self) -> tuple[float | None, float, int | None]:
        """Options that the method has no use for are dropped, so that one grid can search over methods."""
        if self.method == "lbfgs":
            return None, 0.0, None
        batch_size = AUTO_BATCH_SIZE if self.batch_size == "auto" else self.batch_size
        return self.learning_rate, self.momentum if self.method == "sgd" else 0.0, batch_size

    def _fit(self, net: Network, X: Array, Y: Array, sample_weight: ArrayLike | None) -> Self:
        weights = finite_data(net, X, Y, sample_weight).weights
        arrays, validation = [X, Y] if weights is None else [X, Y, weights], None
        if self.validation_fraction is not None:
            labels = Y if Y.ndim == 1 else None  # multilabel and regression targets are matrices
            training, held_out = split(len(X), self.validation_fraction, int(self._rng.integers(2**31)), labels)
            arrays, validation = [each[training] for each in arrays], tuple(each[held_out] for each in arrays)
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
        learning_rate, momentum, batch_size = self._step_options()
        rule = update_rule(self.method, learning_rate, momentum, batch_size)
        assert rule is not None
        if type(self._rule) is type(rule):  # keep the running averages, and take up a new learning rate
            settings = {name: getattr(rule, name) for name in ("learning_rate", "momentum") if hasattr(rule, name)}
            rule = type(rule)(**vars(self._rule) | settings)
        monitor = Monitor(Stopping(max_epochs=1, callback=self.callback), net)
        data = finite_data(net, X, Y, sample_weight)
        descend(monitor, data, check_lambda(self.lam), rule, batch_size, self._rng)
        return self._keep(monitor.fit())

    def _keep(self, fit: Fit) -> Self:
        self.network_, self.history_, self.stop_reason_ = fit.network, fit.history, fit.stop_reason
        self.n_iter_, self._rule = len(fit.history), fit._rule
        return self

    def _inputs(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "network_")
        return np.asarray(validate_data(self, X, reset=False, dtype=FLOATS))

    def _outputs(self, X: ArrayLike) -> Array:
        inputs = self._inputs(X)
        return predict(self.network_, inputs)


@dataclass(repr=False, eq=False)
class BackpropClassifier(ClassifierMixin, _Backprop):  # type: ignore[misc]
    """A network trained by cross-entropy: one sigmoid for two classes, softmax for more, sigmoids for multilabel.

    The arguments are those of `manualbp.train`; docs/training.md has the rest.
    """

    class_weight: Mapping[Any, float] | Literal["balanced"] | None = field(default=None, kw_only=True)

    @classmethod
    def from_sklearn(cls, mlp: MLPClassifier) -> Self:
        """A fitted estimator that predicts as this fitted MLPClassifier does."""
        self = cls._from_sklearn(mlp, MLPClassifier)
        if len(mlp.classes_) < 2:
            raise ValueError(f"This MLP knows only one class, {mlp.classes_[0]}; expected two or more.")
        self.classes_, self._label_type = mlp.classes_.copy(), np.dtype(int)
        self._multilabel = mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1
        return self

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        with self._all_or_nothing():
            X, y = self._checked(X, y, reset=True)
            net, Y = self._start_with(X, y, unique_labels(y)), self._encoded(y)
            return self._fit(net, X, Y, self._weights(net, X, Y, sample_weight))

    @available_if(_takes_steps)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """One more epoch, on this data alone. The first call needs `classes`: every label that will ever come."""
        if self.class_weight == "balanced":
            raise ValueError("class_weight='balanced' needs the whole set. For partial_fit, pass a dict of weights.")
        with self._all_or_nothing():
            first = not hasattr(self, "network_")
            X, y = self._checked(X, y, reset=first)
            if first and classes is None and y.ndim == 1:
                raise ValueError("classes must be passed on the first call to partial_fit: every label that will come.")
            net = self._start_with(X, y, unique_labels(y if classes is None else classes)) if first else self.network_
            if classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
                raise ValueError(f"classes is {classes}; expected those of the first call, {self.classes_}.")
            Y = self._encoded(y)
            return self._partial_fit(net, X, Y, self._weights(net, X, Y, sample_weight))

    def predict_proba(self, X: ArrayLike) -> Array:
        h = self._outputs(X)
        return np.hstack([1 - h, h]) if h.shape[1] == 1 else h

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Taken from z, so it is finite even where a probability rounds to 0."""
        inputs, net = self._inputs(X), self.network_
        z = predict(Network(net.thetas, net.hidden, "linear", "squared_error"), inputs)
        if net.output == "softmax":
            return np.asarray(log_softmax(z, axis=1))
        return np.asarray(log_expit(np.hstack([-z, z]) if z.shape[1] == 1 else z))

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

    def _weights(self, net: Network, X: Array, Y: Array, sample_weight: ArrayLike | None) -> ArrayLike | None:
        if self.class_weight is None:
            return sample_weight
        if Y.ndim == 2:
            raise ValueError("class_weight needs one class for each example, and y is multilabel. Use sample_weight.")
        weights = finite_data(net, X, Y, sample_weight).weights
        return with_class_weights(self.class_weight, self.classes_, Y, np.ones(len(Y)) if weights is None else weights)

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

    @classmethod
    def from_sklearn(cls, mlp: MLPRegressor) -> Self:
        """A fitted estimator that predicts as this fitted MLPRegressor does."""
        return cls._from_sklearn(mlp, MLPRegressor)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        with self._all_or_nothing():
            return self._fit(*self._prepared(X, y, reset=True), sample_weight)

    @available_if(_takes_steps)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """One more epoch, on this data alone."""
        with self._all_or_nothing():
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
