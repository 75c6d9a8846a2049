"""The few edits of a forward pass. Otherwise that is its author's intent."""

import ast
import re
from collections.abc import Iterator

from manualbp.check.fix.kinds.editor import Change, Editor
from manualbp.check.fix.kinds.shaping import other_calls


def standard_functions(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Only a sigmoid is restored: its signs, and its brackets."""
    match node:
        case ast.BinOp(ast.Constant(1), ast.Div(), ast.BinOp(ast.Constant(1), ast.Add() | ast.Sub(), exp)):
            yield from ((node.right, f"1 + {each}", 0.5) for each in _falling(e, exp))
        case ast.BinOp(ast.BinOp(ast.Constant(1), ast.Div(), ast.Constant(1)) as one, ast.Add(), exp):
            yield from ((node, f"{e(one.left)} / ({e(one.right)} + {each})", 0.5) for each in _falling(e, exp))
        case ast.BinOp(ast.Constant(1), ast.Div(), ast.BinOp(ast.BinOp(ast.Constant(1), ast.Add(), exp), op, bias)):
            for each in _falling(e, exp) if isinstance(op, ast.Add | ast.Sub) else ():
                yield node.right, f"1 + {each[:-1]} - {e(bias)})", 0.5


def _falling(e: Editor, call: ast.expr) -> Iterator[str]:
    """exp(-z), if this is that or exp(z)."""
    match call:
        case ast.Call(exp, [z]) if e.source.of(exp).endswith("exp"):
            yield f"{e.source.of(exp)}({e.source.of(z) if e.source.of(z).startswith('-') else '-' + e(z)})"


def unused_biases(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    if isinstance(node, ast.expr) and e.is_whole(node, ast.Add, ast.Sub) and isinstance(node, ast.BinOp | ast.Call):
        yield from ((node, f"{e(node)} + {name}", 1) for name in e.scope.unread if name in e.scope.shapes)


def skipped_activations(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """A layer reads z, though a line above has computed g(z)."""
    if not (isinstance(node, ast.Name | ast.Attribute) and e.is_value(node) and e.scope.shapes.get(e.source.of(node))):
        return
    statement = next(each for each in e.source.enclosing(node) if isinstance(each, ast.stmt))
    block = e.source.block_of(statement)
    for earlier in block[: block.index(statement)]:
        match earlier:
            case ast.Assign(_, ast.Call(function)) if e.source.of(function).endswith("_like"):
                continue
            case ast.Assign([target], ast.Call(_, given)) if e.source.of(node) in map(e.source.of, given):
                name = e.source.of(target)
                if e.scope.shapes.get(name) == e.scope.shapes[e.source.of(node)] and name not in e.source.of(statement):
                    yield node, name, 0.6


def softmax_axes(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.BinOp(_, ast.Div(), ast.Call() as total) if "exp" in e.source.of(_function_of(e, node)):
            yield from (each for each in other_calls(e, total) if re.search(r"sum\(.*axis=.*keepdims", each[1]))


def _function_of(e: Editor, node: ast.AST) -> ast.stmt:
    around = [each for each in e.source.enclosing(node) if isinstance(each, ast.stmt)]
    return next((each for each in around if isinstance(each, ast.FunctionDef | ast.For)), around[0])
