"""Every small change that we can make to a backward pass or an update. None adds or removes a line."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from benchmarks.mutation import syntax
from benchmarks.mutation.programs import Change, Program
from benchmarks.mutation.syntax import SYMBOLS, text

OTHER_OPERATORS = {"+": "-*", "-": "+*", "*": "+/@", "/": "*", "@": "*"}
OTHER_COMPARISONS = {ast.Gt: ["<", "!="], ast.LtE: [">", "<"], ast.Eq: ["!=", "<="]}
OTHER_REDUCTIONS = {"sum": "mean", "mean": "sum"}

Edit = tuple[str, ast.expr | ast.stmt, str]  # its kind, a node, and the text that takes its place


def candidates(program: Program) -> dict[str, list[Callable[[], Change]]]:
    """By kind. There are thousands, so each is made only when it is called."""
    tree = ast.parse(program.source)
    lines, settings = marked_lines(program.source), _settings(tree)
    found = defaultdict(list)
    for block in syntax.blocks(tree):
        marked = [statement for statement in block if statement.lineno in lines]
        for statement in marked:
            for kind, node, new in _edits(statement, _in_scope(tree, statement, settings), settings):
                found[kind].append(partial(_edited, program, kind, node, new))
        for statement, passed in _moves(marked):
            found["order"].append(partial(_moved, program, statement, passed))
    return found


def marked_lines(source: str) -> set[int]:
    """From each comment that starts a backward pass or an update, down to the next blank line."""
    marked, inside = set(), False
    for number, line in enumerate(map(str.strip, source.splitlines()), 1):
        inside = line.startswith(("# Backward", "# Update")) or (inside and bool(line))
        if inside:
            marked.add(number)
    return marked


def _edited(program: Program, kind: str, node: ast.expr | ast.stmt, new: str) -> Change:
    return Change(kind, replace(program, source=syntax.replaced(program.source, node, new)), (node.lineno,))


def _moved(program: Program, statement: ast.stmt, passed: list[ast.stmt]) -> Change:
    source = syntax.moved(program.source, statement.lineno, passed[0].lineno)
    affected = [other for other in passed if syntax.depends(other, statement)]
    lines = [line + 1 for other in affected for line in range(other.lineno, other.end_lineno + 1)]
    return Change("order", replace(program, source=source), (passed[0].lineno, *lines))


def _moves(block: list[ast.stmt]) -> Iterator[tuple[ast.stmt, list[ast.stmt]]]:
    """A statement that comes too early, and those that it has passed."""
    for end, statement in enumerate(block):
        for start in range(end):
            if syntax.is_simple(statement) and syntax.depends(block[start], statement):
                yield statement, block[start:end]


def _edits(statement: ast.stmt, scope: list[str], settings: set[str]) -> Iterator[Edit]:
    if isinstance(statement, ast.For):
        yield from _loop_edits(statement.iter)
    if isinstance(statement, ast.If):
        yield from _expression_edits(statement.test)
    if not syntax.is_simple(statement):
        return
    yield from _assignment_edits(statement, scope)
    # A number beside a rate would be a rate of that layer's own, which is a choice.
    numbers = [] if _words(statement) & settings else ["2", "0.5"]
    for node in syntax.values(statement):
        yield from _expression_edits(node)
        is_operand = ast.unparse(node) in scope
        if is_operand:
            yield from (("operand", node, other) for other in scope if other != ast.unparse(node))
            yield "transpose", node, f"{text(node)}.T"
        if is_operand or isinstance(node, ast.BinOp):
            yield "sign", node, f"-{text(node)}"
            yield from (("factor added", node, f"{text(node)} * {other}") for other in scope + numbers)
            yield from (("factor added", node, f"{text(node)} / {other}") for other in scope)
            yield from (("term added", node, f"{text(node)} + {other}") for other in [*scope, "1"])


def _assignment_edits(statement: ast.stmt, scope: list[str]) -> Iterator[Edit]:
    match statement:
        case ast.AugAssign(target, op, value):
            symbol = SYMBOLS[type(op)]
            yield "assignment", statement, f"{ast.unparse(target)} = {text(value)}"
            yield "sign" if symbol in "+-" else "operator", statement, _augmented(target, symbol, value)
            if ast.unparse(target) in scope:
                yield from (("operand", statement, f"{other} {symbol}= {text(value)}") for other in scope)
        case ast.Assign([ast.Name() | ast.Attribute() | ast.Subscript() as target], value):
            yield "assignment", statement, f"{ast.unparse(target)} += {text(value)}"


def _augmented(target: ast.expr, symbol: str, value: ast.expr) -> str:
    return f"{ast.unparse(target)} {OTHER_OPERATORS[symbol][0]}= {text(value)}"


def _expression_edits(node: ast.expr) -> Iterator[Edit]:
    match node:
        case ast.BinOp(left, ast.Pow(), _):
            yield "factor dropped", node, text(left)
        case ast.BinOp(left, op, right) if type(op) in SYMBOLS:
            symbol = SYMBOLS[type(op)]
            yield from (("operator", node, text(left) + other + text(right)) for other in OTHER_OPERATORS[symbol])
            if symbol in "-/@":
                yield "operator", node, text(right) + symbol + text(left)
            dropped = "term dropped" if symbol in "+-" else "factor dropped"
            yield from [(dropped, node, text(left)), (dropped, node, text(right))]
        case ast.Compare(left, [op], [right]):
            for other in OTHER_COMPARISONS.get(type(op), []):
                yield "operator", node, text(left) + other + text(right)
        case ast.UnaryOp(ast.USub(), operand):
            yield "sign", node, text(operand)
        case ast.Attribute(value, "T") | ast.Call(ast.Attribute(value, "transpose")):
            yield "transpose", node, text(value)
        case ast.Constant(value) if type(value) in (int, float):
            yield from (("constant", node, repr(other)) for other in [value + 1, value - 1, value * 2, value / 2])
        case ast.Subscript():
            yield from _index_edits(node)
        case ast.Call():
            yield from _call_edits(node)


def _index_edits(node: ast.Subscript) -> Iterator[Edit]:
    indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    for index in indices:
        if isinstance(index, ast.Name | ast.BinOp | ast.UnaryOp):
            yield from (("index", index, f"{text(index)} {sign} 1") for sign in "+-")


def _call_edits(node: ast.Call) -> Iterator[Edit]:
    if isinstance(node.func, ast.Attribute) and node.func.attr in OTHER_REDUCTIONS:
        function = f"{text(node.func.value)}.{OTHER_REDUCTIONS[node.func.attr]}"
        yield "sum for mean", node.func, function
    if len(node.args) == 1 and not node.keywords:
        yield "call dropped", node, text(node.args[0])
    if len(node.args) == 2 and not node.keywords:
        yield "operand", node, f"{text(node.func)}({text(node.args[1])}, {text(node.args[0])})"
    for keyword in node.keywords:
        if keyword.arg == "axis":
            yield from (("axis", keyword.value, other) for other in ["0", "1", "None"])


def _loop_edits(node: ast.expr) -> Iterator[Edit]:
    match node:
        case ast.Call(ast.Name("reversed"), [forwards]):
            yield "loop", node, text(forwards)
            yield from _loop_edits(forwards)
        case ast.Call(ast.Name("range"), bounds):
            yield from (("loop", bound, f"{text(bound)} {sign} 1") for bound in bounds[:2] for sign in "+-")
            if len(bounds) == 1:
                yield "loop", node, f"range(1, {text(bounds[0])})"
        case _:
            yield from (("loop", node, f"{text(node)}[{part}]") for part in ["1:", ":-1", "::-1"])


def _words(node: ast.AST) -> set[str]:
    return set(re.findall(r"\w+", ast.unparse(node)))


def _settings(tree: ast.Module) -> set[str]:
    """The names that are given a plain number, and are not counters or totals."""
    given, counters = [], set()
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.keyword(name, value):
                given.append((name, value))
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                given += zip(map(ast.unparse, targets), values, strict=True)
            case ast.arguments(args=parameters, defaults=defaults):
                given += zip([each.arg for each in reversed(parameters)], reversed(defaults), strict=False)
            case ast.AugAssign(ast.Name(name)):
                counters.add(name)
    return {name for name, value in given if isinstance(value, ast.Constant)} - counters - {"axis", "keepdims"}


def _in_scope(tree: ast.Module, statement: ast.stmt, settings: set[str]) -> list[str]:
    """The variables, attributes of self and entries of dicts that the code around a statement reads."""
    definitions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    around = [node for node in definitions if node.lineno < statement.lineno <= node.end_lineno]
    around = around or [node for node in tree.body if isinstance(node, ast.For)]
    operands = set()
    for node in (node for code in around for node in syntax.values(code)):
        match node:
            case ast.Name(name) | ast.Attribute(ast.Name("self"), name) | ast.Subscript(_, ast.Constant(str(name))):
                if name not in {*settings, "self"}:
                    operands.add(ast.unparse(node))
    return sorted(operands)
