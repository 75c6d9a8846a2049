"""Run a program at a smaller size, when a loop has too many turns to record, or its arrays too many rows.

To leave a loop early would be unsound: its backward loop, or a sum over the whole batch, would not follow. So the
number itself is replaced, wherever it is written and wherever data have that length, and the program runs whole.
"""

import ast
import builtins
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.check.record.tape import CONSTANT, RANDOM, REDRAWN, Tape

HOOK = "__manualbp_shrunk__"
SHORTEST = 8  # a smaller number means too many things in a program
FEWEST, MOST = 2, 40  # with a single example, a sum could not be told from a mean
WORK = 500  # for what was too dear, which may be a small part of a step
MOST_PARTS = 6  # of a tuple or list that holds sets of data


@dataclass(frozen=True)
class Shrinking:
    length: int
    to: int

    @classmethod
    def of(cls, tape: Tape, length: int, work_of_a_turn: float) -> "Shrinking | None":
        """The new length is no side of the weights, since a square hides a mix-up of two axes."""
        sides = {side for node in tape.nodes if node.name == RANDOM for side in node.shape}
        fewest = min(max(int(WORK / work_of_a_turn), FEWEST), MOST)
        to = next((each for each in range(fewest, length) if each not in sides), None)
        return cls(length, to) if to and length >= SHORTEST else None

    def was_complete(self, tape: Tape) -> bool:
        """Whether it trained, and without the old number. A step that still divided by that would look wrong."""
        first = next((index for index, node in enumerate(tape.nodes) if node.name == REDRAWN), len(tape.nodes))
        read = (tape.nodes[index] for index in {index for node in tape.nodes[first:] for index in node.reads})
        numbers = {
            node.value[0] for node in read if node.name == CONSTANT and node.size == 1 and node.value is not None
        }
        return bool(tape.updates) and numbers.isdisjoint({self.length, 1 / self.length})


class Shrinker(ast.NodeTransformer):
    def __init__(self, shrinking: Shrinking) -> None:
        self.length, self.to = shrinking.length, shrinking.to
        self._kept = np.linspace(0, self.length - 1, self.to).round().astype(int)  # spread, as data may be sorted
        self._loops = 0  # around the node that is being visited
        vars(builtins)[HOOK] = self.shrunk

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if type(node.value) in (int, float) and node.value == self.length:
            return ast.copy_location(ast.Constant(type(node.value)(self.to)), node)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self._loops += 1
        self.generic_visit(node)
        self._loops -= 1
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        name = ast.copy_location(ast.Name(HOOK, ast.Load()), node.value)
        is_in_a_loop = ast.copy_location(ast.Constant(self._loops > 0), node.value)
        node.value = ast.copy_location(ast.Call(name, [node.value, is_in_a_loop], []), node.value)
        return node

    def shrunk(self, value: Any, is_in_a_loop: bool) -> Any:
        """A number that a loop assigns may be an index, which only happens to equal the length."""
        if type(value) is int:
            return self.to if value == self.length and not is_in_a_loop else value
        if type(value) in (list, tuple):
            if len(value) == self.length and not hasattr(value[0], "__dict__"):  # layers are no data
                return type(value)(value[i] for i in self._kept)
            parts = [self.shrunk(part, is_in_a_loop) for part in value] if len(value) <= MOST_PARTS else value
            return value if all(a is b for a, b in zip(parts, value, strict=True)) else type(value)(parts)
        if not hasattr(type(value), "__array__"):
            return value
        for axis, side in enumerate(getattr(value, "shape", ())):
            if side == self.length:
                value = (value.iloc if hasattr(type(value), "iloc") else value)[(*[slice(None)] * axis, self._kept)]
        return value
