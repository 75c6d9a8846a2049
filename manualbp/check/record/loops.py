"""A loop of the program as it runs, and which of its later turns are worth a visit."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil
from typing import Any

MAX_MILESTONES = 4
ROUND_TURNS = (100, 1000, 10_000)  # of a loop whose length is unknown


class Count(int):
    """A loop's counter. It notes the numbers that the program tests it against, as in `(epoch + 1) % 50 == 0`."""

    milestones: list[int]

    @classmethod
    def of(cls, number: int, milestones: list[int]) -> "Count":
        count = cls(number)
        count.milestones = milestones
        return count

    def __add__(self, other: Any) -> Any:
        return Count.of(int(self) + 1, self.milestones) if type(other) is int and other == 1 else int(self) + other

    def __mod__(self, other: Any) -> Any:
        self.milestones += [other, 2 * other] if type(other) is int else []
        return int(self) % other

    def __reduce__(self) -> Any:
        return int, (int(self),)


def _noting(compare: Callable[[Any, Any], Any]) -> Callable[[Count, Any], Any]:
    def method(self: Count, other: Any) -> Any:
        self.milestones += [other] if type(other) is int else []
        return compare(int(self), other)

    return method


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Count, f"__{_name}__", _noting(getattr(operator, _name)))


@dataclass(eq=False)
class Loop:
    """Places are lengths of the tape, and work is as the pacer counts it."""

    start: int
    work_before: float
    length: int  # 0 if it is unknown
    turn: int = -1  # that is under way
    turn_start: int = 0
    trains: bool = False  # whether a turn has stepped what an earlier turn stepped
    has_schedule: bool = False  # a setting drifts from turn to turn, as in `rate -= 0.001`, and skipping would halt it
    first_age: int | None = None  # of the weights that were stepped in it
    steps: int = 0
    stepping_turns: list[tuple[int, float]] = field(default_factory=list)  # each with the work done at its end
    counts: list[int] = field(default_factory=list)  # what its counter was in its last turns
    milestones: list[int] = field(default_factory=list)

    def begin_turn(self, item: Any, place: int) -> Any:
        """The item that the program is to get."""
        self.turn, self.turn_start = self.turn + 1, place
        if not self.steps:
            return item
        is_enumerated = type(item) is tuple and len(item) == 2
        number = item[0] if is_enumerated else item
        if type(number) is not int:
            return item
        self.counts = [*self.counts[-1:], number]
        count = Count.of(number, self.milestones)
        return (count, item[1]) if is_enumerated else count

    def note_step(self, old: int, age: int) -> None:
        self.trains |= self.start <= old < self.turn_start
        self.first_age = age if self.first_age is None else self.first_age
        self.steps = max(self.steps, age - self.first_age)

    def late_turns(self) -> list[int]:
        """Those to come that may differ from the first ones, the most telling first, without the last."""
        spread = [round(self.length * share) for share in (0.75, 0.5, 0.25)] if self.length else ROUND_TURNS
        turns = [turn + near for turn in self._milestone_turns() for near in (-1, 0, 1)]
        return [turn for turn in dict.fromkeys([*turns, *spread]) if self._is_to_come(turn)]

    def _milestone_turns(self) -> list[int]:
        stride = (self.counts[1] - self.counts[0] if len(self.counts) == 2 else 1) or 1
        turns = (self.turn + ceil((number - self.counts[-1]) / stride) for number in dict.fromkeys(self.milestones))
        return [turn for turn in turns if self._is_to_come(turn)][:MAX_MILESTONES]

    def _is_to_come(self, turn: int) -> bool:
        return turn > self.turn and not 0 < self.length <= turn
