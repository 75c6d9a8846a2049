"""Find the operation at which a backward pass leaves JAX's.

JAX has the true derivative by every value of the forward pass, and each operand's share of it. Right code computes
these one after another, up to a factor. So the fault is in the earliest result that is none of them and leads to none.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.ids import Sums, summed_to
from manualbp.check.compare.replay import Replay
from manualbp.check.compare.tolerances import ROUNDING, is_same


@dataclass(frozen=True, eq=False)
class Truth:
    values: Array
    node: int  # of the forward pass
    is_of_weights: bool = False
    is_a_part: bool = False  # of an adjoint, to which other ways from the loss add theirs


@dataclass(frozen=True, eq=False)
class Match:
    truth: Truth
    factor: float


def truths(replay: Replay, forward: set[int], adjoint: Sums, weights: set[int]) -> Iterator[Truth]:
    for index in sorted(forward - weights, reverse=True):
        node = replay.tape.nodes[index]
        yield Truth(adjoint.of(index), index)
        wanted = tuple(i for i, operand in enumerate(node.operands) if not forward.isdisjoint(operand.nodes))
        shares = replay.shares(index, adjoint.of(index), wanted) if wanted and node.size else []
        for i, share in zip(wanted, shares, strict=False):
            operand = node.operands[i]
            is_of_weights = weights.issuperset(operand.nodes) and node.name != "add"
            is_a_part = share.size == operand.size > 1 and not is_same(share.ravel(), adjoint.at(operand).ravel())
            yield Truth(share.ravel(), operand.nodes[0], is_of_weights, is_a_part)
            if share.size != operand.size:
                yield Truth(summed_to(node, operand, share).ravel(), operand.nodes[0], is_of_weights)
            if operand.size > 1:
                yield Truth(adjoint.at(operand).ravel(), operand.nodes[0], is_of_weights)


def fingerprint(values: Array) -> tuple[float, float, float, float]:
    """Two numbers that no factor, order or added zero changes; the size; and a sum that has the sign."""
    sizes = np.abs(values)
    total = float(sizes.sum())
    shares = sizes / total
    return float(shares @ shares), float(shares.max()), total, float(values @ shares)


@dataclass(frozen=True, eq=False)
class Truths:
    """An array is known by its proportions. A single number has none, so it is tried with each likely factor."""

    every: list[Truth]
    factors: list[float]

    @cached_property
    def _arrays(self) -> list[tuple[tuple[float, float, float, float], Truth]]:
        return [(fingerprint(each.values), each) for each in self.every if np.count_nonzero(each.values) > 1]

    @cached_property
    def _numbers(self) -> tuple[list[float], list[tuple[float, Truth]]]:
        small = [each for each in self.every if each.values.size <= 1000]
        pairs = [(number, each) for each in small for number in each.values.tolist() if number]
        pairs.sort(key=lambda pair: (float(f"{abs(pair[0]):.11e}"), pair[1].is_of_weights))
        return [abs(number) for number, _ in pairs], pairs

    @np.errstate(all="ignore")
    def match(self, values: Array) -> Match | None:
        if np.count_nonzero(values) == 1:
            return self._number(float(values.sum()))
        *mine, total, signed = fingerprint(values)
        for (*theirs, their_total, their_signed), truth in self._arrays:
            if all(abs(a - b) <= ROUNDING * b for a, b in zip(mine, theirs, strict=True)):
                return Match(truth, total / their_total * np.sign(signed * their_signed))
        return None

    def _number(self, number: float) -> Match | None:
        sizes, pairs = self._numbers
        within = ROUNDING / 1000  # among thousands of numbers, one may be near by chance
        for factor in self.factors:
            wanted = abs(number) / factor
            at = bisect_left(sizes, wanted * (1 - within))
            if at < len(sizes) and sizes[at] <= wanted * (1 + within):
                return Match(pairs[at][1], number / pairs[at][0])
        return None


def likely_factors(rates: Iterable[float], counts: Iterable[int]) -> list[float]:
    """A 2 or a ½, a mean over the outputs or the examples, and the learning rate."""
    sizes = [1.0, *(size for count in counts if count > 1 for size in (count, 1 / count))]
    return list(dict.fromkeys(r * n * k for r in (1.0, *map(abs, rates)) if r for n in sizes for k in (1, 2, 0.5)))


@dataclass(frozen=True, eq=False)
class Trail:
    matches: dict[int, Match]  # in the order of the tape
    first_wrong: int | None
    last_right: int | None  # before that


def matched(replay: Replay, nodes: set[int], known: Truths) -> dict[int, Match]:
    telling = (index for index in sorted(nodes) if replay.value(index).any())
    return {index: match for index in telling if (match := known.match(replay.value(index)))}


def trail(replay: Replay, backward: set[int], right: dict[int, Match]) -> Trail:
    """`backward` holds the nodes that carry the error towards a gradient that is wrong."""
    tape = replay.tape
    telling = [index for index in sorted(backward) if replay.value(index).any()]
    matches = {index: right[index] for index in telling if index in right}
    innocent = tape.ancestors(set(matches), since=min(backward, default=0))
    first_wrong = next((index for index in telling if index not in innocent), None)
    before = tape.ancestors({first_wrong}, since=min(backward)) if first_wrong is not None else set(matches)
    return Trail(matches, first_wrong, max(before.intersection(matches), default=None))
