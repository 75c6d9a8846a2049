"""Write nodes on a tape, each with the place in the user's code that made it."""

import linecache
import sys
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from math import prod
from types import CodeType, FrameType
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.record.names import names_of_weights
from manualbp.check.record.pacing import Pacer
from manualbp.check.record.tape import CONSTANT, GIVEN, LOST, REDRAWN, Frame, Ids, Node, Operand, Tape
from manualbp.check.source.code import is_users
from manualbp.check.source.files import text_of
from manualbp.check.source.reachable import users_frames

MAX_KEPT = 250_000  # entries of a result that the replay can compute again
MAX_NUMBERS = 2000
MAX_NAMINGS = 4  # for each line that updates
SAMPLE = 4096  # entries by which a large constant is known again
NO_RESULT = np.empty(0)


class Recorder:
    def __init__(self, *, one_training: bool = False, steers: bool = True, seed: int = 0) -> None:
        self.tape = Tape()
        self.pacer = Pacer(self.tape, one_training, steers, seed)
        self.lock = threading.RLock()  # programs train in threads
        self.open = True
        self.fills_gaps = False  # whether a NaN in an array becomes 0, so that there are steps to judge
        self.below: FrameType | None = None  # the frames from here outwards called the checker, and are no site
        self._sites: dict[tuple[object, ...], int] = {}
        self._spots: dict[int, tuple[CodeType, list[int]]] = {}  # by the id of a function's code, which is kept alive
        self._numbers: Counter[int] = Counter()
        self._namings: Counter[int] = Counter()
        self._constants: dict[object, int] = {}
        self.constant(0.0)  # so np.pad and np.diag, which fill with zeros, fill ids with the id of zero

    def write(self, name: str, operands: Sequence[Operand], arguments: str, value: Any) -> tuple[Any, Ids | int]:
        """The value that the program is to go on with, and its ids."""
        if self.fills_gaps and isinstance(value, np.ndarray) and np.isnan(value).any():
            value = np.nan_to_num(value)
        shape = getattr(value, "shape", ())
        is_kept = name in GIVEN or name == LOST or prod(shape) <= MAX_KEPT
        dtype = _precision(value)
        kept = np.array(value, dtype, order="C").ravel() if is_kept else None
        with self.lock:
            index = self.tape.append(Node(name, tuple(operands), arguments, shape, self._site(name), kept, dtype))
            if (redrawn := self.pacer.after(index)) is not None:
                index += 1
                value = _like(value, redrawn)
                self.tape.nodes[index] = replace(
                    self.tape.nodes[index], value=np.array(value, dtype).ravel(), dtype=dtype
                )
                self._name_weights(self.tape.nodes[index - 1])
        start = self.tape.starts[index]
        if not isinstance(value, np.ndarray):
            return value, start
        return value, _ids_like(value, start)

    def _name_weights(self, update: Node) -> None:
        """While it is being updated, the old value still stands under its name, and so do all the others."""
        olds = [read for read in update.reads if self.tape.nodes[read].name == REDRAWN]
        if update.shape and olds and olds[0] not in self.tape.names and self._namings[update.site] < MAX_NAMINGS:
            self._namings[update.site] += 1
            frames = users_frames(sys._getframe())
            self.tape.names |= names_of_weights(self.tape, frames[: len(frames) - len(users_frames(self.below))])

    def mark(self, name: str, operands: Sequence[Operand]) -> None:
        """Note that these values were used for something that has no ids."""
        if self.open and operands:
            self.write(name, operands, "", NO_RESULT)

    def is_making_data(self, name: str) -> bool:
        """Whether this line has made so many single numbers that they are not worth a node each.

        If they are weights after all, they are traced from their first update on.
        """
        with self.lock:
            site = self._site(name)
            self._numbers[site] += 1
            return self._numbers[site] > MAX_NUMBERS

    def constant(self, value: Any) -> Operand:
        """Data are read in every step, and are kept once."""
        if isinstance(value, int | float):
            return self._constant(value, np.array(float(value)))
        array = np.asarray(value)
        if array.size <= SAMPLE:
            return self._constant((array.shape, array.dtype.char, array.tobytes()), array)
        if array.flags.f_contiguous and not array.flags.c_contiguous:
            kept = self.constant(array.T)
            return Operand(kept.shape[::-1], kept.nodes, kept.first, kept.strides[::-1])
        sample = array.flat[:: (array.size // SAMPLE) | 1].tobytes()
        return self._constant((array.shape, sample, array.sum(axis=-1).tobytes()), array)

    def _constant(self, key: object, array: Array) -> Operand:
        with self.lock:
            if key not in self._constants:
                is_narrow_data = array.size > MAX_KEPT and array.dtype.kind in "biu"
                value = np.array(array, None if is_narrow_data else _precision(array), order="C").ravel()
                node = Node(CONSTANT, (), "", array.shape, self._site(CONSTANT), value, _precision(array))
                self._constants[key] = self.tape.append(node)
            return self.tape.whole(self._constants[key])

    def _site(self, name: str) -> int:
        stack, spots = [], []
        frame: FrameType | None = sys._getframe(2)
        # Our own frames are passed by their globals, since each look at a frame's code wakes the guard's audit hook.
        while frame and frame is not self.below and frame.f_globals.get("__package__") == __package__:
            frame = frame.f_back
        while frame and frame is not self.below:
            code = frame.f_code
            known = self._spots.get(id(code)) or self._spots.setdefault(id(code), (code, _spots(code)))
            if known[1]:
                stack.append(frame)
                spots.append(known[1][frame.f_lasti // 2])
            frame = frame.f_back
        key = (name, *spots)
        if key not in self._sites:
            self._sites[key] = len(self.tape.sites)
            self.tape.sites.append(tuple(map(_described, reversed(stack))))
            for label in {each.f_code.co_filename for each in stack} - self.tape.sources.keys():
                self.tape.sources[label] = text_of(label)
        return self._sites[key]


def _precision(value: Any) -> str:
    """Whole numbers count as float64."""
    dtype = getattr(value, "dtype", None)
    return dtype.char if dtype is not None and dtype.char in "ef" else "d"


def _spots(code: CodeType) -> list[int]:
    """A number for the piece of source text behind each instruction; none if the code is not the user's.

    The instruction itself will not do: Python makes a call from another one once it has run a few times.
    """
    return [hash((id(code), *span)) for span in code.co_positions()] if is_users(code.co_filename) else []


def _described(frame: FrameType) -> Frame:
    code = frame.f_code
    names = [name for name in code.co_qualname.split(".") if not name.startswith("<")]
    text = linecache.getline(code.co_filename, frame.f_lineno).strip()
    line, end_line, column, end_column = next(islice(code.co_positions(), frame.f_lasti // 2, None))
    span = (line or 0, end_line or 0, column or 0, end_column or 0)
    return Frame(code.co_filename, frame.f_lineno, names[-1] if names else "", text, code.co_firstlineno, span)


def _like(value: Any, redrawn: Array) -> Any:
    if not isinstance(value, np.ndarray):
        return type(value)(redrawn[0])
    same = np.empty_like(value)
    same[...] = redrawn.reshape(value.shape)
    return same


def _ids_like(value: Array, start: int) -> Ids:
    """Laid out in memory as the values are, so that a reshape is a view of both or of neither."""
    if type(value) is np.ndarray and value.flags.c_contiguous and value.size <= MAX_KEPT:
        return np.arange(start, start + value.size).reshape(value.shape)
    ids: Ids = np.empty_like(value, np.int64 if value.size <= MAX_KEPT else np.int32)
    ids[...] = np.arange(start, start + value.size, dtype=ids.dtype).reshape(value.shape)
    return ids
