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
    named = dict(kwargs)
    if isinstance(function, np.ufunc):
        args, named["out"] = args[: function.nin], named.get("out", tuple(args[function.nin :]) or None)
    elif signature := _signature(function):
        with suppress(TypeError):  # the call itself will say what is wrong
            bound = signature.bind_partial(*args, **kwargs)
            used = [signature.parameters[key] for key in bound.arguments]
            optional = [p.name for p in used if p.default is not p.empty and p.kind != p.POSITIONAL_ONLY]
            named = {key: bound.arguments.pop(key) for key in optional}
            args, named = bound.args, named | bound.kwargs
    out, *_ = (named.pop(key, None) for key in ("out", "dtype", "casting", "optimize"))
    given = [arg for arg in args if not (isinstance(arg, type | np.dtype) or (type(arg) is str and "float" in arg))]
    return given, named, out[0] if isinstance(out, tuple) else out


@lru_cache(1024)
def _signature(function: Function) -> inspect.Signature | None:
    with suppress(ValueError, TypeError):  # before NumPy 2.4, functions that are written in C have none
        return None if getattr(function, "__module__", "") == "_operator" else inspect.signature(function)
    return None


@cache
def method(name: str) -> Function:
    """The method of an array or of a number, as a function."""

    def function(value: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(value, name)(*args, **kwargs)

    function.__name__ = name
    vars(function)["__signature__"] = _signature(getattr(np.ndarray, name, function))
    return function


def clip_arguments(array: Any, low: Any = None, high: Any = None, **named: Any) -> list[Any]:
    low = named.get("a_min", named.get("min", low))
    high = named.get("a_max", named.get("max", high))
    return [array, -np.inf if low is None else low, np.inf if high is None else high]
