"""Record code that is already loaded, and so cannot be rewritten: for a while, its globals are given stand-ins."""

import builtins
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from manualbp.check.record.calls import stand_in
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.traced import plain, source
from manualbp.check.source.code import is_users, is_users_function
from manualbp.check.source.definitions import Deferred

BUILT_INS = ("float", "isinstance", "max", "min", "map")
COMPUTING = ("numpy", "math", "random", "scipy")


class StandIn:
    """For a library's module, function or random generator. Its calls go through the recorder."""

    def __init__(self, recorder: Recorder, real: Any) -> None:
        self._recorder, self._real = recorder, real

    def __getattr__(self, name: str) -> Any:
        if name == "dtype" and isinstance(self._real, type):  # as in dtype=float
            return np.dtype(self._real)
        return _wrapped(self._recorder, getattr(self._real, name))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        real = self._real.loaded() if isinstance(self._real, Deferred) else self._real
        result = stand_in(self._recorder, real)(*map(_real, args), **{k: _real(v) for k, v in kwargs.items()})
        is_tool = isinstance(result, np.vectorize | np.random.Generator | np.random.RandomState)
        return StandIn(self._recorder, result) if is_tool else result

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(plain(value), self._real)

    def __or__(self, other: Any) -> Any:
        return self._real | _real(other)

    __ror__ = __or__


def _real(value: Any) -> Any:
    return value._real if isinstance(value, StandIn) else value


def _wrapped(recorder: Recorder, value: Any) -> Any:
    if isinstance(value, ModuleType):
        computes = value.__name__.partition(".")[0] in COMPUTING
    elif isinstance(value, Deferred | np.ufunc | np.vectorize | np.random.Generator | np.random.RandomState):
        computes = True
    elif isinstance(value, type):
        computes = issubclass(value, np.floating | np.matrix | np.vectorize | np.random.RandomState)
    else:
        home = getattr(value, "__module__", None) or type(getattr(value, "__self__", None)).__module__
        computes = callable(value) and str(home).lstrip("_").startswith(COMPUTING)
    return StandIn(recorder, value) if computes else value


def traced_copy(recorder: Recorder, value: Any) -> Any:
    """With each array of floats in it copied and traced."""
    if type(value) is dict:
        return {key: traced_copy(recorder, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(traced_copy(recorder, item) for item in value)
    return source(recorder, value.copy()) if isinstance(value, np.ndarray) else value


@contextmanager
def stand_ins(recorder: Recorder, functions: Iterable[Any]) -> Iterator[None]:
    """For the globals of these functions, and of the user's functions and modules that they reach."""
    before = [(namespace, dict(namespace), names) for namespace, names in _reached(functions)]
    try:
        for namespace, old, names in before:
            for name in names & old.keys():
                is_array = isinstance(old[name], np.ndarray)
                namespace[name] = traced_copy(recorder, old[name]) if is_array else _wrapped(recorder, old[name])
            namespace.update({n: StandIn(recorder, vars(builtins)[n]) for n in names & set(BUILT_INS) - old.keys()})
        yield
    finally:
        recorder.open = False
        for namespace, old, names in before:
            for name in names:
                namespace.pop(name, None)
            namespace.update({name: old[name] for name in names & old.keys()})


def _reached(functions: Iterable[Any]) -> list[tuple[dict[str, Any], set[str]]]:
    """Each namespace, with the names that the functions use in it."""
    found: dict[int, tuple[dict[str, Any], set[str]]] = {}
    waiting, seen = list(functions), set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, Deferred) or id(value) in seen:
            continue
        seen.add(id(value))
        if is_users_function(value):
            _, names = found.setdefault(id(value.__globals__), (value.__globals__, set()))
            names.update(_names_in(value.__code__))
            waiting += _used_by(value)
        else:
            waiting += _held_by(value)
    return list(found.values())


def _names_in(code: CodeType) -> set[str]:
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return set(code.co_names).union(*map(_names_in, inner))


def _used_by(function: FunctionType) -> list[Any]:
    """Its globals and closure, and what it may take from the user's modules among them."""
    names = _names_in(function.__code__)
    used = [function.__globals__.get(name) for name in names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the variable is not assigned yet
            used.append(cell.cell_contents)
    modules = [each for each in used if type(each) is ModuleType and is_users(getattr(each, "__file__", "<frozen"))]
    return used + [vars(module).get(name) for module in modules for name in names]


def _held_by(value: Any) -> list[Any]:
    """What may be a function in a class, a table of activations, a method or a wrapper."""
    if isinstance(value, type):
        return [member for base in value.__mro__[:-1] for member in vars(base).values()]
    if type(value) is dict:
        return [item for item in value.values() if callable(item) or type(item) is tuple]
    if type(value) is tuple:
        return list(filter(callable, value))
    if callable(value) or isinstance(value, staticmethod | classmethod):
        wrapped = [getattr(value, name, None) for name in ("__func__", "__wrapped__", "func", "pyfunc")]
        return [*wrapped, type(getattr(value, "__self__", value))]
    return []
