"""What a running statement can see: the values and helpers in its scope, and the way to each array of weights."""

import ast
import inspect
import re
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any, TypeGuard

import numpy as np

from manualbp.check.fix.edits import Source, header
from manualbp.check.fix.expressions import Scope
from manualbp.check.source.code import is_users, is_users_function

MAX_NAMES, MAX_ITEMS, MAX_DEPTH, MAX_CLASSES = 60, 5000, 6, 1000
Path = tuple[Any, ...]  # which frame of the user's from the innermost, a name in it, and then keys or attributes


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
    for text in dict.fromkeys([*mentioned, *frame.f_locals, *attributes, *methods, *frame.f_globals]):
        value = evaluated(text, namespace)
        is_far = functions and text not in mentioned and text in frame.f_globals and np.ndim(_number(value)) > 0
        if _number(value) is not None and not (is_far or text.startswith("__")) and len(shapes) < MAX_NAMES:
            shapes[text] = np.shape(value)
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
    return Scope(shapes, helpers, unread, frozenset(mentioned), labels, numpy)


def _is_a_lookup(node: ast.AST) -> TypeGuard[ast.expr]:
    if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript) or getattr(node, "attr", "") == "T":
        return False
    return all(getattr(each.func, "id", "") in ("str", "len") for each in ast.walk(node) if isinstance(each, ast.Call))


def evaluated(text: str, namespace: dict[str, Any]) -> Any:
    try:
        return eval(text, namespace)
    except Exception:
        return None


def _number(value: Any) -> Any:
    is_array = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fiub"
    is_list = type(value) is list and 0 < len(value) <= MAX_ITEMS and all(type(each) is float for each in value)
    return value if is_array or is_list or type(value) in (int, float) else None


def _flags(value: Any) -> tuple[str, ...] | None:
    """Of one of the user's functions of a single value."""
    if not is_users_function(getattr(value, "__func__", value)) or value.__name__.startswith("__"):
        return None
    parameters = inspect.signature(value).parameters.values()
    if sum(each.default is each.empty for each in parameters) != 1:
        return None
    is_plain = not re.search("train|fit|back(ward|prop)|update|forward|predict|plot|load|save", value.__name__)
    return tuple(each.name for each in parameters if each.default is False) if is_plain else None


def unread_names(sources: list[Source]) -> frozenset[str]:
    """Variables that are assigned, and read by no line but their own. A slip has often put another in their place."""
    stored, read = set(), set()
    for source in sources:
        for statement in source.statements:
            nodes = [node for node in ast.walk(header(statement)) if _is_a_lookup(node)]
            own = {source.of(node) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)}
            stored |= own
            read |= {source.of(node) for node in nodes} - own
            stored |= {each.arg for each in statement.args.args} if isinstance(statement, ast.FunctionDef) else set()
    return frozenset(stored - read)


def users_frames(frame: FrameType | None) -> list[FrameType]:
    found = []
    while frame:
        found += [frame] if is_users(frame.f_code.co_filename) else []
        frame = frame.f_back
    return found


def floats_in(frames: list[FrameType]) -> Iterator[tuple[Path, Any]]:
    """Each float and each array of floats that these frames can reach, the nearest first."""
    roots = [{**frame.f_globals, **frame.f_locals} for frame in frames]
    waiting: list[tuple[Path, Any]] = [((i, key), value) for i, each in enumerate(roots) for key, value in each.items()]
    seen = set[int]()
    for path, value in waiting:
        if isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f"):
            yield path, value
        elif id(value) not in seen and len(path) < MAX_DEPTH + 2 and not str(path[-1]).startswith("__"):
            seen.add(id(value))
            items = _items(value)
            waiting += [((*path, key), item) for key, item in items.items()] if len(items) <= MAX_ITEMS else []


def _items(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple):
        return dict(enumerate(value[: MAX_ITEMS + 1]))
    is_users_object = type(value).__module__ == "__main__" or any(map(is_users_function, vars(type(value)).values()))
    is_users_class = isinstance(value, type) and any(map(is_users_function, vars(value).values()))
    return (
        dict(getattr(value, "__dict__", {}))
        if (is_users_object or is_users_class) and not isinstance(value, ModuleType)
        else {}
    )


def at_path(frames: list[FrameType], path: Path) -> Any:
    frame, name, *keys = path
    value = frames[frame].f_locals[name] if name in frames[frame].f_locals else frames[frame].f_globals[name]
    for key in keys:
        value = value[key] if isinstance(value, dict | list | tuple) else getattr(value, key)
    return value
