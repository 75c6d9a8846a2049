"""The child process of the search: propose edits of a program, and run it with each. It is told no answer."""

import ast
import gc
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from operator import length_hint
from pathlib import Path
from traceback import walk_tb
from types import ModuleType
from typing import Any, cast

import numpy as np

from manualbp.arrays import Array
from manualbp.check.child import streams, wire
from manualbp.check.child.guard import guard
from manualbp.check.fix import scopes
from manualbp.check.fix.edits import Edit, Source, Spot, header
from manualbp.check.fix.kinds import edits_of
from manualbp.check.fix.kinds.editor import Editor, divides_oddly
from manualbp.check.fix.outcomes import Tried, candidates, distinct, drawing_nothing, run_each, sample, sampled
from manualbp.check.fix.runner import Program, Runner, Stop, statement_after
from manualbp.check.record import tape
from manualbp.check.record.pacing import Enough
from manualbp.check.record.plots import skip_plots_and_pauses
from manualbp.check.record.program import NEW_OBJECTS
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.rewrite import install_hooks, rewritten
from manualbp.check.record.shrinking import Shrinker, Shrinking
from manualbp.check.source import files, reachable
from manualbp.check.source.crashes import users_frames
from manualbp.check.source.files import read_chunks, text_of

CHEAPEST, AGAIN = 0.1, 0.4  # that an edit costs, nearly always; and one that is like an earlier one
RUNS = (1, 2, 3, 7, 14, 30)  # of a statement, on which two edits must give the same values to count as one
ENOUGH_FOR_ARRAYS = 3  # a loop over plain numbers may spend its first turns on inputs of 0
MAX_RUNS = 300  # of one statement, while another is waited for
MAX_ARRAYS = 30_000  # whose makers are noted before a crash
PAST_A_CRASH = 4  # times that the line must run
MAX_LOOKS = 8  # for the weights of an early step

Ways = list[tuple[reachable.Path, Any]]  # each with the entries that are wanted there


@dataclass(eq=False)
class Trials:
    program: Program
    runner: Runner = field(init=False)
    sources: dict[str, Source] = field(default_factory=dict)
    _edits: dict[tuple[Spot, str], list[Edit]] = field(default_factory=dict)  # by their kinds
    _paths: list[Ways] = field(default_factory=list)  # to each array of weights
    _start_spots: list[Spot] = field(default_factory=list)  # of the forward pass
    _starts: int = 0  # how often that has been reached when the screened step starts
    _ends: int = 0
    _cells: int | None = None  # that run until then. With an edit that skips the step, the rest would run unhooked

    def start(self, texts: dict[str, str]) -> None:
        """From now on the program has these texts in the place of its files'."""
        files.EDITED.clear()
        files.EDITED.update(texts)
        self.runner, self.sources = Runner.of(self.program), {}
        self._edits.clear()
        self._cells = None

    def shrink(self, shrinking: dict[str, int]) -> None:
        self.program.shrinker = Shrinker(Shrinking(**shrinking))
        self.start({})

    def _statement(self, spot: Spot) -> tuple[Source, ast.stmt]:
        label, line, column = spot
        if label not in self.sources:
            self.sources[label] = Source(label, text_of(label))
        source = self.sources[label]
        return source, next(
            each for each in source.statements_on(line) if (each.lineno, each.col_offset) == (line, column)
        )

    def propose(
        self, suspects: list[Any], labels: list[str], costs: list[float], made: list[str]
    ) -> list[tuple[Edit, list[Any]]]:
        """The edits with a cost in this range that run, and each give a value of their own. With its proportions.

        A suspect is a statement's spot, the kinds of edit to make there, and what is added to their cost. A slip is
        often made twice, so an edit is cheap if one with its gist was `made` already.
        """
        low, high = costs
        unread = scopes.unread_names([Source(label, text_of(label)) for label in labels])
        waiting, counts = defaultdict(list), Counter[Spot]()
        for spot, kinds, cost in (each for each in suspects if each[2] < high - CHEAPEST):
            waiting[tuple(spot)].append((kinds, cost))
        tried: dict[Spot, list[Tried]] = {}

        def look(spot: Spot) -> None:
            counts[spot] += 1
            frame = sys._getframe(1)
            if spot not in tried:
                source, statement = self._statement(spot)
                edits = []
                for kinds, cost in waiting[spot]:
                    if (spot, kinds) not in self._edits:
                        editor = Editor(source, scopes.scope_of(source, statement, frame, unread))
                        self._edits[spot, kinds] = list(edits_of(editor, statement, kinds))
                    priced = (
                        (each, cost + (AGAIN + each.cost / 100 if each.gist in made else each.cost))
                        for each in self._edits[spot, kinds]
                    )
                    edits += [replace(e, cost=price) for e, price in priced if low <= price < high or e.removes]
                tried[spot] = candidates(source, statement, sorted(edits, key=lambda edit: edit.cost))
            if counts[spot] in RUNS:
                namespace = {**frame.f_globals, **frame.f_locals}
                with self.runner.without_hooks(), drawing_nothing(namespace):
                    tried[spot] = run_each(tried[spot], namespace)
            has_arrays = any(share > 0 for each in tried.values() if each for share in each[0].proportions)
            enough = ENOUGH_FOR_ARRAYS if has_arrays else RUNS[-1]
            if counts[spot] > MAX_RUNS or min(counts[each] for each in waiting) >= enough:
                raise Stop

        if waiting:
            self.runner.run({spot: partial(look, spot) for spot in waiting}, self._cells)
        found = ((self._statement(spot), *pair) for spot, each in tried.items() for pair in distinct(each))
        return [(e, shares) for where, e, shares in found if low <= e.cost < high and not divides_oddly(*where, e)]

    def find_weights(self, timing: dict[str, Any], before: list[Array], after: list[Array]) -> list[bool]:
        """Learn when the program holds the weights `after` a step, and where. Returns which arrays were found.

        With no weights `before` it, that step is the first.
        """
        self._starts = self._when(timing, before)[0] if before else 0
        self._ends, self._paths = self._when(timing, after)
        self._cells = self.program.cells_begun
        self._start_spots = [tuple(spot) for spot in timing["starts"]]
        return [bool(each) for each in self._paths]

    def _when(self, timing: dict[str, Any], weights: list[Array]) -> tuple[int, list[Ways]]:
        """At which start of a forward pass the most of these arrays can be reached, and the ways to them."""
        looks: list[tuple[int, list[Ways]]] = []
        counter, has_stepped = count(1), False

        def at_an_update() -> None:
            nonlocal has_stepped
            has_stepped = True

        def at_a_start() -> None:
            nonlocal has_stepped
            number = next(counter)
            if has_stepped:
                every = reachable.reachable(reachable.users_frames(sys._getframe(1)))
                reached = [(each.path, each.value) for each in every if _holds_floats(each.value)]
                looks.append((number, [_way_to(each, reached) for each in weights]))
                has_stepped = False
                if all(looks[-1][1]) or len(looks) == MAX_LOOKS:
                    raise Stop

        hooks = {tuple(spot): at_an_update for spot in timing["updates"]}
        self.runner.run(hooks | {tuple(spot): at_a_start for spot in timing["starts"]})
        return max(looks, key=lambda look: sum(map(bool, look[1])), default=(0, []))

    def early_steps(self, edits: list[Edit]) -> list[Array | None]:
        """The weights, in a row, that this step gives with each edit. The steps before it run without the edit."""
        found: list[Array | None] = [None] * len(edits)

        def at_a_start(number: int, counter: Iterator[int]) -> None:
            starts = next(counter)
            self.runner.switch_to(number if starts >= self._starts else None)
            if starts == self._ends:
                frames = reachable.users_frames(sys._getframe(1))
                with suppress(LookupError, AttributeError, ValueError):  # the edit has changed the weights' shape
                    parts = [np.ravel(reachable.at_path(frames, path))[at] for ways in self._paths for path, at in ways]
                    found[number] = np.concatenate(parts).astype(float)
                raise Stop

        for number in self._in_turn(edits):
            self.runner.switch_to(None if self._starts else number)
            self.runner.run(dict.fromkeys(self._start_spots, partial(at_a_start, number, count(1))), self._cells)
        return found

    def _in_turn(self, edits: list[Edit]) -> Iterator[int]:
        """The number of each edit, while the program has it."""
        news = [cast(ast.stmt, statement_after(*self._statement(edit.spot), edit)) for edit in edits]
        return self.runner.in_turn([(edit.spot, new) for edit, new in zip(edits, news, strict=True)])

    def get_past(self, spot: Spot, edits: list[Edit]) -> list[tuple[str, int]]:
        """With each edit, the line of its crash, or none. One that never gets as far counts as the crash at `spot`."""
        found = [("", 0)] * len(edits)
        for number in self._in_turn(edits):
            runs = iter(range(PAST_A_CRASH))
            for crash in self.runner.run({spot: partial(_stop_after, runs)})[:1]:
                lines = [(code.co_filename, line) for code, line in users_frames(crash)]
                found[number] = lines[-1] if lines and length_hint(runs) < PAST_A_CRASH else spot[:2]
        return found

    def shapes_at_the_crash(self, spot: Spot, everywhere: list[Any]) -> list[tuple[str, tuple[int, ...], Spot | None]]:
        """Each array that the statement reads, with its shape and the statement that made it."""
        makers: dict[int, tuple[Any, Spot]] = {}  # by the array's id, which is kept alive
        last: dict[Any, Spot] = {}  # the statement that each frame ran last

        def note(here: Spot) -> None:
            frame = sys._getframe(1)
            key = id(frame.f_globals) if frame.f_code.co_name == "<module>" else frame  # which runs in pieces
            if key in last:
                source, statement = self._statement(last[key])
                stored = (n for n in ast.walk(header(statement)) if isinstance(getattr(n, "ctx", None), ast.Store))
                for value in (scopes.evaluated(source.of(n), {**frame.f_globals, **frame.f_locals}) for n in stored):  # type: ignore[arg-type]
                    makers.setdefault(id(value), (value, last[key]))
            last[key] = here
            if len(makers) > MAX_ARRAYS:
                raise Stop

        found, spots = [], [(label, line, column) for label, line, column in everywhere]
        for crash in self.runner.run({each: partial(note, each) for each in spots})[:1]:
            frame = [each for each, _ in walk_tb(crash.__traceback__) if each.f_code.co_filename == spot[0]][-1]
            source, statement = self._statement(spot)
            for text in scopes.scope_of(source, statement, frame, frozenset()).shapes:
                value = scopes.evaluated(text, {**frame.f_globals, **frame.f_locals})
                is_read = any(source.of(n) == text for n in ast.walk(header(statement)) if isinstance(n, ast.expr))
                if is_read and isinstance(value, np.ndarray):
                    found.append((text, value.shape, makers[id(value)][1] if id(value) in makers else None))
        return found

    def record(self, texts: dict[str, str], max_work_untrained: float, seed: int) -> None:
        """Watch the program with these texts. The seed is that of the redrawn weights."""
        before = dict(files.EDITED)
        files.EDITED.update(texts)
        with open(Path(self.program.guard.overlay.scratch) / tape.TAPE_FILE, "wb") as file:
            tape.save(self._tape(max_work_untrained, seed), file)
        files.EDITED.clear()
        files.EDITED.update(before)

    def _tape(self, max_work_untrained: float, seed: int) -> tape.Tape:
        recorder = Recorder(seed=seed)
        recorder.pacer.work_to_run_on = 0  # the proof looks at the late steps
        recorder.below, recorder.pacer.max_work_untrained = sys._getframe(), max_work_untrained

        def execute(module: ModuleType, chunks: Any) -> None:
            for chunk in (each for each in chunks if not each.writes):
                tree = ast.Module([self.program.at_its_size(rewritten(each)) for each in chunk.statements], [])
                exec(compile(tree, chunk.label, "exec", dont_inherit=True), vars(module))

        install_hooks(recorder, self.program.around)
        with suppress(Enough):
            self.program.run(read_chunks(self.program.path), execute)
        recorder.open = False
        return recorder.tape


def _holds_floats(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def _stop_after(runs: Iterator[int]) -> None:
    if next(runs, None) is None:
        raise Stop


def _way_to(weights: Array, reached: Ways) -> Ways:
    """The paths that hold these values, in their order, each with its entries. Empty if any is not found."""
    for path, value in reached:
        if (found := sample(value)).size == weights.size and np.allclose(found, weights, rtol=1e-12, atol=0):
            return [(path, sampled(np.size(value)))]
    places: dict[float, tuple[reachable.Path, int]] = {}
    for path, value in (each for each in reversed(reached) if np.size(each[1]) <= 50 * weights.size):
        places |= {number: (path, at) for at, number in enumerate(np.ravel(value).tolist())}
    ways: Ways = []
    for number in weights.tolist():
        if number not in places:
            return []
        path, at = places[number]
        if not ways or ways[-1][0] != path:
            ways.append((path, []))
        ways[-1][1].append(at)
    return ways


def serve(trials_of: Callable[[Program], Trials] = Trials) -> None:
    requests, replies = streams.take_over(keeps_printing=False)
    opening = wire.decode(requests.readline())
    path, root, adapter = (opening[key] and Path(opening[key]) for key in ("path", "root", "adapter"))
    readable = opening["readable"] and opening["readable"].split("\0")
    trials = trials_of(Program(path, root, guard(adapter or path, readable, Path.cwd()), adapter))
    skip_plots_and_pauses()
    gc.set_threshold(NEW_OBJECTS)
    sys.argv = [(adapter or path).name, *opening["arguments"]]
    request: dict[str, Any] = {"job": "start", "texts": {}}
    while request:
        request |= {"edits": [Edit(**each) for each in request["edits"]]} if "edits" in request else {}
        request |= {"spot": tuple(request["spot"])} if "spot" in request else {}
        with np.errstate(all="ignore"):
            replies.write(wire.encode({"result": getattr(trials, request.pop("job"))(**request)}))
        replies.flush()
        request = wire.decode(requests.readline() or b"{}")


if __name__ == "__main__":
    serve()
