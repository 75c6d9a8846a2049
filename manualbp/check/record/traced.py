"""A number or an array that carries the ids of its entries, and has whatever is done to it written on the tape.

It wraps NumPy's array and is no subclass of it. So code that we cannot follow has to ask for the values, and we know.
"""

import json
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from manualbp.check.record import functions
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.tape import DECIDED, ESCAPE, LOST, PRODUCTS, SOURCE, Operand

MAX_TRACED = 4_000_000  # entries of a source. A larger one is data, and needs no ids
Function = Callable[..., Any]


class Traced:
    """A number. Its arithmetic is attached at the end of this file."""

    __slots__ = ("ids", "recorder", "table", "value")
    __array_priority__ = 1000
    __pandas_priority__ = 5000

    def __init__(self, recorder: Recorder, value: Any, ids: Any) -> None:
        self.recorder, self.value, self.ids = recorder, value, ids
        self.table: Any = None  # the DataFrame or Series that the program would have had in its place

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if self.table is not None and not hasattr(self.value, name):
            return self if name == "values" else getattr(self._escaped(self.table), name)
        attribute = getattr(self.value, name)
        if name in functions.VIEWS:
            return paired(self.recorder, attribute, getattr(self._id_array(), name))
        return partial(call_method, self.recorder, self, name) if callable(attribute) else attribute

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return call(self.recorder, ufunc if method == "__call__" else getattr(ufunc, method), args, kwargs)

    def __array_function__(self, function: Function, _: Any, args: Any, kwargs: Any) -> Any:
        return call(self.recorder, function, args, kwargs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._escaped(self.value), dtype, copy=copy or None)

    def __float__(self) -> float:
        return float(self._escaped(self.value))

    def __round__(self, digits: int | None = None) -> Any:
        return computed(self.recorder, round, (self,) if digits is None else (self, digits), {}, "round")

    def __deepcopy__(self, _: object = None) -> Any:
        return self.copy() if isinstance(self, TracedArray) else self

    __copy__ = __deepcopy__

    def __reduce__(self) -> Any:
        """Saving weights that are followed anyway loses nothing. Anything else may come back as a constant."""
        tape = self.recorder.tape
        is_followed = all(tape.nodes[node].site in tape.updates for node in tape.operand(self.ids).nodes)
        return operator.getitem, ([self.value if is_followed else self._escaped(self.value)], 0)

    def _escaped(self, value: Any) -> Any:
        mark(self.recorder, ESCAPE, self)
        return value

    def _id_array(self) -> Any:
        return np.int64(self.ids) if isinstance(self.ids, int) else self.ids


class TracedArray(Traced):
    __slots__ = ()

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Any]:
        return map(partial(paired, self.recorder), self.value, self.ids)

    def __getitem__(self, key: Any) -> Any:
        if self.table is not None and isinstance(key, str):
            return self._escaped(self.table)[key]
        key = plain(key)
        return paired(self.recorder, self.value[key], self.ids[key])

    def __setitem__(self, key: Any, new: Any) -> None:
        key = plain(key)
        self.value[key] = plain(new)
        if self.value.itemsize < 8 and next(traced_in(new), None) is not None:
            new = _narrowed(self.recorder, call(self.recorder, np.asarray, (new,), {}), self.value.dtype)
        self.ids[key] = ids_of(self.recorder, new)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "shape":
            self.value.shape = self.ids.shape = value
        else:
            super().__setattr__(name, value)


def is_real(value: Any) -> bool:
    return isinstance(value, float | np.floating) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def _is_table(value: Any) -> bool:
    return type(value).__name__ in ("DataFrame", "Series")


def _is_container(value: Any) -> bool:
    return type(value) in (list, tuple) or (type(value) is np.ndarray and value.dtype == object and value.ndim > 0)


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
            if type(item) not in (int, float, str):
                yield from traced_in(item)


def plain(value: Any) -> Any:
    """The same, with no trace in it."""
    if isinstance(value, Traced):
        return value.value
    if type(value) is tuple:
        return tuple(map(plain, value))
    if not (type(value) is dict or _is_container(value)) or next(traced_in(value), None) is None:
        return value
    return {key: plain(item) for key, item in value.items()} if type(value) is dict else _mapped(plain, value)


def ids_of(recorder: Recorder, value: Any) -> Any:
    """The same, with an id in the place of each number."""
    if isinstance(value, Traced):
        return value.ids
    if _is_container(value) and next(traced_in(value), None) is not None:
        return _mapped(partial(ids_of, recorder), value)
    if type(value) in (list, tuple) and not all(isinstance(item, int | float) for item in value):
        return _mapped(partial(ids_of, recorder), value)
    ids = recorder.constant(value if isinstance(value, int | float) else np.asarray(value, float)).ids
    return np.asmatrix(ids) if isinstance(value, np.matrix) else ids[()]


def paired(recorder: Recorder, value: Any, ids: Any) -> Any:
    if _is_container(value):
        return _mapped(partial(paired, recorder), value, ids)
    if not is_real(value):
        return value
    if isinstance(value, np.ndarray):
        return TracedArray(recorder, value, ids)
    return Traced(recorder, value, int(ids))


def operand(recorder: Recorder, value: Any) -> Operand:
    if isinstance(value, Traced):
        return recorder.tape.operand(value.ids)
    if _is_container(value) and next(traced_in(value), None) is not None:
        return recorder.tape.operand(np.array(_listed(ids_of(recorder, value)), np.int64))
    return recorder.constant(value if isinstance(value, int | float | np.ndarray) else np.asarray(value, float))


def _listed(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) and value.dtype == object else value


def mark(recorder: Recorder, name: str, args: Any) -> None:
    if recorder.open:
        recorder.mark(name, [operand(recorder, traced) for traced in traced_in(args)])


def _narrowed(recorder: Recorder, array: Any, dtype: Any) -> Any:
    if array.dtype == dtype:
        return array
    return written(recorder, "positive", [operand(recorder, array)], "", array.value.astype(dtype))


def written(recorder: Recorder, name: str, operands: list[Operand], arguments: str, result: Any) -> Any:
    """The result, traced if it is of floats. Comparisons, masks and counts are constants."""
    table = result if _is_table(result) and name not in (SOURCE, LOST) else None
    value = result if table is None else result.to_numpy()
    if not (is_real(value) and recorder.open):
        return result
    traced = paired(recorder, *recorder.write(name, operands, arguments, value))
    traced.table = table
    return traced


def source(recorder: Recorder, value: Any, name: str = SOURCE) -> Any:
    """Start to trace a float or an array of floats. Anything else comes back as it is."""
    if not is_real(value) or isinstance(value, np.ma.MaskedArray):
        return value
    is_data = value.size > MAX_TRACED if isinstance(value, np.ndarray) else recorder.is_making_data(name)
    return value if is_data else written(recorder, name, [], "", value)


def call(recorder: Recorder, function: Function, args: Any, kwargs: dict[str, Any], name: str = "") -> Any:
    """Call one of NumPy's or SciPy's functions, with arguments that may be traced."""
    name = name or functions.name_of(function)
    kwargs = dict(kwargs)
    if isinstance(function, np.ufunc) and len(args) > function.nin:
        args, kwargs["out"] = args[: function.nin], args[function.nin]
    if (out := kwargs.pop("out", None)) is not None:
        out = out[0] if isinstance(out, tuple) else out
        where = kwargs.pop("where", True)
        result = call(recorder, function, args, kwargs, name)
        return _stored(recorder, out, result if where is True else call(recorder, np.where, (where, result, out), {}))
    if not recorder.open or name in functions.SHAPE_ONLY:
        return source(recorder, function(*plain(args), **plain(kwargs)))
    if name in functions.REARRANGING:
        return rearranged(recorder, function, args, kwargs, functions.REARRANGING[name])
    if name in functions.WRITING:
        return functions.WRITING[name](*args, **kwargs)
    return computed(recorder, function, args, kwargs, name)


def _stored(recorder: Recorder, target: Any, result: Any) -> Any:
    if isinstance(target, TracedArray):
        target[...] = result
        return target
    np.copyto(target, np.asarray(result))  # other names for this array see new values, and no ids
    return paired(recorder, target, np.array(np.broadcast_to(ids_of(recorder, result), target.shape)))


def rearranged(recorder: Recorder, function: Function, args: Any, kwargs: Any, data: tuple[int, ...]) -> Any:
    """For a function that only moves entries about: do to the ids what it does to the values."""
    value = function(*plain(args), **plain(kwargs))
    if not (is_real(value) or _is_container(value)):
        mark(recorder, DECIDED, args)
        return value
    try:
        with_ids = [ids_of(recorder, arg) if i in data else plain(arg) for i, arg in enumerate(args)]
    except (ValueError, TypeError):  # numbers among text
        return lost(recorder, value, args)
    if is_real(value):
        with_ids, kwargs = functions.without_dtype(with_ids, kwargs)
    ids = function(*with_ids, **plain(kwargs))
    if isinstance(value, np.ndarray) and any(np.asarray(t.value).itemsize > value.itemsize for t in traced_in(args)):
        return written(recorder, "positive", [recorder.tape.operand(ids)], "", value)
    return paired(recorder, value, ids)


def computed(recorder: Recorder, function: Function, args: Any, kwargs: dict[str, Any], name: str) -> Any:
    if name == "clip":
        function, args, kwargs = np.clip, functions.clip_arguments(*args, **kwargs), {}
    result = function(*plain(args), **plain(kwargs))
    if isinstance(result, np.ndarray) and result.dtype == object:
        return _entry_by_entry(function, args) if functions.is_elementwise(name) else lost(recorder, result, args)
    if not (is_real(result) or _is_table(result)):
        return lost(recorder, result, (args, kwargs))
    kwargs = {key: value for key, value in kwargs.items() if key not in ("dtype", "optimize", "casting")}
    if functions.is_elementwise(name) and not kwargs:
        return written(recorder, name, [operand(recorder, arg) for arg in args], "", result)
    operands: list[Operand] = []

    def described(arg: Any, is_data: bool = False) -> Any:
        is_data |= isinstance(arg, Traced | np.ndarray) or next(traced_in(arg), None) is not None
        if is_data and not isinstance(arg, str):
            operands.append(operand(recorder, arg))
            return {"operand": len(operands) - 1}
        return arg.item() if isinstance(arg, np.generic) else arg

    leading = 2 if name in PRODUCTS else 1
    arguments = [
        [described(arg, i < leading) for i, arg in enumerate(args)],
        {k: described(v) for k, v in kwargs.items()},
    ]
    return written(recorder, name, operands, json.dumps(arguments, default=repr), result)


def _entry_by_entry(function: Function, args: Any) -> Any:
    """An array of objects, such as weights of several shapes, is worked on one object at a time."""

    def boxed(arg: Any) -> Any:
        if isinstance(arg, TracedArray):
            return _mapped(lambda _, item: item, np.empty(arg.shape, object), arg)
        box = np.empty((), object)
        box[()] = arg
        return box if isinstance(arg, Traced) else np.asarray(arg, object)

    return _mapped(function, *np.broadcast_arrays(*map(boxed, args)))


def lost(recorder: Recorder, result: Any, args: Any) -> Any:
    """What comes back from code that the tape cannot follow, and that was handed `args`."""
    if result is None or isinstance(result, str) or not recorder.open:
        return result
    if isinstance(result, int) or (isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "biuUS"):
        mark(recorder, DECIDED, args)
        return result
    operands = [operand(recorder, traced) for traced in traced_in(args)]
    if type(result) in (tuple, list) and len(result) <= 10:
        return type(result)(lost(recorder, item, args) for item in result)
    if not operands:
        return source(recorder, result)
    if is_real(result) and np.size(result) <= MAX_TRACED:
        return written(recorder, LOST, operands, "", result)
    recorder.mark(ESCAPE, operands)
    return result


def call_method(recorder: Recorder, array: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    def method(value: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(np.int64(value) if type(value) is int else value, name)(*args, **kwargs)

    if name == "astype" and np.dtype([*args, kwargs.get("dtype")][0]).kind == "f":
        copy = call(recorder, np.copy, (array,), {})[()] if isinstance(array, TracedArray) else array
        return _narrowed(recorder, copy, np.dtype([*args, kwargs.get("dtype")][0]))
    return call(recorder, method, (array, *args), kwargs, name)


def _arithmetic(function: Function, name: str, *, reflected: bool = False) -> Function:
    def method(self: Traced, other: Any) -> Any:
        args = (other, self) if reflected else (self, other)
        recorder = self.recorder
        if type(self) is Traced and type(other) in (Traced, int, float) and recorder.open:  # plain Python's many
            values = [getattr(arg, "value", arg) for arg in args]
            return written(recorder, name, [operand(recorder, arg) for arg in args], "", function(*values))
        if type(self) is Traced and (_is_table(other) or type(other) in (list, tuple, str)):
            return function(*[self._escaped(self.value) if arg is self else arg for arg in args])
        if not (isinstance(other, Traced | int | float | np.ndarray | np.generic | list | tuple) or _is_table(other)):
            # A class of the user's may know how, and a sparse matrix is as good as a dense one.
            return method(self, other.toarray()) if name == "matmul" and hasattr(other, "toarray") else NotImplemented
        values = plain(args)
        if name == "multiply" and type(other) in (int, float) and other == 0:  # this is how some clear a sum
            return source(recorder, function(*values))
        if name == "multiply" and any(isinstance(v, np.matrix) for v in values) and all(map(np.ndim, values)):
            return call(recorder, function, args, {}, "matmul")
        return call(recorder, function, args, {}, name)

    return method


def _in_place(method: Function) -> Function:
    def in_place(self: TracedArray, other: Any) -> Any:
        result = method(self, other)
        np.broadcast_to(result.value if isinstance(result, Traced) else result, self.shape)  # raises, as NumPy would
        self[...] = result
        return self

    return in_place


def _on_values(function: Function) -> Function:
    return lambda *args: function(*plain(args))


def _deciding(function: Function) -> Function:
    def method(*args: Any) -> Any:
        mark(args[0].recorder, DECIDED, args)
        return function(*plain(args))

    return method


def _attach_operators() -> None:
    for key, name in functions.OPERATORS.items():
        method = _arithmetic(getattr(operator, key), name)
        setattr(Traced, f"__{key}__", method)
        setattr(Traced, f"__r{key}__", _arithmetic(getattr(operator, key), name, reflected=True))
        setattr(TracedArray, f"__i{key}__", _in_place(method))
    for key, name in {"neg": "negative", "pos": "positive", "abs": "absolute"}.items():
        function = getattr(operator, key)
        setattr(Traced, f"__{key}__", lambda self, f=function, name=name: call(self.recorder, f, (self,), {}, name))
    for key in ("lt", "le", "gt", "ge", "eq", "ne", "contains"):
        setattr(Traced, f"__{key}__", _deciding(getattr(operator, key)))
    for builtin in (bool, int):
        setattr(Traced, f"__{builtin.__name__}__", _deciding(builtin))
    for builtin in (hash, repr, str, format):
        setattr(Traced, f"__{builtin.__name__}__", _on_values(builtin))


_attach_operators()
