"""The tape's values, as they were or with some of them overridden, and JAX's derivatives of any of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.ids import Sums, gathered, summed_to
from manualbp.check.compare.tolerances import PLAINLY, ROUNDING
from manualbp.check.record.tape import GIVEN, LOST, MARKS, Node, Operand, Tape
from manualbp.verify import operations

SUMS, CLIPS = ("add", "subtract"), ("clip", "minimum", "maximum")
Seeds = Sequence[tuple[Operand, Array]]  # a number's derivative by the values that it is made of


class Broken(Exception):
    """The tape cannot be followed through this node."""

    def __init__(self, node: int, why: str) -> None:
        super().__init__(why)
        self.node = node


@np.errstate(all="ignore")
def entrywise_value(name: str, operands: Sequence[Array]) -> Array:
    """NumPy's where it has one, since that is quicker for few entries. Derivatives always come from JAX."""
    function = getattr(np, name, None)
    if isinstance(function, np.ufunc) and function.nin == len(operands):
        return np.asarray(function(*operands), float)
    return operations.entrywise(name, operands)[0]


@dataclass(eq=False)
class Replay:
    tape: Tape
    afresh: Collection[int] = ()  # nodes that are computed again, in float64, and not read from the tape
    overridden: Mapping[int, Array] = field(default_factory=dict)
    has_epsilons: bool = True  # without, a tiny constant that one of `afresh` adds is 0, as the ε in ln(h + ε)
    _computed: dict[int, Array] = field(default_factory=dict)
    _slopes: dict[int, list[Array]] = field(default_factory=dict)
    _confirmed: set[int] = field(default_factory=set)

    def value(self, index: int) -> Array:
        """Flat."""
        if self._is_missing(index):
            for each in self._missing_ancestors(index):
                self._computed[each] = self._from_operands(each)
        known = self.overridden.get(index, self._computed.get(index))
        return np.asarray(self.tape.nodes[index].value, float) if known is None else known

    def at(self, operand: Operand) -> Array:
        return gathered(self.tape, self.value, operand)

    def operands(self, index: int) -> list[Array]:
        """Those of an entrywise node are flat, with one entry for each of the node's."""
        node = self.tape.nodes[index]
        values = [self.at(each) for each in node.operands]
        for position in () if self.has_epsilons else self.epsilons(index):
            values[position] = np.round(values[position])
        return values if node.arguments else [spread(node, each) for each in values]

    def epsilons(self, index: int) -> list[int]:
        """Which terms or bounds of this node are constants that are nearly whole numbers, as 1e-8 and 1.00001 are."""
        node = self.tape.nodes[index]
        given = enumerate(node.operands) if node.name in (*SUMS, *CLIPS) else ()
        numbers = {i: self.at(each).item() for i, each in given if each.size == 1 and each.nodes[0] not in self.afresh}
        return [
            i for i, number in numbers.items() if np.isfinite(number) and 0 < abs(number - round(number)) <= PLAINLY
        ]

    def _is_missing(self, index: int) -> bool:
        if index in self._computed or index in self.overridden:
            return False
        node = self.tape.nodes[index]
        return node.value is None or (index in self.afresh and node.name not in (*GIVEN, *MARKS, LOST))

    def _missing_ancestors(self, index: int) -> list[int]:
        found, waiting = {index}, [index]
        while waiting:
            missing = set(filter(self._is_missing, self.tape.nodes[waiting.pop()].reads)) - found
            waiting += missing
            found |= missing
        return sorted(found)

    def _from_operands(self, index: int) -> Array:
        node = self.tape.nodes[index]
        try:
            if node.arguments:
                return operations.value(node.name, node.arguments, self.operands(index)).ravel()
            return entrywise_value(node.name, self.operands(index))
        except operations.NotInJax:
            raise Broken(index, f"JAX has no {node.name} that takes these arguments") from None

    def confirm(self, nodes: Collection[int]) -> None:
        """Raises Broken unless each node's operands still give the value that the program got."""
        for index in sorted(set(nodes) - self._confirmed):
            node = self.tape.nodes[index]
            if node.name == LOST:
                raise Broken(index, "its result comes from code that cannot be followed")
            if node.name not in GIVEN and node.value is not None and node.size and not self._is_as_recorded(index):
                raise Broken(index, "what it reads was changed by code that cannot be followed")
            self._confirmed.add(index)

    def _is_as_recorded(self, index: int) -> bool:
        if not any(self.tape.nodes[read].shape for read in self.tape.nodes[index].reads):
            return True  # a single number cannot be written to
        recorded, replayed = self.value(index), self._from_operands(index)
        if np.array_equal(recorded, replayed):
            return True
        share = max(ROUNDING, 100 * float(np.finfo(self.tape.nodes[index].dtype).eps))
        smallest_operand = min(np.abs(each).max(initial=0) for each in self.operands(index))  # a sum may cancel
        allowed = share * np.nan_to_num(max(np.abs(recorded).max(), smallest_operand), posinf=0)
        return replayed.size == recorded.size and np.allclose(replayed, recorded, 0, allowed, equal_nan=True)

    def sweep(self, seeds: Seeds, through: Collection[int], stops: Collection[int] = ()) -> Sums:
        """Reverse-mode differentiation: the adjoint of each node of `through`. The `stops` hand nothing on."""
        self._find_slopes(through)
        adjoint = Sums(self.tape)
        for operand, values in seeds:
            adjoint.add(operand, values)
        for index in sorted(through, reverse=True):
            node = self.tape.nodes[index]
            if index not in adjoint.arrays or index in stops or not node.size:
                continue
            wanted = tuple(i for i, each in enumerate(node.operands) if any(n in through for n in each.nodes))
            for i, share in zip(wanted, self.shares(index, adjoint.of(index), wanted) if wanted else (), strict=True):
                adjoint.add(node.operands[i], summed_to(node, node.operands[i], share))
        return adjoint

    @np.errstate(all="ignore")
    def shares(
        self, index: int, adjoint: Array, wanted: tuple[int, ...], instead: Mapping[int, Array] | None = None
    ) -> list[Array]:
        """What a node hands back to each wanted operand. An entrywise node's shares have the node's own size.

        `instead` puts other values in the place of a product's operands.
        """
        node = self.tape.nodes[index]
        if node.arguments:
            values = [(instead or {}).get(i, each) for i, each in enumerate(self.operands(index))]
            try:
                return operations.pull_back(node.name, node.arguments, values, adjoint, wanted)
            except operations.NotInJax:
                raise Broken(index, f"JAX cannot differentiate {node.name}") from None
        self._find_slopes([index])
        shares = [adjoint * self._slopes[index][i] for i in wanted]
        return shares if adjoint.all() else [np.where(adjoint == 0, 0, share) for share in shares]  # 0·∞

    def _find_slopes(self, nodes: Iterable[int]) -> None:
        """JAX is asked once for each function, however many single numbers the program has put through it."""
        batches: dict[tuple[str, int], list[int]] = defaultdict(list)
        for index in nodes:
            node = self.tape.nodes[index]
            if index not in self._slopes and node.operands and node.size and not node.arguments:
                batches[node.name, len(node.operands)].append(index)
        for (name, _), batch in batches.items():
            columns = [np.concatenate(column) for column in zip(*map(self.operands, batch), strict=True)]
            try:
                slopes = operations.entrywise(name, columns)[1]
            except operations.NotInJax:
                raise Broken(batch[0], f"JAX has no {name}") from None
            ends = np.cumsum([self.tape.nodes[index].size for index in batch]).tolist()
            for index, start, end in zip(batch, [0, *ends], ends, strict=False):
                self._slopes[index] = [slope[start:end] for slope in slopes]

    def release(self) -> None:
        """Give back the memory of all that was computed. It is computed again if it is needed."""
        self._computed.clear()
        self._slopes.clear()


def spread(node: Node, values: Array) -> Array:
    """An operand of an entrywise node, with one entry for each of the node's."""
    return values.ravel() if values.size == node.size else np.broadcast_to(values, node.shape).ravel()
