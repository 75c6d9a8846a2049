"""What a kind of edit is given: a statement, and what is in its scope. An edit has a cost, and brackets to spare."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from manualbp.check.fix.edits import Edit, Source, header

IDIOM, SPOILS = 0.6, 0.25  # the second is less, since a slip is often made twice
RATE = re.compile(r"(self\.)?(lr|eta|alpha|l\w*_?rate)", re.IGNORECASE)
Change = tuple[ast.expr | ast.stmt, str, float]  # a node, the text that takes its place, and the cost


@dataclass(frozen=True)
class Scope:
    """What a statement could have read, as it ran."""

    shapes: Mapping[str, tuple[int, ...]]  # of each array and number, by the text that gives it
    helpers: Mapping[str, tuple[str, ...]]  # the user's functions of one value, each with its flags
    unread: frozenset[str]  # values that are computed and never used
    own: frozenset[str]  # names that the statement's function mentions
    labels: Mapping[str, int]  # vectors of whole numbers, each with its number of classes
    numpy: str  # as it is imported

    def rarity(self, name: str) -> float:
        if name in self.unread:
            return -1 if name in self.own or self.shapes.get(name) else 0
        return 0 if name in self.own else 0.7


@dataclass(frozen=True)
class Editor:
    source: Source
    scope: Scope

    def edits(self, statement: ast.stmt, kinds: list["Kind"]) -> Iterator[tuple["Kind", Edit]]:
        """One that makes the statement look like another in the file is cheaper, and one that spoils that is dearer."""
        start, end = self.source.span(header(statement))
        others = {pattern for each, pattern in _patterns(self.source).items() if each is not statement}
        is_usual = _pattern(self.source.text[start:end]) in others
        for node in self._nodes(header(statement)):
            for kind, (old, text, cost) in ((each, change) for each in kinds for change in each(self, node)):
                text = f"({text})" if isinstance(old, ast.expr) and not isinstance(old, ast.Tuple) else text
                left, right = self.source.span(old)
                new = self.source.text[start:left] + text + self.source.text[right:end]
                becomes_usual = _pattern(new) in others
                cost += (SPOILS if is_usual else IDIOM) * (is_usual - becomes_usual)
                yield kind, Edit(self.source.label, left, right, text, cost, statement.lineno, statement.col_offset)

    def _nodes(self, node: ast.AST) -> Iterator[ast.expr | ast.stmt]:
        if isinstance(node, ast.expr | ast.stmt):
            yield node
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.JoinedStr):
                yield from self._nodes(child)

    def __call__(self, node: ast.expr) -> str:
        return f"({self.source.of(node)})"

    def near(self, node: ast.AST) -> dict[str, tuple[int, ...]]:
        """The values in scope. Within a comprehension, the entries that it reads are among them, and other keys."""
        around = (each for each in self.source.enclosing(node) if isinstance(each, ast.ListComp | ast.GeneratorExp))
        entries = [each for outer in around for each in ast.walk(outer) if isinstance(each, ast.Subscript)]
        found = [self.source.of(each) for each in entries if self.is_value(each)]
        records = (each.value for each in entries if isinstance(getattr(each.slice, "value", None), str))
        keys = dict.fromkeys(key for name in self.scope.shapes for key in re.findall(r"\[['\"]\w+['\"]]$", name))
        found += [self.source.of(each) + key for each in records for key in keys]
        return dict.fromkeys(found, ()) | {**self.scope.shapes}

    def is_value(self, node: ast.AST) -> bool:
        """Whether it stands for numbers that are read: no function, index, setting of a call or target."""
        parent = self.source.parents.get(node)
        if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.BinOp | ast.UnaryOp):
            return False
        if isinstance(getattr(node, "ctx", None), ast.Store) or node is getattr(parent, "func", None):
            return False
        if isinstance(parent, ast.Subscript | ast.Slice | ast.keyword | ast.For | ast.comprehension | ast.Expr):
            return False
        return not isinstance(parent, ast.Attribute) or self.source.of(node) in self.scope.shapes

    def is_whole(self, node: ast.AST, *operators: type) -> bool:
        """Whether it is a value, and no mere part of a chain of these operators."""
        parent = self.source.parents.get(node)
        return self.is_value(node) and not (isinstance(parent, ast.BinOp) and isinstance(parent.op, operators))


Kind = Callable[[Editor, ast.expr | ast.stmt], Iterator[Change]]


def divides_oddly(source: Source, statement: ast.stmt, edit: Edit) -> bool:
    """Nobody divides by a learning rate, or by a factor of the same product. That can only cancel a slip."""
    start, end = source.span(header(statement))
    new = source.text[start : edit.start] + edit.text + source.text[edit.end : end]
    return "/" in new and bool(_odd_divisors(new) - _odd_divisors(source.text[start:end]))


@lru_cache(maxsize=2)
def _odd_divisors(text: str) -> frozenset[str]:
    found = set()
    with suppress(SyntaxError):
        for node in (each for each in ast.walk(ast.parse(text)) if isinstance(each, ast.BinOp | ast.AugAssign)):
            if isinstance(node.op, ast.Div | ast.Mult):
                above, below = _fraction(node)
                found |= {each for each in below if each in above or RATE.fullmatch(each)}
    return frozenset(found)


def _fraction(node: ast.AST) -> tuple[set[str], set[str]]:
    """The factors of its numerator, and of its denominator."""
    match node:
        case ast.BinOp(left, ast.Mult() | ast.Div() as op, right) | ast.AugAssign(left, ast.Div() as op, right):
            (a, b), (c, d) = _fraction(left), _fraction(right)[:: -1 if isinstance(op, ast.Div) else 1]
            return a | c, b | d
    return {ast.unparse(node)} if not isinstance(node, ast.Constant) else set(), set()


def _pattern(text: str) -> str:
    """A statement's operators, without its names and brackets."""
    return re.sub(r"(?!T\b)\b[A-Za-z_][\w]*|[()\s]", "", text)


@lru_cache(maxsize=50)
def _patterns(source: Source) -> dict[ast.stmt, str]:
    return {each: _pattern(source.of(header(each))) for each in source.statements if header(each).lineno}


def size(node: ast.AST) -> float:
    return sum(isinstance(each, ast.Name | ast.Constant) for each in ast.walk(node)) / 4


def is_a_count(e: Editor, node: ast.expr) -> bool:
    return bool(re.fullmatch(r"len\([^()]*\)|[\w.]+\.(shape\[-?\d\]|size)|[mnN]", e.source.of(node)))


def is_product(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.MatMult | ast.Div)
