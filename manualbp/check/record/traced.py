"""A number or an array that carries the ids of its entries, and has whatever is done to it written on the tape.

It wraps NumPy's array and is no subclass of it. So code that we cannot follow has to ask for the values, and we know.
Each call is first made just as the program wrote it. Only then are the ids of its result worked out.
"""

import json
import operator
from collections import deque
from collections.abc import Iterator
from copy import copy
from functools import partial, reduce
from inspect import isroutine
from math import prod
from typing import Any

import numpy as np

from manualbp.check.record import functions
from manualbp.check.record.functions import Function
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.tape import DECIDED, ESCAPE, LOST, PRODUCTS, SOURCE, Operand
from manualbp.check.source.code import is_users_function

MAX_TRACED = 4_000_000  # entries of a source. A larger one is data, and needs no ids
_JSON = json.JSONEncoder(default=lambda arg: arg.item() if isinstance(arg, np.generic) else repr(arg))
UNFOLLOWED = (ValueError, TypeError, IndexError, AttributeError)  # in working out ids, as for numbers among text


class Traced:
    """A number. Its arithmetic is attached at the end of this file."""

    __slots__ = ("ids", "recorder", "value")
    __array_priority__ = 1000
    __pandas_priority__ = 5000

    def __init__(self, recorder: Recorder, value: Any, ids: Any) -> None:
        self.recorder, self.value, self.ids = recorder, value, ids

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        attribute = getattr(self.value, name)
        if name in functions.VIEWS:
            return paired(self.recorder, attribute, getattr(ids_of(self.recorder, self), name, self.ids))
        if isroutine(attribute):
            return lambda *args, **kwargs: call(self.recorder, functions.method(name), (self, *args), kwargs)
        return attribute if name in functions.SHAPE_ONLY else getattr(self._escaped(), name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return call(self.recorder, ufunc if method == "__call__" else getattr(ufunc, method), args, kwargs)

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        if not has_trace((args, kwargs)):  # it is in a container that `plain` does not open
            return function.__wrapped__(*args, **kwargs)
        return call(self.recorder, function, args, kwargs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._escaped(), dtype, copy=copy or None)

    def __float__(self) -> float:
        return float(self._escaped())

    def __round__(self, *digits: int) -> Any:
        return call(self.recorder, functions.method("__round__"), (self, *digits), {}, "round")

    def __deepcopy__(self, _: object = None) -> Any:
        return call(self.recorder, copy, (self,), {}) if isinstance(self, TracedArray) else self

    __copy__ = __deepcopy__

    def __reduce__(self) -> Any:
        """Saving weights that are followed anyway loses nothing. Anything else may come back as a constant."""
        tape = self.recorder.tape
        is_followed = all(tape.nodes[node].site in tape.updates for node in tape.operand(self.ids).nodes)
        return operator.getitem, ([self.value if is_followed else self._escaped()], 0)

    def _escaped(self) -> Any:
        mark(self.recorder, DECIDED if _is_choice(self.value) else ESCAPE, self)
        return self.value


class TracedArray(Traced):
    """Its value is an array, or the DataFrame or Series that an operation on one gave."""

    __slots__ = ()

    @property
    def shape(self) -> Any:
        return self.value.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        self.value.shape = self.ids.shape = shape

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Any]:
        is_of_labels = _is_table(self.value) and self.value.ndim > 1
        return iter(self.value) if is_of_labels else map(partial(paired, self.recorder), self.value, self.ids)

    def __getitem__(self, key: Any) -> Any:
        key = _deciding(self.recorder, key)
        ids = type(self.value)(self.ids, *self.value.axes) if _is_table(self.value) else self.ids
        return paired(self.recorder, self.value[key], ids[key])

    def __setitem__(self, key: Any, new: Any) -> None:
        key = _deciding(self.recorder, key)
        self.value[key] = plain(new)
        if _is_table(self.value):
            self._forget(new)
            return
        self.ids[key] = ids_of(self.recorder, new)
        if _is_changed(new, getattr(self.value, "dtype", float)):
            _store(self, key, moved(self.recorder, self.value[key], self.ids[key], new))

    def _forget(self, args: Any) -> None:
        """After a write that cannot be followed."""
        mark(self.recorder, ESCAPE, (self, args))
        self.ids = np.zeros(self.shape, int)


def is_real(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "f" and type(value).__name__ != "MaskedArray"
    return isinstance(value, (float, np.floating))


def is_whole(value: Any) -> bool:
    """Whole numbers are traced only where they stand in for floats, as after a truncation."""
    return type(value) is int or (isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "i")


def _is_choice(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biu")


def _is_table(value: Any) -> bool:
    return type(value).__name__ in ("DataFrame", "Series")


def _is_container(value: Any) -> bool:
    is_of_objects = type(value) is np.ndarray and value.dtype == object and value.ndim > 0
    return is_of_objects or type(value) in (list, tuple, deque)


def _mapped(function: Function, *containers: Any) -> Any:
    """A container like the first, of the function's result for each item."""
    if not isinstance(containers[0], np.ndarray):
        return type(containers[0])(map(function, *containers))
    result = np.empty(containers[0].shape, object)
    for index in np.ndindex(result.shape):
        result[index] = function(*(container[index] for container in containers))
    return result


def traced_in(value: Any) -> Iterator[Traced]:
    if isinstance(value, Traced):
        yield value
    elif type(value) is dict or _is_container(value):
        for item in value.values() if type(value) is dict else value:
            if type(item) not in (int, float, str, slice):
                yield from traced_in(item)


def has_trace(value: Any) -> bool:
    return isinstance(value, Traced) or (type(value) is not int and next(traced_in(value), None) is not None)


def plain(value: Any) -> Any:
    """The same, with no trace in it."""
    if isinstance(value, Traced):
        return value.value
    if type(value) is tuple:
        return tuple(map(plain, value))
    if type(value) not in (dict, list, deque, np.ndarray) or next(traced_in(value), None) is None:
        return value
    return {key: plain(item) for key, item in value.items()} if type(value) is dict else _mapped(plain, value)


def ids_of(recorder: Recorder, value: Any) -> Any:
    """The same, with an id in the place of each number."""
    if isinstance(value, Traced):
        return np.int64(value.ids) if isinstance(value.ids, int) else value.ids
    if _is_container(value) and not all(isinstance(item, int | float) for item in value):
        return _mapped(partial(ids_of, recorder), value)
    ids = operand(recorder, value).ids
    return np.asmatrix(ids) if isinstance(value, np.matrix) else ids[()]


def paired(recorder: Recorder, value: Any, ids: Any) -> Any:
    if isinstance(value, (float, int, np.number)):
        return Traced(recorder, value, int(ids))
    if _is_container(value):
        return _mapped(partial(paired, recorder), value, ids)
    if isinstance(value, np.ndarray | np.flatiter):
        return TracedArray(recorder, value, ids)
    return TracedArray(recorder, value, np.array(ids)) if _is_table(value) else value


def operand(recorder: Recorder, value: Any) -> Operand:
    if isinstance(value, Traced):
        return recorder.tape.operand(value.ids)
    if isinstance(value, int | float) or is_real(value):
        return recorder.constant(value)
    if has_trace(value):
        ids = ids_of(recorder, value)
        return recorder.tape.operand(np.array(ids.tolist() if isinstance(ids, np.ndarray) else ids, np.int64))
    is_sparse = hasattr(value, "toarray") and prod(value.shape) <= MAX_TRACED
    return recorder.constant(value.toarray() if is_sparse else np.asarray(value, float))


def mark(recorder: Recorder, name: str, args: Any) -> None:
    if recorder.open:
        recorder.mark(name, [operand(recorder, traced) for traced in traced_in(args)])


def _deciding(recorder: Recorder, args: Any) -> Any:
    if not has_trace(args):
        return args
    mark(recorder, DECIDED, args)
    return plain(args)


def written(recorder: Recorder, name: str, operands: list[Operand], arguments: str, result: Any) -> Any:
    """The result, traced as a new node."""
    if not recorder.open:
        return result
    if not _is_table(result):
        return paired(recorder, *recorder.write(name, operands, arguments, result))
    values, ids = recorder.write(name, operands, arguments, before := result.to_numpy())
    if values is not before:  # they are weights, and were redrawn
        result.iloc[:] = values
    return paired(recorder, result, ids)


def source(recorder: Recorder, value: Any, name: str = SOURCE) -> Any:
    """Start to trace a float or an array of floats. Anything else comes back as it is."""
    if not is_real(value):
        return value
    is_data = value.size > MAX_TRACED if isinstance(value, np.ndarray) else recorder.is_making_data(name)
    return value if is_data else written(recorder, name, [], "", value)


def lost(recorder: Recorder, result: Any, args: Any) -> Any:
    """What comes back from code that the tape cannot follow, and that was handed `args`."""
    if result is None or isinstance(result, str) or not recorder.open:
        return result
    if type(result) in (tuple, list) and len(result) <= 10:
        items = [lost(recorder, item, args) for item in result]
        return type(result)(items) if has_trace(items) else result
    if not has_trace(args):
        return source(recorder, result)
    if is_real(result) and np.size(result) <= MAX_TRACED:
        return written(recorder, LOST, [operand(recorder, traced) for traced in traced_in(args)], "", result)
    mark(recorder, DECIDED if _is_choice(result) else ESCAPE, args)
    return result


def moved(recorder: Recorder, value: Any, ids: Any, data: Any) -> Any:
    """`value` holds numbers of `data`, in the order of `ids`, and perhaps in another type."""
    if _is_container(value):
        return paired(recorder, value, ids)
    dtype = np.asarray(value).dtype
    if dtype.kind in "fi" and _is_changed(data, dtype):
        return written(recorder, "positive" if dtype.kind == "f" else "trunc", [recorder.tape.operand(ids)], "", value)
    if dtype.kind == "f" or (dtype.kind == "i" and any(is_whole(each.value) for each in traced_in(data))):
        return paired(recorder, value, ids)
    return lost(recorder, value, data)


def _is_changed(data: Any, dtype: Any) -> bool:
    """Whether a cast to this type changes any of these numbers."""
    if dtype == np.dtype(float):
        return False
    if _is_container(data):
        return any(_is_changed(item, dtype) for item in data)
    values = np.asarray(plain(data))
    with np.errstate(all="ignore"):
        return values.dtype != dtype and not np.array_equal(values.astype(dtype), values)


def call(recorder: Recorder, function: Function, args: Any, kwargs: Any, name: str = "", out: Any = None) -> Any:
    """Call one of NumPy's or SciPy's functions, with arguments that may be traced. `out` is what it writes into."""
    name = name or functions.name_of(function)
    if not recorder.open or name in functions.SHAPE_ONLY:
        return source(recorder, function(*plain(args), **plain(kwargs)))
    given, named, asked_out = functions.read(function, args, kwargs)
    out = asked_out if out is None else out
    target = source(recorder, out)  # while it has its old values
    result = function(*plain(args), **plain(kwargs))
    if result is None and given and (name in (*functions.REARRANGING, "sort", "partition") or name.endswith(".at")):
        out = target = given[0]
    if out is None:
        return _followed(recorder, function, name, given, named, result)
    if not isinstance(target, TracedArray):
        mark(recorder, DECIDED if _is_choice(out) else ESCAPE, (args, kwargs))
        return result
    try:
        _write_into(target, function, name, [target if arg is out else arg for arg in given], named)
    except UNFOLLOWED:
        target._forget(args)
    if target is not out:
        mark(recorder, ESCAPE, target)  # other names for this array see new values, and no ids
    return target if result is target.value else paired(recorder, result, target.ids)


def _write_into(target: TracedArray, function: Function, name: str, given: list[Any], named: dict[str, Any]) -> None:
    """Give ids to the entries that a call has written."""
    recorder = target.recorder
    key: Any = Ellipsis
    if name in ("add.at", "subtract.at"):  # each entry that is hit gets the sum of what hits it
        places = np.arange(target.size).reshape(target.shape)[_deciding(recorder, given[1])]
        hit, which = np.unique(np.ravel(places), return_inverse=True)
        terms = call(recorder, np.broadcast_to, (given[2], np.shape(places)), {}).ravel()
        key, name = np.unravel_index(hit, target.shape), name.removesuffix(".at")
        given = [target[key], call(recorder, np.bincount, (which, terms, hit.size), {})]
    elif isinstance(function, np.ufunc) and named.get("where", True) is not True:
        key = np.broadcast_to(named.pop("where"), target.shape)
        given = [call(recorder, np.broadcast_to, (arg, target.shape), {})[key] for arg in given]
    values = target.value if key is Ellipsis else target.value[key]
    _store(target, key, _followed(recorder, function, name, given, named, values))


def _store(target: TracedArray, key: Any, new: Any) -> None:
    if plain(new) is not target.value:
        target.value[key] = plain(new)
    target.ids[key] = ids_of(target.recorder, new)


def _followed(recorder: Recorder, function: Function, name: str, given: Any, named: Any, result: Any) -> Any:
    """The result of a call that has been made, with its trace if that can be found."""
    try:
        if functions.only_moves(name, named):
            return _rearranged(recorder, function, name, given, named, result)
        if isinstance(result, np.ndarray) and result.dtype == object and functions.is_elementwise(name):
            return _mapped(function, *np.broadcast_arrays(*map(_boxed, given)))  # such as weights of several shapes
        return _computed(recorder, name, given, named, result)
    except UNFOLLOWED:
        return lost(recorder, result, (given, named))


def _boxed(arg: Any) -> Any:
    if isinstance(arg, TracedArray):
        return _mapped(lambda _, item: item, np.empty(arg.shape, object), arg)
    box = np.empty((), object)
    box[()] = arg
    return box if isinstance(arg, Traced) else np.asarray(arg, object)


def _rearranged(recorder: Recorder, function: Function, name: str, given: Any, named: Any, result: Any) -> Any:
    """For a function that only moves entries about: do to the ids what it did to the values."""
    positions = [i for i in functions.REARRANGING[name] if i < len(given) and not isinstance(given[i], str)]
    first, data = given[0], [given[i] for i in positions]
    args = [ids_of(recorder, arg) if i in positions else _deciding(recorder, arg) for i, arg in enumerate(given)]
    for key in named.keys() & {"constant_values", "default"}:
        data.append(named[key])
        named = named | {key: ids_of(recorder, named[key])}
    if "strides" in named:  # they are in bytes
        named = named | {"strides": [stride * first.ids.itemsize // first.itemsize for stride in named["strides"]]}
    if name in ("array", "asarray"):  # where there is no signature, a type may be among the rest
        args = args[:1]
    if _is_container(result) and isinstance(result, np.ndarray):
        named = named | {"dtype": object}
    ids = np.copy(args[0]) if name in functions.CASTS else function(*args, **_deciding(recorder, named))
    if ids is None or (isinstance(first, Traced) and result is first.value):  # it wrote in place, or did nothing
        return moved(recorder, result, first.ids, data)
    if isinstance(first, TracedArray) and is_real(result) and not np.may_share_memory(result, first.value):
        ids = np.copy(ids, subok=True) if np.may_share_memory(ids, first.ids) else ids
    return moved(recorder, result, ids, data)


def _computed(recorder: Recorder, name: str, given: list[Any], named: dict[str, Any], result: Any) -> Any:
    if name == "divmod":
        return tuple(map(partial(_computed, recorder), ("floor_divide", "remainder"), [given] * 2, [{}] * 2, result))
    if not is_real(result.to_numpy() if _is_table(result) else result):
        is_arithmetic = functions.is_elementwise(name) or name in PRODUCTS or name == "sum"
        if not (is_whole(result) and is_arithmetic and any(is_whole(each.value) for each in traced_in(given))):
            return lost(recorder, result, (given, named))
    if name == "multiply" and any(type(arg) in (int, float) and arg == 0 for arg in given):  # so some clear a sum
        return source(recorder, result)
    if name == "clip":
        given, named = functions.clip_arguments(*given, **named), {}
    if name == "linalg.multi_dot":
        *others, last = given[0]
        name, given = "dot", [reduce(lambda a, b: call(recorder, np.dot, (a, b), {}), others), last]
    if functions.is_elementwise(name) and named.get("where", True) is True:
        return written(recorder, name, [operand(recorder, arg) for arg in given], "", result)
    operands: list[Operand] = []

    def described(arg: Any, is_data: bool = False) -> Any:
        if isinstance(arg, str) or not (is_data or isinstance(arg, np.ndarray) or has_trace(arg)):
            return arg
        operands.append(operand(recorder, arg))
        return {"operand": len(operands) - 1}

    leading = 2 if name in PRODUCTS else 1
    arguments = [described(arg, i < leading) for i, arg in enumerate(given)], {k: described(named[k]) for k in named}
    return written(recorder, name, operands, _JSON.encode(arguments), result)


def _arithmetic(function: Function, name: str, key: str, form: str) -> Function:
    """`form` is "" as in __add__, "r" as in __radd__, or "i" as in __iadd__."""

    def method(self: Traced, other: Any) -> Any:
        recorder, args = self.recorder, (other, self) if form == "r" else (self, other)
        if type(self) is Traced and type(other) in (Traced, int, float) and recorder.open:  # plain Python's many
            result = function(*[getattr(arg, "value", arg) for arg in args])
            if isinstance(result, float):
                return written(recorder, name, [operand(recorder, arg) for arg in args], "", result)
        if type(self) is Traced and (_is_table(other) or type(other) in (list, tuple, str)):
            return function(*[self._escaped() if arg is self else arg for arg in args])
        if not isinstance(other, Traced) and is_users_function(getattr(type(other), f"__r{key}__", None)):
            return NotImplemented
        is_product = name == "multiply" and np.matrix in map(type, plain(args)) and all(map(np.ndim, plain(args)))
        return call(recorder, function, args, {}, "matmul" if is_product else name, self if form == "i" else None)

    return method


def _attach_operators() -> None:
    for key, name in functions.OPERATORS.items():
        for form in ("", "r"):
            setattr(Traced, f"__{form}{key}__", _arithmetic(getattr(operator, key), name, key, form))
        setattr(TracedArray, f"__i{key}__", _arithmetic(getattr(operator, f"i{key}"), name, key, "i"))
    for form in ("", "r"):
        setattr(Traced, f"__{form}divmod__", _arithmetic(divmod, "divmod", "divmod", form))
    for key, name in {"neg": "negative", "pos": "positive", "abs": "absolute"}.items():
        function = getattr(operator, key)
        setattr(Traced, f"__{key}__", lambda self, f=function, name=name: call(self.recorder, f, (self,), {}, name))
    deciding = {"bool": bool, "int": int, "rand": operator.and_, "ror": operator.or_, "rxor": operator.xor}
    for key in ("lt", "le", "gt", "ge", "eq", "ne", "contains", "index", "invert", "and", "or", "xor", "rshift"):
        deciding[key] = getattr(operator, f"__{key}__")
    for key, function in deciding.items():
        setattr(Traced, f"__{key}__", lambda *args, f=function: f(*_deciding(args[0].recorder, args)))
    for builtin in (hash, repr, str, format):
        setattr(Traced, f"__{builtin.__name__}__", lambda *args, f=builtin: f(*plain(args)))


_attach_operators()
