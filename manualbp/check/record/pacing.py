"""Steer a program, so that a short run meets every kind of step that it takes.

- Each new value of a parameter (`chains.py`) is replaced by a random one (`redrawing.py`).
- Once a training has taken some steps in a row, its loops skip to a few late turns (`loops.py`), and to the last.
- Before that, a training is not left for what its loss does at those weights.
- A long loop after a training is left. No step on redrawn weights is ever made from what such a loop gave.
- A step that is too dear, for a long loop or large arrays, ends the run. It is tried smaller (`shrinking.py`).
- The run ends when it has done too much work.

Work is counted and never timed. Its unit is one small operation.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from operator import length_hint
from typing import Any

from manualbp.arrays import Array
from manualbp.check.record import chains
from manualbp.check.record.loops import Loop
from manualbp.check.record.redrawing import Redrawer
from manualbp.check.record.shrinking import Shrinking
from manualbp.check.record.tape import DECIDED, GIVEN, PRODUCTS, REDRAWN, Node, Tape

ENTRIES_TO_A_UNIT, BYTES_TO_A_UNIT = 2000, 5000  # that are read or made, and that the tape keeps
IDLE_TURN = 0.02  # the work of a turn, besides its operations
STEPS, FEWEST_STEPS = 10, 4  # in a row, on redrawn weights: where they are cheap, and where they are not
FEWEST_TURNS = 4  # of a loop that does not train
LOOP_WORK = 30_000  # for a training's first steps, as much again for its late turns, and for any other loop
LATER_WORK = 150_000  # from one training to the next
MAX_WORK, MAX_BYTES = 600_000, 800 * 2**20
MAX_TURNS = 10**6  # that are counted, to learn a loop's length
MAX_ENTRIES = 2**31 - 1  # ids of large arrays have 32 bits


class Enough(BaseException):
    """Ends the program. `except Exception` does not catch it."""


class Pacer:
    def __init__(self, tape: Tape, one_training: bool, steers: bool, seed: int) -> None:
        self.tape = tape
        self.one_training = one_training
        self.steers = steers
        self.may_shrink = False
        self.is_too_large = False  # whether the run was ended to be tried at a smaller size
        self.shrinking: Shrinking | None = None
        self.work = 0.0
        self.max_work_untrained = float(MAX_WORK)  # until the first update is seen
        self.work_to_run_on = LOOP_WORK  # for a training whose late turns cannot be skipped to
        self.loops: list[Loop] = []  # that are running, outermost first
        self.exits: set[tuple[str, int]] = set()  # lines at which a loop that trains was left, by a break or a crash
        self._finder = chains.Finder(tape)
        self._redrawer = Redrawer(tape, seed)
        self._whole = Loop(0, 0, 0)  # the run itself, which counts the steps that are in no loop of ours
        self._ages: dict[int, int] = {}  # how many steps lie behind each redrawn value
        self._last_step = 0  # its node
        self._products: list[tuple[int, float]] = []  # of arrays since then: the longest side, and the work before it
        self._has_trained = False
        self._left: list[range] = []  # the nodes of the loops that were left since the last step
        self._max_work = float(MAX_WORK)
        self._counted = self._bytes = 0

    def after(self, index: int) -> Array | None:
        """If this node is a parameter's new value, the random one that follows it on the tape and takes its place."""
        self._count_work()
        if not self.steers:
            return None
        node = self.tape.nodes[index]
        self._redrawer.note(node)
        if self.may_shrink and node.name in PRODUCTS and node.name != "multiply":
            self._end_if_large(node)
        if self._is_drifting(index):
            for loop in self.loops:
                loop.has_schedule |= loop.start <= node.reads[0] < loop.turn_start
        impostors = len(self._finder.impostors)
        if not self._finder.is_update(index, self._next_turn):
            return None
        if len(self._finder.impostors) > impostors:  # the steps so far were disturbed
            for loop in (self._whole, *self.loops):
                loop.first_age, loop.steps = None, 0
        old = chains.previous(self.tape, index, self.tape.updates)
        self._refuse_if_cut(index, old)
        value = self._redrawer.draw(node, old, index + 1)
        self.tape.append(Node(REDRAWN, (), "", node.shape, node.site, value))
        if old is not None:
            self._count_step(old, index + 1)
        return value

    def turns(self, items: Iterable[Any]) -> Iterator[Any]:
        """The items that a loop gets. Those of a `while` loop are `repeat(None)`."""
        frame, iterator = sys._getframe(1), iter(items)
        loop = Loop(len(self.tape.nodes), self.work, length_hint(items))
        self.loops.append(loop)
        try:
            for item in iterator:
                sites = len(self.tape.sites)
                yield loop.begin_turn(item, len(self.tape.nodes))
                self._spend(IDLE_TURN)
                if self._last_step >= loop.turn_start:
                    loop.stepping_turns.append((loop.turn, self.work))
                if self._is_long(loop) and len(self.tape.sites) == sites:  # it only repeats itself
                    if self._is_between_trainings():
                        self._left.append(range(loop.start, len(self.tape.nodes)))
                        return
                    if self.may_shrink and type(items) is not repeat:
                        self._end_for_a_long_loop(loop, iterator)
                if loop.trains and self._may_skip(loop, is_while=type(items) is repeat):
                    yield from () if type(items) is repeat else self._late_items(loop, iterator)
                    return
        except GeneratorExit:
            if loop.trains:
                self.exits.add((frame.f_code.co_filename, frame.f_lineno))
            raise
        finally:
            self.loops.remove(loop)

    def leaves(self, condition: object) -> bool:
        """Whether a loop's `break` is taken. A redrawn weight can make the loss rise, or look small, far too soon."""
        if not condition:
            return False
        loop, last = self.loops[-1] if self.loops else self._whole, self.tape.nodes[-1]
        is_of_this_test = [frame.line for frame in self.tape.sites[last.site][-1:]] == [sys._getframe(1).f_lineno]
        is_by_chance = is_of_this_test and last.name == DECIDED and not self.tape.by_chance.isdisjoint(last.reads)
        return not (is_by_chance and loop.trains and loop.stepping_turns and not self._has_enough(self._trainings()[0]))

    def _count_work(self) -> None:
        for node in self.tape.nodes[self._counted :]:
            entries, kept = node.size, 0 if node.value is None else node.value.nbytes
            for operand in node.operands:
                entries = max(entries, operand.size)
                kept += 0 if operand.listed is None else operand.listed.nbytes
            self._bytes += kept
            self.work += 1 + entries / ENTRIES_TO_A_UNIT + (0 if node.name in GIVEN else kept / BYTES_TO_A_UNIT)
        self._counted = len(self.tape.nodes)
        if self.work > self._max_work or self._bytes > MAX_BYTES or self.tape.starts[-1] > MAX_ENTRIES:
            raise Enough
        if self.work > self.max_work_untrained and not self.tape.updates:
            raise Enough

    def _spend(self, work: float) -> None:
        """Before a training, turns without arithmetic are the reading of data, which only the time limit ends."""
        if self._has_trained:
            self.work += work
            if self.work > self._max_work:
                raise Enough

    def _is_drifting(self, index: int) -> bool:
        """Whether it is a number that owes nothing to the weights, and that this line has added to before."""
        node = self.tape.nodes[index]
        if node.shape or node.name not in ("add", "subtract") or index in self.tape.by_chance:
            return False
        return self.tape.nodes[node.reads[0]].site == node.site

    def _next_turn(self, node: int) -> int:
        turned = (loop.turn_start for loop in self.loops if loop.start <= node < loop.turn_start)
        return min(turned, default=len(self.tape.nodes))

    def _refuse_if_cut(self, index: int, old: int | None) -> None:
        """A loop that was left turns out to be part of a step, so the run ends before that step's update."""
        if self._left and old is not None and self.tape.nodes[old].name == REDRAWN:
            made_from = self.tape.ancestors({index}, since=old)
            if any(old < nodes.start and not made_from.isdisjoint(nodes) for nodes in self._left):
                del self.tape.nodes[index:], self.tape.starts[index + 1 :]
                self._max_work = 0
                raise Enough

    def _count_step(self, old: int, new: int) -> None:
        """A bias takes no step of its own, nor does a weight that is changed twice before it is used."""
        is_step = self._redrawer.was_multiplied(old)
        self._ages[new] = age = self._ages.get(old, 0) + is_step
        if not is_step:
            return
        self._last_step, self._products = new, []
        self._left = [nodes for nodes in self._left if old < nodes.start]
        steps = self._whole.steps
        for loop in (self._whole, *self.loops):
            loop.note_step(old, age)
        is_steered = self._trainings() and not self.one_training
        if self._whole.steps > steps and not is_steered and self._has_enough(self._whole):
            if self.one_training:
                raise Enough
            self._allow_later_work()

    def _has_enough(self, loop: Loop) -> bool:
        return loop.steps >= (FEWEST_STEPS if self.work - loop.work_before > LOOP_WORK else STEPS)

    def _allow_later_work(self, *, afresh: bool = False) -> None:
        if afresh or not self._has_trained:
            self._has_trained, self._max_work = True, min(MAX_WORK, self.work + LATER_WORK)

    def _is_long(self, loop: Loop) -> bool:
        return not loop.trains and self.work - loop.work_before > LOOP_WORK and loop.turn + 1 >= FEWEST_TURNS

    def _is_between_trainings(self) -> bool:
        return self._has_trained and all(self._has_enough(each) for each in self._trainings()[:1])

    def _trainings(self) -> list[Loop]:
        return [loop for loop in self.loops if loop.trains]

    def _end_if_large(self, product: Node) -> None:
        self._products.append((max(product.shape, default=1), self.work))
        work = self.work - self._products[0][1]
        if work > LOOP_WORK and not self._is_between_trainings():
            side = max(self._products)[0]
            self._end_to_shrink(side, work / side)

    def _end_for_a_long_loop(self, loop: Loop, rest: Iterator[Any]) -> None:
        work_of_a_turn, length = (self.work - loop.work_before) / (loop.turn + 1), loop.length
        if not length:  # to count the turns is to use them up, so this run cannot go on
            self.is_too_large, self.may_shrink = True, False
            length = loop.turn + 1 + sum(1 for _ in islice(rest, MAX_TURNS))
        self._end_to_shrink(length, work_of_a_turn)

    def _end_to_shrink(self, length: int, work_of_one: float) -> None:
        self.may_shrink, self.shrinking = False, Shrinking.of(self.tape, length, work_of_one)
        if self.shrinking or self.is_too_large:
            self.is_too_large = True
            raise Enough

    def _may_skip(self, loop: Loop, *, is_while: bool) -> bool:
        """Only just after a step. A loop whose late turns cannot be skipped to runs on while that is cheap."""
        training = self._trainings()[0]
        if len(loop.stepping_turns) < 2 or loop.stepping_turns[-1][0] != loop.turn or not self._has_enough(training):
            return False
        is_cheap = self.work - loop.work_before < self.work_to_run_on
        runs_on = training is loop and (is_while or loop.has_schedule) and is_cheap
        self._allow_later_work(afresh=training is loop and not runs_on)
        return not runs_on

    def _late_items(self, loop: Loop, rest: Iterator[Any]) -> Iterator[Any]:
        """Where a step takes several turns, as with `if i % 32 == 0: update()`, they are skipped or run together."""
        (earlier, work_earlier), (last, work) = loop.stepping_turns[-2:]
        period, affordable = last - earlier, int(LOOP_WORK / max(work - work_earlier, 1))
        if not affordable:
            return
        is_outermost = loop is self._trainings()[0]
        late = loop.late_turns()[: affordable - 1] if is_outermost else []
        visited = {(turn - last - 1) // period for turn in late}
        skipped: list[Any] = []  # the items of the latest step, if that was not run
        for ahead, item in enumerate(rest):
            if ahead % period == 0:
                skipped.clear()
            if ahead // period in visited:
                yield loop.begin_turn(item, len(self.tape.nodes))
                continue
            skipped.append(item)
            self._spend(IDLE_TURN)
            if self.work - work > 2 * LOOP_WORK:  # it may have no end
                return
        for item in skipped:
            yield loop.begin_turn(item, len(self.tape.nodes))
