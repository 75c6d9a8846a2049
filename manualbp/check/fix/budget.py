"""What every search shares. Edits are tried in the order of their cost, up to a fixed amount of work."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from pathlib import Path

from manualbp.arrays import Array
from manualbp.check.compare.verdict import Verdict
from manualbp.check.failure import Unusable
from manualbp.check.fix import screen
from manualbp.check.fix.edits import Edit, applied, tidied
from manualbp.check.fix.kinds import OF_THE_FORWARD_PASS
from manualbp.check.fix.suspects import Suspect
from manualbp.check.launch import Child, child, file_request
from manualbp.check.options import Options
from manualbp.check.record.tape import Tape
from manualbp.terminal import progress

MAX_EDITS, MAX_PROOFS = 6, 2  # one slip may be in each layer's line
BATCH, FEWEST_SCREENED = 40, 25  # edits
# A budget is in small operations. These are what it takes to try one edit, besides those of the program.
TO_PROPOSE, TO_SCREEN, TO_WATCH, WATCHED_OPERATION = 60, 400, 15_000, 15
COMMONEST, USUAL = 1.25, 2.0  # edits that cost less undo the slips that people make most
COSTS = (-inf, USUAL, 3.0, 3.9, 5.5)  # edits are proposed a band at a time
A_HIT = 0.3  # what an edit is let off if it gives one of JAX's adjoints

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
        old = self.texts[edit.label]
        texts = self.texts | {edit.label: applied(old, [edit]) if edit.column < 0 else tidied(old, edit)}
        return Attempt(texts, (*self.edits, edit), history=(*self.history, texts))


@dataclass(eq=False)
class Budgeted:
    child: Child
    options: Options
    budget: float
    tick: Callable[[int], object]
    _owed: int = field(default=FEWEST_SCREENED, init=False)
    _texts: Texts | None = field(default=None, init=False)  # that the child runs

    def _use(self, texts: Texts) -> None:
        if texts is not self._texts:
            self._texts = texts
            self.child.ask(job="start", texts=texts)

    def _proposed(
        self, suspects: list[Suspect], texts: Texts, costs: tuple[float, float] = (-inf, inf), made: Iterable[Edit] = ()
    ) -> Proposed:
        if self.budget <= 0 and self._owed <= 0:
            return []
        found, request = [], {"labels": list(texts), "costs": costs, "made": [edit.gist for edit in made]}
        for steps_weights in (False, True):
            chosen = (each for each in suspects if each.steps_weights == steps_weights)
            if asked := [(each.spot, each.kinds, each.cost) for each in chosen if may_edit(each.spot[0], self.options)]:
                self._use(texts)
                found += self.child.ask(job="propose", suspects=asked, **request)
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


@contextmanager
def trying(module: str, path: Path, options: Options) -> Iterator[tuple[Child, Callable[[int], object]]]:
    """A child that tries edits, and what counts them in a terminal. If the child fails, the search just ends."""
    with child(f"manualbp.check.fix.{module}", options) as trials, progress(None, "edit") as bar:
        trials.ask(**file_request(path, options), arguments=options.arguments)
        with suppress(Unusable):
            yield trials, bar.update


def may_edit(label: str, options: Options) -> bool:
    return not (options.adapter and label.partition(", code cell")[0] == options.adapter.name)


def likeliest_first(
    bands: Iterator[Proposed],
    adjoints: Array,
    unreached: Array = screen.NOTHING,
    *,
    is_of_scale: bool = False,
    is_dear: bool = False,
) -> Iterator[tuple[list[Edit], set[Edit]]]:
    """The cheapest band. Then, of the next two, the edits that give one of JAX's adjoints. Then all the rest.

    With each list go those that give an adjoint which the program has not reached, and they come first. Where only a
    factor is wrong, the commonest edits and those that keep a value's proportions are the likely ones. Where it
    `is_dear` to try one, even the cheapest band must wait for the edits that give an adjoint.
    """

    def giving(band: Proposed, wanted: Array) -> set[Edit]:
        return {edit for edit, shares in band if screen.has_an_adjoint(shares, wanted)}

    rest = []
    for number, band in enumerate(islice(bands, 3)):
        hits, new = giving(band, adjoints), giving(band, unreached)
        scaling = {edit for edit, shares in band if max(shares, default=0) <= 0}  # a factor gives no new proportions
        edits = sorted((e for e, _ in band), key=lambda e: e.cost - A_HIT * ((e in hits or e in scaling) + (e in new)))
        commonest = [edit for edit in edits if edit.cost < COMMONEST]
        if is_of_scale:
            first = [edit for edit in edits if edit in scaling or edit.cost < COMMONEST]
        elif not adjoints.size or (number == 0 and not is_dear):
            first = edits
        else:
            first = list(dict.fromkeys([*(edit for edit in edits if edit in hits), *commonest]))
        yield first, new
        taken = set(first)
        rest.append(([edit for edit in edits if edit not in taken], new))
    yield from ((edits, new) for edits, new in rest if edits)
    yield from (([edit for edit, _ in band], giving(band, unreached)) for band in bands)
