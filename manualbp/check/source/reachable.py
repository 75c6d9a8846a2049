"""The values that a running program can reach by name, through its containers and its own objects."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from types import FrameType
from typing import Any

import numpy as np

from manualbp.check.source.code import is_users, is_users_function

MAX_ITEMS, MAX_DEPTH = 5000, 6
Path = tuple[Any, ...]  # which of the frames, a name in it, and then keys or attributes


@dataclass(frozen=True)
class Reached:
    path: Path
    text: str  # as the user would write it
    value: Any


def users_frames(frame: FrameType | None) -> list[FrameType]:
    """Innermost first."""
    found = []
    while frame:
        found += [frame] if is_users(frame.f_code.co_filename) else []
        frame = frame.f_back
    return found


def reachable(frames: list[FrameType]) -> Iterator[Reached]:
    """The nearest first. A container that has several names is entered by each."""
    named: dict[tuple[str, int], Reached] = {}
    for number, frame in enumerate(frames):
        for name, value in {**frame.f_globals, **frame.f_locals}.items():
            named.setdefault((name, id(value)), Reached((number, name), name, value))
    waiting = [each for each in named.values() if not each.text.startswith("__")]
    entered = set[tuple[str, int]]()
    for each in waiting:
        yield each
        if len(each.path) < MAX_DEPTH + 2 and (key := (each.path[1], id(each.value))) not in entered:
            entered.add(key)
            waiting += _within(each)


def _within(outer: Reached) -> list[Reached]:
    value = outer.value
    kind: Any = type(value)
    is_a_row_of_objects = kind is np.ndarray and value.dtype == object and value.ndim == 1
    if (issubclass(kind, dict | list | tuple) or is_a_row_of_objects) and len(value) <= MAX_ITEMS:
        items = value.items() if issubclass(kind, dict) else enumerate(value)
        return [Reached((*outer.path, key), f"{outer.text}[{_written(key)}]", item) for key, item in items]
    if is_users_class(value if kind is type else kind):
        attributes = ((key, item) for key, item in getattr(value, "__dict__", {}).items() if not key.startswith("__"))
        return [Reached((*outer.path, key), f"{outer.text}.{key}", item) for key, item in attributes]
    return []


def _written(key: object) -> str:
    return f'"{key}"' if type(key) is str else str(key) if type(key) is int else "…"


@cache
def is_users_class(kind: type) -> bool:
    return kind.__module__ == "__main__" or any(map(is_users_function, vars(kind).values()))


def at_path(frames: list[FrameType], path: Path) -> Any:
    frame, name, *keys = path
    value = frames[frame].f_locals[name] if name in frames[frame].f_locals else frames[frame].f_globals[name]
    for key in keys:
        value = value[key] if isinstance(value, dict | list | tuple | np.ndarray) else getattr(value, key)
    return value
