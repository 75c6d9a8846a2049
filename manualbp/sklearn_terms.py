"""From the terms of scikit-learn's MLP to ours."""

from typing import Any

import numpy as np

from manualbp.network import Network

ACTIVATIONS = {"logistic": "sigmoid", "identity": "linear"}  # those whose names differ
AUTO_BATCH_SIZE = 200


def our_activation(spec: Any) -> Any:
    if isinstance(spec, list | tuple):
        return [our_activation(each) for each in spec]
    return ACTIVATIONS.get(spec, spec) if isinstance(spec, str) else spec


def network_of(mlp: Any) -> Network:
    """The network inside a fitted MLPClassifier or MLPRegressor."""
    if mlp.out_activation_ not in ("identity", "logistic", "softmax"):
        raise ValueError(f"This MLP has loss={mlp.loss!r}, which manualbp lacks; expected 'squared_error'.")
    thetas = [np.column_stack([b, W.T]) for b, W in zip(mlp.intercepts_, mlp.coefs_, strict=True)]
    loss = "squared_error" if mlp.out_activation_ == "identity" else "cross_entropy"
    return Network(thetas, our_activation(mlp.activation), our_activation(mlp.out_activation_), loss)


def options_of(mlp: Any) -> dict[str, Any]:
    """The estimator's arguments that come nearest to the MLP's."""
    return {
        "hidden_layer_sizes": mlp.hidden_layer_sizes,
        "activation": mlp.activation,
        "lam": mlp.alpha,
        "method": mlp.solver,
        "learning_rate": mlp.learning_rate_init,
        "momentum": mlp.momentum,
        "batch_size": mlp.batch_size,
        "max_epochs": mlp.max_iter,
        "validation_fraction": mlp.validation_fraction if mlp.early_stopping else None,
        "patience": mlp.n_iter_no_change,
        "random_state": mlp.random_state,
    }
