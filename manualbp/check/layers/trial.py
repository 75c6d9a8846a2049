"""One recorded forward and backward pass: what went in, and every array in which a caller could look for a gradient."""

import linecache
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.tape import Ids, Tape
from manualbp.check.record.traced import Traced, is_real, operand, plain
from manualbp.check.source.code import is_users_function

MAX_DEPTH = 4  # of containers and objects within one another


class Misfit(Exception):
    """The code ran, and not as a layer does when it is called in the right way."""


class Unwritten(Misfit):
    """A pass gives nothing, as in starter code."""


@dataclass(frozen=True, eq=False)
class Seen:
    """An array as it was at one moment."""

    name: str
    ids: Ids
    values: Array


@dataclass(frozen=True, eq=False)
class Trial:
    tape: Tape
    inputs: list[Seen]
    outputs: list[Seen]
    seeds: list[Seen]  # the gradient of each output. With none, the outputs are added up
    returned: list[Seen] = field(default_factory=list)
    kept: list[Seen] = field(default_factory=list)  # what the backward pass has left on an object
    stepped: list[Seen] = field(default_factory=list)  # the parameters that it has changed
    last: list[Seen] = field(default_factory=list)  # the value at which an engine's backward pass was started
    parameters: list[str] = field(default_factory=list)  # which of the inputs are
    tried: str = ""
    code: list[tuple[str, int, str]] = field(default_factory=list)  # the backward pass: each label, line and text
    call: str = ""  # a pickle by which another child can run it again. This process never opens it
    is_in_order: bool = False  # a caller takes what is returned to be in the order of the inputs
    is_understood: bool = True  # if not, a mismatch may come from how it was called
    guesses_seed: bool = False  # no name says that the backward pass takes a gradient there
    is_loss: bool = False
    is_fused: bool = False  # the input went through a softmax or a sigmoid of ours
    has_ties: bool = False
    doubt: str = ""  # why it is not enough to be right in this trial, after being wrong in a likelier one


def seen(recorder: Recorder, name: str, value: Any) -> Seen:
    if isinstance(value, dict) or (members(value) and not isinstance(value, list | tuple)):
        raise Misfit(f"Its {name} is a {type(value).__name__}, where numbers were expected.")
    return Seen(name, operand(recorder, value).ids, np.array(plain(value), float))


def is_equal(one: Seen, other: Seen | None) -> bool:
    return other is not None and np.array_equal(one.values, other.values, equal_nan=True)


def lines_of(function: Any) -> list[tuple[str, int, str]]:
    code = getattr(function, "__code__", None)
    if code is None:
        return []
    numbers = sorted({line for *_, line in code.co_lines() if line})
    return [(code.co_filename, line, linecache.getline(code.co_filename, line).strip()) for line in numbers]


def is_numbers(value: Any) -> bool:
    return isinstance(value, Traced) or is_real(value) or (isinstance(value, np.ndarray) and value.dtype.kind == "i")


def members(value: Any) -> dict[Any, Any]:
    """Of a container, or of an object of one of the user's classes."""
    if isinstance(value, dict):
        return dict(value)
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    classes = type(value).__mro__
    if isinstance(value, type) or not any(is_users_function(each) for cls in classes for each in vars(cls).values()):
        return {}
    slots = [name for cls in classes for name in getattr(cls, "__slots__", ()) if hasattr(value, name)]
    return {name: getattr(value, name) for name in slots} | getattr(value, "__dict__", {})


def arrays_in(value: Any, path: str = "", depth: int = MAX_DEPTH) -> Iterator[tuple[str, Any]]:
    """Each with its path, such as `params.W`."""
    if is_numbers(value):
        yield path, value
    elif depth:
        for key, member in members(value).items():
            yield from arrays_in(member, f"{path}.{key}".lstrip("."), depth - 1)


def replaced(value: Any, new: Callable[[str, Any], Any], path: str = "", depth: int = MAX_DEPTH) -> Any:
    """The same, with `new(path, array)` in the place of each array. All but tuples are changed in place."""
    if is_numbers(value):
        return new(path, value)
    inner = members(value) if depth else {}
    changed = {key: replaced(each, new, f"{path}.{key}".lstrip("."), depth - 1) for key, each in inner.items()}
    if type(value) is tuple and changed:
        return tuple(changed.values())
    for key in (key for key in changed if changed[key] is not inner[key]):
        if isinstance(value, dict | list):
            value[key] = changed[key]
        elif not isinstance(value, tuple):
            object.__setattr__(value, key, changed[key])
    return value


def drawn(random: np.random.Generator, shape: tuple[int, ...], *, is_positive: bool = False) -> Any:
    """Nowhere near 0, where the kinks are, and half of them on either side."""
    signs = random.permutation(np.resize([1, -1], prod(shape))).reshape(shape)
    values = random.uniform(0.3, 1.5, shape) * (1 if is_positive else signs)
    return values if shape else float(values)
