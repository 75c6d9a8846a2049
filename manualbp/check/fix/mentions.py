"""The variables that a statement mentions."""

import ast
from collections.abc import Iterator

from manualbp.check.fix.edits import header


def base_name(node: ast.AST) -> str:
    """`W` of `self.W[l]`."""
    while isinstance(node, ast.Subscript):
        node = node.value
    return getattr(node, "attr", getattr(node, "id", ""))


def target_of(node: ast.AST) -> ast.expr | None:
    """Of an assignment that has just one."""
    match node:
        case ast.Assign([target]) | ast.AugAssign(target):
            return target
    return None


def handed_names(statement: ast.stmt) -> set[str]:
    """The names that it passes on or assigns, as they are."""
    calls = (node for node in ast.walk(header(statement)) if isinstance(node, ast.Call))
    values = [each for call in calls for each in (*call.args, *(keyword.value for keyword in call.keywords))]
    return {base_name(each) for each in (*values, getattr(statement, "value", statement))} - {""}


def stored_names(statement: ast.stmt) -> Iterator[str]:
    nodes = ast.walk(header(statement))
    return (base_name(node) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))


def variables_in(*parts: ast.AST) -> set[str]:
    """The plain names that these assign, however deep."""
    names = (node for part in parts for node in ast.walk(part) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def read_names(part: ast.stmt | ast.expr) -> set[str]:
    nodes = ast.walk(header(part) if isinstance(part, ast.stmt) else part)
    return {base_name(node) for node in nodes} - {"", "self"}
