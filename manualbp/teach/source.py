"""The code that a lesson shows, read from the files that run it."""

import ast
import re
import textwrap
from functools import cache
from importlib.resources import files
from itertools import groupby

from manualbp.teach.notation import Line, Listing

CITATION = re.compile(r"\((\d+)\)")


@cache
def backprop_lines(*equations: int) -> tuple[Listing, ...]:
    """Each paragraph of backprop.py in which a comment, such as `# (3), (4) or (5)`, cites one of these equations."""
    lines, functions = _read("manualbp", "backprop.py")
    listings = []
    for function in functions:
        for _, numbers in groupby(_body(function), key=lambda k: lines[k].strip() == ""):
            paragraph = {k: lines[k] for k in numbers}
            if citing := {k for k, text in paragraph.items() if _cited(text) & set(equations)}:
                listings.append(_listing(f"backprop.py, in {function.name}", paragraph, citing))
    return tuple(listings)


@cache
def jax_cost() -> Listing:
    """Its signature is put on one line, without the types."""
    lines, functions = _read("manualbp_reference", "plain.py")
    (function,) = (each for each in functions if each.name == "cost")
    for argument in function.args.args:
        argument.annotation = None
    signature = f"def cost({ast.unparse(function.args)}):".replace("'", '"')
    body = {k: lines[k] for k in _body(function)}
    return _listing("manualbp_reference.cost", {function.lineno: signature} | body, set())


def _read(package: str, file: str) -> tuple[dict[int, str], list[ast.FunctionDef]]:
    text = (files(package) / file).read_text(encoding="utf-8")
    functions = [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
    return dict(enumerate(text.split("\n"), start=1)), functions


def _body(function: ast.FunctionDef) -> range:
    """The numbers of its lines, from after its docstring, or else its return type."""
    heading = function.body[0] if ast.get_docstring(function) else function.returns
    assert heading and heading.end_lineno and function.end_lineno
    return range(heading.end_lineno + 1, function.end_lineno + 1)


def _cited(line: str) -> set[int]:
    _, _, comment = line.partition("# ")
    return set(map(int, CITATION.findall(comment))) if CITATION.match(comment) else set()


def _listing(title: str, lines: dict[int, str], marked: set[int]) -> Listing:
    texts = textwrap.dedent("\n".join(lines.values())).split("\n")
    return Listing(title, [Line(text, k, k in marked) for k, text in zip(lines, texts, strict=True)])
