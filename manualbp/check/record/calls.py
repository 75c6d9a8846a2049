"""What stands between the user's code and each function that it calls."""

import builtins
import random
import sys
from collections.abc import Callable
from functools import partial, reduce
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType
from typing import Any

import numpy as np

from manualbp.check.record import optimize
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.tape import RANDOM, SAMPLED
from manualbp.check.record.traced import (
    Traced,
    TracedArray,
    call,
    call_method,
    computed,
    lost,
    mark,
    plain,
    source,
    traced_in,
)
from manualbp.check.source.code import is_users

Function = Callable[..., Any]

# The rest of Python's own library, and these packages, hand on what they are given without looking at it.
READING_MODULES = {"math", "random", "_random", "json", "statistics", "decimal", "fractions", "datetime", "csv"}
HANDING_ON = {"tqdm", "manualbp", "joblib", "typing_extensions"}
MATH_NAMES = {"pow": "power", "atan": "arctan", "asinh": "arcsinh", "fabs": "absolute", "erf": "special.erf"}


def stand_in(recorder: Recorder, function: Any) -> Any:
    """What to call in the function's place. The user's own functions and classes are called as they are."""
    inner = function.__func__ if type(function) is MethodType else function
    if type(inner) is FunctionType and is_users(inner.__code__.co_filename):
        return function
    if not callable(function) or isinstance(function, partial):
        return function
    if isinstance(function, type | BuiltinFunctionType | type(np.apply_along_axis)) and function in _SPECIAL:
        return partial(_SPECIAL[function], recorder)
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.ndarray):
        return partial(_array_method, recorder, function)
    if type(function) is MethodDescriptorType and function.__objclass__ is np.ndarray:  # np.ndarray.copy(w)
        return lambda array, *args, **kwargs: stand_in(recorder, getattr(array, function.__name__))(*args, **kwargs)
    if isinstance(function, np.vectorize):
        return partial(_vectorized, recorder, function)
    home = _home(function)
    package = home.partition(".")[0]
    if "random" in home:
        return partial(_random, recorder, function)
    if package == "math":
        return partial(_math, recorder, function)
    if home.startswith("scipy.optimize") and function.__name__ in optimize.MINIMIZERS:
        return partial(optimize.descend, recorder, function)
    if package == "numpy" or home.startswith(("scipy.special", "scipy.signal", "scipy.linalg")):
        return partial(_numpy, recorder, function)
    if package == "pandas" and getattr(function, "__name__", "") == "dot":
        return lambda other: call(recorder, lambda a, b: a.dot(b), (owner, other), {}, "dot")
    module_file = getattr(sys.modules.get(home), "__file__", None)
    is_foreign = module_file and not is_users(module_file) and package not in {*sys.stdlib_module_names, *HANDING_ON}
    return partial(_foreign, recorder, function) if is_foreign or package in READING_MODULES else function


def _home(function: Any) -> str:
    if isinstance(function, np.ufunc):
        return "numpy"
    owner = getattr(function, "__self__", None)
    return str(getattr(function, "__module__", None) or type(function if owner is None else owner).__module__)


def _has_trace(*values: Any) -> bool:
    return next(traced_in(values), None) is not None


def _foreign(recorder: Recorder, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    return lost(recorder, function(*plain(args), **plain(kwargs)), (args, kwargs))


def _numpy(recorder: Recorder, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    if not _has_trace(args, kwargs) or not hasattr(function, "__name__"):
        return _foreign(recorder, function, *args, **kwargs)
    if isinstance(function, type) and issubclass(function, np.floating):
        return call(recorder, np.array, (args[0], function), {})[()]
    return call(recorder, function, args, kwargs)


def _array_method(recorder: Recorder, method: Any, /, *args: Any, **kwargs: Any) -> Any:
    if _has_trace(method.__self__, args, kwargs):
        return call_method(recorder, method.__self__, method.__name__, *args, **kwargs)
    return source(recorder, method(*args, **kwargs))


def _math(recorder: Recorder, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    name = function.__name__
    if name in ("fsum", "prod"):
        return sum(*args) if name == "fsum" else function(*args, **kwargs)
    if not _has_trace(args):
        return source(recorder, function(*args, **kwargs))
    if name == "log" and len(args) == 2:
        return _math(recorder, function, args[0]) / _math(recorder, function, args[1])
    return call(recorder, function, args, kwargs, MATH_NAMES.get(name, name))


def _random(recorder: Recorder, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    name = getattr(function, "__name__", "")
    if name in ("default_rng", "RandomState", "Random", "seed") and not any(a is not None for a in (*args, *kwargs)):
        return function(0)  # so that a check repeats
    if name in ("shuffle", "permutation") and args and isinstance(args[0], TracedArray):
        order = list(range(len(args[0])))
        mixed = function(order)
        if mixed is not None:
            return args[0][mixed]
        args[0][...] = args[0][order]
        return None
    if name == "shuffle" or (isinstance(getattr(function, "__self__", None), random.Random) and name in _PICKING):
        return function(*args, **kwargs)
    mark(recorder, SAMPLED, (args, kwargs))
    return source(recorder, function(*plain(args), **plain(kwargs)), RANDOM)


_PICKING = ("choice", "choices", "sample")


def _vectorized(recorder: Recorder, function: Any, /, *args: Any) -> Any:
    if not _has_trace(args):
        return source(recorder, function(*args))
    shape = np.broadcast_shapes(*(np.shape(plain(arg)) for arg in args))
    columns = [np.broadcast_to(_numpy(recorder, np.asarray, arg), shape).ravel() for arg in args]
    results = list(map(stand_in(recorder, function.pyfunc), *columns))
    if "i" in np.asarray(plain(results[0])).dtype.kind and not function.otypes:  # the first result sets the type
        return np.array(plain(results), int).reshape(shape)
    array = _numpy(recorder, np.array, results).reshape(shape)
    return _numpy(recorder, np.asmatrix, array) if isinstance(plain(args[0]), np.matrix) else array


def _along_axis(recorder: Recorder, function: Function, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    moved = _numpy(recorder, np.moveaxis, arr, axis, -1)
    rows = [stand_in(recorder, function)(row, *args, **kwargs) for row in moved.reshape(-1, moved.shape[-1])]
    stacked = _numpy(recorder, np.array, rows)
    result = stacked.reshape(*moved.shape[:-1], *stacked.shape[1:])
    return np.moveaxis(result, -1, axis) if result.ndim == moved.ndim else result


def _float(recorder: Recorder, value: Any = 0.0) -> Any:
    if isinstance(value, TracedArray):
        float(value.value)  # raises, if NumPy would
        return value.item()
    return value if isinstance(value, Traced) else float(value)


def _extreme(function: Function, name: str, recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    """max(g, −1) goes on the tape, so that clipping is seen as that."""
    if len(args) < 2 or kwargs or not _has_trace(args) or any(np.ndim(plain(arg)) for arg in args):
        return function(*args, **kwargs)
    return reduce(lambda a, b: computed(recorder, lambda x, y: float(function(x, y)), (a, b), {}, name), args)


def _type(_: Recorder, *args: Any, **kwargs: Any) -> Any:
    return type(args[0].value) if len(args) == 1 and isinstance(args[0], Traced) else type(*args, **kwargs)


def _isinstance(_: Recorder, value: Any, kinds: Any) -> bool:
    return isinstance(value.value if isinstance(value, Traced) else value, kinds)


_SPECIAL: dict[Any, Function] = {
    float: _float,
    type: _type,
    isinstance: _isinstance,
    max: partial(_extreme, max, "maximum"),
    min: partial(_extreme, min, "minimum"),
    map: lambda recorder, function, *items: map(stand_in(recorder, function), *items),
    builtins.print: lambda _, *args, **kwargs: print(*plain(args), **kwargs) if kwargs.get("file") else None,
    np.apply_along_axis: _along_axis,
}
