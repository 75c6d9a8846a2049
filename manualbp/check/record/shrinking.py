"""Run a program at a smaller size, when one of its loops has too many turns to record.

To leave the loop early would be unsound: its backward loop, or a sum over the whole batch, would not follow. So the
number itself is replaced, wherever it is written and wherever data have that length, and the program runs whole.
"""

import ast
import builtins
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.check.record.tape import RANDOM, Tape

HOOK = "__manualbp_shrunk__"
SHORTEST = 8  # a smaller number means too many things in a program
FEWEST, MOST = 2, 40  # turns. With a single example, a sum could not be told from a mean
WORK = 1500  # for the loop that is left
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


class Shrinker(ast.NodeTransformer):
    def __init__(self, shrinking: Shrinking) -> None:
        self.length, self.to = shrinking.length, shrinking.to
        self._kept = np.linspace(0, self.length - 1, self.to).round().astype(int)  # spread, as data may be sorted
        vars(builtins)[HOOK] = self.shrunk

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if type(node.value) in (int, float) and node.value == self.length:
            return ast.copy_location(ast.Constant(type(node.value)(self.to)), node)  # type: ignore[call-arg, misc]
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        name = ast.copy_location(ast.Name(HOOK, ast.Load()), node.value)
        node.value = ast.copy_location(ast.Call(name, [node.value], []), node.value)
        return node

    def shrunk(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            if len(value) == self.length and not hasattr(value[0], "__dict__"):  # layers are no data
                return type(value)(value[i] for i in self._kept)
            parts = [self.shrunk(part) for part in value] if len(value) <= MOST_PARTS else value
            return value if all(a is b for a, b in zip(parts, value, strict=True)) else type(value)(parts)
        if not hasattr(type(value), "__array__"):
            return value
        for axis, side in enumerate(getattr(value, "shape", ())):
            if side == self.length:
                value = (value.iloc if hasattr(type(value), "iloc") else value)[(*[slice(None)] * axis, self._kept)]
        return value
