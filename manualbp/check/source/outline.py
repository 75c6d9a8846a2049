"""What a Python file holds, as far as can be told without running it."""

import ast
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from manualbp.check.source.files import Chunk, read_chunks

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
MINIMIZERS = ("minimize", "fmin")


@dataclass(frozen=True)
class Outline:
    path: Path
    chunks: list[Chunk]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return _walk(statement for chunk in self.chunks for statement in chunk.statements)

    @property
    def script(self) -> list[ast.stmt]:
        return [each for chunk in self.chunks for each in chunk.statements if not isinstance(each, DEFINITIONS)]

    @property
    def definitions(self) -> set[str]:
        names = {node.name for node in self.nodes if isinstance(node, DEFINITIONS)}
        return names.union(*(chunk.lost for chunk in self.chunks))

    @property
    def has_script(self) -> bool:
        """A loop or a call outside its definitions, which could be a training."""
        return any(isinstance(node, ast.For | ast.While | ast.Call) for node in _walk(self.script))

    @property
    def script_trains(self) -> bool:
        return any(map(self._is_training, self._reach(self.script)))

    def trains_at(self, label: str, line: int, functions: Set[str]) -> bool:
        """Whether this line starts a training, or is run by one or by these functions. It may be in another module."""
        module = self.path.parent / label
        if all(chunk.label != label for chunk in self.chunks) and module.suffix == ".py" and module.is_file():
            return Outline(self.path, [*self.chunks, *read_chunks(module, label)]).trains_at(label, line, functions)
        named = [node for node in self.nodes if isinstance(node, ast.FunctionDef) and node.name in functions]
        training = set(self._reach([*named, *filter(self._is_training, self.nodes)]))
        nodes = _walk(statement for chunk in self.chunks if chunk.label == label for statement in chunk.statements)
        here = [node for node in nodes if getattr(node, "lineno", None) == line]
        calls = [node for node in here if isinstance(node, ast.Call)]
        return not training.isdisjoint(here) or any(map(self._is_training, self._reach(calls)))

    def _is_training(self, node: ast.AST) -> bool:
        """A loop that steps something, or a call of a minimizer."""
        if isinstance(node, ast.Call):
            return last_name(node.func).startswith(MINIMIZERS)
        return isinstance(node, ast.For | ast.While) and any(map(stepped, self._reach([node])))

    def _reach(self, roots: Iterable[ast.AST]) -> list[ast.AST]:
        """Their nodes, and those of the functions that they name, and so on."""
        found, left = _walk(roots), [node for node in self.nodes if isinstance(node, ast.FunctionDef)]
        while (names := set(map(last_name, found))) and (named := [each for each in left if each.name in names]):
            found, left = found + _walk(named), [each for each in left if each not in named]
        return found


def outline(path: Path) -> Outline:
    return Outline(path, read_chunks(path))


def stepped(node: ast.AST) -> tuple[ast.expr, ast.expr] | None:
    """The w and the s of `w -= s` or `w = w - s`, with either sign. A counter's constant is no step."""
    match node:
        case ast.AugAssign(target, ast.Add() | ast.Sub(), step) if not isinstance(step, ast.Constant):
            return target, step
        case ast.Assign([target], ast.BinOp(old, ast.Add() | ast.Sub(), step)) if not isinstance(step, ast.Constant):
            return (target, step) if ast.unparse(old) == ast.unparse(target) else None
    return None


def _walk(roots: Iterable[ast.AST]) -> list[ast.AST]:
    return [node for root in roots for node in ast.walk(root)]


def last_name(node: ast.AST) -> str:
    """The c of `c` or of `a.b.c`."""
    return getattr(node, "id", getattr(node, "attr", ""))
