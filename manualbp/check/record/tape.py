"""The record of a program's arithmetic.

Every number that the program computes has an id, and each operation's results take the next ids in a row. An operand is
an array of ids. So slices, transposes and writes through views need no record: they only rearrange ids.
"""

import json
import mmap
import os
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import lru_cache, partial
from math import prod
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from manualbp.arrays import Array

Ids = NDArray[np.signedinteger[Any]]
FEW = 200  # ids, which plain Python looks through faster than NumPy
MAX_READ = 16 * 2**20  # bytes
TAPE_FILE = "tape"  # in the child's scratch folder
FULL, TOO_LARGE = "full", "too large"  # why a tape may end before its program does

# Nodes that are no operation of NumPy's.
CONSTANT = "constant"  # a literal, or an array that was not traced
SOURCE = "source"  # an array or a number that the program made from nothing that is traced
RANDOM = "random"  # a source that came from a random generator
REDRAWN = "redrawn"  # a random value, put in the place of the node before it
LOST = "lost"  # what came back from code that the tape cannot follow
ESCAPE = "escape"  # its operands went into such code, and what became of them is unknown
DECIDED = "decided"  # a mask, an index or a branch was chosen by the values of its operands
SAMPLED = "sampled"  # its operands were the parameters of a random draw, as p is in rng.choice(n, p=p)
MARKS = {ESCAPE, DECIDED, SAMPLED}  # they have no result
GIVEN = {CONSTANT, SOURCE, RANDOM, REDRAWN}

PRODUCTS = {
    *("multiply", "matmul", "dot", "vdot", "inner", "outer", "tensordot", "einsum", "kron"),
    *("convolve", "correlate", "signal.convolve", "signal.correlate", "signal.convolve2d", "signal.correlate2d"),
}


@dataclass(frozen=True, slots=True, eq=False)
class Operand:
    """Evenly spaced ids, as most are, are kept as `first` and `strides`. Any others are `listed`."""

    shape: tuple[int, ...]
    nodes: tuple[int, ...]  # that made them
    first: int
    strides: tuple[int, ...] = ()
    listed: Ids | None = None

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def ids(self) -> Ids:
        if self.listed is not None:
            return self.listed
        ids = np.array(self.first)
        for length, stride in zip(self.shape, self.strides, strict=True):
            ids = ids[..., None] + stride * np.arange(length)
        return ids


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    name: str
    operands: tuple[Operand, ...]
    arguments: str  # JSON of the call's arguments, with {"operand": i} for each; empty if it works entry by entry
    shape: tuple[int, ...]
    site: int
    value: Array | None  # flat. A large result is left out, and computed again. Large data keep their own type
    dtype: str = "d"  # in which the program had the result, as "d", "f" for float32 or "e" for float16

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def reads(self) -> list[int]:
        return [node for operand in self.operands for node in operand.nodes]


@dataclass(frozen=True)
class Frame:
    label: str  # of the file or the cell
    line: int
    function: str
    code: str
    start: int  # the function's first line
    span: tuple[int, int, int, int] = field(default=(0, 0, 0, 0), compare=False)  # line, end line, column, end column


@dataclass(eq=False)
class Tape:
    nodes: list[Node] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])  # each node's first id, and then the next free one
    sites: list[tuple[Frame, ...]] = field(default_factory=list)  # call stacks, outermost first, in order of first use
    updates: set[int] = field(default_factory=set)  # the sites whose results are new values of parameters
    by_chance: set[int] = field(default_factory=set)  # the nodes that depend on a random number, as weights do
    sources: dict[str, str] = field(default_factory=dict)  # the text of every file or cell in a site, by its label
    names: dict[int, str] = field(default_factory=dict)  # of some redrawn weights, by node, in the user's words

    @property
    def texts(self) -> dict[str, str]:
        """The sources that have any text, and so can be edited."""
        return {label: text for label, text in self.sources.items() if text}

    def append(self, node: Node) -> int:
        if node.name in (RANDOM, REDRAWN) or not self.by_chance.isdisjoint(node.reads):
            self.by_chance.add(len(self.nodes))
        self.nodes.append(node)
        self.starts.append(self.starts[-1] + node.size)
        return len(self.nodes) - 1

    def owner(self, number: int) -> int:
        return bisect_right(self.starts, number) - 1

    def ids(self, node: int) -> Ids:
        return np.arange(self.starts[node], self.starts[node + 1])

    def whole(self, node: int) -> Operand:
        shape = self.nodes[node].shape
        return Operand(shape, (node,), self.starts[node], _in_rows(shape))

    def operand(self, ids: Ids | int) -> Operand:
        if isinstance(ids, int):
            return Operand((), (self.owner(ids),), ids)
        ids = np.asarray(ids)
        if ids.size == 0:
            return Operand(ids.shape, (), 0, listed=ids.copy())
        first = ids.item(0)
        if ids.size <= FEW:
            numbers = ids.ravel().tolist()
            node = self.owner(first)
            if self.starts[node] <= min(numbers) and max(numbers) < self.starts[node + 1]:
                if numbers == list(range(first, first + ids.size)):
                    return Operand(ids.shape, (node,), first, _in_rows(ids.shape))
                return Operand(ids.shape, (node,), first, listed=ids.copy())
            ends = set(map(partial(bisect_right, self.starts), numbers))
            return Operand(ids.shape, tuple(sorted(end - 1 for end in ends)), first, listed=ids.copy())
        nodes = self._owners(ids)
        neighbours = np.eye(ids.ndim, dtype=int) * (np.array(ids.shape) > 1)
        spaced = Operand(ids.shape, nodes, first, tuple(int(ids[tuple(index)]) - first for index in neighbours))
        if len(nodes) == 1 and np.array_equal(spaced.ids, ids):
            return spaced
        return Operand(ids.shape, nodes, first, listed=ids.astype(np.int32))

    def _owners(self, ids: Ids) -> tuple[int, ...]:
        low, high = self.owner(int(ids.min())), self.owner(int(ids.max()))
        if low == high:
            return (low,)
        if ids.size < high - low:
            return tuple(sorted({self.owner(number) for number in ids.ravel().tolist()}))
        counts = np.bincount(np.searchsorted(self.starts[low + 1 : high + 1], ids.ravel(), side="right"))
        return tuple((low + np.flatnonzero(counts)).tolist())

    def ancestors(self, nodes: set[int], since: int = 0) -> set[int]:
        """These nodes and all that they were computed from, as far back as `since`."""
        found, waiting = set(nodes), list(nodes)
        while waiting:
            for node in self.nodes[waiting.pop()].reads:
                if node >= since and node not in found:
                    found.add(node)
                    waiting.append(node)
        return found

    def descendants(self, nodes: set[int], among: list[int] | range) -> set[int]:
        """These nodes and all of `among`, which is in order, that were computed from them."""
        found = set(nodes)
        for node in among:
            if not found.isdisjoint(self.nodes[node].reads):
                found.add(node)
        return found


@lru_cache(1024)
def _in_rows(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


def save(tape: Tape, file: IO[bytes]) -> None:
    """One line of JSON, and then the arrays' bytes. It is no pickle, since the user's code could have written it."""
    arrays: list[NDArray[Any]] = []

    def kept(array: NDArray[Any] | None) -> str | None:
        if array is None:
            return None
        arrays.append(array)
        return array.dtype.char

    def listed(node: Node) -> list[object]:
        operands = [[each.shape, each.nodes, each.first, each.strides, kept(each.listed)] for each in node.operands]
        return [node.name, operands, node.arguments, node.shape, node.site, kept(node.value), node.dtype]

    nodes = [listed(node) for node in tape.nodes]
    sites = [[list(vars(frame).values()) for frame in site] for site in tape.sites]
    file.write(json.dumps([nodes, sites, sorted(tape.updates), tape.sources, [*tape.names.items()]]).encode() + b"\n")
    for array in arrays:
        file.write(bytes(-file.tell() % array.itemsize))
        file.write(np.ascontiguousarray(array).ravel().data)


def saved_in(folder: Path, tape: Tape) -> str:
    """The name of a new file there that holds it."""
    with NamedTemporaryFile(dir=folder, delete=False) as file:
        save(tape, file)
    return Path(file.name).name


def load(file: IO[bytes], *, may_map: bool = True) -> Tape:
    """Large files are mapped, so nothing may write to this one any more. Windows could not delete a mapped file."""
    header = file.readline()
    is_mapped = may_map and os.name != "nt" and file.seek(0, os.SEEK_END) > MAX_READ
    file.seek(0)
    contents = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_mapped else file.read()
    offset = len(header)

    def array(kind: str | None, shape: list[int]) -> Any:
        nonlocal offset
        if kind is None:
            return None
        offset += -offset % np.dtype(kind).itemsize
        found = np.frombuffer(contents, kind, prod(shape), offset)
        offset += found.nbytes
        return found.reshape(shape)

    def frame(label: str, line: int, function: str, code: str, start: int, span: Any) -> Frame:
        return Frame(label, line, function, code, start, tuple(span))

    nodes, sites, updates, sources, names = json.loads(header)
    tape = Tape(sites=[tuple(frame(*each) for each in site) for site in sites], updates=set(updates), sources=sources)
    tape.names = dict(names)
    for name, fields, arguments, shape, site, kind, dtype in nodes:
        operands = [Operand(tuple(s), tuple(n), first, tuple(by), array(k, s)) for s, n, first, by, k in fields]
        tape.append(Node(name, tuple(operands), arguments, tuple(shape), site, array(kind, [prod(shape)]), dtype))
    return tape
