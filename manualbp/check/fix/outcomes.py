"""Evaluate the edits of one statement where it stands. Most do not run, or give what a cheaper edit gives."""

import ast
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from math import inf
from operator import length_hint
from types import CodeType
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.child.libraries import HOOK
from manualbp.check.compare.tolerances import is_same
from manualbp.check.fix.edits import Edit, Source, header
from manualbp.check.fix.runner import statement_after
from manualbp.check.fix.scopes import evaluated, numbers_in

MAX_ITEMS = 30  # of a list, by which two are told apart
MAX_GROWTH = 100  # of a statement's value, by an edit
MAX_ENTRIES = 1000  # of an array of weights, roughly, by which a step is screened


@dataclass(frozen=True)
class Tried:
    edit: Edit | None  # None for the statement as it stands
    value: CodeType | None  # that it assigns or returns
    target: str  # of a `+=`, which that must fit
    outcomes: tuple[object, ...]  # the rest of the statement, and then a digest of each value
    proportions: tuple[float, ...] = ()  # of each value. A single number has none, and gives minus its size
    is_flat: bool = True  # whether each value so far was an array of one number


def candidates(source: Source, statement: ast.stmt, edits: list[Edit]) -> list[Tried]:
    pairs = [(None, deepcopy(statement)), *((edit, statement_after(source, statement, edit)) for edit in edits)]
    return [_compiled(edit, new) for edit, new in pairs if new]


def _compiled(edit: Edit | None, statement: ast.stmt) -> Tried:
    value = header(statement) if header(statement) is not statement else getattr(statement, "value", None)
    if not isinstance(value, ast.expr) or isinstance(statement, ast.Expr):  # a call for its effect is not made
        return Tried(edit, None, "", (ast.dump(statement),))
    targets = [statement.target] if isinstance(statement, ast.AugAssign) else getattr(statement, "targets", [])
    rest = type(statement), type(getattr(statement, "op", None)), *map(ast.unparse, targets)
    target = rest[-1] if isinstance(statement, ast.AugAssign) else ""
    for call in [node for node in ast.walk(value) if isinstance(node, ast.Call)]:  # the guard sees every call
        call.func = ast.copy_location(
            ast.Call(ast.copy_location(ast.Name(HOOK, ast.Load()), call), [call.func], []), call
        )
    return Tried(edit, compile(ast.Expression(value), "<edit>", "eval"), str(target), (rest,))


@contextmanager
def drawing_nothing(namespace: dict[str, Any]) -> Iterator[None]:
    """An edit that is evaluated may draw random numbers, and the program must go on with its own next batch."""
    values = [*namespace.values(), *getattr(namespace.get("self"), "__dict__", {}).values()]
    with ExitStack() as undoing:
        undoing.callback(random.setstate, random.getstate())
        seeded: list[Any] = [np.random, *(each for each in values if type(each) is np.random.RandomState)]
        for each in seeded:
            undoing.callback(each.set_state, each.get_state())
        for bits in (each.bit_generator for each in values if type(each) is np.random.Generator):
            undoing.callback(setattr, bits, "state", bits.state)
        yield


def run_each(tried: list[Tried], namespace: dict[str, Any]) -> list[Tried]:
    """Without those that fail, or that blow an array up, as a column times a row of all the examples does."""
    found, largest = [], inf
    for each in tried:
        try:
            value: Any = each.value and eval(each.value, namespace)
            if each.target and isinstance(old := evaluated(each.target, namespace), np.ndarray):
                np.broadcast_to(value, old.shape)
            held = None if isinstance(value, np.ndarray) else getattr(value, "__dict__", None)  # as an engine's value
            array = np.asarray(numbers_in(value))
            if each.edit is None:
                largest = MAX_GROWTH * max(array.size, MAX_ENTRIES)
            elif array.size > largest:
                continue
            shares = [proportions(array) if array.size > 1 else -abs(array.item())] if array.dtype.kind == "f" else []
            is_flat = each.is_flat and bool(shares) and array.size > 1 and is_same(array, array.flat[0])
            outcomes = (*each.outcomes, _digest(held or value))
            found.append(replace(each, outcomes=outcomes, proportions=(*each.proportions, *shares), is_flat=is_flat))
        except Exception:
            continue
    return found


@np.errstate(all="ignore")
def proportions(values: Array) -> float:
    """A number that no factor, order or added zero changes. 0 if there are too few entries to tell by."""
    sizes = np.abs(values).ravel()
    found = float(sizes @ sizes / sizes.sum() ** 2)
    return found if 0 < found < 1 else 0.0


def sample(values: Any) -> Array:
    """Flat, and of a large array only some entries."""
    return np.ravel(values)[sampled(np.size(values))]


def sampled(size: int) -> slice:
    return slice(None, None, size // MAX_ENTRIES | 1)


def _digest(value: Any) -> object:
    if type(value) in (int, float):
        return f"{value:.7g}"
    if isinstance(value, np.ndarray | np.generic | int | float) and np.asarray(value).dtype != object:
        return np.shape(value), hash(np.asarray(value, np.float32).tobytes())
    if isinstance(value, dict):
        return tuple(map(_digest, value.values()))
    if isinstance(value, list | tuple | range | Iterator):  # a list times a number may be very long
        return length_hint(value), *map(_digest, islice(value, MAX_ITEMS))
    return type(value)


def distinct(tried: list[Tried]) -> list[tuple[Edit, list[float]]]:
    """Each edit with the proportions of the values that it gives, and that the statement as it stands does not."""
    cheapest: dict[object, Tried] = {}
    was_flat = any(each.is_flat for each in tried if each.edit is None)
    for each in tried:
        if was_flat or not each.is_flat or (each.edit and "_like(" in each.edit.text):  # nobody writes 1 as a + (1 − a)
            first = cheapest.setdefault(each.outcomes, each)
            if first.edit and each.edit and each.edit.removes and not first.edit.removes:  # nor a factor of 1 at all
                cheapest[each.outcomes] = replace(each, edit=replace(each.edit, cost=first.edit.cost))
    own = {f"{share:.9g}" for each in tried if each.edit is None for share in each.proportions}
    new = ((each.edit, [s for s in each.proportions if s and f"{s:.9g}" not in own]) for each in cheapest.values())
    return [(edit, shares) for edit, shares in new if edit]
