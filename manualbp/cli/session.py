"""Work out, from all that a kernel has run, the notebook that its user sees."""

import ast
import symtable
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from manualbp.check.source.notebook import plain_cell

ALIKE = 0.8  # the share of its words that an edited cell is taken to keep


@dataclass(frozen=True)
class Cell:
    """One run of a cell."""

    number: int  # as in In [7]
    text: str
    id: str = ""  # the editor's, which lasts from run to run

    @cached_property
    def scope(self) -> symtable.SymbolTable:
        try:
            code = ast.unparse(ast.fix_missing_locations(ast.Module(plain_cell(self.text).statements, [])))
            return symtable.symtable(code, "cell", "exec")
        except (SyntaxError, ValueError, RuntimeError):
            return symtable.symtable("", "cell", "exec")

    @cached_property
    def sets(self) -> set[str]:
        return {name.get_name() for name in self.scope.get_symbols() if name.is_assigned() or name.is_imported()}

    @cached_property
    def uses(self) -> set[str]:
        return set(_globals_read(self.scope))

    def is_version_of(self, earlier: "Cell") -> bool:
        if self.id and earlier.id:
            return self.id == earlier.id
        if not (earlier.sets <= self.sets or (self.sets and self.sets <= earlier.sets)):  # an edit may add a name
            return False
        return SequenceMatcher(None, earlier.text.split(), self.text.split(), autojunk=False).ratio() >= ALIKE


def as_notebook(runs: Sequence[Cell]) -> list[Cell]:
    """Each cell as it was last run, in the place where it was first run."""
    latest: list[Cell] = []
    for run in (run for run in runs if run.text.strip()):
        place = next((place for place, cell in enumerate(latest) if run.is_version_of(cell)), len(latest))
        latest[place:] = [run, *(cell for cell in latest[place:] if not run.is_version_of(cell))]
    ordered: list[Cell] = []
    for cell in latest:
        ordered.insert(_place_for(cell, ordered), cell)
    return ordered


def _place_for(cell: Cell, others: list[Cell]) -> int:
    """The end, unless it was added to give a name to a cell that has been run since. Then it goes above that."""
    new = cell.sets.difference(*(other.sets for other in others))
    for place, other in enumerate(others):
        is_free = not any(each.sets & (cell.uses | cell.sets) for each in others[place:])
        if new & other.uses and is_free and any(each.number > cell.number for each in others[place:]):
            return place
    return len(others)


def _globals_read(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (name.get_name() for name in scope.get_symbols() if name.is_global() and name.is_referenced())
    for inner in scope.get_children():
        yield from _globals_read(inner)
