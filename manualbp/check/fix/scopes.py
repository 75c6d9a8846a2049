"""What a running statement can see: the values and helpers in its scope, and the way to each array of weights."""

import ast
import dis
import inspect
import re
from itertools import pairwise
from types import FrameType
from typing import Any, TypeGuard

import numpy as np

from manualbp.check.fix.edits import Source, header
from manualbp.check.fix.kinds.editor import Scope
from manualbp.check.source.code import is_users_function
from manualbp.check.source.reachable import MAX_ITEMS, is_users_class

MAX_NAMES, MAX_CLASSES = 60, 1000


def scope_of(source: Source, statement: ast.stmt, frame: FrameType, unread: frozenset[str]) -> Scope:
    """Besides its variables, a statement may read whatever its function reads, such as `self.W` or `zs[l - 1]`."""
    around = list(source.enclosing(statement))
    functions = [each for each in around if isinstance(each, ast.FunctionDef)]
    home = functions[0] if functions else next((e for e in reversed(around) if isinstance(e, ast.stmt)), statement)
    namespace = {**frame.f_globals, **frame.f_locals}
    mentioned = dict.fromkeys(source.of(node) for node in ast.walk(home) if _is_a_lookup(node))
    attributes = [f"self.{name}" for name in getattr(frame.f_locals.get("self"), "__dict__", ())]
    methods = [f"self.{name}" for name in vars(type(namespace["self"]))] if "self" in frame.f_locals else []
    shapes: dict[str, tuple[int, ...]] = {}
    helpers, labels = {}, {}
    global_arrays = mentioned.keys() & frame.f_globals.keys() - frame.f_locals.keys()  # their likes are near too
    lasts = [f"{text}[-1]" for text in (*mentioned, *attributes) if _is_a_list_of_arrays(evaluated(text, namespace))]
    for text in dict.fromkeys([*mentioned, *frame.f_locals, *attributes, *lasts, *methods, *frame.f_globals]):
        value = evaluated(text, namespace)
        numbers: Any = None if text == "self" else numbers_in(value)
        is_far = functions and text not in mentioned and text in frame.f_globals and np.ndim(numbers) > 0
        is_far = is_far and np.shape(numbers) not in (shapes[name] for name in shapes if name in global_arrays)
        is_idle = type(value) is int and value in (0, 1) and text not in mentioned  # it would mend by coincidence
        if numbers is not None and not (is_far or is_idle or text.startswith("__")) and len(shapes) < MAX_NAMES:
            shapes[text] = np.shape(numbers)
        elif (flags := _flags(value)) is not None and not (functions and text.endswith(functions[0].name)):
            helpers[text] = flags
    for text in (source.of(node) for node in ast.walk(header(statement)) if _is_a_lookup(node)):
        value = evaluated(text, namespace)
        if (
            isinstance(value, np.ndarray)
            and value.dtype.kind in "iu"
            and value.ndim == 1
            and 1 < value.max(initial=0) < MAX_CLASSES
        ):
            labels[text] = int(value.max()) + 1
    numpy = next((name for name, value in frame.f_globals.items() if value is np), "")
    unread -= {text for text in shapes if not shapes[text] and not evaluated(text, namespace)}  # a sum that never began
    return Scope(shapes, helpers, unread, frozenset(mentioned), labels, numpy)


def _is_a_list_of_arrays(value: Any) -> bool:
    return type(value) is list and bool(value) and isinstance(value[-1], np.ndarray)


def _is_a_lookup(node: ast.AST) -> TypeGuard[ast.expr]:
    if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript) or getattr(node, "attr", "") == "T":
        return False
    return all(getattr(each.func, "id", "") in ("str", "len") for each in ast.walk(node) if isinstance(each, ast.Call))


def evaluated(text: str, namespace: dict[str, Any]) -> Any:
    try:
        return eval(text, namespace)
    except Exception:
        return None


def numbers_in(value: Any) -> Any:
    """A number, an array or a list of floats is its own. A matrix of the user's own making holds one array."""
    if is_users_class(value.__class__):
        held = [found for each in getattr(value, "__dict__", {}).values() if np.ndim(found := _numbers(each))]
        return held[0] if len(held) == 1 and np.ndim(held[0]) == 2 else None
    return _numbers(value)


def _numbers(value: Any) -> Any:
    is_array = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fiub"
    is_table = type(value) is list and all(map(_is_a_row, value)) and len(set(map(len, value))) == 1
    return value if is_array or is_table or _is_a_row(value) or type(value) in (int, float) else None


def _is_a_row(value: Any) -> bool:
    return type(value) is list and 0 < len(value) <= MAX_ITEMS and all(isinstance(each, float) for each in value)


def _flags(value: Any) -> tuple[str, ...] | None:
    """Of one of the user's functions of a single value."""
    value = value.pyfunc if isinstance(value, np.vectorize) else value
    if not is_users_function(getattr(value, "__func__", value)) or value.__name__.startswith("__"):
        return None
    parameters = inspect.signature(value).parameters.values()
    if sum(each.default is each.empty for each in parameters) != 1:
        return None
    if _is_for_its_effect(value):
        return None  # to try it would change the running program
    is_plain = not re.search("train|fit|back(ward|prop)|update|forward|predict|plot|load|save", value.__name__)
    return tuple(each.name for each in parameters if each.default is False) if is_plain else None


def _is_for_its_effect(function: Any) -> bool:
    """Whether it sets an attribute or a global, or never returns what it has computed."""
    steps = list(dis.get_instructions(function))
    returned = (a for a, b in pairwise(steps) if b.opname == "RETURN_VALUE")
    sets = any(each.opname in ("STORE_ATTR", "STORE_GLOBAL") for each in steps)
    return sets or all(each.opname == "LOAD_CONST" and each.argval is None for each in returned)


def unread_names(sources: list[Source]) -> frozenset[str]:
    """Variables that are assigned, and read by no line but their own. A slip has often put another in their place."""
    stored, read = set(), set()
    for source in sources:
        for statement in source.statements:
            nodes = [node for node in ast.walk(header(statement)) if _is_a_lookup(node)]
            own = {source.of(node) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)}
            stored |= {text for text in own if not re.search(r"\[[^\]'\"]*\]$", text)}  # W[i] may be read as W[j]
            read |= {source.of(node) for node in nodes} - own
            stored |= {each.arg for each in statement.args.args} if isinstance(statement, ast.FunctionDef) else set()
    return frozenset(stored - read - {"_"})
