"""Find the cost and the gradient in whatever a call returns, and the weights in whatever an object holds."""

import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.calls.forms import Weights
from manualbp.check.calls.roles import mentions
from manualbp.check.record.traced import Traced

NOT_A_GRADIENT = re.compile(r"(^|\.)d?_?[az]_?\d+$", re.I)  # dA1, Z2


@dataclass(frozen=True, eq=False)
class Leaf:
    path: str  # such as "grads.dW1"
    array: Array
    value: Any  # as the code has it, which may be traced
    holder: Any
    key: Any

    @property
    def number(self) -> int:
        digits = re.findall(r"\d+", self.path)
        return int(digits[-1]) if digits else 0


def leaves(value: Any, path: str = "", holder: Any = None, key: Any = None, depth: int = 4) -> Iterator[Leaf]:
    """Every array and number in `value`."""
    items: Any = ()
    if isinstance(value, Traced):
        yield Leaf(path, np.asarray(value.value), value, holder, key)
    elif isinstance(value, Mapping):
        items = value.items()
    elif isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        if len(value) and all(map(_is_numbers, value)) and (numbers_only := _as_array(value)) is not None:
            yield Leaf(path, numbers_only, value, holder, key)
            return
        items = enumerate(value)
    elif isinstance(value, numbers.Real) or hasattr(type(value), "__array__"):
        if (array := _as_array(value)) is not None:
            yield Leaf(path, array, value, holder, key)
    elif hasattr(value, "__dict__") and not callable(value):
        value = vars(value)
        items = value.items()
    for name, item in items if depth else ():
        yield from leaves(item, f"{path}.{name}".lstrip("."), value, name, depth - 1)


def _is_numbers(value: Any) -> bool:
    """A number, or a plain list of them: a matrix written without NumPy."""
    return isinstance(value, numbers.Real) or (type(value) is list and all(isinstance(x, numbers.Real) for x in value))


def _as_array(value: Any) -> Array | None:
    try:
        array = np.asarray(value.detach() if hasattr(type(value), "detach") else value)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in "iuf" else None


def returned_leaves(result: Any, names: Sequence[str]) -> list[Leaf]:
    """The leaves of a result, under the names that the return statement gives them."""
    if not (isinstance(result, tuple | list) and (isinstance(result, tuple) or len(result) == len(names) > 1)):
        return list(leaves(result))
    labels = names if len(names) == len(result) else [""] * len(result)
    return [leaf for label, item in zip(labels, result, strict=True) for leaf in leaves(item, label)]


def match(found: Sequence[Leaf], matrices: Sequence[Array], biases: Sequence[Array]) -> list[Leaf] | None:
    """A leaf for each matrix and then each bias, by shape. Where shapes tie, the numbers in the names decide."""
    offered = sorted((leaf for leaf in found if not NOT_A_GRADIENT.search(leaf.path)), key=lambda leaf: leaf.number)
    named = [leaf for leaf in offered if mentions(leaf.path, "b db bias")]
    if not biases or len(named) < len(biases):
        named = []
    if biases and not named and _may_confuse_with_biases(offered, matrices):
        return None
    chosen: list[Leaf] = []
    for matrix in matrices:
        chosen += [leaf for leaf in offered if leaf.array.shape == matrix.shape and leaf not in chosen + named][:1]
    for l, bias in enumerate(biases):
        free = [leaf for leaf in named or offered if leaf not in chosen]
        whole = [leaf for leaf in free if leaf.array.size == bias.size and bias.size in (1, *leaf.array.shape)]
        # A single number in a bias's place is its gradient too, summed by mistake.
        if named:
            chosen += [named[l]] if named[l].array.size == 1 else whole[:1]
        else:
            chosen += (whole or [leaf for leaf in free if leaf.array.size == 1])[:1]
    return chosen if len(chosen) == len(matrices) + len(biases) else None


def _may_confuse_with_biases(offered: Sequence[Leaf], matrices: Sequence[Array]) -> bool:
    """With one input, a matrix has the shape of its bias."""
    wanted, shapes = [matrix.shape for matrix in matrices], [leaf.array.shape for leaf in offered]
    return any(1 in shape and shapes.count(shape) > wanted.count(shape) for shape in wanted)


def gradients_in(found: Sequence[Leaf], form: Weights, thetas: Sequence[Array]) -> tuple[list[list[Array]], list[Leaf]]:
    """Every set of leaves that is shaped like the weights, as one Θ for each layer; and the leaves left over."""
    matrices, biases = form.split(thetas)
    sets, left = [], list(found)
    while chosen := match(left, matrices, biases):
        arrays = [leaf.array.astype(float) for leaf in chosen]
        sets.append(form.join(arrays[: len(matrices)], arrays[len(matrices) :]))
        left = [leaf for leaf in left if leaf not in chosen]
    ends = np.cumsum([matrix.size for matrix in matrices])
    for leaf in left if not form.apart else ():
        if leaf.array.size == ends[-1] and ends[-1] in leaf.array.shape:
            pieces = np.split(leaf.array.astype(float).ravel(), ends[:-1])
            for order in form.order if form.container in ("vector", "column") else "CF":
                rolled = [
                    p.reshape(m.shape, order="F" if order == "F" else "C")
                    for p, m in zip(pieces, matrices, strict=True)
                ]
                sets.append(form.join(rolled, []))
    return sets, left
