"""Another operator, constant, index or value, or one fewer."""

import ast
import re
from collections.abc import Iterator

from manualbp.check.fix.edits import NO_STATEMENT
from manualbp.check.fix.kinds.editor import Change, Editor, is_a_count, is_product, size

SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@", ast.Pow: "**"}
OTHER_OPERATORS = {"+": "-*", "-": "+*", "*": "/@+-", "/": "*", "@": "*", "**": "*"}
ORDERS = (">", "<=", "<", ">=")


def assignments(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.AugAssign(target, op, value) if type(op) in SYMBOLS:
            symbol, old = SYMBOLS[type(op)], e.source.of(target)
            yield node, f"{old} = {e(value)}", 1.5
            yield from ((node, f"{old} {other}= {e(value)}", 1.5) for other in "+-*/" if other != symbol)
            if e.scope.numpy and isinstance(target, ast.Subscript) and symbol == "+":  # an index may repeat
                yield node, f"{e.scope.numpy}.add.at({e(target.value)}, {e(target.slice)}, {e(value)})", 2
        case ast.Assign([target], value) if not isinstance(target, ast.Tuple | ast.List):
            beside = {SYMBOLS.get(type(each.op)) for each in e.source.block_of(node) if isinstance(each, ast.AugAssign)}
            old = e.source.of(target)
            reads_it = any(e.source.of(each) == old for each in ast.walk(value) if isinstance(each, ast.expr))
            for each in "+-*/":
                yield node, f"{old} {each}= {e(value)}", (1.05 if each in beside else 1.5) + 1.5 * reads_it
            if e.scope.numpy and e.scope.shapes.get(e.source.of(value)):  # a sum that should start at 0
                yield value, f"{e.scope.numpy}.zeros_like({e(value)})", 1
            olds = (name for name in e.scope.shapes if f'"{e.source.of(target)}"' in name.replace("'", '"'))
            yield from ((value, f"{name} {each} {e(value)}", 1.1) for name in olds for each in "-+")
    if isinstance(node, ast.AugAssign | ast.Assign):  # another target
        old = e.source.of(node.target if isinstance(node, ast.AugAssign) else node.targets[0])
        for name, shape in e.scope.shapes.items():
            cost = 1.6 if shape == e.scope.shapes.get(old) else 2.6
            rest = e.source.of(node).removeprefix(old)
            is_a_setting = not shape and e.scope.shapes.get(old)
            if old in e.scope.shapes and not is_a_setting and (isinstance(node, ast.AugAssign) or old in rest):
                yield node, name + rest.replace(old, name, isinstance(node, ast.Assign)), cost + e.scope.rarity(name)
                yield node, name + rest, cost + e.scope.rarity(name)


def removals(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.AugAssign(_, ast.Mult() | ast.Div(), factor) | ast.Expr(ast.Call(ast.Attribute(), [factor])):
            if e.scope.shapes.get(e.source.of(factor)) == () and len(e.source.block_of(node)) > 1:
                yield node, NO_STATEMENT, 1.5
        case ast.UnaryOp(ast.USub(), operand):
            yield node, e(operand), 0.15  # where a sign can be mended in many lines, this is the likeliest
        case ast.BinOp(left, op, right):
            is_usual = isinstance(op, ast.Div) and is_a_count(e, right)
            cost = 1.35 if e.source.of(right) == "1" else 1.55 if is_usual else 1.5 + min(size(right), 0.75)
            yield node, e(left), cost
            if not isinstance(op, ast.Pow):
                is_a_rate = e.scope.shapes.get(e.source.of(left)) == () and not is_a_count(e, left)
                yield node, e(right), 1.5 + size(left) + is_a_rate / 2
        case ast.Call(ast.Attribute(value), []) if e.source.of(value) not in ("self", e.scope.numpy):
            yield node, e(value), 2.5
        case ast.Call(_, [argument, *others]):
            yield node, e(argument), 2.5 if others or node.keywords else 1.7
        case ast.Subscript(value, ctx=ast.Load()):
            yield node, e(value), 1.3 if isinstance(node.slice, ast.Slice) and not node.slice.step else 2.5


def operators(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.BinOp(left, op, right) if type(op) in SYMBOLS:
            symbol = SYMBOLS[type(op)]
            others = "*/" if e.source.of(right) == "1" else "*" * (e.source.of(left) == "1")  # which would only drop it
            yield from (
                (node, f"{e(left)} {each} {e(right)}", 1.2) for each in OTHER_OPERATORS[symbol] if each not in others
            )
            if symbol == "*" and e.scope.shapes.get(e.source.of(left)) == ():
                yield node, f"{e(right)} / {e(left)}", 1.3
            if symbol in "-/":
                yield node, f"{e(right)} {symbol} {e(left)}", 1 + isinstance(left, ast.Constant) / 2  # 1 − a is meant
            if isinstance(left, ast.BinOp) and type(left.op) in SYMBOLS:  # brackets that are missing
                yield node, f"{e(left.left)} {SYMBOLS[type(left.op)]} ({e(left.right)} {symbol} {e(right)})", 2.5
            if isinstance(right, ast.BinOp) and type(right.op) in SYMBOLS:
                yield node, f"({e(left)} {symbol} {e(right.left)}) {SYMBOLS[type(right.op)]} {e(right.right)}", 2.5
        case ast.Compare(left, [op], [right]):
            tests = (*ORDERS, *(("==", "!=") if isinstance(op, ast.Eq | ast.NotEq) else ()))
            yield from ((node, f"{e(left)} {each} {e(right)}", 1 + i / 20) for i, each in enumerate(tests))
    if isinstance(node, ast.expr) and e.is_whole(node, ast.Mult, ast.MatMult, ast.Div, ast.Add, ast.Sub):
        yield node, f"-{e(node)}" if not is_product(node) else f"-{e.source.of(node)}", 1.95


def constants(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.IfExp(ast.Compare(), ast.Name() as body, ast.Constant()):  # a ReLU, where its slope is meant
            yield body, "1", 1.1
        case ast.Constant(bool(value)):
            yield node, str(not value), 1.5
        case ast.Constant(int(value) | float(value)):
            near = dict.fromkeys([1, 0, 2, value + 1, value - 1, value * 2, value / 2, -1])
            idle = 0 if isinstance(getattr(e.source.parents[node], "op", None), ast.Add | ast.Sub) else value
            others = (each for each in near if each not in (value, idle))  # x - 0 is no way to write x
            for rank, other in enumerate(others):
                cost = 1.3 + rank / 20 + _is_a_share(value)  # to change a rate is to cancel a slip
                cost = 1.1 if other == 1 and is_a_complement(e, node) else cost
                is_whole = other == int(other) and (type(value) is int or value % 1 != 0)  # 1.0 stays a float
                yield node, repr(int(other) if is_whole else float(other)), cost
            written = {each.value for each in ast.walk(e.source.tree) if isinstance(each, ast.Constant)}
            shares = sorted(filter(_is_a_share, written), key=repr) if _is_a_share(value) or not value else ()
            yield from ((node, repr(each), 1.8) for each in shares)  # a leak may have been left at 0
        case ast.Constant(str(value)) if isinstance(e.source.parents[node], ast.BinOp | ast.Call):
            yield from (
                (node, f'"{each}"', 2) for each in ("full", "valid", "same") if value in ("full", "valid", "same")
            )


def is_a_complement(e: Editor, node: ast.AST) -> bool:
    """Whether it stands where the 1 of 1 − β does."""
    parent = e.source.parents[node]
    return isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Sub) and parent.left is node


def _is_a_share(value: object) -> bool:
    return isinstance(value, float) and 0 < value < 1


def indices(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Off by one: in a subscript, in a key such as "W" + str(l), or in the bounds of a loop."""
    parent = e.source.parents.get(node)
    parent = e.source.parents.get(parent) if isinstance(parent, ast.Tuple) else parent
    is_bound = isinstance(parent, ast.Call) and getattr(parent.func, "id", "") in ("range", "str")
    is_index = isinstance(parent, ast.Slice) or (isinstance(parent, ast.Subscript) and node is not parent.value)
    if (is_bound or is_index) and isinstance(node, ast.Name | ast.BinOp | ast.Attribute | ast.Call | ast.UnaryOp):
        yield from ((node, f"{e(node)} {each} 1", 1.4) for each in "+-")
        counters = (name for name, shape in e.scope.shapes.items() if name in e.scope.own and not shape)
        yield from ((node, name, 1.8) for name in counters if isinstance(node, ast.Name))
    match node:
        case ast.JoinedStr() | ast.Subscript(slice=ast.JoinedStr()):
            text = e.source.of(node)
            for old in {text[text.index("{") : text.index("}") + 1]} if "{" in text else ():
                base = old[1:-1].partition("+")[0].partition("-")[0].strip()
                yield from ((node, text.replace(old, f"{{{base}{each}}}"), 1.4) for each in ("", " + 1", " - 1"))
        case ast.Subscript(_, ast.Tuple([first, second]) as both):
            yield both, f"{e.source.of(second)}, {e.source.of(first)}", 1.5
        case ast.Subscript(ast.Subscript(value, first), second, ctx=ast.Load()):
            yield node, f"{e(value)}[{e.source.of(second)}][{e.source.of(first)}]", 1.5
        case ast.Call(ast.Name("range"), [stop]):
            yield node, f"range(1, {e(stop)})", 2
        case ast.Call(ast.Name("range"), [_, stop]):
            yield node, f"range({e(stop)})", 1.3
    if isinstance(parent, ast.For) and isinstance(node, ast.expr) and node is parent.iter:
        yield node, f"reversed({e(node)})", 1.8


def names(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Another value, or another of the user's functions."""
    text = e.source.of(node)
    if isinstance(node, ast.expr) and (text in e.scope.shapes or isinstance(node, ast.Subscript)) and e.is_value(node):
        is_measured = any(isinstance(each, ast.expr) and is_a_count(e, each) for each in e.source.enclosing(node))
        for name, shape in e.near(node).items():
            is_alike = shape == e.scope.shapes.get(text, shape)
            cost = 2.2 if not is_alike else 1.4 if shape else 1.2 if _stem(name) == _stem(text) else 1.6
            if shape or is_measured or not e.scope.shapes.get(text):  # a setting is no stand-in for an array
                yield node, name, cost + (1 if is_measured else e.scope.rarity(name))
    if isinstance(node, ast.Name | ast.Attribute) and e.scope.shapes.get(text) and _is_indexed(e, node):
        alike = (name for name, shape in e.scope.shapes.items() if shape == e.scope.shapes[text])
        yield from ((node, name, 1.45) for name in alike if "[" not in name)
    if isinstance(node, ast.Call) and (flags := e.scope.helpers.get(e.source.of(node.func))) is not None:
        yield from ((node, f"{text[:-1]}, {flag}=True)", 1.2) for flag in flags)
        yield from ((node.func, other, 1.5) for other in e.scope.helpers)
    if isinstance(node, ast.expr) and text in e.scope.helpers and e.is_value(node):  # it is handed on
        yield from ((node, other, 1 if text in other else 1.5) for other in e.scope.helpers)


def _is_indexed(e: Editor, node: ast.expr) -> bool:
    """Whether entries of it are read."""
    whole = node
    while isinstance(parent := e.source.parents[whole], ast.Subscript) and parent.value is whole:
        whole = parent
    return whole is not node and e.is_value(whole)


def _stem(name: str) -> str:
    """Among many single numbers, w6 is likeliest to stand for w7, and x[j] for x[i]."""
    return re.sub(r"\d+|\[.*", "", name)


def repeated(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """A value that a statement reads twice, as in a * (1 - a), is replaced in both places."""
    if not (isinstance(node, ast.expr) and isinstance(e.source.parents[node], ast.stmt)):
        return
    whole = e.source.of(node)
    values = {e.source.of(each): each for each in ast.walk(node) if isinstance(each, ast.expr) and e.is_value(each)}
    for text, value in values.items():
        pattern = re.compile(rf"(?<![\w.]){re.escape(text)}(?![\w\[(])")
        if len(pattern.findall(whole)) < 2:
            continue
        others = [e.source.of(each) for each in value.args[:1]] if isinstance(value, ast.Call) else []
        if shape := e.scope.shapes.get(text):
            others += [name for name, each in e.scope.shapes.items() if each == shape and name != text]
            others += [f"{helper}({text})" for helper in e.scope.helpers]
        for rank, other in enumerate(others):
            is_unwrapped = isinstance(value, ast.Call) and not rank  # the slope from the activation, and not from z
            yield node, f"({other})".join(pattern.split(whole)), 0.8 if is_unwrapped else 1.5 + rank / 50
