"""The search in a course's function. One failing case screens each edit: the standard cost and gradient are known."""

import ast
import re
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.child import wire
from manualbp.check.compare.tolerances import PLAINLY, is_same, likeness
from manualbp.check.fix import moves
from manualbp.check.fix.budget import COSTS, MAX_EDITS, Attempt, Budgeted, Texts, likeliest_first, may_edit
from manualbp.check.fix.edits import Edit, Source, Spot
from manualbp.check.fix.kinds import BACKWARD, PENALTY
from manualbp.check.fix.outcomes import proportions
from manualbp.check.fix.suspects import NEAR, Line, all_spots, leading_to
from manualbp.check.record.pacing import ENTRIES_TO_A_UNIT
from manualbp.check.standard.judging.comparison import Comparison
from manualbp.check.standard.judging.observations import CallFailed, Observation, Point
from manualbp.check.standard.outcomes import Outcome
from manualbp.check.standard.reading.caller import Caller
from manualbp.mistakes.recipe import backward


@dataclass(eq=False)
class CallSearch(Budgeted):
    prove: Callable[[Texts], bool]  # by a whole check
    comparison: Comparison

    def texts(self) -> Texts:
        return dict(self._start({}, self._failing.plain)["texts"])

    def repaired(self, attempt: Attempt, shown: list[Line]) -> Attempt | None:
        """First without the penalty, and then with it."""
        plain = self._mended(attempt, shown, self._failing.plain, BACKWARD)
        whole = plain and self._mended(plain, shown, self._failing.penalised, PENALTY)
        return whole if whole and whole.edits and self.prove(whole.texts) else None

    def _mended(self, attempt: Attempt, shown: list[Line], point: Point, kinds: str) -> Attempt | None:
        """An edit that mends some pieces of the result, and spoils none, is kept. The search goes on from there."""
        started, wanted = self._start(attempt.texts, point), _pieces(point.exact, point.answer.parts)
        right, whole = self._agreeing(started["outcomes"], point), _agreeing(wanted, wanted)
        if right == whole:
            return attempt
        if len(attempt.edits) >= MAX_EDITS:
            return None
        sources = {label: Source(label, text) for label, text in attempt.texts.items()}
        counts = {tuple(spot): count for spot, count in started["counts"]}
        suspects = [each for each in leading_to(sources, shown, kinds, NEAR) if each.spot in counts]
        bands = (self._proposed(suspects, attempt.texts, costs, attempt.edits) for costs in pairwise(COSTS))
        work = 3 * sum(counts.values()) + len(point.case.X) * sum(map(np.size, wanted)) / ENTRIES_TO_A_UNIT
        for edit in self._out_of_loops(sources, counts):
            if self._agreeing(self._start(attempt.after(edit).texts, point)["outcomes"], point) > right:
                return self._mended(attempt.after(edit), shown, point, kinds)
        self._start(attempt.texts, point)
        for edits, _ in likeliest_first(bands, self._adjoints(point)):
            better: list[tuple[int, Edit]] = []  # of a whole band, since one edit of a δ beats one at each use of it
            for batch in self._batches(edits, work):
                found = [self._agreeing(each, point) for each in self.child.ask(job="outcomes", edits=batch)]
                better += [(len(pieces), edit) for pieces, edit in zip(found, batch, strict=True) if pieces > right]
                if whole in found or (better and self.budget < self.options.search / 2):
                    break
            if better:
                return self._mended(attempt.after(max(better, key=lambda each: each[0])[1]), shown, point, kinds)
        return None

    def _out_of_loops(self, sources: dict[str, Source], counts: Container[Spot]) -> Iterator[Edit]:
        """A division, and all that follows it, may belong after the loop over the examples."""
        for (label, _, _), statement in (each for each in all_spots(sources).items() if each[0] in counts):
            is_in_a_loop = isinstance(sources[label].parents[statement], ast.For)
            if is_in_a_loop and re.search("/|divide", sources[label].of(statement)) and may_edit(label, self.options):
                yield from islice(moves.reindented(sources[label], statement), 1)

    @cached_property
    def _caller(self) -> Caller:
        assert isinstance(self.comparison.reading.ask, Caller)
        return self.comparison.reading.ask

    @cached_property
    def _failing(self) -> Observation:
        """The one that hides least."""
        return max(
            self.comparison.failing_observations,
            key=lambda each: (not each.edge, len(each.plain.case.X) > 1, min(each.plain.case.sizes)),
        )

    def _start(self, texts: Texts, point: Point) -> Any:
        return self.child.ask(job="start_calls", texts=texts, calls=wire.packed(self._caller.calls(point.case)))

    def _adjoints(self, point: Point) -> Array:
        """The proportions of each gradient and each δ, of all examples or of the first."""
        layers = [part for each in point.exact("gradient") for part in (each, each[:, 1:], each[:, 0])]
        deltas = [part for each in backward(self._failing.p) for part in (each.delta, each.delta[0])]
        return np.sort([found for each in (*layers, *deltas) if (found := proportions(each))])

    def _agreeing(self, outcomes: list[dict[str, Any]], point: Point) -> set[tuple[int, str]]:
        found = list(map(Outcome.from_dict, outcomes))
        with suppress(CallFailed):
            if not any(each.crash for each in found):
                got = self._caller.answer(point.case, found).parts
                return _agreeing(_pieces(got.__getitem__, got), _pieces(point.exact, got))
        return set()


def _pieces(values: Callable[[str], list[Array]], parts: Container[str]) -> list[Array]:
    """The cost, and each layer's biases and weights."""
    costs = values("cost") if "cost" in parts else []
    return [*costs, *(each[:, at] for each in values("gradient") for at in (0, slice(1, None)))]


def _agreeing(got: list[Array], wanted: list[Array]) -> set[tuple[int, str]]:
    """Which pieces are right, and which are right but for a factor."""
    found = set()
    for number, (a, b) in enumerate(zip(got, wanted, strict=True)):
        if is_same(a, b, PLAINLY / 10):
            found |= {(number, "size"), (number, "direction")}
        elif (like := likeness(a, b)).is_exact and like.count > 1:
            found.add((number, "direction"))
    return found
