"""Every small edit of one statement, from what is in its scope. Each comes with a cost, and brackets to spare."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

from manualbp.check.fix.edits import Edit, Source, header

SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@", ast.Pow: "**"}
OTHER_OPERATORS = {"+": "-*", "-": "+*", "*": "/@+-", "/": "*", "@": "*", "**": "*"}
COMPARISONS = (">", "<=", "<", ">=", "==", "!=")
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
SLOPES = ("{0} * (1 - {0})", "(1 - {0} ** 2)", "({0} > 0)", "(1 - {0})")
IDIOM, SPOILS = 0.6, 0.25  # the second is less, since a slip is often made twice

Change = tuple[ast.expr | ast.stmt, str, float]  # a node, the text that takes its place, and the cost


@dataclass(frozen=True)
class Scope:
    """What a statement could have read, as it ran."""

    shapes: Mapping[str, tuple[int, ...]]  # of each array and number, by the text that gives it
    helpers: Mapping[str, tuple[str, ...]]  # the user's functions of one value, each with its flags
    unread: frozenset[str]  # values that are computed and never used
    own: frozenset[str]  # names that the statement's function mentions
    labels: Mapping[str, int]  # vectors of whole numbers, each with its number of classes
    numpy: str  # as it is imported

    def rarity(self, name: str) -> float:
        if name in self.unread:
            return -1
        return 0 if name in self.own else 0.7


@dataclass(frozen=True)
class Editor:
    source: Source
    scope: Scope

    def edits(self, statement: ast.stmt, kinds: str) -> Iterator[Edit]:
        """One that makes the statement look like another in the file is cheaper, and one that spoils that is dearer."""
        start, end = self.source.span(header(statement))
        others = {pattern for each, pattern in _patterns(self.source).items() if each is not statement}
        is_usual = _pattern(self.source.text[start:end]) in others
        for node in self._nodes(header(statement)):
            for kind, (old, text, cost) in ((each, change) for each in KINDS[kinds] for change in each(self, node)):
                text = f"({text})" if isinstance(old, ast.expr) and not isinstance(old, ast.Tuple) else text
                left, right = self.source.span(old)
                becomes_usual = _pattern(self.source.text[start:left] + text + self.source.text[right:end]) in others
                cost += (SPOILS if is_usual else IDIOM) * (is_usual - becomes_usual)
                spot = statement.lineno, statement.col_offset
                yield Edit(self.source.label, left, right, text, cost, *spot, kinds, shrinks=kind is parts)

    def _nodes(self, node: ast.AST) -> Iterator[ast.expr | ast.stmt]:
        if isinstance(node, ast.expr | ast.stmt):
            yield node
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.JoinedStr):
                yield from self._nodes(child)

    def __call__(self, node: ast.expr) -> str:
        return f"({self.source.of(node)})"

    def near(self, node: ast.AST) -> dict[str, tuple[int, ...]]:
        """The values in scope. Within a comprehension, the entries that it reads are among them."""
        around = (each for each in self.source.enclosing(node) if isinstance(each, ast.ListComp | ast.GeneratorExp))
        entries = (each for outer in around for each in ast.walk(outer) if isinstance(each, ast.Subscript))
        return dict.fromkeys((self.source.of(each) for each in entries if self.is_value(each)), ()) | {
            **self.scope.shapes
        }

    def is_value(self, node: ast.AST) -> bool:
        """Whether it stands for numbers that are read: no function, index, setting of a call or target."""
        parent = self.source.parents.get(node)
        if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.BinOp | ast.UnaryOp):
            return False
        if isinstance(getattr(node, "ctx", None), ast.Store) or node is getattr(parent, "func", None):
            return False
        if isinstance(parent, ast.Subscript | ast.Slice | ast.keyword | ast.For | ast.comprehension):
            return False
        return not isinstance(parent, ast.Attribute) or self.source.of(node) in self.scope.shapes

    def is_whole(self, node: ast.AST, *operators: type) -> bool:
        """Whether it is a value, and no mere part of a chain of these operators."""
        parent = self.source.parents.get(node)
        return self.is_value(node) and not (isinstance(parent, ast.BinOp) and isinstance(parent.op, operators))


Kind = Callable[[Editor, ast.expr | ast.stmt], Iterator[Change]]


def _pattern(text: str) -> str:
    """A statement's operators, without its names and brackets."""
    return re.sub(r"(?!T\b)\b[A-Za-z_][\w]*|[()\s]", "", text)


@lru_cache(maxsize=50)
def _patterns(source: Source) -> dict[ast.stmt, str]:
    return {each: _pattern(source.of(header(each))) for each in source.statements if header(each).lineno}


def _size(node: ast.AST) -> float:
    return sum(isinstance(each, ast.Name | ast.Constant) for each in ast.walk(node)) / 4


def assignments(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.AugAssign(target, op, value) if type(op) in SYMBOLS:
            symbol, old = SYMBOLS[type(op)], e.source.of(target)
            yield node, f"{old} = {e(value)}", 1.5
            yield from ((node, f"{old} {other}= {e(value)}", 1.5) for other in "+-*/" if other != symbol)
            if e.scope.numpy and isinstance(target, ast.Subscript) and symbol == "+":  # an index may repeat
                yield node, f"{e.scope.numpy}.add.at({e(target.value)}, {e(target.slice)}, {e(value)})", 2
        case ast.Assign([target], value) if not isinstance(target, ast.Tuple | ast.List):
            yield from ((node, f"{e.source.of(target)} {each}= {e(value)}", 1.5) for each in "+-*/")
            if e.scope.numpy and e.scope.shapes.get(e.source.of(value)):  # a sum that should start at 0
                yield value, f"{e.scope.numpy}.zeros_like({e(value)})", 1
            olds = (name for name in e.scope.shapes if f'"{e.source.of(target)}"' in name.replace("'", '"'))
            yield from ((value, f"{name} {each} {e(value)}", 1.1) for name in olds for each in "-+")
    if isinstance(node, ast.AugAssign | ast.Assign):  # another target
        old = e.source.of(node.target if isinstance(node, ast.AugAssign) else node.targets[0])
        for name, shape in e.scope.shapes.items():
            cost = 1.6 if shape == e.scope.shapes.get(old) else 2.6
            rest = e.source.of(node).removeprefix(old)
            if old in e.scope.shapes and (isinstance(node, ast.AugAssign) or old in rest):
                yield node, name + rest.replace(old, name, isinstance(node, ast.Assign)), cost + e.scope.rarity(name)
                yield node, name + rest, cost + e.scope.rarity(name)


def neighbours(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """As another statement of its block is written, for this one's array or layer: `W1 -= lr * dW1` for `W2 = dW2`."""
    if not (own := _assigned(e, node)):
        return
    assert isinstance(node, ast.stmt)
    for other in e.source.block_of(node):
        name, text = _assigned(e, other), e.source.of(other)
        for old, new in zip(re.findall(r"\w+", name), re.findall(r"\w+", own), strict=False):
            if old != new and name.replace(old, new) == own:
                renamed = text.replace(old[-2:], new[-2:])  # dW1 goes with W1
                yield from [(node, renamed, 1.3)] if renamed.startswith(own) else []
                if old[:-1] == new[:-1] and old[-1].isdigit():
                    yield node, re.sub(rf"(?<=[^\W\d]){old[-1]}\b", new[-1], text), 1.3  # and dz1 with db1


def _assigned(e: Editor, node: ast.AST) -> str:
    match node:
        case ast.Assign([target]) | ast.AugAssign(target):
            return e.source.of(target)
    return ""


def removals(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.UnaryOp(ast.USub(), operand):
            yield node, e(operand), 0.15  # where a sign can be mended in many lines, this is the likeliest
        case ast.BinOp(left, op, right):
            is_usual = _is_a_count(e, right) if isinstance(op, ast.Div) else e.source.of(right) == "1"
            yield node, e(left), 1.55 if is_usual else 1.5 + _size(right)
            if not isinstance(op, ast.Pow):
                yield node, e(right), 1.5 + _size(left)
        case ast.Call(ast.Attribute(value), []) if e.source.of(value) not in ("self", e.scope.numpy):
            yield node, e(value), 2.5
        case ast.Call(_, [argument, *others]):
            yield node, e(argument), 2.5 if others or node.keywords else 1.7
        case ast.Subscript(value, ctx=ast.Load()):
            yield node, e(value), 2.5


def _is_a_count(e: Editor, node: ast.expr) -> bool:
    return bool(re.fullmatch(r"len\([^()]*\)|[\w.]+\.(shape\[-?\d\]|size)|[mnN]", e.source.of(node)))


def operators(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.BinOp(left, op, right) if type(op) in SYMBOLS:
            symbol = SYMBOLS[type(op)]
            others = set("*/") if e.source.of(right) == "1" else set()  # which would only drop it
            yield from (
                (node, f"{e(left)} {each} {e(right)}", 1.2) for each in OTHER_OPERATORS[symbol] if each not in others
            )
            if symbol == "*" and e.scope.shapes.get(e.source.of(left)) == ():
                yield node, f"{e(right)} / {e(left)}", 1.3
            if symbol in "-/":
                yield node, f"{e(right)} {symbol} {e(left)}", 1
            if isinstance(left, ast.BinOp) and type(left.op) in SYMBOLS:  # brackets that are missing
                yield node, f"{e(left.left)} {SYMBOLS[type(left.op)]} ({e(left.right)} {symbol} {e(right)})", 2.5
            if isinstance(right, ast.BinOp) and type(right.op) in SYMBOLS:
                yield node, f"({e(left)} {symbol} {e(right.left)}) {SYMBOLS[type(right.op)]} {e(right.right)}", 2.5
        case ast.Compare(left, [_], [right]):
            yield from ((node, f"{e(left)} {each} {e(right)}", 1 + i / 20) for i, each in enumerate(COMPARISONS))
    if isinstance(node, ast.expr) and e.is_whole(node, ast.Mult, ast.MatMult, ast.Div, ast.Add, ast.Sub):
        yield node, f"-{e(node)}" if not _is_product(node) else f"-{e.source.of(node)}", 1.7


def _is_product(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.MatMult | ast.Div)


def constants(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.Constant(bool(value)):
            yield node, str(not value), 1.5
        case ast.Constant(int(value) | float(value)):
            near = dict.fromkeys([1, 0, 2, value + 1, value - 1, value * 2, value / 2, -1])
            idle = 0 if isinstance(getattr(e.source.parents[node], "op", None), ast.Add | ast.Sub) else value
            for rank, other in enumerate(
                each for each in near if each not in (value, idle)
            ):  # x - 0 is no way to write x
                cost = 1.3 + rank / 20 + _is_a_share(value)  # to change a rate is to cancel a slip
                yield node, repr(type(value)(other) if other == int(other) else other), cost
            written = {each.value for each in ast.walk(e.source.tree) if isinstance(each, ast.Constant)}
            yield from (
                (node, repr(each), 1.8) for each in sorted(filter(_is_a_share, written), key=repr) if _is_a_share(value)
            )
        case ast.Constant(str(value)) if isinstance(e.source.parents[node], ast.BinOp | ast.Call):
            yield from (
                (node, f'"{each}"', 2) for each in ("full", "valid", "same") if value in ("full", "valid", "same")
            )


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
            yield from _calls(e, node)
        case ast.Tuple([first, second], ast.Load()):
            text = f"{e.source.of(second)}, {e.source.of(first)}"
            yield node, f"({text})" if e.source.of(node).startswith("(") else text, 1.5
    is_transposed = getattr(e.source.parents.get(node), "attr", "") == "T" or getattr(node, "attr", "") == "T"
    if isinstance(node, ast.expr) and e.is_value(node) and not is_transposed:
        is_summed = getattr(getattr(e.source.parents[node], "func", None), "attr", "") in ("sum", "mean")
        yield node, f"{e(node)}.T", 1.1 + _size(node) / 2 + is_summed + isinstance(node, ast.Call)


def _calls(e: Editor, node: ast.Call) -> Iterator[Change]:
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
        for name in ("sum", "mean"):
            for options in ("axis=0", "axis=0, keepdims=True", "axis=1, keepdims=True"):
                yield node, f"{e.scope.numpy}.{name}({e(node)}, {options})", 2.8


def _cost_of_reshaping(e: Editor, node: ast.expr) -> float | None:
    """None but for a variable, and for all that a statement assigns."""
    is_assigned = isinstance(e.source.parents[node], ast.Assign)
    is_possible = e.scope.numpy and e.is_value(node) and (is_assigned or e.source.of(node) in e.scope.shapes)
    return 3 - is_assigned / 4 if is_possible else None


def names(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Another value, or another of the user's functions."""
    text = e.source.of(node)
    if isinstance(node, ast.expr) and (text in e.scope.shapes or isinstance(node, ast.Subscript)) and e.is_value(node):
        is_measured = any(isinstance(each, ast.expr) and _is_a_count(e, each) for each in e.source.enclosing(node))
        for name, shape in e.near(node).items():
            is_alike = shape == e.scope.shapes.get(text, shape)
            yield node, name, (1.4 if is_alike else 2.2) + (1 if is_measured else e.scope.rarity(name))
    if isinstance(node, ast.Call) and (flags := e.scope.helpers.get(e.source.of(node.func))) is not None:
        yield from ((node, f"{text[:-1]}, {flag}=True)", 1.2) for flag in flags)
        yield from ((node.func, other, 1.5) for other in e.scope.helpers)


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


def factors(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """A factor, a term or a slope that is missing."""
    if not isinstance(node, ast.expr) or not e.is_value(node):
        return
    shapes = e.near(node)
    near = {name: e.scope.rarity(name) + _size(node) / 100 for name in shapes}
    if e.is_whole(node, ast.Mult):
        is_top = isinstance(e.source.parents[node], ast.stmt)
        for name, cost in near.items():
            is_number = not shapes[name]
            yield (
                node,
                f"{name} * {e.source.of(node) if _is_product(node) else e(node)}"
                if is_number
                else f"{e(node)} * {name}",
                2.3 + cost - is_number / 2,
            )
            yield node, f"{e(node)} / {name}", 2.35 + cost - is_number / 2 - is_top / 10
            yield from [(node, f"{e(node)} / (1 - {name})", 2.9 + cost)] if is_number else []
            for slope in _slopes(e, name) if cost < 0.5 else ():
                yield node, f"{e(node)} * {slope[0]}", slope[1] + cost - is_top / 10
        yield from ((node, f"{e(node)} {each}", 2.6) for each in ("* 2", "/ 2", "** 2"))
        for name in (name for name, shape in e.scope.shapes.items() if shape and name in e.scope.own):
            yield from ((node, f"{e(node)} / {count}", 3) for count in (f"len({name})", f"{name}.shape[1]"))
    elif e.source.of(node) in e.scope.shapes:
        yield node, f"{e(node)} ** 2", 2.4
    if e.is_whole(node, ast.Add, ast.Sub):
        yield node, f"1 - {e(node)}", 2.4
        for name, cost in near.items():
            yield from ((node, f"{e(node)} {each} {name}", 2.6 + cost) for each in "+-")
            yield node, f"{name} - {e(node)}", 2.7 + cost


def _slopes(e: Editor, name: str) -> Iterator[tuple[str, float]]:
    """The user's own helpers come first."""
    for helper, flags in e.scope.helpers.items():
        yield f"{helper}({name})", 2.7
        yield from ((f"{helper}({name}, {flag}=True)", 2.7) for flag in flags)
    yield from ((each.format(name), 3.2) for each in SLOPES)


def slopes(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Another slope in the place of a factor, or a helper around a value."""
    parent = e.source.parents.get(node)
    is_factor = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Mult)
    is_one = is_factor and getattr(node, "value", None) == 1
    if not isinstance(node, ast.expr) or not (e.is_value(node) or isinstance(node, ast.Compare) or is_one):
        return
    if is_factor or isinstance(parent, ast.Return):
        mentioned = {e.source.of(each) for each in ast.walk(node) if isinstance(each, ast.expr)}
        for name in (name for name in e.scope.shapes if e.scope.rarity(name) <= 0):
            yield from (
                (node, slope, cost + (-1 if is_one else name not in mentioned)) for slope, cost in _slopes(e, name)
            )
    if e.source.of(node) in e.scope.shapes:
        yield from ((node, f"{helper}({e(node)})", 2.4) for helper in e.scope.helpers)
        is_handed = isinstance(parent, ast.Call) and _is_a_slope(e.source.of(parent.func))
        alike = [name for name, shape in e.scope.shapes.items() if shape == e.scope.shapes[e.source.of(node)]]
        for name in (name for name in alike if is_handed and name in e.scope.own):
            yield from ((node, f"{helper}({name})", 1.5) for helper in e.scope.helpers if not _is_a_slope(helper))
    if e.scope.numpy and e.is_whole(node, ast.Mult) and not isinstance(node, ast.Call):
        yield from ((node, f"{e.scope.numpy}.{name}({e(node)})", 3) for name in ("exp", "sqrt", "tanh"))


def standard_slopes(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """In the place of all that a function of one value returns."""
    if isinstance(node, ast.Return) and node.value and isinstance(home := _function_of(e, node), ast.FunctionDef):
        given = [each.arg for each in home.args.args if each.arg in e.scope.shapes]
        for name in given if len(given) == 1 else ():
            yield from ((node.value, each, 1) for each in (f"{name} * (1 - {name})", f"1 - {name} ** 2"))


def borrowed(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Factors that the function has elsewhere: those that it gives this same value, or a call of a helper."""
    if not (isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and e.is_value(node)):
        return
    own = set(ast.walk(next(each for each in e.source.enclosing(node) if isinstance(each, ast.stmt))))
    array, index = _array_and_index(e, node)
    for other in (each for each in ast.walk(_home(e, node)) if each not in own):
        if isinstance(other, ast.Call) and other.args and _is_a_slope(e.source.of(other)):
            shapes = {e.scope.shapes.get(e.source.of(each)) for each in (node, other.args[0])}
            is_alike = len(shapes - {None}) < 2 and e.source.of(other.func) in e.scope.helpers
            yield from [(node, f"{e(node)} * {e(other)}", 1.6)] if is_alike else []
        chain = _factors(other) if isinstance(other, ast.BinOp) and e.is_whole(other, ast.Mult) else []
        for same in (each for each in chain if _array_and_index(e, each)[0] == array):
            rest = [e(each) for each in chain if each is not same]
            for start, end in combinations(range(len(rest) + 1), 2):
                text = " * ".join(rest[start:end])
                text = text.replace(f"[{_array_and_index(e, same)[1]}]", f"[{index}]") if index else text
                yield node, f"{e(node)} * {text}", 1.5 + (len(rest) - end + start) / 20


def divisors(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """All that a statement assigns is divided by a number by which the function divides elsewhere, such as a count."""
    if isinstance(node, ast.Assign | ast.AugAssign) and not _is_a_count(e, node.value):
        for other in ast.walk(_home(e, node)):
            if isinstance(other, ast.BinOp | ast.AugAssign) and isinstance(other.op, ast.Div):
                divisor = other.right if isinstance(other, ast.BinOp) else other.value
                names = [each.id for each in ast.walk(divisor) if isinstance(each, ast.Name)]
                if _is_a_count(e, divisor) or (names and all(e.scope.shapes.get(name) == () for name in names)):
                    yield node.value, f"{e(node.value)} / {e(divisor)}", 1.45


def _home(e: Editor, node: ast.AST) -> ast.stmt:
    """The function that it is in, or else the outermost statement."""
    around = [each for each in (node, *e.source.enclosing(node)) if isinstance(each, ast.stmt)]
    return next((each for each in around if isinstance(each, ast.FunctionDef)), around[-1])


def _is_a_slope(text: str) -> bool:
    """By its name, which only decides how soon it is tried."""
    return bool(re.search(r"der|prime|grad|slope|diff|\bd_?(sig|tan|relu|act)", text, re.IGNORECASE))


def _array_and_index(e: Editor, node: ast.expr) -> tuple[str, str]:
    if isinstance(node, ast.Subscript):
        return e.source.of(node.value), e.source.of(node.slice)
    return e.source.of(node), ""


def _factors(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return [*_factors(node.left), *_factors(node.right)]
    return [node]


def entropies(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Binary cross-entropy's term for the targets that are 0."""
    match node:
        case ast.BinOp(y, ast.Mult(), ast.Call(log, [h])) if e.source.of(log).endswith("log"):
            yield node, f"{e.source.of(node)} + (1 - {e(y)}) * {e.source.of(log)}(1 - {e(h)})", 0.1


def powers(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Of the many edits that make a rule sound, nearly all make it another rule. So only a few are tried."""
    parent = e.source.parents.get(node)
    if isinstance(node, ast.Constant) and isinstance(getattr(parent, "op", None), ast.Pow):
        yield from ((node, each, 1) for each in ("2", "0.5"))
    elif isinstance(node, ast.expr) and e.is_value(node) and e.scope.shapes.get(e.source.of(node)):
        if isinstance(parent, ast.Call) and e.source.of(parent.func).endswith("abs"):
            yield parent, f"{e(node)} ** 2", 1
        elif not isinstance(parent, ast.Call):
            yield node, f"{e(node)} ** 2", 1
        yield from [(node, f"{e.scope.numpy}.sqrt({e(node)})", 1.5)] if e.scope.numpy else []
    match node:
        case ast.AugAssign(target, _, value):
            yield node, f"{e.source.of(target)} = {e(value)}", 1.2
        case ast.UnaryOp():
            yield from removals(e, node)
        case ast.BinOp(left, op, right) if isinstance(op, ast.Add | ast.Sub | ast.Div | ast.Mult):
            yield from [] if isinstance(op, ast.Mult) else [(node, f"{e(left)} * {e(right)}", 1.6)]
            yield from [] if isinstance(op, ast.Add) else [(node, f"{e(left)} + {e(right)}", 1.7)]
            yield node, e(left), 2 + _size(right)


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


def standard_functions(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """A forward pass is its author's intent, so only a sigmoid is restored."""
    match node:
        case ast.BinOp(
            ast.Constant(1), ast.Div(), ast.BinOp(ast.Constant(1), ast.Add() | ast.Sub(), ast.Call(exp, [z]))
        ):
            is_negated = e.source.of(z).startswith("-")
            if e.source.of(exp).endswith("exp"):
                yield node.right, f"1 + {e.source.of(exp)}({e.source.of(z) if is_negated else '-' + e(z)})", 0.5


def unused_biases(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    if isinstance(node, ast.expr) and e.is_whole(node, ast.Add, ast.Sub) and isinstance(node, ast.BinOp | ast.Call):
        yield from ((node, f"{e(node)} + {name}", 1) for name in e.scope.unread if name in e.scope.shapes)


def softmax_axes(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    match node:
        case ast.BinOp(_, ast.Div(), ast.Call() as total) if "exp" in e.source.of(_function_of(e, node)):
            yield from (each for each in _calls(e, total) if re.search(r"sum\(.*axis=.*keepdims", each[1]))


def _function_of(e: Editor, node: ast.AST) -> ast.stmt:
    around = [each for each in e.source.enclosing(node) if isinstance(each, ast.stmt)]
    return next((each for each in around if isinstance(each, ast.FunctionDef | ast.For)), around[0])


BACKWARD, SHAPES, PENALTY, RULE, AIM = "backward", "shapes", "penalty", "rule", "aim"
FORWARD, SOFTMAX, UNUSED = OF_THE_FORWARD_PASS = "forward", "softmax", "unused"
ANYWHERE: list[Kind] = [removals, operators, constants, indices, names, factors]
KINDS: dict[str, list[Kind]] = {
    BACKWARD: [
        assignments,
        neighbours,
        shapes,
        *ANYWHERE,
        repeated,
        slopes,
        standard_slopes,
        borrowed,
        divisors,
        entropies,
        reshapes,
        parts,
    ],
    PENALTY: [assignments, *ANYWHERE, decays, unpenalised_biases],
    RULE: [powers, neighbours],
    FORWARD: [standard_functions],
    UNUSED: [unused_biases],
    SOFTMAX: [softmax_axes],
    SHAPES: [shapes, reshapes, parts, indices],
}
# Where the loss and the step disagree, either may be the one with an index that is off. To add an offset is to guess.
KINDS[AIM] = [each for each in KINDS[BACKWARD] if each is not indices]
