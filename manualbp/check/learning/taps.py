"""A tap hands one value of a program to a function, and the program goes on with what that returns."""

import ast
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from manualbp.check.record.tape import Tape

TAP, CHANCE, ASSIGNED = "__manualbp_tap__", "__manualbp_chance__", "__manualbp_assigned__"
SEEDING, SHUFFLING = ("default_rng", "RandomState", "Random", "seed"), ("shuffle", "permutation")
OF_CHANCE = re.compile(rf"\b({'|'.join(SEEDING + SHUFFLING)})\)?$")


@dataclass(frozen=True)
class Tap:
    action: str  # a method of `child.Actions`; or "standardise" or "unshuffle", which find their own places
    label: str = ""
    span: Sequence[int] = ()  # of an operation in the source
    operand: int | None = None  # which of its two is tapped; None for its result
    numbers: Sequence[float] = ()  # for the action

    @classmethod
    def at(cls, tape: Tape, node: int, action: str, operand: int | None = None, *numbers: float) -> "Tap":
        frame = tape.sites[tape.nodes[node].site][-1]
        return cls(action, frame.label, frame.span, operand, numbers)


class Tapper(ast.NodeTransformer):
    def __init__(self, taps: Sequence[Tap]) -> None:
        self.taps = taps

    def visit(self, node: Any) -> Any:
        self.generic_visit(node)
        if isinstance(node, ast.Assign) and any(tap.action == "standardise" for tap in self.taps):
            node.value = ast.fix_missing_locations(_call(ASSIGNED, node.value))
        if not isinstance(node, ast.expr | ast.AugAssign):
            return node
        if isinstance(node, ast.Call) and (match := OF_CHANCE.search(ast.unparse(node.func))):
            node.func = _call(CHANCE, node.func, match[1])
        span = [node.lineno, node.end_lineno, node.col_offset, node.end_col_offset]
        for number, tap in enumerate(self.taps):
            if list(tap.span) == span:
                node = _tapped(node, number, tap)
        return ast.fix_missing_locations(node)


def _call(hook: str, value: ast.expr, *constants: int | str) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(hook, ast.Load()), [*map(ast.Constant, constants), value], []), value)


def _tapped(node: Any, number: int, tap: Tap) -> Any:
    match node, tap.operand:
        case ast.expr(), None:
            return _call(TAP, node, number)
        case ast.BinOp(), 0:
            node.left = _call(TAP, node.left, number)
        case ast.BinOp(), 1:
            node.right = _call(TAP, node.right, number)
        case ast.Call(args=[_, _, *_]), int(position):
            node.args[position] = _call(TAP, node.args[position], number)
        case ast.AugAssign(), 1:
            node.value = _call(TAP, node.value, number)
        case ast.AugAssign(), 0:  # its target cannot be wrapped, so it is read once more
            read: Any = deepcopy(node.target)
            read.ctx = ast.Load()
            if tap.action == "picked" and isinstance(read, ast.Subscript):
                key = ast.Subscript(ast.parse("__import__('numpy').s_", mode="eval").body, read.slice, ast.Load())
                read = ast.Tuple([read.value, key], ast.Load())
            both = ast.Tuple([_call(TAP, read, number), node.value], ast.Load())
            node.value = ast.Subscript(both, ast.Constant(1), ast.Load())
    return node
