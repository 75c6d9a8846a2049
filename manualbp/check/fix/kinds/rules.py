"""An optimizer's rule, and the penalty."""

import ast
from collections.abc import Iterator
from itertools import takewhile

from manualbp.check.fix.kinds.arithmetic import is_a_complement, removals
from manualbp.check.fix.kinds.editor import Change, Editor, size


def powers(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Of the many edits that make a rule sound, nearly all make it another rule. So only a few are tried."""
    parent = e.source.parents.get(node)
    if isinstance(node, ast.Constant) and isinstance(getattr(parent, "op", None), ast.Pow):
        yield from ((node, each, 1) for each in ("2", "0.5"))
    elif isinstance(node, ast.Constant) and is_a_complement(e, node):
        yield node, "1", 0.2
    elif isinstance(node, ast.Call) and e.source.of(node.func).endswith("sqrt") and _is_a_divisor(e, node):
        small = [name for name, shape in e.scope.shapes.items() if not shape and "eps" in name.lower()]
        yield from ((node, f"{e(node)} + {each}", 0.9) for each in small or ["1e-8"])
    elif isinstance(node, ast.expr) and e.is_value(node) and e.scope.shapes.get(e.source.of(node)):
        if isinstance(parent, ast.Call) and e.source.of(parent.func).endswith("abs"):
            yield parent, f"{e(node)} ** 2", 1
        elif others := _other_arrays(e, node):  # to square this one would leave that in the average
            yield from ((other, e(node), 1) for other in others)
        elif _is_averaged(e, node):  # to square the average instead would make another rule
            yield node, f"{e(node)} ** 2", 1
        yield from [(node, f"{e.scope.numpy}.sqrt({e(node)})", 1.5)] if e.scope.numpy else []
    match node:
        case ast.AugAssign(target, _, value):
            yield node, f"{e.source.of(target)} = {e(value)}", 1.2
        case ast.UnaryOp():
            yield from removals(e, node)
        case ast.BinOp(left, op, right) if isinstance(op, ast.Add | ast.Sub | ast.Div | ast.Mult):
            is_a_share = e.scope.shapes.get(e.source.of(left)) == () and not isinstance(op, ast.Mult)  # of a state
            yield from [(node, f"{e(left)} * {e(right)}", 1.6)] if is_a_share else []
            yield from [] if isinstance(op, ast.Add) else [(node, f"{e(left)} + {e(right)}", 1.7)]
            is_a_root = isinstance(op, ast.Mult) and "sqrt" in e.source.of(right)
            yield from [(node, f"{e(left)} / {e(right)}", 0.9)] if is_a_root else []
            yield node, e(left), 2 + size(right)


def _is_averaged(e: Editor, node: ast.expr) -> bool:
    """Whether only products lie between it and a sum, and no root or other function is taken of that."""
    around = list(takewhile(lambda each: isinstance(each, ast.expr | ast.AugAssign), e.source.enclosing(node)))
    operators = {type(getattr(each, "op", None)) for each in around}
    return ast.Add in operators and operators <= {ast.Add, ast.Mult}


def _is_a_divisor(e: Editor, node: ast.Call) -> bool:
    """With nothing added to keep it from 0."""
    parent, is_bare = e.source.parents[node], not any(isinstance(each, ast.Add) for each in ast.walk(node))
    return is_bare and isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Div) and parent.right is node


def _other_arrays(e: Editor, node: ast.expr) -> list[ast.expr]:
    """The other factors of its product that are no settings."""
    products = takewhile(lambda each: isinstance(getattr(each, "op", None), ast.Mult), e.source.enclosing(node))
    factors = (side for each in products if isinstance(each, ast.BinOp) for side in (each.left, each.right))
    return [
        each
        for each in factors
        if each is not node and (isinstance(each, ast.Subscript) or e.scope.shapes.get(e.source.of(each)))
    ]


def decays(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """The penalty's slope, where that is missing."""
    if isinstance(node, ast.expr) and e.is_whole(node, ast.Add, ast.Sub):
        numbers = [name for name, shape in e.scope.shapes.items() if not shape]
        for name in (name for name, shape in e.scope.shapes.items() if len(shape) > 1):
            for number in numbers:
                yield node, f"{e(node)} + {number} * {name}", 3.5 + e.scope.rarity(name) + e.scope.rarity(number)
                for count in (each for each in numbers if each in ("m", "n", "N") and each != number):
                    for weights in (name, _without_biases(e, name)):
                        yield node, f"{e(node)} + {number} / {count} * {weights}", 3.5 + e.scope.rarity(number)


def unpenalised_biases(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Where the first column of a matrix holds the biases, its penalty leaves that column out."""
    match node:
        case ast.AugAssign(target, ast.Add(), ast.BinOp(_, ast.Mult(), matrix) as term) if _is_a_matrix(e, matrix):
            yield node, f"{e.source.of(target)}[:, 1:] += {e.source.of(term)}[:, 1:]", 1
        case ast.BinOp(_, ast.Mult(), matrix) if _is_a_matrix(e, matrix):
            yield matrix, _without_biases(e, e.source.of(matrix)), 1.2
        case ast.BinOp(matrix, ast.Pow()) | ast.Call(ast.Attribute(attr="square"), [matrix]) if _is_a_matrix(e, matrix):
            yield matrix, f"{e(matrix)}[:, 1:]", 1.2


def _is_a_matrix(e: Editor, node: ast.expr) -> bool:
    return bool(e.scope.numpy) and len(e.scope.shapes.get(e.source.of(node), ())) == 2


def _without_biases(e: Editor, name: str) -> str:
    return f"{e.scope.numpy}.insert({name}[:, 1:], 0, 0, axis=1)"
