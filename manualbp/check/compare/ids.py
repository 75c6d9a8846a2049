"""Read and add up numbers by their ids."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import as_strided

from manualbp.arrays import Array
from manualbp.check.record.tape import Ids, Node, Operand, Tape


def by_owner(tape: Tape, ids: Ids) -> Iterator[tuple[int, Ids | slice, Ids]]:
    """For flat ids: each node that made some, where those stand, and which of its entries they are."""
    low, high = tape.owner(int(ids.min())), tape.owner(int(ids.max()))
    if low == high:
        yield low, slice(None), ids - tape.starts[low]
        return
    order = np.argsort(ids, kind="stable")
    in_order, done = ids[order], 0
    while done < len(ids):
        node = tape.owner(int(in_order[done]))
        end = int(np.searchsorted(in_order, tape.starts[node + 1]))
        yield node, order[done:end], in_order[done:end] - tape.starts[node]
        done = end


def _view(tape: Tape, flat: Array, operand: Operand) -> Array:
    start = operand.first - tape.starts[operand.nodes[0]]
    if not operand.shape:
        return flat[start : start + 1].reshape(())
    return as_strided(flat[start:], operand.shape, [stride * flat.strides[0] for stride in operand.strides])


def gathered(tape: Tape, flat_of: Callable[[int], Array], operand: Operand) -> Array:
    if operand.listed is None:
        return _view(tape, flat_of(operand.nodes[0]), operand)
    result = np.zeros(operand.size)
    for node, where, entries in by_owner(tape, operand.listed.ravel()) if operand.size else ():
        result[where] = flat_of(node)[entries]
    return result.reshape(operand.shape)


@dataclass(eq=False)
class Sums:
    """A number for each id, which starts at 0."""

    tape: Tape
    arrays: dict[int, Array] = field(default_factory=dict)

    def of(self, node: int) -> Array:
        if node not in self.arrays:
            self.arrays[node] = np.zeros(self.tape.nodes[node].size)
        return self.arrays[node]

    def at(self, operand: Operand) -> Array:
        return gathered(self.tape, self.of, operand)

    def joined(self, nodes: Iterable[int]) -> Array:
        return np.concatenate([self.of(node) for node in nodes])

    def add(self, operand: Operand, values: Array) -> None:
        if operand.listed is None and _has_no_repeats(operand):
            _view(self.tape, self.of(operand.nodes[0]), operand)[...] += values.reshape(operand.shape)
        elif operand.size:
            self.add_at(operand.ids.ravel(), values.ravel())

    def add_at(self, ids: Ids, values: Array) -> None:
        for node, where, entries in by_owner(self.tape, ids):
            np.add.at(self.of(node), entries, values[where])


def _has_no_repeats(operand: Operand) -> bool:
    reach = 0
    for stride, length in sorted((abs(s), n) for s, n in zip(operand.strides, operand.shape, strict=True) if n > 1):
        if stride <= reach:
            return False
        reach += stride * (length - 1)
    return True


def summed_to(node: Node, operand: Operand, share: Array) -> Array:
    """An operand that was broadcast collects the shares of all its copies."""
    if share.size == operand.size:
        return share
    padded = (1,) * (len(node.shape) - len(operand.shape)) + operand.shape
    return np.asarray(share.reshape(node.shape).sum(tuple(axis for axis, length in enumerate(padded) if length == 1)))


def operand_ids(node: Node, operand: Operand, entries: Ids) -> Ids:
    """The ids that these entries of an entrywise node were made from."""
    ids = operand.ids
    return (ids if operand.size == node.size else np.broadcast_to(ids, node.shape)).ravel()[entries]
