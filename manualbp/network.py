"""The network: its weights and its choice of activations and loss. Column 0 of each Θ is the bias."""

import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from manualbp import losses, storage
from manualbp.activations import BuiltIn, Softmax, Spec, Unit, label, resolve, to_json
from manualbp.arrays import Array, real_array, require_finite
from manualbp.display import counted, span, table

Order = Literal["C", "F"]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Network:
    """An immutable network. `thetas[l]` is (units, inputs + 1); `hidden` is one activation, or one for each layer."""

    thetas: tuple[Array, ...]
    hidden: Spec | tuple[Spec, ...]
    output: Spec
    loss: str
    activations: tuple[Unit, ...] = field(init=False)  # of every layer, the output's included
    loss_function: losses.Loss = field(init=False)

    def __init__(
        self,
        thetas: Iterable[ArrayLike],
        hidden: Spec | Sequence[Spec] = "sigmoid",
        output: Spec = "sigmoid",
        loss: str = "cross_entropy",
    ) -> None:
        matrices = _frozen_thetas(thetas)
        units = (*_hidden_units(hidden, len(matrices) - 1), resolve(output, "output"))
        if units[-1] == Softmax() and len(matrices[-1]) == 1:
            raise ValueError("Softmax over one output unit is always 1. Use output='sigmoid', or one unit per class.")
        vars(self).update(
            thetas=matrices,
            hidden=_frozen_spec(hidden),
            output=_frozen_spec(output),
            loss=loss,
            activations=units,
            loss_function=losses.resolve(loss, units[-1]),
        )

    @classmethod
    def random(
        cls,
        sizes: Sequence[int],
        hidden: Spec | Sequence[Spec] = "sigmoid",
        output: Spec = "sigmoid",
        loss: str = "cross_entropy",
        *,
        seed: int | np.random.Generator | None = None,
        dtype: DTypeLike = np.float64,
    ) -> Self:
        """Small uniform weights that break symmetry: He's range for ReLU and its kin, and Glorot's for the others."""
        shapes = theta_shapes(sizes)
        if np.dtype(dtype).kind != "f":
            raise ValueError(
                f"dtype is {np.dtype(dtype)}, which cannot hold small weights; expected float64 or float32."
            )
        rng = np.random.default_rng(seed)
        thetas = []
        for (units, columns), g in zip(shapes, [*_hidden_units(hidden, len(shapes) - 1), None], strict=True):
            rectifies = isinstance(g, BuiltIn) and g.rectifies
            limit = np.sqrt(6 / (columns if rectifies else columns + units))
            thetas.append(rng.uniform(-limit, limit, (units, columns)).astype(dtype))
        return cls(thetas, hidden, output, loss)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, then of units in each layer. Bias units are not counted."""
        return (self.thetas[0].shape[1] - 1, *(len(theta) for theta in self.thetas))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz, or a MATLAB file if the name ends in .mat. If it fails, an old file is left whole."""
        options = {"hidden": to_json(self.hidden), "output": to_json(self.output)}
        storage.save(Path(path), self.thetas, options | {"loss": self.loss})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote, or any .mat with Theta1, Theta2, …, which is taken for a sigmoid network."""
        thetas, options = storage.load(Path(path))
        try:
            return cls(thetas, **options)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path} does not hold a valid network. {error}") from None

    def __repr__(self) -> str:
        return f"Network(sizes={self.sizes}, hidden={self.hidden!r}, output={self.output!r}, loss={self.loss!r})"

    def _repr_html_(self) -> str:
        weights = counted(sum(theta.size for theta in self.thetas), f"{self.thetas[0].dtype} parameter")
        rows = [
            (l, len(theta), label(unit), theta.shape, span(theta))
            for l, (theta, unit) in enumerate(zip(self.thetas, self.activations, strict=True))
        ]
        caption = f"Network {'-'.join(map(str, self.sizes))}: {weights}, {self.loss}"
        return table(caption, ["thetas[i]", "units", "activation", "shape", "values"], rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.thetas, self.hidden, self.output, self.loss)  # so that a copy is read-only too


def unroll(thetas: Iterable[ArrayLike], order: Order = "C") -> Array:
    """All the matrices in one vector, each by rows ("C") or by columns ("F", as in Octave)."""
    return np.concatenate([theta.ravel(order=_checked_order(order)) for theta in _matrices(thetas)])


def roll(vector: ArrayLike, sizes: Sequence[int], order: Order = "C") -> tuple[Array, ...]:
    """The matrices that `unroll` made `vector` from, for a network of these sizes."""
    flat, shapes = real_array(vector, "vector"), theta_shapes(sizes)
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    if flat.size != ends[-1] or flat.size not in flat.shape:
        raise ValueError(
            f"vector has shape {flat.shape}; expected {ends[-1]} numbers in a row for sizes {list(sizes)}. "
            "Leave the bias units out of the sizes."
        )
    pieces = np.split(flat.flatten(), ends[:-1])
    return tuple(p.reshape(shape, order=_checked_order(order)) for p, shape in zip(pieces, shapes, strict=True))


def with_weights(net: Network, vector: Array) -> Network:
    """`net` around another unrolled vector, unchecked and not copied: for loops that have checked once already."""
    vector.flags.writeable = False
    thetas, start = [], 0
    for theta in net.thetas:
        thetas.append(vector[start : start + theta.size].reshape(theta.shape))
        start += theta.size
    changed = object.__new__(Network)
    vars(changed).update(vars(net), thetas=tuple(thetas))
    return changed


def theta_shapes(sizes: Sequence[int]) -> list[tuple[int, int]]:
    counts = list(sizes) if isinstance(sizes, Iterable) else []
    if len(counts) < 2 or not all(isinstance(n, numbers.Integral) and n > 0 for n in counts):
        raise ValueError(f"sizes is {sizes!r:.60}; expected two or more positive integers, such as [64, 32, 10].")
    return [(int(units), int(inputs) + 1) for inputs, units in pairwise(counts)]


def _checked_order(order: Order) -> Order:
    if order not in ("C", "F"):
        raise ValueError(f"order is {order!r}; expected 'C' (by rows) or 'F' (by columns, as in Octave).")
    return order


def _matrices(thetas: Iterable[ArrayLike]) -> list[Array]:
    if isinstance(thetas, str | Mapping) or not isinstance(thetas, Iterable):
        raise TypeError(f"thetas is a {type(thetas).__name__}; expected a list of matrices, one for each layer.")
    matrices = [real_array(theta, f"thetas[{l}]") for l, theta in enumerate(thetas)]
    if not matrices:
        raise ValueError("thetas is empty; expected one matrix for each layer.")
    for l, theta in enumerate(matrices):
        if theta.ndim != 2 or theta.shape[0] < 1 or theta.shape[1] < 2:
            raise ValueError(
                f"thetas[{l}] has shape {theta.shape}; expected a matrix of (units, inputs + 1). "
                "Pass a list of matrices, even for one layer; roll() makes one from a flat vector."
            )
    return matrices


def _frozen_thetas(thetas: Iterable[ArrayLike]) -> tuple[Array, ...]:
    matrices = _matrices(thetas)
    for l, (before, theta) in enumerate(pairwise(matrices), start=1):
        if theta.shape[1] != len(before) + 1:
            raise ValueError(
                f"The layers do not chain: thetas[{l}] has {theta.shape[1]} columns; expected {len(before) + 1}, "
                f"the bias and one for each of the {len(before)} rows of thetas[{l - 1}]. "
                "Make each matrix (units, inputs + 1)."
            )
    dtype = np.float32 if all(theta.dtype == np.float32 for theta in matrices) else np.float64
    copies = tuple(np.array(theta, dtype=dtype, order="C") for theta in matrices)
    for l, theta in enumerate(copies):
        require_finite(theta, f"thetas[{l}]")
        theta.flags.writeable = False
    return copies


def _hidden_units(hidden: Spec | Sequence[Spec], count: int) -> list[Unit]:
    per_layer = isinstance(hidden, list | tuple)
    units = [resolve(spec, "hidden") for spec in (hidden if isinstance(hidden, list | tuple) else [hidden])]
    if per_layer and len(units) != count:
        raise ValueError(f"hidden lists {len(units)} activations; expected {count}, one for each hidden layer.")
    return units if per_layer else units * count


def _frozen_spec(spec: Any) -> Any:
    if isinstance(spec, list | tuple):
        return tuple(map(_frozen_spec, spec))
    return resolve(spec, "hidden") if isinstance(spec, Mapping) else spec
