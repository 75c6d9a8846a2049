"""What the program's text says and its values cannot: its settings, its flags, and the lines that never ran."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from manualbp.check.record.tape import Tape
from manualbp.check.source.notebook import plain_cell

Line = tuple[str, int]  # a file's or a cell's label, and a number


@lru_cache(32)
def _tree(text: str) -> ast.Module:
    try:
        return ast.Module(plain_cell(text).statements, [])
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _nodes(tape: Tape) -> Iterator[tuple[str, ast.AST]]:
    return ((label, node) for label, text in tape.sources.items() for node in ast.walk(_tree(text)))


def literals(tape: Tape) -> set[float]:
    values = (node.value for _, node in _nodes(tape) if isinstance(node, ast.Constant))
    return {value for value in values if isinstance(value, int | float)}


def settings(tape: Tape) -> set[int]:
    """The whole numbers that bound a loop from below, as the 3 does in `range(t, max(-1, t - 3), -1)`, or by a name."""
    nodes = [node for _, node in _nodes(tape)]
    loops = (node.iter for node in nodes if isinstance(node, ast.For))
    taken = [
        n.right for each in loops for n in ast.walk(each) if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Sub)
    ]
    has_a_name = any(not isinstance(each, ast.Constant) for each in taken)
    values = (node.value for node in (nodes if has_a_name else taken) if isinstance(node, ast.Constant))
    return {value for value in values if type(value) is int and value > 1}


def subtracts_arithmetic(tape: Tape, index: int, side: int) -> bool:
    """Whether that side of this difference is written as arithmetic. On whole numbers that leaves no trace."""
    written = {(frame.label, frame.span) for frame in tape.sites[tape.nodes[index].site][-1:]}
    return any(
        isinstance((node.left, node.right)[side], ast.BinOp | ast.UnaryOp)
        for label, node in _nodes(tape)
        if isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Sub)
        and (label, (node.lineno, node.end_lineno, node.col_offset, node.end_col_offset)) in written
    )


def _holds(label: str, node: ast.stmt, lines: frozenset[Line]) -> bool:
    return any((label, line) in lines for line in range(node.lineno, (node.end_lineno or node.lineno) + 1))


def _branches(tape: Tape, training: frozenset[Line]) -> Iterator[tuple[str, ast.If]]:
    """Each `if` that stands in a function or a loop of the training."""
    for label, scope in _nodes(tape):
        if isinstance(scope, ast.FunctionDef | ast.For | ast.While) and _holds(label, scope, training):
            yield from ((label, node) for node in ast.walk(scope) if isinstance(node, ast.If))


def has_a_flag(tape: Tape, training: frozenset[Line], updates: frozenset[Line]) -> bool:
    """Whether an `if` on a plain flag holds an update or may skip one: `if layer.trainable` is one, `if l > 1` none."""
    for label, branch in _branches(tape, training):
        is_flag = not any(isinstance(node, ast.Call | ast.BinOp | ast.cmpop) for node in _without_in(branch.test))
        skips = any(isinstance(each, ast.Continue | ast.Return) for each in branch.body)
        steps = any(isinstance(node, ast.Sub | ast.Add) for each in branch.body for node in ast.walk(each))
        if is_flag and (_holds(label, branch, updates) or skips or (steps and not _holds(label, branch, _ran(tape)))):
            return True
    return False


def _without_in(test: ast.expr) -> Iterator[ast.AST]:
    return (node for node in ast.walk(test) if not isinstance(node, ast.In | ast.NotIn))


def _ran(tape: Tape) -> frozenset[Line]:
    return frozenset((frame.label, frame.line) for site in tape.sites for frame in site)


def never_reached(tape: Tape, training: frozenset[Line]) -> list[Line]:
    """Arithmetic under an `if` of the training that never ran, and that would change one of the training's values."""
    assignments = [(label, node) for label, node in _nodes(tape) if isinstance(node, ast.Assign | ast.AugAssign)]
    names = {_assigned(node) for label, node in assignments if _holds(label, node, training)}
    ran, found = _ran(tape), set()
    for label, branch in _branches(tape, training):
        for node in ast.walk(branch):
            if isinstance(node, ast.Assign | ast.AugAssign) and _assigned(node) in names:
                computes = isinstance(node, ast.AugAssign) or any(
                    isinstance(n, ast.BinOp) for n in ast.walk(node.value)
                )
                found |= {(label, node.lineno)} if computes and not _holds(label, node, ran) else set()
    return sorted(found)


def _assigned(node: ast.Assign | ast.AugAssign) -> str:
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    return ast.unparse(target).partition("[")[0]
