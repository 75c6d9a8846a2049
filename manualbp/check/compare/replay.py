"""The tape's values, and JAX's derivatives of any of them by all that came before."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import as_strided

from manualbp.arrays import Array
from manualbp.check.record.tape import GIVEN, LOST, Ids, Node, Operand, Tape
from manualbp.verify import operations

SAME = 1e-8  # as a share of the largest entry: how near JAX's value must be to the recorded one


class Broken(Exception):
    """The tape cannot be followed through this node."""

    def __init__(self, node: int, why: str) -> None:
        super().__init__(why)
        self.node = node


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


def _gathered(tape: Tape, flat_of: Callable[[int], Array], operand: Operand) -> Array:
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
        return _gathered(self.tape, self.of, operand)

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


@dataclass(eq=False)
class Replay:
    tape: Tape
    _large: dict[int, Array] = field(default_factory=dict)  # the values that the tape left out
    _slopes: dict[int, list[Array]] = field(default_factory=dict)
    _confirmed: set[int] = field(default_factory=set)

    def value(self, index: int) -> Array:
        """Flat."""
        node = self.tape.nodes[index]
        if node.value is not None:
            return node.value
        if index not in self._large:
            self._large[index] = self._computed(index)
        return self._large[index]

    def at(self, operand: Operand) -> Array:
        return _gathered(self.tape, self.value, operand)

    def spread(self, node: Node, operand: Operand) -> Array:
        """An operand of an entrywise node, with one entry for each of the node's."""
        values = self.at(operand)
        return values.ravel() if operand.size == node.size else np.broadcast_to(values, node.shape).ravel()

    def release(self) -> None:
        """Give back the memory of large values. They are computed again if they are needed."""
        self._large.clear()

    def confirm(self, nodes: Collection[int]) -> None:
        """Raises Broken unless JAX, from each node's operands, gets the value that the program got."""
        batches: dict[tuple[str, int], list[int]] = defaultdict(list)
        for index in sorted(set(nodes) - self._confirmed):
            node = self.tape.nodes[index]
            if node.name == LOST:
                raise Broken(index, "its result comes from code that cannot be followed")
            if node.name in GIVEN or node.value is None or not node.size:
                continue
            if node.arguments:
                self._compare(index, self._computed(index))
            else:
                batches[node.name, len(node.operands)].append(index)
        for batch in batches.values():
            values, slopes = self._entrywise(batch)
            ends = np.cumsum([self.tape.nodes[index].size for index in batch]).tolist()
            is_close = np.isclose(values, np.concatenate([self.value(index) for index in batch]), rtol=SAME, atol=0)
            for index, start, end in zip(batch, [0, *ends], ends, strict=False):
                self._slopes[index] = [slope[start:end] for slope in slopes]
                if not is_close[start:end].all():
                    self._compare(index, values[start:end])
        self._confirmed.update(nodes)

    def _compare(self, index: int, replayed: Array) -> None:
        recorded = self.value(index)
        operands = [np.abs(self.at(operand)).max(initial=0) for operand in self.tape.nodes[index].operands]
        largest = max(np.abs(recorded).max(), 1e-4 * np.nan_to_num(min(operands), posinf=0))  # a sum may cancel
        allowed = SAME * np.nan_to_num(largest, posinf=0) + 1e-15
        if replayed.size != recorded.size or not np.allclose(replayed, recorded, SAME, allowed, equal_nan=True):
            raise Broken(index, "what it reads was changed by code that cannot be followed")

    def _computed(self, index: int) -> Array:
        node = self.tape.nodes[index]
        if not node.arguments:
            return self._entrywise([index])[0].copy()
        try:
            return operations.value(node.name, node.arguments, [self.at(each) for each in node.operands]).ravel()
        except operations.NotInJax:
            raise Broken(index, f"JAX has no {node.name} that takes these arguments") from None

    def _entrywise(self, batch: list[int]) -> tuple[Array, list[Array]]:
        nodes = [self.tape.nodes[index] for index in batch]
        columns = zip(*([self.spread(node, operand) for operand in node.operands] for node in nodes), strict=True)
        try:
            return operations.entrywise(nodes[0].name, [np.concatenate(c) if c[1:] else c[0] for c in columns])
        except operations.NotInJax:
            raise Broken(batch[0], f"JAX has no {nodes[0].name}") from None

    @np.errstate(all="ignore")
    def shares(
        self, index: int, adjoint: Array, wanted: tuple[int, ...], instead: Mapping[int, Array] | None = None
    ) -> list[Array]:
        """What a node hands back to each wanted operand. An entrywise node's shares have the node's own size.

        `instead` puts other values in the place of a product's operands.
        """
        node = self.tape.nodes[index]
        if node.arguments:
            values = [(instead or {}).get(i, self.at(operand)) for i, operand in enumerate(node.operands)]
            try:
                return operations.pull_back(node.name, node.arguments, values, adjoint, wanted)
            except operations.NotInJax:
                raise Broken(index, f"JAX cannot differentiate {node.name}") from None
        slopes = self._slopes.get(index) or self._entrywise([index])[1]
        shares = [adjoint * slopes[i] for i in wanted]
        return shares if adjoint.all() else [np.where(adjoint == 0, 0, share) for share in shares]  # 0·∞

    def sweep(self, seeds: Iterable[tuple[Operand, Array]], through: Collection[int]) -> Sums:
        """Reverse-mode differentiation: the adjoint of each node of `through`, given those of the seeds."""
        adjoint = Sums(self.tape)
        for operand, values in seeds:
            adjoint.add(operand, values)
        for index in sorted(through, reverse=True):
            node = self.tape.nodes[index]
            if index not in adjoint.arrays or not node.size:
                continue
            wanted = tuple(i for i, each in enumerate(node.operands) if any(n in through for n in each.nodes))
            for i, share in zip(wanted, self.shares(index, adjoint.of(index), wanted) if wanted else (), strict=True):
                adjoint.add(node.operands[i], summed_to(node, node.operands[i], share))
        return adjoint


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
