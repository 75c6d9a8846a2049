"""What stands between the user's code and each function that it calls."""

import random
import sys
from functools import partial, reduce
from types import BuiltinFunctionType, GeneratorType, MethodDescriptorType, MethodType
from typing import Any

import numpy as np

from manualbp.check.record import functions, optimize
from manualbp.check.record.functions import Function
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.tape import ESCAPE, RANDOM, SAMPLED, SOURCE
from manualbp.check.record.traced import (
    MAX_TRACED,
    Traced,
    TracedArray,
    call,
    has_trace,
    ids_of,
    is_whole,
    lost,
    mark,
    moved,
    operand,
    paired,
    plain,
    source,
    written,
)
from manualbp.check.source.code import is_users, is_users_function

# These hand on what they are given without looking at it, or look at their caller. Any other library gets plain values.
HANDING_ON = {"builtins", "operator", "functools", "itertools", "collections", "copy", "heapq", "bisect", "pickle"}
HANDING_ON |= {"threading", "thread", "queue", "concurrent", "multiprocessing", "dataclasses", "types", "contextlib"}
HANDING_ON |= {"sys", "inspect", "warnings", "typing", "enum", "argparse", "tqdm", "joblib", "manualbp"}
SEEDING = ("default_rng", "RandomState", "Random", "seed", "SeedSequence", "MT19937", "PCG64", "Philox", "SFC64")
LAZY = (GeneratorType, map, filter, zip)
MATH_NAMES = {"pow": "power", "atan": "arctan", "asinh": "arcsinh", "fabs": "absolute", "erf": "special.erf"}


def stand_in(recorder: Recorder, function: Any) -> Any:
    """What to call in the function's place. The user's own functions and classes are called as they are."""
    inner = function.__func__ if type(function) is MethodType else function
    if is_users_function(inner) or not callable(function) or isinstance(function, partial):
        return function
    if isinstance(function, type | BuiltinFunctionType | type(np.apply_along_axis)) and function in _SPECIAL:
        return partial(_SPECIAL[function], recorder)
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.ndarray):
        return partial(_numpy, recorder, functions.method(function.__name__), owner)
    if type(function) is MethodDescriptorType and function.__objclass__ is np.ndarray:  # np.ndarray.copy(w)
        return partial(_numpy, recorder, functions.method(function.__name__))
    if isinstance(function, np.vectorize):
        return partial(_vectorized, recorder, function)
    home = _home(function)
    package = home.partition(".")[0].lstrip("_")
    if package == "random" or home.startswith("numpy.random"):
        return partial(_random, recorder, function)
    if package == "math":
        return partial(_math, recorder, function)
    if home.startswith("scipy.optimize") and function.__name__ in optimize.MINIMIZERS:
        return partial(optimize.descend, recorder, function)
    if package == "numpy" or home.startswith(("scipy.special", "scipy.signal", "scipy.linalg")):
        return partial(_numpy, recorder, function)
    if home.startswith(("pandas", "scipy.sparse")) and getattr(function, "__name__", "") == "dot":
        return partial(_numpy, recorder, functions.method("dot"), owner)
    file = getattr(sys.modules.get(home), "__file__", None)
    is_library = not is_users(file) if file else package in sys.stdlib_module_names
    return partial(_library, recorder, function) if is_library and package not in HANDING_ON else function


def _home(function: Any) -> str:
    if isinstance(function, np.ufunc):
        return "numpy"
    owner = getattr(function, "__self__", None)
    return str(getattr(function, "__module__", None) or type(function if owner is None else owner).__module__)


def _foreign(recorder: Recorder, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    return lost(recorder, function(*plain(args), **plain(kwargs)), (args, kwargs))


def _library(recorder: Recorder, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """What an iterator yields goes into the library too, as in statistics.mean(e * e for e in errors)."""

    def handed_over(item: Any) -> Any:
        mark(recorder, ESCAPE, item)
        return plain(item)

    given = ((handed_over(item) for item in arg) if type(arg) in LAZY else arg for arg in args)
    return _foreign(recorder, function, *given, **kwargs)


def _numpy(recorder: Recorder, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    name = getattr(function, "__name__", "")
    is_traced = name and has_trace((args, kwargs))
    result = call(recorder, function, args, kwargs) if is_traced else _foreign(recorder, function, *args, **kwargs)
    # Floats may be written into an array that is of whole numbers only because its model was.
    is_whole_by_chance = name in ("zeros_like", "empty_like", "ones_like") and not (args[1:] or kwargs)
    if is_whole_by_chance and is_whole(result) and result.size <= MAX_TRACED:
        return written(recorder, SOURCE, [], "", result)
    return result


def _math(recorder: Recorder, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    name = function.__name__
    if name == "prod":  # it multiplies whatever it is given
        return function(*args, **kwargs)
    if name == "fsum":
        args, name = tuple(map(list, args)), "sum"
    if not has_trace(args):
        return source(recorder, function(*args, **kwargs))
    if name == "log" and len(args) == 2:
        return _math(recorder, function, args[0]) / _math(recorder, function, args[1])
    return call(recorder, function, args, kwargs, MATH_NAMES.get(name, name))


def seeded(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """So that a check repeats."""
    return function(0) if all(each is None for each in (*args, *kwargs.values())) else function(*args, **kwargs)


def _random(recorder: Recorder, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    name, first = getattr(function, "__name__", ""), next(iter(args), None)
    if name in SEEDING:
        return seeded(function, *plain(args), **plain(kwargs))
    if name in ("shuffle", "permutation", "permuted") and isinstance(first, TracedArray) and "out" not in kwargs:
        places = np.arange(first.size).reshape(first.shape)
        if (mixed := function(places, *args[1:], **kwargs)) is not None:
            return first.flat[mixed]
        first[...] = first.flat[places]
        return None
    is_pythons = isinstance(getattr(function, "__self__", None), random.Random)
    if args and (name == "shuffle" or (is_pythons and name in ("choice", "choices", "sample"))):  # they only pick
        mark(recorder, SAMPLED, (args[1:], kwargs))
        return function(first, *plain(args[1:]), **plain(kwargs))
    mark(recorder, SAMPLED, (args, kwargs))
    return source(recorder, function(*plain(args), **plain(kwargs)), RANDOM)


def _vectorized(recorder: Recorder, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """NumPy runs the loop and chooses the type. Each entry gets its id on the way in, and gives it up after."""
    if kwargs or function.signature or function.excluded or not has_trace(args):
        return _foreign(recorder, function, *args, **kwargs)
    shape = np.broadcast_shapes(*(np.shape(plain(arg)) for arg in args))
    ids = [np.broadcast_to(operand(recorder, arg).ids, shape) if has_trace(arg) else None for arg in args]
    results = np.empty(shape, object)

    def one(place: int, *values: Any) -> Any:
        entries = [v if i is None else paired(recorder, v, i.flat[place]) for v, i in zip(values, ids, strict=True)]
        results[np.unravel_index(place, shape)] = result = stand_in(recorder, function.pyfunc)(*entries)
        return plain(result)

    value = np.vectorize(one, function.otypes, cache=function.cache)(
        np.arange(results.size).reshape(shape), *plain(args)
    )
    if not (isinstance(value, np.ndarray) and value.dtype.kind in "fi" and has_trace(results.tolist())):
        return lost(recorder, value, results.tolist())
    gathered = np.empty_like(value, np.int64)
    gathered[...] = ids_of(recorder, results.tolist())
    return moved(recorder, value, gathered, results.tolist())


def _along_axis(recorder: Recorder, func1d: Function, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    """As for np.vectorize. NumPy takes the rows in order, once for their values and once for their ids."""
    turned = _numpy(recorder, np.moveaxis, _numpy(recorder, np.asarray, arr), axis, -1)
    rows, results = (turned[index] for index in np.ndindex(turned.shape[:-1])), []

    def one(_: object) -> Any:
        results.append(stand_in(recorder, func1d)(next(rows), *args, **kwargs))
        return plain(results[-1])

    value = np.apply_along_axis(one, axis, plain(arr))
    if not has_trace(results):
        return source(recorder, value)
    ids = iter(ids_of(recorder, results))
    return moved(recorder, value, np.apply_along_axis(lambda _: next(ids), axis, plain(arr)), results)


def _float(recorder: Recorder, value: Any = 0.0) -> Any:
    if not isinstance(value, Traced):
        return float(value)
    return paired(recorder, float(value.value), np.asarray(value.ids).item())


def _extreme(function: Function, name: str, recorder: Recorder, /, *args: Any, **kwargs: Any) -> Any:
    """max(g, −1) goes on the tape, so that clipping is seen as that."""
    if len(args) < 2 or kwargs or not all(isinstance(plain(arg), int | float | np.number) for arg in args):
        return function(*args, **kwargs)

    def chosen(*pair: Any) -> Any:
        value = function(plain(pair))
        return (
            written(recorder, name, [operand(recorder, each) for each in pair], "", value) if has_trace(pair) else value
        )

    return reduce(chosen, args)


def _type(_: Recorder, *args: Any, **kwargs: Any) -> Any:
    return type(args[0].value) if len(args) == 1 and isinstance(args[0], Traced) else type(*args, **kwargs)


_SPECIAL: dict[Any, Function] = {
    float: _float,
    type: _type,
    isinstance: lambda _, value, kinds: isinstance(value.value if isinstance(value, Traced) else value, kinds),
    max: partial(_extreme, max, "maximum"),
    min: partial(_extreme, min, "minimum"),
    map: lambda recorder, function, *items: map(stand_in(recorder, function), *items),
    np.apply_along_axis: _along_axis,
}
