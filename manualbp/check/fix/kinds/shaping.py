"""Transposes, axes and reshapes, and the calls that they go with."""

import ast
import re
from collections.abc import Iterator
from itertools import combinations

from manualbp.check.fix.kinds.editor import Change, Editor, size
from manualbp.check.fix.mentions import target_of

OVER_THE_EXAMPLES = ("axis=0", "axis=0, keepdims=True", "axis=1, keepdims=True")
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
        cost = 1.3 if _is_for_a_bias(e, e.source.parents[node]) else 2.8
        yield from ((node, each, cost) for each in _summed(e, e(node), OVER_THE_EXAMPLES))


def sums(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """A bias's gradient is written afresh, as the sum of some δ."""
    if isinstance(node, ast.Assign) and e.scope.numpy and _is_for_a_bias(e, node):
        for name in (name for name, shape in e.scope.shapes.items() if shape[1:] and name in e.scope.own):
            yield from ((node.value, each, 2.9) for each in _summed(e, name, (*OVER_THE_EXAMPLES, "")))


def _summed(e: Editor, value: str, ways: tuple[str, ...]) -> Iterator[str]:
    for name in ("sum", "mean"):
        yield from (f"{e.scope.numpy}.{name}({', '.join(filter(None, [value, way]))})" for way in ways)


def _is_for_a_bias(e: Editor, statement: ast.AST) -> bool:
    """By its target's name, which only decides whether and how soon an edit is tried."""
    target = target_of(statement)
    return bool(target and re.search(r"^d_?b|bias|[_d]b\d*$", e.source.of(target), re.IGNORECASE))


def _cost_of_reshaping(e: Editor, node: ast.expr) -> float | None:
    """None but for a variable, and for all that a statement assigns."""
    is_assigned = isinstance(e.source.parents[node], ast.Assign)
    is_possible = e.scope.numpy and e.is_value(node) and (is_assigned or e.source.of(node) in e.scope.shapes)
    return 3 - is_assigned / 4 if is_possible else None
