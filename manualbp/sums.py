"""Sums over arrays, each by the call that is quickest at that size. A small network spends its time starting calls."""

import math
from typing import Any

import numpy as np

from manualbp.arrays import FEW, Array

LONGEST_DOT = 4096  # entries; a long dot product would wake BLAS's threads


def ones_vector(size: int, dtype: np.dtype[Any]) -> Array:
    """The 1 that sums the columns of a matrix. `np.ones` takes twice as long to start."""
    ones = np.empty(size, dtype)
    ones.fill(1)
    return ones


def total(array: Array) -> float:
    """The sum of all the entries, in float64."""
    return float(sum(array.ravel().tolist()) if array.size < FEW else array.sum(dtype=np.float64))


def inner(A: Array, B: Array) -> float:
    """Σ A ⊙ B, of two matrices."""
    if A.size <= LONGEST_DOT:
        return float(np.vdot(A, B))
    with np.errstate(all="ignore"):  # as np.vdot is
        return float(np.vecdot(A, B).sum())


def all_finite(matrix: Array) -> bool:
    """The sum of the squares is the quicker test, but may itself overflow."""
    return math.isfinite(inner(matrix, matrix)) or bool(np.isfinite(matrix).all())
