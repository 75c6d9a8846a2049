"""Changes that are meant to keep a program right. The labeller confirms each."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

from benchmarks.mutation import syntax
from benchmarks.mutation.programs import Change, Program
from benchmarks.mutation.syntax import SYMBOLS, text

NEW_NAMES = ["tmp", "foo", "val", "theta", "cost_", "weights_", "Z9"]  # some mislead, as people's do
METRICS = ["np.mean(np.abs({}))", "np.linalg.norm({})", "np.max({})", "np.mean({} ** 2)", "round({}, 3)", "max({})"]
SPELLINGS = {
    "+": ["{b} + {a}", "np.add({a}, {b})"],
    "-": ["-{b} + {a}", "-({b} - {a})", "np.subtract({a}, {b})"],
    "*": ["{b} * {a}", "np.multiply({a}, {b})"],
    "/": ["{a} * (1 / {b})", "{a} * {b} ** -1.0", "np.divide({a}, {b})"],
    "@": ["np.dot({a}, {b})", "np.matmul({a}, {b})", "({b}.T @ {a}.T).T", "np.einsum('ij,jk->ik', {a}, {b})"],
}


def candidates(program: Program) -> dict[str, list[Callable[[], Change]]]:
    """By kind, anywhere in a loop or a function. Each is made only when it is called."""
    tree = ast.parse(program.source)
    found = defaultdict(list)
    for block in syntax.blocks(tree):
        for first, second in pairwise(block):
            if syntax.is_simple(first) and syntax.is_simple(second) and not syntax.depends(first, second):
                found["reordered"].append(partial(_reordered, program, first, second))
        for statement in filter(syntax.is_simple, block):
            for node in [statement, *syntax.values(statement)]:
                found["respelt"] += [partial(_respelt, program, node, new) for new in _spellings(node)]
                if isinstance(node, ast.BinOp | ast.Call) and node is not statement.value:
                    found["split"].append(partial(_split, program, statement, node))
            if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
                found["metric"] += [partial(_printed, program, statement, metric) for metric in METRICS]
                found["renamed"] += [partial(_renamed, program, statement, new) for new in NEW_NAMES]
    return found


def _spellings(node: ast.expr | ast.stmt) -> Iterator[str]:
    match node:
        case ast.AugAssign(target, op, value):
            yield f"{ast.unparse(target)} = {text(target)} {SYMBOLS[type(op)]} {text(value)}"
            if isinstance(op, ast.Sub):
                yield f"{ast.unparse(target)} += -{text(value)}"
        case ast.BinOp(a, ast.Pow(), ast.Constant(2)):
            yield from [f"{text(a)} * {text(a)}", f"np.square({text(a)})", f"pow({text(a)}, 2)"]
        case ast.BinOp(a, op, b) if type(op) in SYMBOLS:
            yield from (spelling.format(a=text(a), b=text(b)) for spelling in SPELLINGS[SYMBOLS[type(op)]])
        case ast.Attribute(a, "T"):
            yield from [f"np.transpose({text(a)})", f"{text(a)}.swapaxes(0, 1)"]
        case ast.Call(ast.Attribute(_, "dot"), [a, b]) | ast.Call(ast.Attribute(a, "dot"), [b]):
            yield f"{text(a)} @ {text(b)}"
        case ast.Call(ast.Attribute(ast.Name("np"), "sum" | "mean" as method), [a], keywords):
            yield f"{text(a)}.{method}({', '.join(map(ast.unparse, keywords))})"
        case ast.Call(ast.Attribute(a, "sum" | "mean" | "max" as method), arguments, keywords):
            yield f"np.{method}({', '.join(map(ast.unparse, [a, *arguments, *keywords]))})"
        case ast.Call(ast.Attribute(ast.Name("np"), "sqrt"), [a]):
            yield f"{text(a)} ** 0.5"
        case ast.Call(ast.Attribute(ast.Name("np"), "exp"), [a]):
            yield f"np.e ** {text(a)}"


def _respelt(program: Program, node: ast.expr | ast.stmt, new: str) -> Change:
    return Change("respelt", replace(program, source=syntax.replaced(program.source, node, new)), (node.lineno,))


def _reordered(program: Program, first: ast.stmt, second: ast.stmt) -> Change:
    source = syntax.moved(program.source, second.lineno, first.lineno)
    return Change("reordered", replace(program, source=source), (first.lineno,))


def _split(program: Program, statement: ast.stmt, node: ast.expr) -> Change:
    source = syntax.replaced(program.source, node, "part")
    source = syntax.inserted(source, statement.lineno, statement.col_offset, f"part = {ast.unparse(node)}")
    return Change("split", replace(program, source=source), (statement.lineno,))


def _printed(program: Program, statement: ast.Assign, metric: str) -> Change:
    name, line = ast.unparse(statement.targets[0]), statement.lineno + 1
    source = syntax.inserted(program.source, line, statement.col_offset, f'print("{name}", {metric.format(name)})')
    return Change("metric", replace(program, source=source), (line,))


def _renamed(program: Program, statement: ast.Assign, new: str) -> Change:
    # Not after a dot or a quote, nor before a quote: that is an attribute, a key, or the f of an f-string.
    rename = partial(re.compile(rf"""(?<![.'"])\b{ast.unparse(statement.targets[0])}\b(?!['"])""").sub, new)
    lines = [line if line.lstrip().startswith("#") else rename(line) for line in program.source.splitlines(True)]
    renamed = replace(
        program,
        source="".join(lines),
        weights=rename(program.weights),
        loss=rename(program.loss),
        other_losses=tuple(map(rename, program.other_losses)),
        gradients=rename(program.gradients),
    )
    return Change("renamed", renamed, (statement.lineno,))
