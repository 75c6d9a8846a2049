"""What has been left out: a factor, a term or a slope. Other lines of the program often show which."""

import ast
import re
from collections.abc import Iterator
from itertools import combinations, permutations

from manualbp.check.fix.kinds.editor import Change, Editor, is_a_count, is_product, size
from manualbp.check.fix.mentions import target_of

SLOPES = ("{0} * (1 - {0})", "(1 - {0} ** 2)", "({0} > 0)", "(1 - {0})")
SLOPES_OF_Z = ("{0}.exp(-{1}) / (1 + {0}.exp(-{1})) ** 2", "1 - {0}.tanh({1}) ** 2")  # by NumPy's name, and z's


def factors(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """A factor or a slope that is missing."""
    if not isinstance(node, ast.expr) or not e.is_value(node):
        return
    shapes = e.near(node)
    near = {name: e.scope.rarity(name) + size(node) / 100 for name in shapes}
    if e.is_whole(node, ast.Mult):
        is_top = isinstance(e.source.parents[node], ast.stmt)
        for name, cost in near.items():
            is_number = not shapes[name]
            yield (
                node,
                f"{name} * {e.source.of(node) if is_product(node) else e(node)}"
                if is_number
                else f"{e(node)} * {name}",
                2.3 + cost - is_number / 2,
            )
            yield node, f"{e(node)} / {name}", 2.85 + cost - is_number - is_top / 10
            yield from [(node, f"{e(node)} / (1 - {name})", 2.9 + cost)] if is_number else []
            for slope in _slopes(e, name) if cost < 0.5 else ():
                yield node, f"{e(node)} * {slope[0]}", slope[1] + cost - is_top / 10
        yield from ((node, f"{e(node)} {each}", 2.6) for each in ("* 2", "/ 2", "** 2"))
        for name in (name for name, shape in e.scope.shapes.items() if shape and name in e.scope.own):
            yield from ((node, f"{e(node)} / {count}", 3) for count in (f"len({name})", f"{name}.shape[1]"))
    elif e.source.of(node) in e.scope.shapes:
        yield node, f"{e(node)} ** 2", 2.4
        yield node, f"{e(node)} * (1 - {e(node)})", 1.9  # half of the sigmoid's slope is there
    match e.source.parents[node]:
        case ast.BinOp(ast.Constant(1), ast.Sub()):
            yield node, f"{e(node)} ** 2", 1.6  # tanh's slope
    for name in (name for name, shape in e.scope.shapes.items() if len(shape) == 2 and name in e.scope.own):
        yield from [(node, f"{e(node)} @ {name}.T", 2.9)] if e.scope.shapes.get(e.source.of(node)) else []
    if e.is_whole(node, ast.Add, ast.Sub):
        yield node, f"1 - {e(node)}", 2.4


def terms(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    if isinstance(node, ast.expr) and e.is_whole(node, ast.Add, ast.Sub):
        for name in e.near(node):
            cost = e.scope.rarity(name) + size(node) / 100
            yield from ((node, f"{e(node)} {each} {name}", 2.6 + cost) for each in "+-")
            yield node, f"{name} - {e(node)}", 2.7 + cost


def _slopes(e: Editor, name: str) -> Iterator[tuple[str, float]]:
    """The user's own helpers come first."""
    for helper, flags in e.scope.helpers.items():
        yield f"{helper}({name})", 2.7
        yield from ((f"{helper}({name}, {flag}=True)", 2.7) for flag in flags)
    yield from ((each.format(name), 3.2) for each in SLOPES)
    if f"{e.scope.numpy}.tanh({name})" in e.source.text:
        yield f"(1 - {e.scope.numpy}.tanh({name}) ** 2)", 3.1


def slopes(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Another slope in the place of a factor, or a helper around a value."""
    parent = e.source.parents.get(node)
    is_factor = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Mult)
    is_one = is_factor and getattr(node, "value", None) == 1
    if not isinstance(node, ast.expr) or not (e.is_value(node) or isinstance(node, ast.Compare) or is_one):
        return
    if is_factor or isinstance(parent, ast.Return):
        mentioned = {e.source.of(each) for each in ast.walk(node) if isinstance(each, ast.expr)}
        for name in (name for name in e.near(node) if e.scope.rarity(name) <= 0):
            yield from (
                (node, slope, cost + (-1 if is_one else name not in mentioned)) for slope, cost in _slopes(e, name)
            )
    if e.source.of(node) in e.scope.shapes:
        yield from ((node, f"{helper}({e(node)})", 2.4) for helper in e.scope.helpers)
        is_handed = isinstance(parent, ast.Call) and is_a_slope(e.source.of(parent.func))
        alike = [name for name, shape in e.scope.shapes.items() if shape == e.scope.shapes[e.source.of(node)]]
        for name in (name for name in alike if is_handed and name in e.scope.own):
            yield from ((node, f"{helper}({name})", 1.5) for helper in e.scope.helpers if not is_a_slope(helper))
    if e.scope.numpy and e.is_whole(node, ast.Mult) and not isinstance(node, ast.Call):
        yield from ((node, f"{e.scope.numpy}.{name}({e(node)})", 3) for name in ("exp", "sqrt", "tanh"))


def written_slopes(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Where the factors a * (1 - a) stand in a product: without them, of another value, or tanh's in their place."""
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult) and e.is_whole(node, ast.Mult)):
        return
    chain = _factors(node)
    for a, complement in permutations(chain, 2):
        match complement:
            case ast.BinOp(ast.Constant(1), ast.Sub(), same) if e.source.of(same) == (text := e.source.of(a)):
                rest = [e(each) for each in chain if each not in (a, complement)]
                yield from [(node, " * ".join(rest), 1.1)] if rest else []
                yield node, " * ".join([*rest, f"(1 - {e(a)} ** 2)"]), 1.2
                yield node, " * ".join([*rest, f"({e(a)} > 0)"]), 1.3
                shape = e.scope.shapes.get(text)
                for name in (name for name, each in e.near(node).items() if each == shape and name in e.scope.own):
                    yield node, " * ".join([*rest, f"{name} * (1 - {name})"]), 1.45


def standard_slopes(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """In the place of all that a function of one value returns."""
    if isinstance(node, ast.Return) and node.value and isinstance(home := _home(e, node), ast.FunctionDef):
        given = [each.arg for each in home.args.args if each.arg in e.scope.shapes]
        for name in given if len(given) == 1 else ():
            yield from ((node.value, each, 1) for each in (f"{name} * (1 - {name})", f"1 - {name} ** 2"))
            yield node.value, f"1.0 * ({name} > 0)", 1.2
            of_z = (each.format(e.scope.numpy, name) for each in SLOPES_OF_Z if e.scope.numpy)
            yield from ((node.value, each, 1.7) for each in of_z)  # after the user's own helpers


def borrowed(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """Factors that the function has elsewhere: those that it gives this same value, or a call of a helper."""
    if not (isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and e.is_value(node)):
        return
    own = set(ast.walk(next(each for each in e.source.enclosing(node) if isinstance(each, ast.stmt))))
    array, index = _array_and_index(e, node)
    is_an_error = bool(re.search("err|delta|grad", array, re.IGNORECASE))  # the slope could go with the weights too
    indices = sorted({each.slice for each in own if isinstance(each, ast.Subscript)}, key=e.source.span)
    for other in (each for each in ast.walk(_home(e, node)) if each not in own):
        if isinstance(other, ast.Call) and other.args and e.source.of(other.func) in e.scope.helpers:
            shapes = {e.scope.shapes.get(e.source.of(each)) for each in (node, other.args[0])}
            cost = 1.6 if is_a_slope(e.source.of(other)) else 2.1 - is_an_error / 5
            yield from [(node, f"{e(node)} * {e(other)}", cost - is_an_error / 20)] if len(shapes - {None}) < 2 else []
        if isinstance(other, ast.Call) and other.args and is_a_slope(e.source.of(other)):
            yield from (
                (node, f"{e(node)} * {each}", 1.95 - is_an_error / 20) for each in _in_other_layers(e, other, indices)
            )
        if isinstance(other, ast.Call) and other.args[1:]:  # a product, where matrices have no operators
            for same in (each for each in other.args if _array_and_index(e, each)[0] == array):
                yield node, e.source.of(other).replace(e.source.of(same), e.source.of(node), 1), 1.7
        chain = _factors(other) if isinstance(other, ast.BinOp) and e.is_whole(other, ast.Mult) else []
        for same in (each for each in chain if _array_and_index(e, each)[0] == array):
            rest = [e(each) for each in chain if each is not same]
            for start, end in combinations(range(len(rest) + 1), 2):
                text = " * ".join(rest[start:end])
                text = text.replace(f"[{_array_and_index(e, same)[1]}]", f"[{index}]") if index else text
                yield node, f"{e(node)} * {text}", 1.5 + (len(rest) - end + start) / 20


def _in_other_layers(e: Editor, call: ast.Call, indices: list[ast.expr]) -> Iterator[str]:
    """The call with another index in its argument: one of these or its own, perhaps off by one."""
    if isinstance(given := call.args[0], ast.Subscript):
        for index in (f"{e.source.of(given.value)}[{e.source.of(each)}" for each in (*indices, given.slice)):
            for text in (index, f"{index} + 1", f"{index} - 1"):
                text = re.sub(r"\s*(- ?1 \+|\+ ?1 -) 1$", "", text)
                yield e.source.of(call).replace(e.source.of(given), text + "]")


def divisors(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """All that a statement assigns is divided by a number by which the function divides elsewhere, such as a count."""
    if isinstance(node, ast.Assign | ast.AugAssign) and not is_a_count(e, node.value):
        for other in ast.walk(_home(e, node)):
            if isinstance(other, ast.BinOp | ast.AugAssign) and isinstance(other.op, ast.Div):
                divisor = other.right if isinstance(other, ast.BinOp) else other.value
                names = [each.id for each in ast.walk(divisor) if isinstance(each, ast.Name)]
                if is_a_count(e, divisor) or (names and all(e.scope.shapes.get(name) == () for name in names)):
                    yield node.value, f"{e(node.value)} / {e(divisor)}", 1.45


def neighbours(e: Editor, node: ast.expr | ast.stmt) -> Iterator[Change]:
    """As another statement of its block is written, for this one's array or layer: `W1 -= lr * dW1` for `W2 = dW2`."""
    if not (own := _assigned(e, node)):
        return
    assert isinstance(node, ast.stmt)
    for other in e.source.block_of(node):
        name, text = _assigned(e, other), e.source.of(other)
        cost = 1.3 + (size(other) < size(node))  # a slip drops more often than it adds, and must not be copied
        for old, new in zip(re.findall(r"\w+", name), re.findall(r"\w+", own), strict=False):
            if old != new and name.replace(old, new) == own:
                # dW1, sum_W1 and dl_dW1 go with W1
                renamed = re.sub(rf"\b(\w?|\w+_\w?){old[-2:]}\b", rf"\g<1>{new[-2:]}", text)
                yield from [(node, renamed, cost)] if renamed.startswith(own) else []
                if old[:-1] == new[:-1] and old[-1].isdigit():
                    yield node, re.sub(rf"(?<=[^\W\d]){old[-1]}\b", new[-1], text), cost  # and dz1 with db1


def _assigned(e: Editor, node: ast.AST) -> str:
    return e.source.of(target) if (target := target_of(node)) else ""


def _home(e: Editor, node: ast.AST) -> ast.stmt:
    """The function that it is in, or else the outermost statement."""
    around = [each for each in (node, *e.source.enclosing(node)) if isinstance(each, ast.stmt)]
    return next((each for each in around if isinstance(each, ast.FunctionDef)), around[-1])


def is_a_slope(text: str) -> bool:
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
