"""Transposes, axes and reshapes, and the calls that they go with."""

import ast
import re
from collections.abc import Iterator
from itertools import combinations

from manualbp.check.fix.kinds.editor import Change, Editor, size
from manualbp.check.fix.mentions import target_of

ALIKE = [
    ("sum", "mean"),
    ("dot", "multiply", "outer"),
    ("matmul", "multiply", "outer"),
    ("correlate2d", "convolve2d"),
    ("correlate", "convolve"),
    ("maximum", "minimum"),
    ("abs", "square", "sqrt"),
    ("zeros_like", "ones_like"),
]


def shapes(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.Attribute(value, "T") | ast.Call(ast.Attribute(value, "transpose"), []):
            yield node, e(value), 0.9
        case ast.BinOp(left, ast.MatMult(), right):
            yield node, f"{e(right)} @ {e(left)}", 1.5
            yield node, f"{e(left)} * {e(right)}", 1.6
        case ast.BinOp(left, ast.Mult(), right):
            yield node, f"{e(left)} @ {e(right)}", 1.6
        case ast.Call():
            yield from other_calls(e, node)
        case ast.Tuple([first, second], ast.Load()):
            text = f"{e.source.of(second)}, {e.source.of(first)}"
            yield node, f"({text})" if e.source.of(node).startswith("(") else text, 1.5
    is_transposed = getattr(e.source.parents.get(node), "attr", "") == "T" or getattr(node, "attr", "") == "T"
    if isinstance(node, ast.expr) and e.is_value(node) and not is_transposed:
        is_summed = getattr(getattr(e.source.parents[node], "func", None), "attr", "") in ("sum", "mean")
        yield node, f"{e(node)}.T", 1.1 + size(node) / 2 + is_summed + isinstance(node, ast.Call)


def other_calls(e: Editor, node: ast.Call) -> Iterator[Change]:
    name = getattr(node.func, "attr", getattr(node.func, "id", ""))
    text, arguments = e.source.of(node), [e.source.of(each) for each in node.args]
    is_method = isinstance(node.func, ast.Attribute) and e.source.of(node.func.value) != e.scope.numpy
    cost = 1.1 if name in ALIKE[0] else 1.3
    prefix, rest = e.source.of(node.func).removesuffix(name), text.removeprefix(e.source.of(node.func))
    yield from (
        (node, prefix + other + rest, cost) for each in ALIKE if name in each for other in each if other != name
    )
    for (i, a), (j, b) in combinations(enumerate(arguments), 2) if len(arguments) < 5 and not node.keywords else ():
        swapped = [{i: b, j: a}.get(k, each) for k, each in enumerate(arguments)]
        yield node, f"{prefix}{name}({', '.join(swapped)})", 1.6
    if name in ("dot", "matmul") and isinstance(node.func, ast.Attribute) and node.args:
        left, right = (node.func.value, node.args[0]) if is_method else (node.args[0], node.args[-1])
        yield node, f"{e(left)} * {e(right)}", 1.25
        yield from [(node, f"{e(right)}.dot({e(left)})", 1.6)] if is_method else []
    if name in ("sum", "mean", "max", "var", "std") and prefix:
        start = f"{prefix}{name}({'' if is_method or not arguments else arguments[0] + ', '}"
        keeps = any(each.arg == "keepdims" for each in node.keywords)
        of_images = ("axis=(1, 2)", "axis=(0, 1)", "axis=(0, 1, 2)", "axis=(0, 2, 3)")
        for axis in ("axis=0", "axis=1", "axis=-1", "", *of_images * any(each[2:] for each in e.scope.shapes.values())):
            for kept in ("keepdims=True", ""):
                options = ", ".join(filter(None, [axis, kept]))
                yield (
                    node,
                    (start + options).removesuffix(", ") + ")",
                    1 + (axis not in text or not axis) / 4 + (keeps != bool(kept)) / 3,
                )


def reshapes(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    if isinstance(node, ast.expr) and (cost := _cost_of_reshaping(e, node)):
        yield from ((node, e(node) + each, cost - 0.3) for each in (".reshape(-1, 1)", ".reshape(1, -1)", ".ravel()"))
        if classes := e.scope.labels.get(e.source.of(node)):
            yield node, f"{e.scope.numpy}.eye({classes})[{e.source.of(node)}]", 2 * cost - 3.5


def parts(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Without the biases' column, or summed over the examples."""
    if isinstance(node, ast.expr) and (cost := _cost_of_reshaping(e, node)):
        yield from ((node, e(node) + each, cost) for each in ("[:, 1:]", "[1:]", "[:, :-1]", "[:-1]"))
        target = target_of(e.source.parents[node])
        is_of_a_bias = target and re.search(r"^d_?b|bias|_b\d*$", e.source.of(target), re.IGNORECASE)  # so it is likely
        for name in ("sum", "mean"):
            for options in ("axis=0", "axis=0, keepdims=True", "axis=1, keepdims=True"):
                yield node, f"{e.scope.numpy}.{name}({e(node)}, {options})", 1.3 if is_of_a_bias else 2.8


def _cost_of_reshaping(e: Editor, node: ast.expr) -> float | None:
    """None but for a variable, and for all that a statement assigns."""
    is_assigned = isinstance(e.source.parents[node], ast.Assign)
    is_possible = e.scope.numpy and e.is_value(node) and (is_assigned or e.source.of(node) in e.scope.shapes)
    return 3 - is_assigned / 4 if is_possible else None
