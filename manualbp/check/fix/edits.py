"""An edit is a span of source text and its new text."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from manualbp.check.source.notebook import plain_cell

Spot = tuple[str, int, int]  # of a statement: its label, line and column
NO_STATEMENT = "pass"  # its line is taken out, if nothing else is on it


@dataclass(frozen=True)
class Edit:
    label: str
    start: int  # counts characters
    end: int
    text: str
    cost: float  # the less it changes and the commoner the slip, the lower
    line: int  # of the statement
    column: int = -1  # likewise, if the edit stays within that statement
    kinds: str = ""  # that it is one of
    mistake: str = ""  # that this kind of edit undoes
    gist: str = ""  # what it puts in, whatever the layer
    removes: bool = False  # it only takes something out
    shrinks: bool = False  # it slices or sums a value

    @property
    def spot(self) -> Spot:
        return self.label, self.line, self.column


@dataclass(frozen=True, eq=False)
class Source:
    """The text of a file or a cell."""

    label: str
    text: str

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return ast.Module(plain_cell(self.text).statements, [])
        except (SyntaxError, ValueError):
            return ast.Module([], [])

    @cached_property
    def lines(self) -> list[str]:
        return re.findall(r".*\n|.+", self.text)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    @cached_property
    def statements(self) -> list[ast.stmt]:
        """Without those that stand for a notebook's magics, which have no text."""
        found = (node for node in ast.walk(self.tree) if isinstance(node, ast.stmt) and node.end_col_offset)
        return sorted(found, key=lambda node: (node.lineno, node.col_offset))

    def statements_on(self, line: int) -> list[ast.stmt]:
        """A loop or an `if` is on the lines of its header."""
        return [each for each in self.statements if each.lineno <= line <= (header(each).end_lineno or 0)]

    def _offset(self, line: int, column: int) -> int:
        """Python counts columns in bytes."""
        return self.line_starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def between(self, line: int, end_line: int, column: int, end_column: int) -> str:
        return self.text[self._offset(line, column) : self._offset(end_line, end_column)]

    def of(self, node: ast.expr | ast.stmt) -> str:
        return self.text[slice(*self.span(node))]

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        blocks = (getattr(self.parents[statement], name, []) for name in ("body", "orelse", "finalbody"))
        return next(each for each in blocks if statement in each)

    def enclosing(self, node: ast.AST) -> Iterator[ast.AST]:
        """Innermost first."""
        while node in self.parents:
            node = self.parents[node]
            yield node


def header(statement: ast.stmt) -> ast.expr | ast.stmt:
    """What can be edited of a statement without touching those within it."""
    match statement:
        case ast.For(iter=expression) | ast.If(test=expression) | ast.While(test=expression):
            return expression
    return statement if not hasattr(statement, "body") else ast.Pass(lineno=0, end_lineno=0)


def applied(text: str, edits: Iterable[Edit]) -> str:
    for edit in sorted(edits, key=lambda edit: -edit.start):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


def tidied(before: str, edit: Edit) -> str:
    """The text after the edit, without the brackets that the edit has brought or has made needless."""
    text = applied(before, [edit])
    above, below = before[: edit.start].rstrip(" \t"), before[edit.end :].lstrip(" \t")
    if edit.text == NO_STATEMENT and above.endswith("\n") and below.startswith("\n"):
        return above + below[1:]
    start = len(text[: edit.start].rstrip("("))
    end, meaning = edit.start + len(edit.text), _meaning(text)
    kept = set(re.findall(r"\([^()]*\)", before[edit.start : edit.end]))  # the author's own stay
    for opening in reversed([at for at in range(start, end) if text[at] == "("]):
        depths = accumulate({"(": 1, ")": -1}.get(character, 0) for character in text[opening:])
        closing = opening + next((i for i, depth in enumerate(depths) if not depth), 0)
        without = text[:opening] + text[opening + 1 : closing] + text[closing + 1 :]
        is_kept = text[opening : closing + 1] in kept and re.search(r"[-+*/@<>]", text[opening + 2 : closing])
        is_all = text[:opening].endswith(("= ", "return ")) and not text[closing + 1 :].partition("\n")[0].strip()
        if (is_all or not is_kept) and _meaning(without) == meaning:
            text = without
    return text


def _meaning(text: str) -> str:
    with suppress(SyntaxError, ValueError):
        return ast.dump(ast.Module(plain_cell(text).statements, []))
    return ""
