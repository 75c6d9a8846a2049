"""scikit-learn's `class_weight`, as a weight for each example."""

from collections.abc import Mapping

import numpy as np

from manualbp.arrays import Array, real_number


def with_class_weights(class_weight: object, classes: Array, labels: Array, weights: Array) -> Array:
    """`weights` times the weight of each example's class. A label is a place in `classes`."""
    if isinstance(class_weight, Mapping):
        by_class = _listed(class_weight, classes.tolist())
    elif isinstance(class_weight, str) and class_weight == "balanced":
        by_class = _balanced(np.bincount(labels, weights, len(classes)))
    else:
        raise ValueError(f"class_weight is {class_weight!r:.40}; expected 'balanced', or a dict from class to weight.")
    weighted: Array = weights * by_class[labels]
    if not weighted.any():
        raise ValueError("class_weight leaves every example with a weight of zero; expected at least one above zero.")
    return weighted


def _listed(class_weight: Mapping[object, object], classes: list[object]) -> Array:
    # A fold of cross-validation may lack a class, so an unknown key is a slip only if a class is left without a weight.
    unknown = [key for key in class_weight if key not in classes]
    if unknown and any(each not in class_weight for each in classes):
        raise ValueError(f"class_weight names {unknown[0]!r:.40}; expected one of the classes {classes!r:.200}.")
    by_class = np.array([real_number(class_weight.get(each, 1), f"class_weight[{each!r}]") for each in classes])
    if by_class.min() < 0:
        raise ValueError(f"class_weight holds the negative weight {by_class.min()}; expected 0 or more.")
    return by_class


def _balanced(totals: Array) -> Array:
    """Every class that is present gets the same total, and the sum of all the weights stays as it was."""
    present = totals > 0
    by_class = np.zeros(len(totals))
    by_class[present] = totals[present].mean() / totals[present]
    return by_class
