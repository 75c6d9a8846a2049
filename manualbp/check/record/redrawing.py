"""Random weights that make each z about 1, so that no unit is saturated, and none is so near 0 as to look linear."""

from math import sqrt

import numpy as np

from manualbp.arrays import Array
from manualbp.check.record.tape import PRODUCTS, Node, Operand, Tape


class Redrawer:
    def __init__(self, tape: Tape, seed: int) -> None:
        self.tape = tape
        self._gains: dict[int, float] = {}  # how much a product has magnified a node
        self._inherited: dict[int, float] = {}
        self._random = np.random.default_rng(seed)

    def note(self, node: Node) -> None:
        if node.name not in PRODUCTS or len(node.operands) != 2:
            return
        a, b = node.operands
        terms = max(a.size, b.size) if node.name == "multiply" else sqrt(a.size * b.size / max(node.size, 1))
        for one, other in ((a, b), (b, a)):
            gain = self._magnitude(other) * sqrt(min(terms, one.size))
            for maker in one.nodes:
                known = self._gains.get(maker, 0)
                is_read_whole = one.size >= self.tape.nodes[maker].size  # then a second read is the backward pass's
                self._gains[maker] = known if known and is_read_whole else max(gain, known)

    def was_multiplied(self, node: int) -> bool:
        return node in self._gains

    def draw(self, node: Node, old: int | None, new: int) -> Array:
        """`old` is the parameter's value before this update, and `new` the node that the draw will be."""
        gain = sqrt(max(node.shape, default=1))
        if old is not None:
            gain = max(self._gains.get(old, 0), self._inherited.get(old, 0) / 2)
        gain = self._inherited[new] = gain if np.isfinite(gain) else 1.0
        drawn = self._random.uniform(-0.8, 0.8, node.size)
        return np.asarray((drawn + np.copysign(0.2, drawn)) / max(gain, 1))

    def _magnitude(self, operand: Operand) -> float:
        value = self.tape.nodes[operand.nodes[-1]].value if operand.nodes else None
        if value is None or not value.size:
            return 1.0
        if value.size == 1:
            return abs(float(value[0]))
        sample = value[:: (value.size // 1000) | 1].astype(float)
        return sqrt(sample @ sample / sample.size)
