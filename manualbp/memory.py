"""Working memory that one pass hands on to the next.

A large temporary goes back to the system when it is freed, and costs a page fault for every 4 KB when it is next
wanted. That can take as long as the arithmetic.
"""

import math
from typing import Any, Self

import numpy as np

from manualbp.arrays import Array

SMALL = 1024  # entries; the allocator keeps arrays under this size for itself, and hands them out more quickly
LARGEST = 2**25  # bytes that one workspace keeps; what a pass wants beyond them is allocated as usual
MOST_KEPT = 8  # idle workspaces: one for each thread of a pass
CACHE_LINE = 64  # bytes; vector instructions are faster on arrays that start on one


class Memory:
    """Where a pass gets its arrays. From this base class each is new, so it may be returned to a user."""

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        return np.empty(shape, dtype)

    def like(self, array: Array) -> Array:
        return np.empty(array.shape, array.dtype)

    def copy(self, array: Array, dtype: np.dtype[Any]) -> Array:
        return array.astype(dtype, order="C")

    def product(self, A: Array, B: Array) -> Array:
        result: Array = A.dot(B)  # starts more quickly than @
        return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass


class Workspace(Memory):
    """Arrays cut from one buffer, which are good until the end of the `with` block."""

    def __init__(self) -> None:
        self._buffer: Array = np.empty(0, np.uint8)
        self._wanted = 0  # bytes so far in this block, whether or not they fitted

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        start, size = self._wanted, math.prod(shape) * dtype.itemsize
        self._wanted += size + -size % CACHE_LINE
        if self._wanted > len(self._buffer):
            return np.empty(shape, dtype)
        return np.ndarray(shape, dtype, self._buffer, start)

    def like(self, array: Array) -> Array:
        return self.empty(array.shape, array.dtype)

    def copy(self, array: Array, dtype: np.dtype[Any]) -> Array:
        result = self.empty(array.shape, dtype)
        result[...] = array
        return result

    def product(self, A: Array, B: Array) -> Array:
        return np.matmul(A, B, out=self.empty((len(A), B.shape[1]), np.promote_types(A.dtype, B.dtype)))

    def __exit__(self, *error: object) -> None:
        """Take every array back, and grow so that the same ones would fit next time."""
        size, self._wanted = min(self._wanted, LARGEST), 0
        if size > len(self._buffer):
            buffer = np.empty(size + CACHE_LINE, np.uint8)
            self._buffer = buffer[-buffer.ctypes.data % CACHE_LINE :]
        if len(_idle) < MOST_KEPT:
            _idle.append(self)


FRESH = Memory()
_idle: list[Workspace] = []


def workspace(sizes: tuple[int, ...], m: int) -> Memory:
    """Memory for one `with` block, in which m examples pass through layers of these sizes."""
    widest = max(sizes)
    if widest * max(widest, m) < SMALL:
        return FRESH
    try:
        return _idle.pop()  # atomic, so neither another thread nor a nested call can get the same one
    except IndexError:
        return Workspace()
