"""The forms in which code may want its weights and its data, and how to put a case into each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.arrays import Array


@dataclass(frozen=True)
class Weights:
    container: str  # "vector", "column", "list", "dict", "arguments" or "attributes"
    bias: str = "first"  # or "last", or "absent"; or apart from W, as a "column", "row" or "vector"
    transposed: bool = False  # a matrix is (inputs, units)
    order: str = "C"  # of unrolling
    keys: str = "Wb"  # of a dict, before the layer's number

    @property
    def apart(self) -> bool:
        return self.bias not in ("first", "last", "absent")

    def split(self, thetas: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        """Fresh matrices, and the biases if they are kept apart."""
        matrices = [theta if self.bias in ("first", "last") else theta[:, 1:] for theta in thetas]
        if self.bias == "last":
            matrices = [np.roll(matrix, -1, axis=1) for matrix in matrices]
        shape = {"column": (-1, 1), "row": (1, -1)}.get(self.bias, (-1,))
        biases = [theta[:, 0].reshape(shape).copy() for theta in thetas if self.apart]
        return [np.array(matrix.T if self.transposed else matrix, order="C") for matrix in matrices], biases

    def join(self, matrices: Sequence[Array], biases: Sequence[Array]) -> list[Array]:
        """The reverse of `split`. A bias that is one number stands for every unit's, as it would in an update."""
        upright = [matrix.T if self.transposed else matrix for matrix in matrices]
        if self.apart:
            return [np.insert(W, 0, b.ravel(), axis=1) for W, b in zip(upright, biases, strict=True)]
        return [np.roll(matrix, 1, axis=1) if self.bias == "last" else matrix for matrix in upright]

    def pack(self, matrices: list[Array], biases: list[Array]) -> Any:
        """All the weights as one argument."""
        if self.container in ("vector", "column"):
            vector = np.concatenate([m.ravel("F" if self.order == "F" else "C") for m in matrices])
            return vector[:, None] if self.container == "column" else vector
        if self.container != "dict":
            return matrices
        if not self.apart:
            return {f"{self.keys}{l}": matrix for l, matrix in enumerate(matrices, start=1)}
        pairs = enumerate(zip(matrices, biases, strict=True), start=1)
        return {f"{key}{l}": array for l, pair in pairs for key, array in zip(self.keys, pair, strict=True)}

    def __str__(self) -> str:
        unrolled = f"one vector, by {'columns' if self.order == 'F' else 'rows'}"
        held = {"list": "a list", "dict": "a dict", "arguments": "separate arguments", "attributes": "attributes"}
        bias = "W and b apart" if self.apart else f"bias {self.bias}"
        words = f"{held.get(self.container, unrolled)}, {bias}"
        return f"{words}, (inputs, units)" if self.transposed else words


@dataclass(frozen=True)
class Examples:
    layout: str  # "rows" or "columns"; or one in each call, as "a column", "a vector" or "a row"
    labels: str  # "from 1", "from 0" or "one-hot"
    label_shape: str = "vector"  # or "column" or "row"; one-hot targets are "column" when each example's is one
    ones: bool = False  # X carries the bias unit
    matrix: bool = False  # the arrays are np.matrix

    @property
    def one_at_a_time(self) -> bool:
        return self.layout.startswith("a ")

    def inputs(self, X: Array) -> Array:
        X = np.insert(X, 0, 1, axis=1) if self.ones else X
        if self.layout == "a vector":
            return self.typed(X[0])
        return self.typed(X.T if "column" in self.layout else X)

    def targets(self, Y: Array) -> Any:
        if self.labels == "one-hot":
            return self.one_hot(Y)
        labels = (Y[:, 0] if Y.shape[1] == 1 else Y.argmax(axis=1)).astype(int) + (self.labels == "from 1")
        if self.layout in ("a column", "a vector"):
            return int(labels[0])
        if self.label_shape == "vector":
            return labels
        return self.typed(labels[:, None] if self.label_shape == "column" else labels[None])

    def one_hot(self, Y: Array) -> Array:
        if self.layout == "a vector":
            return self.typed(Y[0])
        in_columns = self.label_shape == "column" if self.labels == "one-hot" else "column" in self.layout
        return self.typed(Y.T if in_columns else Y)

    def typed(self, array: Array) -> Array:
        copy = np.array(array, order="C")
        return copy.view(np.matrix) if self.matrix else copy

    def __str__(self) -> str:
        layout = "one example at a time" if self.one_at_a_time else f"examples in {self.layout}"
        labels = "targets as a matrix" if self.labels == "one-hot" else f"labels {self.labels}"
        ones, matrix = ", X with its ones" if self.ones else "", ", as np.matrix" if self.matrix else ""
        return f"{layout}{ones}, {labels}{matrix}"


@dataclass(frozen=True)
class Form:
    weights: Weights
    examples: Examples
