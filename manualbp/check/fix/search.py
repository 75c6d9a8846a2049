"""Edit, and check again. Edits are tried in the order of their cost, up to a fixed number, and the judge decides."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from math import inf

from manualbp.arrays import Array
from manualbp.check.compare.questions.coverage import TOO_SHORT
from manualbp.check.compare.summary import verdicts_on
from manualbp.check.compare.verdict import Verdict
from manualbp.check.fix import proof, screen
from manualbp.check.fix.edits import Edit, Source, tidied
from manualbp.check.fix.expressions import OF_THE_FORWARD_PASS, SHAPES
from manualbp.check.fix.screen import Screen
from manualbp.check.fix.suspects import NEAR, Suspect, Suspects, leading_to, spots, step_to_mend
from manualbp.check.launch import Child
from manualbp.check.options import Options
from manualbp.check.record import tape as tapes
from manualbp.check.record.pacing import ENTRIES_TO_A_UNIT
from manualbp.check.record.tape import Tape

MAX_SLIPS = 4
MANY_EDITS = 400
BATCH = 40  # edits that are screened before the best is taken
# A budget is in small operations. These are what it takes to try one edit, besides those of the program.
TO_PROPOSE, TO_SCREEN, TO_WATCH, WATCHED_OPERATION = 60, 400, 15_000, 15
COSTS = (-inf, 2.0, 3.0, 3.9, 5.5)  # edits are proposed a band at a time
FEWEST_SCREENED, FEWEST_WATCHED, MAX_PROOFS = 25, 4, 2

Texts = dict[str, str]  # by label
Proposed = list[tuple[Edit, list[float]]]  # each with the proportions of the values that it gives


@dataclass(frozen=True, eq=False)
class Attempt:
    """The program after some edits, and what watching it shows."""

    texts: Texts
    edits: tuple[Edit, ...] = ()
    tape: Tape = field(default_factory=Tape)
    verdict: Verdict | None = None  # on its first training that is wrong
    history: tuple[Texts, ...] = ()  # after each edit

    @property
    def is_of_forward(self) -> bool:
        return any(edit.kinds in OF_THE_FORWARD_PASS for edit in self.edits)

    def after(self, edit: Edit) -> "Attempt":
        texts = self.texts | {edit.label: tidied(self.texts[edit.label], edit)}
        return Attempt(texts, (*self.edits, edit), history=(*self.history, texts))


@dataclass(eq=False)
class Budgeted:
    child: Child
    options: Options
    prove: Callable[[Texts], bool]  # by a whole check
    budget: float
    tick: Callable[[int], object]
    _proofs: int = 0
    _owed: int = FEWEST_SCREENED

    def _is_proved(self, attempt: Attempt) -> bool:
        self._proofs += attempt.verdict is None
        return attempt.verdict is None and self._proofs <= MAX_PROOFS and self.prove(attempt.texts)

    def _proposed(self, suspects: list[Suspect], texts: Texts, costs: tuple[float, float] = (-inf, inf)) -> Proposed:
        asked = [(each.spot, each.kinds, each.cost) for each in suspects if may_edit(each.spot[0], self.options)]
        if not asked or (self.budget <= 0 and self._owed <= 0):
            return []
        found = self.child.ask(job="propose", suspects=asked, labels=list(texts), low=costs[0], high=costs[1])
        self.budget -= TO_PROPOSE * len(found)
        return sorted(((Edit(**edit), shares) for edit, shares in found), key=lambda each: each[0].cost)

    def _batches(self, edits: Iterable[Edit], work: float) -> Iterator[list[Edit]]:
        """However large the program, the likeliest few edits for each slip are tried."""
        waiting = iter(edits)
        while batch := list(islice(waiting, min(BATCH, max(self._owed, int(self.budget / (TO_SCREEN + work)), 0)))):
            self.budget -= len(batch) * (TO_SCREEN + work)
            self._owed -= len(batch)
            self.tick(len(batch))
            yield batch


@dataclass(eq=False)
class Search(Budgeted):
    """In a program that trains."""

    unseen_work: float = 0  # of making the data, before they are cut to the size that is on the tape
    _watched: int = 0

    def repaired(self, attempt: Attempt) -> Attempt | None:
        """An edit that mends a part is kept, and the search goes on from there."""
        further: Attempt | None = None
        self._owed = FEWEST_SCREENED
        for edit, is_whole in self._candidates(attempt):
            may_be_a_part = further is None and len(attempt.edits) + 1 < MAX_SLIPS
            if not (is_whole or may_be_a_part):
                break
            after = self._watch(attempt, edit, may_differ=may_be_a_part and bool(edit.mistake or not is_whole))
            if after and self._is_proved(after):
                return after
            if after and after.verdict and may_be_a_part and proof.is_progress(attempt.verdict, after.verdict):
                further = after
                if edit.mistake or after.verdict.steps[0].agrees:
                    break
        return self.repaired(further) if further else None

    def after_a_crash(self, tape: Tape, texts: Texts, crash: tuple[str, int]) -> Attempt | None:
        sources = {label: Source(label, text) for label, text in texts.items()}
        edits = [edit for edit, _ in self._proposed(leading_to(sources, [crash], SHAPES, NEAR / 2), texts)]
        attempt, partly = Attempt(texts, (), tape), list[Attempt]()
        for batch in self._batches(edits, _work(tape)):
            passed = self.child.ask(job="get_past", spot=next(iter(spots(sources, [crash]))), edits=batch)
            for edit in (edit for edit, has_passed in zip(batch, passed, strict=True) if has_passed):
                after = self._watch(attempt, edit, may_differ=not partly)
                if after and self._is_proved(after):
                    return after
                partly += [after] if after and after.verdict else []
        return self.repaired(partly[0]) if partly else None

    def _candidates(self, attempt: Attempt) -> Iterator[tuple[Edit, bool]]:
        """Each with whether it may be the whole repair. Those that can only be a part of one come last."""
        verdict, tape = attempt.verdict, attempt.tape
        assert verdict
        self.child.ask(job="start", texts=attempt.texts)
        sources = {label: Source(label, text) for label, text in attempt.texts.items()}
        suspects = Suspects(verdict, step_to_mend(verdict), sources)
        yield from ((edit, True) for edit in sorted(suspects.moves(), key=lambda edit: edit.cost))
        yield from ((edit, True) for edit, _ in self._proposed(suspects.forward(), attempt.texts))

        screened = self._screen(suspects)
        baseline = screened.baseline if screened else screen.WHOLE
        work = self.unseen_work + _work(tape, verdict.training.steps[bool(screened and screened.skips)].end)
        affordable = self.budget / (TO_SCREEN + work)  # where these edits are few, only the likeliest lines are tried
        furthest = inf if affordable > MANY_EDITS else NEAR if affordable > MANY_EDITS / 3 else NEAR / 2
        statements = [each for each in suspects.statements() if each.cost <= furthest]
        bands = (self._proposed(statements, attempt.texts, costs) for costs in pairwise(COSTS))
        parts: list[tuple[float, Edit]] = []
        for number, edits in enumerate(likeliest_first(bands, screened.adjoints if screened else screen.NOTHING)):
            for batch in self._batches(edits, work):
                scored = list(zip(self._scores(screened, batch), batch, strict=True))
                yield from ((edit, True) for score, edit in scored if score == screen.WHOLE)
                parts += [(score, edit) for score, edit in scored if baseline < score < screen.WHOLE]
            if number == 1 and self.budget > self.options.search / 2 and suspects.may_be_misplaced and not parts:
                yield from ((edit, True) for edit in islice(suspects.reorderings(), FEWEST_WATCHED))
            if parts and (number > 1 or self.budget < self.options.search / 2 or suspects.has_several):
                break
        yield from ((edit, False) for _, edit in sorted(parts, key=lambda part: -part[0])[:3])

    def _screen(self, suspects: Suspects) -> Screen | None:
        """On the first step or, if that hides the slip, as gains of 1 do, on the second. Failing that, the first."""
        if suspects.changes_the_loss:
            return None
        for skips in (0, 1, 0):
            step = screen.early_step(suspects.verdict.training, suspects.step, skips)
            if step is None or not step.arrays:
                continue
            arrays, timing = screen.expected(step, suspects.keeps_state, suspects.sign), suspects.timing(step, skips)
            is_found = self.child.ask(job="find_weights", step=timing, weights=[each.after for each in arrays])
            found = Screen.of(step, timing, [each for each, has in zip(arrays, is_found, strict=False) if has])
            if found.arrays and (found.baseline < screen.WHOLE and (not skips or found.arrays[0].is_linear)):
                return found
        return found if step and step.arrays and found.arrays else None

    def _scores(self, screened: Screen | None, edits: list[Edit]) -> list[float]:
        if screened is None:
            return [screen.WHOLE] * len(edits)
        return list(map(screened.score, self.child.ask(job="early_steps", step=screened.timing, edits=edits)))

    def _watch(self, attempt: Attempt, edit: Edit, *, may_differ: bool) -> Attempt | None:
        """None if the edit is of no use. Unless it `may_differ`, its steps must follow a loss at once."""
        if (self.budget <= 0 and self._watched >= FEWEST_WATCHED + len(attempt.edits)) or not may_edit(
            edit.label, self.options
        ):
            return None
        after = attempt.after(edit)
        first = next((i for i, node in enumerate(attempt.tape.nodes) if node.name == tapes.REDRAWN), None)
        untrained = TO_WATCH / 3 + 10 * _work(attempt.tape, first)  # many an edit stops it from training at all
        self.child.ask(job="record", texts=after.texts, max_work_untrained=untrained)
        with self.child.opened(tapes.TAPE_FILE) as file:
            tape = tapes.load(file, may_map=False)
        self._watched += 1
        self.budget -= TO_WATCH + WATCHED_OPERATION * len(tape.nodes) + 2 * _work(tape)
        self.tick(1)
        if not (may_differ or proof.follows_a_loss(tape)):
            return None
        verdicts = [each for each in verdicts_on(tape, self.options.pins) if each.obstacle is not TOO_SHORT]
        wrong = next((each for each in verdicts if each.word == "wrong"), None)
        if not verdicts or not all(each.steps and not each.obstacle for each in verdicts):
            return None
        if edit.shrinks and edit.kinds == SHAPES and not proof.keeps_the_data(edit, verdicts[-1]):
            return None
        if attempt.verdict is None and not proof.makes_the_same_arrays(attempt.tape, tape):
            return None
        if not (
            wrong or proof.trains_no_less(attempt.verdict, verdicts, is_of_forward=edit.kinds in OF_THE_FORWARD_PASS)
        ):
            return None
        return replace(after, tape=tape, verdict=wrong)


def may_edit(label: str, options: Options) -> bool:
    return not (options.adapter and label.partition(", code cell")[0] == options.adapter.name)


def likeliest_first(bands: Iterator[Proposed], adjoints: Array) -> Iterator[list[Edit]]:
    """The cheapest band. Then, of the next two, the edits that give one of JAX's adjoints. Then all the rest."""
    rest = []
    for number, band in enumerate(islice(bands, 3)):
        hits = [edit for edit, shares in band if screen.has_an_adjoint(shares, adjoints)]
        others = [edit for edit, shares in band if not screen.has_an_adjoint(shares, adjoints)]
        is_now = number == 0 or not adjoints.size
        yield hits + others * is_now
        rest += [] if is_now else [others]
    yield from rest
    yield from ([edit for edit, _ in band] for band in bands)


def _work(tape: Tape, end: int | None = None) -> float:
    return sum(
        1 + max([node.size, *(each.size for each in node.operands)]) / ENTRIES_TO_A_UNIT for node in tape.nodes[:end]
    )
