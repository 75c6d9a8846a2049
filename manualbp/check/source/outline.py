"""What a Python file holds, as far as can be told without running it."""

import ast
from dataclasses import dataclass
from pathlib import Path

from manualbp.check.source.files import read_chunks

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Outline:
    definitions: frozenset[str]
    has_script: bool  # a loop or a call outside its definitions, which could be a training


def outline(path: Path) -> Outline:
    chunks = read_chunks(path)
    statements = [statement for chunk in chunks for statement in chunk.statements]
    names = {node.name for statement in statements for node in ast.walk(statement) if isinstance(node, DEFINITIONS)}
    script = (
        node for statement in statements if not isinstance(statement, DEFINITIONS) for node in ast.walk(statement)
    )
    has_script = any(isinstance(node, ast.For | ast.While | ast.Call) for node in script)
    return Outline(frozenset(names).union(*(chunk.lost for chunk in chunks)), has_script)
