"""An update as a formula: all the entrywise arithmetic that serves one array alone, back to the values that it reads.

A term has a value for each of the array's entries, so a loop over plain numbers gives the same formula as NumPy does.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.ids import by_owner, operand_ids
from manualbp.check.compare.replay import SUMS, Replay
from manualbp.check.compare.steps import Step
from manualbp.check.compare.tolerances import PLAINLY, ROUNDING, is_same
from manualbp.check.record.tape import LOST, RANDOM, REDRAWN, Ids

MAX_DEPTH = 30
SPLIT = "split"  # its entries were made by different lines, and each of its terms has some of them


class Source(Enum):
    """Where a value that the formula reads comes from."""

    PASSES = auto()  # this step's forward and backward pass
    SHARED = auto()  # the same, but it is one factor for all the entries, such as a norm
    STATE = auto()  # an earlier step's update
    WEIGHTS = auto()  # the array itself
    NOISE = auto()
    CONSTANT = auto()


@dataclass(frozen=True, eq=False)
class Term:
    ids: Ids
    entries: Ids  # which of the array's it has values for
    operation: str = ""
    terms: tuple["Term", ...] = ()
    source: Source | None = None  # if it has no operation
    values: Array | None = None  # likewise
    addends: tuple[Ids, ...] = ()  # if it is a running sum, what was added before its own ids

    @cached_property
    def sources(self) -> frozenset[Source]:
        return frozenset([self.source]) if self.source else frozenset().union(*(each.sources for each in self.terms))

    @cached_property
    def gateways(self) -> tuple["Term", ...]:
        """The terms through which all that it reads of the passes goes, itself first."""
        if self.source:
            return (self,) if self.source == Source.PASSES else ()
        ways = [each.gateways for each in self.terms if each.gateways]
        if not ways:  # as in δ·x, where δ is a single number and x is data
            return (self,) if self.sources - {Source.CONSTANT} == {Source.SHARED} else ()
        common = () if self.operation == SPLIT else (each for each in ways[0] if all(each in way for way in ways))
        return (self, *common)

    def walk(self) -> Iterator["Term"]:
        """Each term once, however often it is read."""
        seen, waiting = {self}, [self]
        for term in waiting:
            yield term
            waiting += [each for each in term.terms if each not in seen]
            seen.update(term.terms)


@dataclass(eq=False)
class Reader:
    """Reads the formula of one array off the tape."""

    step: Step
    replay: Replay
    weights: Array
    is_own: Callable[[int], bool]  # whether a node serves this array alone
    is_fed_constants: bool = False  # an error that a comparison chooses, such as (h > y) − ½, has no trace
    _known: dict[bytes, Term] = field(default_factory=dict)

    def term(self, ids: Ids, entries: Ids, depth: int = 0) -> Term:
        ids = self._before_redraws(ids)
        key = ids.tobytes() + entries.tobytes()
        if key not in self._known:
            self._known[key] = self._new_term(ids, entries, depth)
        return self._known[key]

    def bare_step(self, ids: Ids, entries: Ids) -> Term:
        """The weights plus whatever changed them."""
        step = self.replay.at(self.step.tape.operand(ids)) - self.weights
        parts = zip((Source.WEIGHTS, Source.PASSES), (self.weights, step), strict=True)
        return Term(ids, entries, "add", tuple(Term(ids, entries, source=s, values=values) for s, values in parts))

    def _before_redraws(self, ids: Ids) -> Ids:
        """An array that is stepped twice in one step was given random values in between."""
        tape, ids = self.step.tape, ids.astype(np.int64)
        for owner, where, entries in by_owner(tape, ids.copy()):
            if owner in self.step.results and tape.nodes[owner].name == REDRAWN:
                ids[where] = tape.starts[owner - 1] + entries
        return ids

    def _new_term(self, ids: Ids, entries: Ids, depth: int) -> Term:
        tape, is_uniform = self.step.tape, len(ids) > 1 and bool((ids == ids[0]).all())
        kinds: dict[int | Source, list[Ids]] = defaultdict(list)  # by the site that made them, or by their source
        for owner, where, _ in by_owner(tape, ids):
            node = tape.nodes[owner]
            is_open = depth < MAX_DEPTH and not (is_uniform or node.arguments or node.name == LOST) and node.operands
            kind = node.site if is_open and self.is_own(owner) else self._source(owner, is_uniform)
            kinds[kind].append(np.arange(len(ids))[where])
        if len(kinds) > 1:
            return self._split(ids, entries, [(ids, np.sort(np.concatenate(each))) for each in kinds.values()], depth)
        [kind] = kinds
        if not isinstance(kind, Source):
            return self._operation(ids, entries, depth + 1)
        values = self.replay.at(tape.operand(ids))
        within = PLAINLY if len(values) > 1 else ROUNDING  # a single gradient is often near its weight by chance
        is_weights = kind in (Source.PASSES, Source.STATE) and is_same(values, self.weights[entries], within)
        return Term(ids, entries, source=Source.WEIGHTS if is_weights else kind, values=values)

    def _source(self, owner: int, is_uniform: bool) -> Source:
        step, tape = self.step, self.step.tape
        if owner not in step.moving:
            if self.is_fed_constants and owner > step.start and tape.nodes[owner].operands and not is_uniform:
                return Source.PASSES
            made_now = tape.ancestors({owner}, since=step.window.start) if owner > step.window.start else ()
            draws = {each for each in made_now if tape.nodes[each].name == RANDOM}
            return Source.NOISE if draws - step.forward_inputs else Source.CONSTANT  # examples may be drawn afresh
        if is_uniform:
            return Source.SHARED
        is_of_a_pass = owner in step.live or owner in step.passes or tape.nodes[owner].site in step.forward_sites
        return (
            Source.PASSES
            if is_of_a_pass or (tape.nodes[owner].name == REDRAWN and owner in step.forward_inputs)
            else Source.STATE
        )

    def _split(self, ids: Ids, entries: Ids, parts: list[tuple[Ids, Ids]], depth: int) -> Term:
        terms = (self.term(source[where], entries[where], depth) for source, where in parts if where.size)
        return Term(ids, entries, SPLIT, tuple(terms))

    def _operation(self, ids: Ids, entries: Ids, depth: int) -> Term:
        tape = self.step.tape
        node = tape.nodes[tape.owner(int(ids[0]))]
        operands = self._operands(ids)
        if node.name == "where":
            is_first = self.replay.at(tape.operand(operands[0])) != 0
            parts = [(operands[1], np.flatnonzero(is_first)), (operands[2], np.flatnonzero(~is_first))]
            return self._split(ids, entries, parts, depth)
        if node.name not in SUMS:
            return Term(ids, entries, node.name, tuple(self.term(each, entries, depth) for each in operands))
        start, added = self._running_sum(operands[0], node.site)
        terms = [self.term(start, entries, depth), self.term(operands[1], entries, depth)]
        if added:
            values = self.replay.at(tape.operand(operands[1])).copy()
            for where, addend in added:
                values[where] += self.replay.at(tape.operand(addend))
            addends = tuple(addend for _, addend in added)
            terms[1] = Term(operands[1], entries, source=Source.PASSES, values=values, addends=addends)
        return Term(ids, entries, node.name, tuple(map(self._as_added, terms)))

    def _as_added(self, term: Term) -> Term:
        """What is added is no factor. And the slope of an L1 penalty has no trace, if a mask has made it."""
        if term.source == Source.CONSTANT and term.values is not None and np.ptp(term.values):
            is_signs = is_same(term.values, np.abs(term.values).max() * np.sign(self.weights[term.entries]))
            return replace(term, source=Source.WEIGHTS) if is_signs else term
        return replace(term, source=Source.PASSES) if term.source == Source.SHARED else term

    def _operands(self, ids: Ids) -> list[Ids]:
        tape = self.step.tape
        found = [np.zeros(len(ids), np.int64) for _ in tape.nodes[tape.owner(int(ids[0]))].operands]
        for owner, where, entries in by_owner(tape, ids):
            for column, operand in zip(found, tape.nodes[owner].operands, strict=True):
                column[where] = operand_ids(tape.nodes[owner], operand, entries)
        return found

    def _running_sum(self, ids: Ids, site: int) -> tuple[Ids, list[tuple[Ids, Ids]]]:
        """Where a sum that this site adds to began, and what was added since to which of its entries."""
        tape, added = self.step.tape, list[tuple[Ids, Ids]]()
        while True:
            ids, goes_on = self._before_redraws(ids), np.zeros(len(ids), bool)
            for owner, where, _ in by_owner(tape, ids):
                node = tape.nodes[owner]
                goes_on[where] = node.site == site and node.name in SUMS and self.is_own(owner)
            if not goes_on.any():
                return ids, added
            ids[goes_on], terms = self._operands(ids[goes_on])
            added.append((np.flatnonzero(goes_on), terms))
