"""What the recorder has to know about NumPy's functions.

A function that computes needs no entry: it goes on the tape by its name, and the oracle takes JAX's of the same name.
"""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np

Function = Callable[..., Any]

OPERATORS = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide"}
OPERATORS |= {"mod": "remainder", "pow": "power", "matmul": "matmul"}

CASTS = {"astype", "to_numpy", "float", "float16", "float32", "float64", "int16", "int32", "int64"}
# Functions and methods that only move entries about, with the positions of the arguments whose entries they move.
REARRANGING: dict[str, Sequence[int]] = {
    **dict.fromkeys(("array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray", "copy", *CASTS), (0,)),
    **dict.fromkeys(("matrix", "asmatrix", "getA", "getA1", "item", "tolist", "real"), (0,)),
    **dict.fromkeys(("reshape", "resize", "ravel", "flatten", "squeeze", "expand_dims", "broadcast_to"), (0,)),
    **dict.fromkeys(("transpose", "matrix_transpose", "swapaxes", "moveaxis", "rollaxis"), (0,)),
    **dict.fromkeys(("concatenate", "concat", "stack", "hstack", "vstack", "dstack", "column_stack", "block"), (0,)),
    **dict.fromkeys(("split", "array_split", "hsplit", "vsplit", "dsplit", "delete", "take", "take_along_axis"), (0,)),
    **dict.fromkeys(("tile", "repeat", "roll", "flip", "fliplr", "flipud", "rot90", "pad", "row_stack"), (0,)),
    **dict.fromkeys(("diag", "diagflat", "diagonal", "tril", "triu", "sliding_window_view", "as_strided"), (0,)),
    **dict.fromkeys(("atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "meshgrid", "r_"), range(64)),
    **dict.fromkeys(("append", "copyto", "fill", "fill_diagonal", "full_like"), (0, 1)),
    **dict.fromkeys(("insert", "put", "putmask", "place", "put_along_axis"), (0, 2)),
    **dict.fromkeys(("full", "choose", "extract", "select"), (1,)),
}
VIEWS = {"T", "mT", "A", "A1", "real", "flat", "values"}

# Functions and attributes that tell nothing of the values.
SHAPE_ONLY = {"zeros", "ones", "empty", "eye", "zeros_like", "ones_like", "empty_like", "isscalar", "iscomplexobj"}
SHAPE_ONLY |= {"shape", "ndim", "size", "dtype", "itemsize", "nbytes", "strides", "flags", "index", "columns"}


def name_of(function: Any) -> str:
    """ "exp", "add.reduce", "linalg.norm" or "special.expit"."""
    name = str(function.__name__)
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"{owner.__name__}.{name}"
    if isinstance(function, np.ufunc):
        return name if getattr(np, name, None) is function else f"special.{name}"
    home = str(getattr(function, "__module__", "")).split(".")
    if home[1:2] == ["linalg"] or home[:2] in (["scipy", "special"], ["scipy", "signal"]):
        return f"{home[1]}.{name}"
    return {"amax": "max", "amin": "min", "around": "round"}.get(name, name)


@cache
def is_elementwise(name: str) -> bool:
    function = getattr(np, name, None)
    if name.startswith("special."):
        return not name.endswith(("softmax", "logsumexp"))
    return name in ("clip", "where") or (isinstance(function, np.ufunc) and function.signature is None)


def only_moves(name: str, named: dict[str, Any]) -> bool:
    copies = named.get("mode", "constant") in ("constant", "edge", "reflect", "symmetric", "wrap")
    return copies and named.get("reflect_type") != "odd" if name == "pad" else name in REARRANGING


def read(function: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any], Any]:
    """A call's required arguments in order, its optional ones by name, and its `out`. The result shows its own type."""
    every = (*args, *kwargs.values())
    required, optional = _places(function, len(args), tuple(kwargs))
    named = {key: every[place] for key, place in optional.items()}
    out = named.pop("out", None)
    return [every[place] for place in required], named, out[0] if type(out) is tuple else out


@lru_cache(1024)
def _places(function: Function, count: int, keywords: tuple[str, ...]) -> tuple[Sequence[int], dict[str, int]]:
    """Where each argument stands, in any call that has so many by position and then these keywords."""
    required: Sequence[int] = range(count)
    optional = {key: count + i for i, key in enumerate(keywords)}
    if isinstance(function, np.ufunc) and count > function.nin:
        required, optional["out"] = range(function.nin), function.nin
    with suppress(TypeError, ValueError):  # before NumPy 2.4, what is written in C has no signature
        bound = inspect.signature(function).bind_partial(*required, **optional)
        used = [bound.signature.parameters[key] for key in bound.arguments]
        names = [p.name for p in used if p.default is not p.empty and p.kind != p.POSITIONAL_ONLY]
        optional = {name: bound.arguments.pop(name) for name in names} | bound.kwargs
        required = bound.args
    return required, {key: place for key, place in optional.items() if key not in ("dtype", "casting", "optimize")}


@cache
def method(name: str) -> Function:
    """The method of an array or of a number, as a function."""

    def function(value: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(value, name)(*args, **kwargs)

    function.__name__ = name
    with suppress(AttributeError, ValueError):
        vars(function)["__signature__"] = inspect.signature(getattr(np.ndarray, name))
    return function


def clip_arguments(array: Any, low: Any = None, high: Any = None, **named: Any) -> list[Any]:
    low = named.get("a_min", named.get("min", low))
    high = named.get("a_max", named.get("max", high))
    return [array, -np.inf if low is None else low, np.inf if high is None else high]
