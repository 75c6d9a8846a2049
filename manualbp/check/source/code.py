"""Loaded code, and what can be learned about a function without calling it. These are hints: numbers decide."""

import ast
import dis
import inspect
import numbers
import os
import sysconfig
import textwrap
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[2]) + os.sep,
    "<frozen",
    f"numpy{os.sep}",  # its compiled parts
)


@dataclass(frozen=True)
class Code:
    namespace: Callable[[], dict[str, Any]]  # a file's is built anew for each call, so that none sees another's state
    own: Sequence[str]  # what the file itself defines, in order
    script_names: Set[str] = frozenset()  # globals that its script would set
    script_reads: Set[str] = frozenset()  # the names that its script uses


@dataclass
class Facts:
    """About a function, and all of the user's code that it reaches."""

    numbers: set[int] = field(default_factory=set)  # any of which may be a fixed size
    keys: set[str] = field(default_factory=set)  # of the dicts that it uses
    codes: list[CodeType] = field(default_factory=list)
    globals: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)  # of everything that it mentions


def is_users(filename: str) -> bool:
    is_installed = filename.startswith(LIBRARIES) or "site-packages" in filename or "dist-packages" in filename
    return not is_installed or f"{os.sep}ipykernel_" in filename


def is_users_function(value: Any) -> bool:
    return type(value) is FunctionType and is_users(value.__code__.co_filename)


def facts(*roots: Any) -> Facts:
    found, seen, waiting = Facts(), set(), list(roots)
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if issubclass(type(value), numbers.Integral):
            found.numbers.add(int(value))
        elif type(value) is dict and len(value) < 20:
            found.keys.update(key for key in value if type(key) is str)
            waiting += value.values()
        elif type(value) in (tuple, list) and len(value) < 20:
            waiting += value
        elif is_users_function(value):
            waiting += [*(value.__defaults__ or ()), *_referenced(value, found)]
        elif type(value) is type:
            waiting += [getattr(member, "__func__", member) for member in vars(value).values() if callable(member)]
        elif type(value).__name__ == "OctaveFunction":
            waiting += value.numbers
    return found


def _referenced(function: FunctionType, found: Facts) -> Iterator[Any]:
    for code in _nested(function.__code__):
        found.names.update(code.co_names)
        found.codes.append(code)
        found.keys.update(key for keys in code.co_consts if type(keys) is tuple for key in keys if type(key) is str)
        yield from code.co_consts
        for name in _globals_read(code):
            found.globals.add(name)
            value = function.__globals__.get(name)
            yield from map(vars(value).get, code.co_names) if type(value) is ModuleType else [value]
    yield from inspect.getclosurevars(function).nonlocals.values()


@lru_cache(1024)
def _globals_read(code: CodeType) -> tuple[str, ...]:
    return tuple(each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def returned_names(function: Any) -> list[str]:
    """The name of each value in the function's fullest return statement; "" for one that has no name."""
    if type(function).__name__ == "OctaveFunction":
        return list(function.outputs)
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError):
        return []
    values = [node.value for node in ast.walk(tree) if isinstance(node, ast.Return) and node.value]
    items = [value.elts if isinstance(value, ast.Tuple | ast.List) else [value] for value in reversed(values)]
    return [getattr(item, "id", getattr(item, "attr", "")) for item in max(items, key=len, default=[])]
