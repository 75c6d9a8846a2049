"""The changes that a seed picks. A larger count only adds to those of a smaller one."""

import random
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from benchmarks.mutation import harmless, slips
from benchmarks.mutation.labels import MANY, Label, label
from benchmarks.mutation.programs import Change, Program


@dataclass(frozen=True)
class Sample:
    original: Program
    change: Change
    is_slip: bool


def wrong_programs(programs: Iterable[Program], seed: int, dropped: Counter[Label]) -> Iterator[Sample]:
    """`dropped` counts the changes that were passed over."""

    def of(program: Program) -> Iterator[Sample]:
        for change in _shuffled(program, slips.candidates(program), seed):
            found = label(program, change.program)
            if found is Label.WRONG:
                yield Sample(program, change, is_slip=True)
            else:
                dropped[found] += 1

    return _in_turn(map(of, programs))


def right_programs(programs: Iterable[Program], seed: int) -> Iterator[Sample]:
    def of(program: Program) -> Iterator[Sample]:
        for change in _shuffled(program, harmless.candidates(program), seed):
            if label(program, change.program, MANY) is Label.IDENTICAL:
                yield Sample(program, change, is_slip=False)

    return _in_turn(map(of, programs))


def _shuffled(program: Program, by_kind: dict[str, list[Callable[[], Change]]], seed: int) -> Iterator[Change]:
    """Each kind is as likely as another, however many changes it has. No text comes twice."""
    rng = random.Random(f"{seed} {program.name}")
    seen = {program.source}
    while kinds := [makers for makers in by_kind.values() if makers]:
        makers = rng.choice(kinds)
        change = makers.pop(rng.randrange(len(makers)))()
        if change.program.source not in seen:
            seen.add(change.program.source)
            yield change


def _in_turn(streams: Iterable[Iterator[Sample]]) -> Iterator[Sample]:
    waiting = deque(streams)
    while waiting:
        stream = waiting.popleft()
        if sample := next(stream, None):
            yield sample
            waiting.append(stream)
