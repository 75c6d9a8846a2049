"""Edit a program that trains, and check it again. Only the judge decides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import compress, islice, pairwise
from math import inf

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.early import early_step
from manualbp.check.compare.questions.coverage import TOO_SHORT
from manualbp.check.compare.summary import verdicts_on
from manualbp.check.compare.tolerances import PLAINLY, is_same
from manualbp.check.compare.verdict import Verdict
from manualbp.check.fix import proof, screen
from manualbp.check.fix.budget import (
    COMMONEST,
    COSTS,
    FEWEST_SCREENED,
    MAX_EDITS,
    MAX_PROOFS,
    TO_SCREEN,
    TO_WATCH,
    USUAL,
    WATCHED_OPERATION,
    Attempt,
    Budgeted,
    Texts,
    likeliest_first,
    may_edit,
)
from manualbp.check.fix.edits import Edit, Source
from manualbp.check.fix.kinds import FORWARD, OF_THE_FORWARD_PASS, SHAPES
from manualbp.check.fix.rearranging import rearrangements, reorderings
from manualbp.check.fix.screen import Screen
from manualbp.check.fix.suspects import NEAR, ON_THE_WAY, Line, Suspects, leading_to, spots, step_to_mend
from manualbp.check.record import tape as tapes
from manualbp.check.record.pacing import ENTRIES_TO_A_UNIT, MAX_WORK
from manualbp.check.record.tape import Tape

PARTS = 2  # edits of one band that mend a part, from each of which the search goes on
WORTH = 10  # the cost that is as bad as mending every array is good
FURTHER = NEAR + 0.1  # how much dearer edits are tried for a whole repair, before one that mends a part is taken
MANY_EDITS, FEWEST_WATCHED = 400, 4


@dataclass(eq=False)
class Search(Budgeted):
    """In a program that trains."""

    prove: Callable[[Texts], bool]  # by a whole check
    unseen_work: float = 0  # of making the data, before they are cut to the size that is on the tape
    first_part: Attempt | None = None  # the first edit that was seen to mend a part
    _proofs: int = 0
    _watched: int = 0
    _screening: Screen | None = None  # whose arrays the child looks for

    def repaired(self, attempt: Attempt) -> Attempt | None:
        """From an edit that mends a part the search goes on. If that leads nowhere, it comes back."""
        self._owed = FEWEST_SCREENED
        may_go_on = len(attempt.edits) + 1 < MAX_EDITS
        for edit, is_whole in self._candidates(attempt):
            if not (is_whole or may_go_on):
                continue
            after = self._watch(attempt, edit, may_differ=may_go_on and bool(edit.mistake or not is_whole))
            if after and self._is_proved(after):
                return after
            if not (after and after.verdict and may_go_on):
                continue
            mends_a_part = not is_whole and edit.kinds != FORWARD  # which no screen has seen
            if proof.is_progress(attempt.verdict, after.verdict, edit, mends_a_part=mends_a_part):
                is_less_wrong = attempt.verdict and proof.amiss(after.verdict) < proof.amiss(attempt.verdict)
                self.first_part = self.first_part or (after if is_less_wrong else None)
                kept_back = 0 if edit.mistake else max(self.budget, 0) / 3
                self.budget -= kept_back
                found = self.repaired(after)
                self.budget += kept_back
                is_undone = edit.mistake and all(each.mistake != edit.mistake for each in after.verdict.faults)
                if found or self.budget <= 0 or is_undone:  # another way to undo it would lead to the same place
                    return found
        return None

    def after_a_crash(self, attempt: Attempt, crash: Line) -> Attempt | None:
        """Where no edit lets it run, the search goes on from the likeliest that let it run further."""
        texts = attempt.texts
        sources = {label: Source(label, text) for label, text in texts.items()}
        proposed = self._proposed(leading_to(sources, [crash], SHAPES, NEAR / 2), texts, made=attempt.edits)
        partly, further = list[Attempt](), list[tuple[Edit, Line]]()
        for batch in self._batches([edit for edit, _ in proposed], _work(attempt.tape)):
            self._use(texts)
            crashes = self.child.ask(job="get_past", spot=next(iter(spots(sources, [crash]))), edits=batch)
            for edit, (label, line) in zip(batch, crashes, strict=True):
                further += [(edit, (label, line))] if label in texts and (label, line) != crash else []
                after = None if label else self._watch(attempt, edit, may_differ=not partly)
                if after and self._is_proved(after):
                    return after
                partly += [after] if after and after.verdict else []
            if further[PARTS:] and not partly and batch[-1].cost > USUAL + FURTHER:
                break
        if partly:
            return self.repaired(partly[0])
        for edit, later in further[:PARTS] if len(attempt.edits) + 1 < MAX_EDITS and self.budget > 0 else ():
            if found := self.after_a_crash(replace(attempt.after(edit), tape=attempt.tape), later):
                return found
        return None

    def _is_proved(self, attempt: Attempt) -> bool:
        self._proofs += attempt.verdict is None
        return attempt.verdict is None and self._proofs <= MAX_PROOFS and self.prove(attempt.texts)

    def _candidates(self, attempt: Attempt) -> Iterator[tuple[Edit, bool]]:
        """Each with whether it may be the whole repair. A part must wait for dearer edits, unless it is usual."""
        verdict, tape = attempt.verdict, attempt.tape
        assert verdict
        sources = {label: Source(label, text) for label, text in attempt.texts.items()}
        suspects = Suspects(verdict, step_to_mend(verdict), sources)
        yield from ((edit, True) for edit in sorted(rearrangements(suspects), key=lambda edit: edit.cost))
        yield from ((edit, edit.kinds != FORWARD) for edit, _ in self._proposed(suspects.forward(), attempt.texts))

        screened = self._screen(suspects, attempt.texts)
        baseline = screened.baseline if screened else screen.WHOLE
        work = self.unseen_work + _work(
            tape, verdict.training.steps[bool(screened and screened.skips)].updates[-1].node
        )
        affordable = self.budget / (TO_SCREEN + work)  # where these edits are few, only the likeliest lines are tried
        furthest = inf if affordable > MANY_EDITS else ON_THE_WAY if affordable > MANY_EDITS / 3 else NEAR
        statements = [each for each in suspects.statements() if each.cost <= furthest]
        adjoints, unreached = (screened.adjoints, screened.unreached) if screened else (screen.NOTHING,) * 2
        bands = (self._proposed(statements, attempt.texts, costs, attempt.edits) for costs in pairwise(COSTS))
        order = likeliest_first(
            bands, adjoints, unreached, is_of_scale=suspects.is_of_scale, is_dear=affordable < MANY_EDITS
        )
        parts: list[tuple[float, Edit]] = []
        on_the_way: list[tuple[float, Edit]] = []  # they mend a value, and a second slip hides that from the step
        for number, (edits, new) in enumerate(order):
            for batch in self._batches(edits, work):
                scored = list(zip(self._scores(screened, batch, attempt.texts), batch, strict=True))
                yield from ((edit, True) for score, edit in scored if score == screen.WHOLE)
                parts += [(score, edit) for score, edit in scored if baseline < score < screen.WHOLE]
                on_the_way += [(score, edit) for score, edit in scored if score == baseline < 1 and edit in new]
                yield from _best(parts, max(COMMONEST, min(batch[-1].cost - FURTHER, USUAL)))
            is_late = number > 2 or self.budget < self.options.search / 2 or suspects.has_several
            yield from _best(parts, inf if is_late else USUAL)
            if number > 3 or self.budget < self.options.search / 2:
                yield from _best(on_the_way, inf)
            if number == 1 and self.budget > self.options.search / 2 and suspects.may_be_misplaced:
                yield from ((edit, True) for edit in islice(reorderings(suspects), FEWEST_WATCHED))

    def _screen(self, suspects: Suspects, texts: Texts) -> Screen | None:
        """On the first step or, if that hides something, as inputs of 0 and gains of 1 do, on the second."""
        if suspects.changes_the_loss:
            return None
        first = self._screen_of_a_step(suspects, texts, 0)
        is_blind = first is None or first.baseline == screen.WHOLE
        is_dim = is_blind or (first is not None and first.seen < np.count_nonzero(suspects.step.gradient) / 1.5)
        if (suspects.step.agrees or not is_dim) and not suspects.is_of_length:
            return first
        second = self._screen_of_a_step(suspects, texts, 1)
        if second is None or not second.arrays[0].is_linear:
            return first
        if first and suspects.is_of_length and not is_same(second.rate(), first.rate(), PLAINLY):
            return replace(first, again=second)
        shows_more = is_blind or (first is not None and second.seen > first.seen)
        return second if second.baseline < screen.WHOLE and shows_more else first

    def _screen_of_a_step(self, suspects: Suspects, texts: Texts, skips: int) -> Screen | None:
        step = early_step(suspects.verdict.training, suspects.step, skips)
        if step is None or not step.arrays:
            return None
        arrays = screen.expected(step, suspects.step, suspects.keeps_state)
        every = Screen.of(step, suspects.timing(step), skips, arrays)
        found = list(compress(every.arrays, self._find_weights(every, texts)))
        return None if not found else every if found == every.arrays else replace(every, arrays=found)

    def _find_weights(self, screened: Screen, texts: Texts) -> list[bool]:
        self._use(texts)
        self._screening = screened
        before, after = [each.before for each in screened.arrays], [each.after for each in screened.arrays]
        return list(
            self.child.ask(job="find_weights", timing=screened.timing, before=before * screened.skips, after=after)
        )

    def _scores(self, screened: Screen | None, edits: list[Edit], texts: Texts) -> list[float]:
        if screened is None:
            return [screen.WHOLE] * len(edits)
        weights = dict(zip(edits, self._stepped(screened, edits, texts), strict=True))
        scores = {edit: screened.score(each) for edit, each in weights.items()}
        if screened.again and (whole := [edit for edit in scores if scores[edit] == screen.WHOLE]):
            for edit, later in zip(whole, self._stepped(screened.again, whole, texts), strict=True):
                rate = np.nan if later is None else screened.again.rate(later)
                is_of_the_set_up = rate == screened.again.rate()  # which is over when the edit is switched on
                scores[edit] *= is_same(rate, screened.rate(weights[edit]), PLAINLY) or (
                    is_of_the_set_up and screened.rate(weights[edit]) != screened.rate()
                )
        return [scores[edit] for edit in edits]

    def _stepped(self, screened: Screen, edits: list[Edit], texts: Texts) -> list[Array | None]:
        self._use(texts)
        if screened is not self._screening:
            self._find_weights(screened, texts)
        return list(self.child.ask(job="early_steps", edits=edits))

    def recorded(self, texts: Texts, max_work_untrained: float = MAX_WORK, seed: int = 1) -> Tape:
        """At other random weights than a whole check draws."""
        self.child.ask(job="record", texts=texts, max_work_untrained=max_work_untrained, seed=seed)
        with self.child.opened(tapes.TAPE_FILE) as file:
            return tapes.load(file, may_map=False)

    def _watch(self, attempt: Attempt, edit: Edit, *, may_differ: bool) -> Attempt | None:
        """None if the edit is of no use. Unless it `may_differ`, its steps must follow a loss at once."""
        if (self.budget <= 0 and self._watched >= FEWEST_WATCHED + len(attempt.edits)) or not may_edit(
            edit.label, self.options
        ):
            return None
        if proof.cancels_an_edit(edit, attempt):
            return None
        after = attempt.after(edit)
        first = next((i for i, node in enumerate(attempt.tape.nodes) if node.name == tapes.REDRAWN), None)
        untrained = TO_WATCH / 3 + 10 * _work(attempt.tape, first)  # many an edit stops it from training at all
        tape = self.recorded(after.texts, untrained)
        self._watched += 1
        self.budget -= TO_WATCH + WATCHED_OPERATION * len(tape.nodes) + 2 * _work(tape)
        self.tick(1)
        if not (may_differ or proof.follows_a_loss(tape, attempt.verdict)):
            return None
        verdicts = [each for each in verdicts_on(tape, self.options.pins) if each.obstacle is not TOO_SHORT]
        wrong = next((each for each in verdicts if each.word == "wrong"), None)
        if not verdicts or not all(each.steps and not each.obstacle for each in verdicts):
            return None
        if attempt.verdict and verdicts[-1].training.number < attempt.verdict.training.number:
            return None  # it no longer gets as far as the training that was wrong
        if edit.shrinks and edit.kinds == SHAPES and not proof.keeps_the_data(edit, verdicts[-1]):
            return None
        if attempt.verdict is None and not proof.makes_the_same_arrays(attempt.tape, tape):
            return None
        if attempt.verdict and proof.is_switched_off(edit, attempt.verdict, verdicts):
            return None
        is_mended = not wrong or (attempt.verdict and wrong.training.number > attempt.verdict.training.number)
        if is_mended and not proof.trains_no_less(
            attempt.verdict, verdicts, is_of_forward=edit.kinds in OF_THE_FORWARD_PASS
        ):
            return None
        if not wrong and not self._has_rates_of_its_own(after.texts, verdicts):
            return None
        return replace(after, tape=tape, verdict=wrong)

    def _has_rates_of_its_own(self, texts: Texts, verdicts: list[Verdict]) -> bool:
        """A slope that is summed over the examples passes for a rate. But that changes with the weights."""
        rates = proof.rates(verdicts)
        if all(np.ptp(each) <= PLAINLY * np.abs(each).max() for each in rates if each):
            return True
        again = proof.rates(verdicts_on(self.recorded(texts, seed=2), self.options.pins))
        return all(is_same(a[0], b[0], PLAINLY) for a, b in zip(rates, again, strict=False) if a and b)


def _best(parts: list[tuple[float, Edit]], dearest: float) -> Iterator[tuple[Edit, bool]]:
    """Of these scored edits, if any is so cheap. Then the others are dropped."""
    if any(edit.cost < dearest for _, edit in parts):
        best, parts[:] = sorted(parts, key=lambda part: part[1].cost / WORTH - part[0])[:PARTS], []
        yield from ((edit, False) for _, edit in best)


def _work(tape: Tape, end: int | None = None) -> float:
    return sum(
        1 + max([node.size, *(each.size for each in node.operands)]) / ENTRIES_TO_A_UNIT for node in tape.nodes[:end]
    )
