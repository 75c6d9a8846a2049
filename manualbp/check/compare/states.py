"""What an update keeps from step to step, such as a velocity, after any history of gradients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from manualbp.arrays import Array
from manualbp.check.compare.ids import by_owner
from manualbp.check.compare.replayed import Stepped
from manualbp.check.compare.rules import Reading, Rule
from manualbp.check.compare.terms import Source, Term
from manualbp.check.record.tape import Tape


@dataclass(frozen=True, eq=False)
class States:
    tape: Tape
    rules: dict[Term, Rule]  # each state that a step reads, with the formula by which the step before made it
    is_aligned: bool  # whether both steps are of the same entries. An embedding is read at other rows in each

    @classmethod
    def between(cls, before: Stepped, now: Stepped) -> "States":
        tape = now.reader.step.tape
        is_aligned = _entries(tape, before) == _entries(tape, now) and _is_handed_on(before, now)
        reader = before.reader if is_aligned else replace(before.reader, weights=now.rule.weights, _known={})
        read = now.rule.read(Source.STATE)
        return cls(tape, {term: Rule(reader.term(term.ids, term.entries), term.ids) for term in read}, is_aligned)

    @property
    def can_be_repeated(self) -> bool:
        """Whether each is made of gradients, and can be told from the others in any step."""
        is_distinct = len(set(map(self._key, self.rules))) == len(self.rules)
        return self.is_aligned and is_distinct and all(rule.input for rule in self.rules.values())

    def after(self, scales: Sequence[float]) -> Reading:
        """From a state of 0, with a step for each of these multiples of the gradient."""
        values: dict[object, Array] = {}

        def reading(term: Term) -> Array | None:
            return values.get(self._key(term)) if term.source == Source.STATE else None

        for scale in scales:
            values = {self._key(term): rule.step(scale, reading) for term, rule in self.rules.items()}
        return reading

    def value(self, term: Term, scales: Sequence[float]) -> Array:
        return self.rules[term].step(scales[-1], self.after(scales[:-1]))

    def _key(self, term: Term) -> object:
        """It is the same in every step."""
        return self.tape.nodes[self.tape.owner(int(term.ids[0]))].site, term.entries.tobytes()


def _is_handed_on(before: Stepped, now: Stepped) -> bool:
    """Whether the rows, or the single numbers, that the one step makes are those that the other reads, in order."""
    if len(now.weights.nodes) == 1:
        return True
    step, results = now.reader.step, {update.node: update.result for update in before.reader.step.updates}
    made, read = (list(map(step.tape.owner, ids.tolist())) for ids in (before.rule.formula.ids, now.weights.ids))
    return all(results.get(a, b) == b for a, b in zip(made, read, strict=True) if b in step.parameters)


def _entries(tape: Tape, array: Stepped) -> list[list[int]]:
    return [entries.tolist() for _, _, entries in by_owner(tape, array.weights.ids.ravel())]
