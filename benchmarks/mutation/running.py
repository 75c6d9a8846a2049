"""Run a program for a few steps, each from weights of our choosing, and note what it does.

Its comments "# One step" and "# Update" become calls to us. Nothing else is changed, and nothing is traced.
"""

import re
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np

from benchmarks.mutation.programs import Program

Arrays = list[np.ndarray]  # one flat array for each of the program's
MOST_SECONDS = 3  # of processor time, a hundred times what a right program takes


class Crashed(Exception):
    pass


class Grew(Exception):
    """An array of weights has changed its size."""


class _Enough(BaseException):
    pass


@dataclass(frozen=True)
class Run:
    """Each field has an item for each step."""

    weights: list[Arrays] = field(default_factory=list)  # before it
    steps: list[Arrays] = field(default_factory=list)
    gradients: list[Arrays] = field(default_factory=list)  # only if the program has an optimizer
    losses: list[float] = field(default_factory=list)


def run(program: Program, count: int, starts: Sequence[Arrays] = (), fed: Sequence[Arrays] = ()) -> Run:
    """Step t begins at `starts[t]`, and its update is given `fed[t]` for a gradient. Without them it goes its way."""
    seen = Run()

    def at_step(arrays: Iterable[Any], loss: Callable[[], float]) -> None:
        arrays = list(arrays)
        if seen.weights:
            after = _read(arrays)
            if len(after) > len(seen.weights[-1]):
                raise MemoryError("Its list of arrays grows with every step.")
            if sizes(after) != sizes(seen.weights[-1]):
                raise Grew
            seen.steps.append([new - old for new, old in zip(after, seen.weights[-1], strict=True)])
            seen.losses.append(float(np.sum(loss())))
        if len(seen.steps) == count:
            raise _Enough
        if starts:
            _write(arrays, starts[len(seen.steps)])
        seen.weights.append(_read(arrays))

    def at_update(arrays: Iterable[Any]) -> None:
        arrays = list(arrays)
        if fed:
            _write(arrays, fed[len(seen.steps)])
        seen.gradients.append(_read(arrays))

    with suppress(_Enough):
        _execute(_with_calls(program), at_step=at_step, at_update=at_update)
    if len(seen.steps) < count:
        raise Crashed(f"It ended after {len(seen.steps)} steps of {count}.")
    return seen


def run_to_the_end(program: Program) -> None:
    _execute(program.source)


def sizes(arrays: Arrays) -> list[int]:
    return [array.size for array in arrays]


def split_like(vector: np.ndarray, arrays: Arrays) -> Arrays:
    return np.split(vector, np.cumsum(sizes(arrays))[:-1])


def _with_calls(program: Program) -> str:
    source = re.sub("# One step.*", f"at_step(({program.weights}), lambda: {program.loss})", program.source)
    return re.sub("# Update.*", f"at_update(({program.gradients}))", source) if program.gradients else source


@lru_cache(maxsize=64)
def _compiled(source: str) -> CodeType:
    return compile(source, "program", "exec")


def _execute(source: str, **calls: Callable[..., None]) -> None:
    try:
        with warnings.catch_warnings(action="ignore"), _time_limit():
            exec(_compiled(source), {"__name__": "__main__", "print": lambda *_, **__: None, **calls})
    except Grew:
        raise
    except Exception as error:
        raise Crashed(repr(error)) from error


@contextmanager
def _time_limit() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise TimeoutError

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def _read(arrays: list[Any]) -> Arrays:
    return [np.array(array, dtype=float).ravel() for array in arrays]


def _write(arrays: list[Any], values: Arrays) -> None:
    for array, value in zip(arrays, values, strict=True):
        _fill(array, value.reshape(np.shape(array)))


def _fill(array: Any, value: np.ndarray) -> None:
    """In place, since the program may know an array, or a row of a list, by several names."""
    if isinstance(array, np.ndarray):
        array[...] = value
    elif value.ndim == 1:
        array[:] = value.tolist()
    else:
        for row, row_value in zip(array, value, strict=True):
            _fill(row, row_value)
