"""Steer a program that is seen to train: give it good weights after each update, and cut its loops short."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.record import chains
from manualbp.check.record.tape import PRODUCTS, REDRAWN, Node, Operand, Tape

MAX_NODES = 600_000
MAX_ENTRIES, MAX_KEPT_ENTRIES = 1_500_000_000, 120_000_000
# Between two updates, once a training has been seen: within its loop, where a loss may yet come, and after it.
MAX_NODES_FOR_A_LOSS, MAX_IDLE_NODES = 200_000, 30_000
MAX_TRAININGS = 12
MAX_LINKS = 500  # updates of one parameter, where no loop could be cut short
# A step is watched this often, unless the training has taken the nodes or the entries beside it.
STEPS, ENOUGH_NODES, ENOUGH_ENTRIES = 12, 30_000, 30_000_000
FEWEST_STEPS = 4


class Enough(BaseException):
    """Ends the program. `except Exception` does not catch it."""


@dataclass(eq=False)
class Loop:
    start: int  # the length of the tape as the loop began
    turn_start: int
    trains: bool = False  # whether a turn has stepped what an earlier turn stepped


class Pacer:
    def __init__(self, tape: Tape, one_training: bool, steers: bool) -> None:
        self.tape = tape
        self.one_training = one_training
        self.steers = steers
        self.loops: list[Loop] = []
        self.trainings = 0
        self.last_update: tuple[int, float] | None = None  # its node, and its time
        self._kept = 0  # entries whose values the tape holds
        self._steps = 0  # of the training that is under way
        self._began = 0  # its first node
        self._has_enough = False
        self._is_heavy = False  # then no more steps are taken, and the run only looks on for a loss
        self._counts: Counter[int] = Counter()
        self._next_look: dict[int, float] = {}
        self._impostors: set[int] = set()
        self._turns: dict[int, int] = {}  # how many steps lie behind each redrawn value
        self._links: dict[int, int] = {}  # and how many updates
        self._gains: dict[int, float] = {}  # how much a product has magnified a node
        self._inherited: dict[int, float] = {}
        self._random = np.random.default_rng(0)

    def after(self, index: int) -> Array | None:
        """If this node is a parameter's new value, the random one that follows it on the tape and takes its place."""
        node = self.tape.nodes[index]
        self._keep_to_budget(index)
        if not self.steers:
            return None
        if node.name in PRODUCTS and len(node.operands) == 2:
            self._note_gains(node)
        if node.name not in chains.CARRYING:
            return None
        self._look_at(index)
        if node.site not in self.tape.updates:
            return None
        old = chains.previous(self.tape, index, self.tape.updates)
        value = self._redraw(node, old, index + 1)
        self.tape.append(Node(REDRAWN, (), "", node.shape, node.site, value))
        self._count(old, index + 1)
        return value

    def _keep_to_budget(self, index: int) -> None:
        value = self.tape.nodes[index].value
        self._kept += 0 if value is None else value.size
        idle = index - self.last_update[0] if self._has_enough and self.last_update else 0
        is_idle = idle > MAX_IDLE_NODES and (idle > MAX_NODES_FOR_A_LOSS or not self.is_in_training())
        if is_idle or index > MAX_NODES or self.tape.starts[-1] > MAX_ENTRIES or self._kept > MAX_KEPT_ENTRIES:
            raise Enough

    def is_in_training(self) -> bool:
        return self.last_update is not None and any(loop.start < self.last_update[0] for loop in self.loops[:1])

    def _look_at(self, index: int) -> None:
        """Each site is examined less often the more it has run, so the cost stays in proportion to the tape."""
        tape, site = self.tape, self.tape.nodes[index].site
        self._counts[site] += 1
        if self._counts[site] < self._next_look.get(site, 2) or site in self._impostors:
            return
        self._next_look[site] = self._counts[site] * 1.2
        old = chains.previous(tape, index, {site})
        if old is None:
            self._join_twin(index)
        elif chains.is_fed_back(tape, old, index, self._next_turn(old)):
            tape.updates.add(site)
            if impostors := chains.impostors(tape, old, index):
                self._impostors |= impostors
                tape.updates -= impostors
                self._turns.clear()
                self._steps = 0

    def _next_turn(self, node: int) -> int:
        turned = (loop.turn_start for loop in self.loops if loop.start <= node < loop.turn_start)
        return min(turned, default=len(self.tape.nodes))

    def _join_twin(self, index: int) -> None:
        """The line that steps a parameter is the same update when it is called from another place."""
        tape, node = self.tape, self.tape.nodes[index]
        old = chains.previous(tape, index, tape.updates)
        if old is None or tape.nodes[old].name != REDRAWN or tape.nodes[old - 1].name != node.name:
            return
        if tape.sites[tape.nodes[old].site][-1:] == tape.sites[node.site][-1:] and old in node.reads:
            tape.updates.add(node.site)

    def _note_gains(self, node: Node) -> None:
        a, b = node.operands
        terms = max(a.size, b.size) if node.name == "multiply" else sqrt(a.size * b.size / max(node.size, 1))
        for one, other in ((a, b), (b, a)):
            gain = self._magnitude(other) * sqrt(min(terms, one.size))
            for maker in one.nodes:
                known = self._gains.get(maker, 0)
                is_read_whole = one.size >= self.tape.nodes[maker].size  # then a second read is the backward pass's
                self._gains[maker] = known if known and is_read_whole else max(gain, known)

    def _magnitude(self, operand: Operand) -> float:
        value = self.tape.nodes[operand.nodes[-1]].value if operand.nodes else None
        if value is None or not value.size:
            return 1.0
        if value.size == 1:
            return abs(float(value[0]))
        sample = value[:: (value.size // 1000) | 1]
        return sqrt(sample @ sample / sample.size)

    def _redraw(self, node: Node, old: int | None, new: int) -> Array:
        """Weights that make each z about 1, so that no unit is saturated, and none is so near 0 as to look linear."""
        gain = sqrt(max(node.shape, default=1))
        if old is not None:
            gain = max(self._gains.get(old, 0), self._inherited.get(old, 0) / 2)
        gain = self._inherited[new] = gain if np.isfinite(gain) else 1.0
        drawn = self._random.uniform(-0.8, 0.8, node.size)
        return np.asarray((drawn + np.copysign(0.2, drawn)) / max(gain, 1))

    def _count(self, old: int | None, new: int) -> None:
        if self._is_heavy and old is not None and self._turns.get(old, 0) >= self._steps:
            raise Enough
        self.last_update = (new, time.monotonic())
        self._links[new] = self._links.get(-1 if old is None else old, 0) + 1
        if self._links[new] > MAX_LINKS:
            raise Enough
        if not any(loop.trains for loop in self.loops) and self._has_enough and old not in self._turns:
            self._begin_training(new)
        if old is None or old not in self._gains:  # a bias, or a weight that is stepped again before it is used
            self._turns[new] = self._turns.get(-1 if old is None else old, 0)
            return
        for loop in self.loops:
            loop.trains |= loop.start <= old < loop.turn_start
        self._turns[new] = self._turns.get(old, 0) + 1
        self._began = self._began or old
        if self._turns[new] > self._steps:
            self._steps = self._turns[new]
            self._note_step(new)

    def _begin_training(self, node: int) -> None:
        if self._is_heavy:
            raise Enough
        self._has_enough, self._steps, self._began = False, 0, node

    def _note_step(self, node: int) -> None:
        entries = self.tape.starts[-1] - self.tape.starts[self._began]
        is_heavy = node - self._began > ENOUGH_NODES or entries > ENOUGH_ENTRIES
        if self._steps > (FEWEST_STEPS if is_heavy else STEPS) and not self._has_enough:
            self._has_enough, self._is_heavy = True, is_heavy
            self.trainings += 1
            if self.one_training or self.trainings > MAX_TRAININGS:
                raise Enough

    def turns(self, items: Iterable[Any]) -> Iterator[Any]:
        """The items of a loop. Once it has trained enough, it skips to the turns in which a loss may be printed."""
        loop = Loop(len(self.tape.nodes), len(self.tape.nodes))
        self.loops.append(loop)
        try:
            for count, item in enumerate(items):
                if loop.trains and self._has_enough:
                    yield from _last_turns(items[count:]) if isinstance(items, range) and not self._is_heavy else ()
                    return
                loop.turn_start = len(self.tape.nodes)
                yield item
        finally:
            self.loops.remove(loop)
            if loop.trains and not any(outer.start <= loop.start for outer in self.loops):
                self._turns.clear()


def _last_turns(rest: range) -> list[int]:
    """A round number, the turn before it, and the last turn."""
    round_number = 10 ** (len(str(abs(rest[-1]))) - 1)
    return sorted({turn for turn in (round_number - 1, round_number) if turn in rest and turn > 90} | {rest[-1]})
