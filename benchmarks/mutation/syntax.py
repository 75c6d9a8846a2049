"""Find pieces of a program's text, and replace one, leaving the rest as it was written."""

import ast
from collections.abc import Iterator

SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return)
SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@"}


def text(node: ast.AST) -> str:
    """In brackets, so that it may stand anywhere. `replaced` takes away those that are not needed."""
    return f"({ast.unparse(node)})"


def replaced(source: str, node: ast.expr | ast.stmt, new: str) -> str:
    lines = source.splitlines(keepends=True)
    before = "".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    after = lines[node.lineno - 1][node.end_col_offset :] + "".join(lines[node.lineno :])
    new = ast.unparse(ast.parse(new)).replace("'", '"')
    bare, bracketed = before + new + after, f"{before}({new}){after}"
    return bare if isinstance(node, ast.stmt) or _mean_the_same(bare, bracketed) else bracketed


def inserted(source: str, line: int, indent: int, statement: str) -> str:
    """The statement becomes that line."""
    lines = source.splitlines(keepends=True)
    lines.insert(line - 1, " " * indent + statement + "\n")
    return "".join(lines)


def moved(source: str, line: int, to: int) -> str:
    lines = source.splitlines(keepends=True)
    lines.insert(to - 1, lines.pop(line - 1))
    return "".join(lines)


def blocks(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    """The bodies of loops, branches and functions."""
    for node in ast.walk(tree):
        if isinstance(node, ast.For | ast.If | ast.FunctionDef):
            yield from filter(None, [node.body, getattr(node, "orelse", [])])


def is_simple(statement: ast.stmt) -> bool:
    return isinstance(statement, SIMPLE) and statement.lineno == statement.end_lineno


def values(node: ast.AST) -> Iterator[ast.expr]:
    """The expressions within a node that are read as values: no function that is called, no slice, no f-string."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.JoinedStr):
            continue
        is_called = isinstance(node, ast.Call) and child is node.func
        is_read = isinstance(child, ast.expr) and not isinstance(getattr(child, "ctx", None), ast.Store)
        is_module = isinstance(child, ast.Attribute | ast.Name) and _root(child) in ("np", "math")
        if is_read and not (is_called or is_module or isinstance(child, ast.Slice | ast.Tuple)):
            yield child
        yield from values(child)


def names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def depends(first: ast.stmt, second: ast.stmt) -> bool:
    """Whether either may write what the other uses."""
    return bool(_written(first) & _used(second) or _written(second) & _used(first))


def _mean_the_same(first: str, second: str) -> bool:
    try:
        return ast.dump(ast.parse(first)) == ast.dump(ast.parse(second))
    except SyntaxError:
        return False


def _used(node: ast.AST) -> set[str]:
    attributes = {ast.unparse(each) for each in ast.walk(node) if isinstance(each, ast.Attribute)}
    return (names(node) | attributes) - {"self", "np"}


def _written(statement: ast.stmt) -> set[str]:
    written = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Expr):  # a call that is made for its effect
            written |= _used(node)
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            while isinstance(node, ast.Subscript):
                node = node.value
            written.add(ast.unparse(node))
    return written


def _root(node: ast.expr) -> str:
    return ast.unparse(node).partition(".")[0]
