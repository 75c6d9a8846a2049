"""Rewrite the user's code so that its calls, its new floats and its loops go through the recorder."""

import ast
import builtins
import operator
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from manualbp.check.record import functions
from manualbp.check.record.calls import stand_in
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.traced import call, has_trace, plain, source

# Names that end in two underscores are not mangled inside a class.
CALL, KEEP, TURNS, FOREVER, LEAVES, PLAIN, INDEXED, BINARY = (
    f"__manualbp_{name}__" for name in ("call", "keep", "turns", "forever", "leaves", "plain", "indexed", "binary")
)
OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.MatMult: "matmul"}


def install_hooks(recorder: Recorder, around: Callable[[Any, Any], Any] = lambda function, call: call) -> None:
    """`around` gets each function with its stand-in, and says what to call. The guard sees paths in that way."""
    hooks = {
        CALL: lambda function: around(function, stand_in(recorder, function)),
        KEEP: partial(source, recorder),
        TURNS: recorder.pacer.turns,
        FOREVER: partial(repeat, None),
        LEAVES: recorder.pacer.leaves,
        PLAIN: plain,
        INDEXED: partial(_joined, recorder),
        BINARY: partial(_binary, recorder),
    }
    vars(builtins).update(hooks)


def rewritten(statement: ast.stmt) -> ast.stmt:
    """Its line numbers stay as they were."""
    return ast.fix_missing_locations(_Rewriter().visit(deepcopy(statement)))  # type: ignore[no-any-return]


def _joined(recorder: Recorder, joiner: Any, parts: Any) -> Any:
    """np.c_[a, b] and np.r_[a, b] are calls in all but their brackets."""
    return call(recorder, lambda *given: joiner[given], parts, {}, "r_") if has_trace(parts) else joiner[parts]


def _binary(recorder: Recorder, left: Any, right: Any, key: str) -> Any:
    """Some operands would ask for plain values, and never give the traced ones their turn.

    So does an array beside a list, and a DataFrame or a sparse matrix in a product.
    """
    function = getattr(operator, key)
    is_beside_a_list = (type(left), type(right)) in ((np.ndarray, list), (list, np.ndarray))
    is_grabbing = key == "matmul" and type(left).__module__.startswith(("pandas", "scipy.sparse"))
    if (is_beside_a_list or is_grabbing) and has_trace((left, right)):
        return call(recorder, function, (left, right), {}, functions.OPERATORS[key])
    return function(left, right)


def _hooked(hook: str, *args: ast.expr) -> ast.expr:
    node = ast.Call(ast.Name(hook, ast.Load()), list(args), [])
    return ast.copy_location(node, args[0]) if args else node


class _Rewriter(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if getattr(node.func, "id", "") != "super":
            node.func = _hooked(CALL, node.func)
        return node

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.value, ast.Tuple):
            node.value.elts = [e if isinstance(e, ast.Starred) else _hooked(KEEP, e) for e in node.value.elts]
        elif node.value is not None:
            node.value = _hooked(KEEP, node.value)
        return node

    visit_AnnAssign = visit_Assign

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Mod) and isinstance(getattr(node.left, "value", None), str):
            node.right = _hooked(PLAIN, node.right)
        if (key := OPERATORS.get(type(node.op))) and ast.Constant not in (type(node.left), type(node.right)):
            return ast.copy_location(_hooked(BINARY, node.left, node.right, ast.Constant(key)), node)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        parts = getattr(node.slice, "elts", None)
        if getattr(node.value, "attr", "") in ("c_", "r_") and parts and not any(type(p) is ast.Slice for p in parts):
            return _hooked(INDEXED, node.value, node.slice)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        node.iter = _hooked(TURNS, node.iter)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.body[-1], ast.Break):
            node.test = _hooked(LEAVES, node.test)
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        self.generic_visit(node)
        if node.orelse:
            return node
        is_over = ast.copy_location(ast.UnaryOp(ast.Not(), node.test), node.test)
        ending = ast.copy_location(ast.If(_hooked(LEAVES, is_over), [ast.Break()], []), node)
        turn = ast.Name("__manualbp_turn__", ast.Store())
        return ast.copy_location(ast.For(turn, _hooked(TURNS, _hooked(FOREVER)), [ending, *node.body], []), node)
