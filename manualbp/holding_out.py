"""Choose the examples that an estimator holds out for validation."""

import numpy as np
from sklearn.model_selection import train_test_split

from manualbp.arrays import Array


def split(m: int, fraction: float, seed: int, labels: Array | None) -> tuple[Array, Array]:
    """The rows to train on, and those to hold out. With `labels`, each class is shared out alike, and is trained on."""
    training, held_out = train_test_split(np.arange(m), test_size=fraction, random_state=seed)
    if labels is None:
        return training, held_out

    counts, wanted = np.bincount(labels), len(held_out)
    shared = np.flatnonzero(counts[labels] > 1)  # scikit-learn refuses a class of one, which we keep for training
    if not len(shared):
        raise ValueError(
            f"validation_fraction is {fraction}, but classes of one example each leave none to hold out. "
            "Give more examples of each class, or leave it out."
        )
    if np.count_nonzero(counts > 1) <= min(wanted, len(shared) - wanted):
        _, held_out = train_test_split(shared, test_size=wanted, random_state=seed, stratify=labels[shared])
    else:  # one side has too few rows to hold every class
        held_out = np.random.default_rng(seed).permutation(shared)[:wanted]

    # Either way, a rare class may have been held out whole. It gets one example back.
    classes, first, taken = np.unique(labels[held_out], return_index=True, return_counts=True)
    held_out = np.delete(held_out, first[taken == counts[classes]])
    return np.setdiff1d(np.arange(m), held_out), held_out
