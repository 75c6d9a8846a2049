"""What the recorder has to know about NumPy's functions.

A function that computes needs no entry: it goes on the tape by its name, and the oracle takes JAX's of the same name.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
    "matmul": "matmul",
}

# Functions and methods that only move entries about, with the positions of the arguments whose entries they move.
REARRANGING: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray", "copy", "view"), (0,)),
    **dict.fromkeys(("matrix", "asmatrix", "getA", "getA1", "item", "tolist", "real"), (0,)),
    **dict.fromkeys(("reshape", "resize", "ravel", "flatten", "squeeze", "expand_dims", "broadcast_to"), (0,)),
    **dict.fromkeys(("atleast_1d", "atleast_2d", "atleast_3d", "transpose", "swapaxes", "moveaxis", "rollaxis"), (0,)),
    **dict.fromkeys(("concatenate", "concat", "stack", "hstack", "vstack", "dstack", "column_stack", "block"), (0,)),
    **dict.fromkeys(("split", "array_split", "hsplit", "vsplit", "delete", "take", "take_along_axis"), (0,)),
    **dict.fromkeys(("tile", "repeat", "roll", "flip", "fliplr", "flipud", "rot90", "pad", "row_stack"), (0,)),
    **dict.fromkeys(("diag", "diagflat", "diagonal", "tril", "triu", "sliding_window_view", "as_strided"), (0,)),
    "append": (0, 1),
    "insert": (0, 2),
}
VIEWS = {"T", "mT", "A", "A1", "real", "flat"}

# Their results do not depend on the values that they are given.
SHAPE_ONLY = {"zeros_like", "ones_like", "empty_like", "full_like", "shape", "ndim", "size", "isscalar", "iscomplexobj"}


def _fill(array: Any, value: Any) -> None:
    array[...] = value


def _add_at(array: Any, indices: Any, values: Any) -> None:
    """np.add.at, in rounds, so that no entry is added to twice in one."""
    targets = np.arange(array.size).reshape(array.shape)[indices]
    values = np.broadcast_to(values, targets.shape).reshape(-1)
    targets, waiting = targets.ravel(), np.arange(targets.size)
    while waiting.size:
        distinct, first = np.unique(targets[waiting], return_index=True)
        array[np.unravel_index(distinct, array.shape)] += values[waiting[first]]
        waiting = np.delete(waiting, first)


def _fill_diagonal(array: Any, value: Any) -> None:
    array[np.diag_indices(min(array.shape), array.ndim)] = value


# Those that write into their first argument, in terms of assignment.
WRITING: dict[str, Callable[..., None]] = {
    "fill": _fill,
    "copyto": _fill,
    "add.at": _add_at,
    "fill_diagonal": _fill_diagonal,
}

_SCIPY = ("special", "signal")


def name_of(function: Any) -> str:
    """ "exp", "linalg.norm" or "special.expit"."""
    owner = getattr(function, "__self__", None)
    name = f"{owner.__name__}.{function.__name__}" if isinstance(owner, np.ufunc) else str(function.__name__)
    if isinstance(function, np.ufunc):
        return name if getattr(np, name, None) is function else f"special.{name}"
    home = str(getattr(function, "__module__", "")).split(".")
    if home[1:2] == ["linalg"] or (home[0] == "scipy" and home[1] in _SCIPY):
        return f"{home[1]}.{name}"
    return {"amax": "max", "amin": "min", "around": "round"}.get(name, name)


@cache
def is_elementwise(name: str) -> bool:
    function = getattr(np, name, None)
    is_plain_ufunc = isinstance(function, np.ufunc) and function.signature is None
    return is_plain_ufunc or name in ("clip", "where", "special.expit", "special.erf")


def clip_arguments(array: Any, low: Any = None, high: Any = None, **named: Any) -> tuple[Any, Any, Any]:
    low = named.get("a_min", named.get("min", low))
    high = named.get("a_max", named.get("max", high))
    return array, -np.inf if low is None else low, np.inf if high is None else high


def without_dtype(args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    def is_dtype(arg: Any) -> bool:
        return isinstance(arg, type | np.dtype) or (isinstance(arg, str) and arg.startswith(("float", "double")))

    return [arg for arg in args if not is_dtype(arg)], {key: value for key, value in kwargs.items() if key != "dtype"}
