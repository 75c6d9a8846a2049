"""Turn a notebook's cell into plain Python, on the same lines.

IPython's own transformer reads its syntax, and writes each magic as a call such as get_ipython().system("ls"). Each of
those is then replaced by Python that does what matters here, so that no shell is needed to run it.
"""

import ast
import re
import warnings
from dataclasses import dataclass, field
from functools import cache
from typing import Any

RUN_THEIR_CODE = {"time", "timeit", "prun", "capture"}
SHELL = {"bash", "sh", "script", "shell", "cmd", "system", "sx", "pip", "conda", "ls", "cat", "cp", "mv", "rm", "mkdir"}
WITHOUT_PERCENT = re.compile(r"\A(\s*+)(?=((pip|conda|cd|ls|run|matplotlib|pylab) +[\w.'\"].*+|ls|pwd)\s*\Z)")
OPTIONS = re.compile(r"^(\s*-([nrplsGTD]\s*\S+|[a-z]\b))*\s*")
PYLAB = """
import numpy, numpy as np, matplotlib, matplotlib.pyplot as plt
from matplotlib import pylab, mlab, pyplot
from pylab import *
from numpy import *
def figsize(width, height): pass
"""
DISPLAY = "try: display\nexcept NameError: display = print"  # IPython has it as a built-in


@dataclass(frozen=True)
class Plain:
    statements: list[ast.stmt]
    shell_lines: tuple[int, ...] = ()
    writes: str = ""


def plain_cell(text: str) -> Plain:
    """Raises SyntaxError, with the cell's own line."""
    magic = re.match(r"(\s*)%%(\w+)(.*)", text)
    if magic is None:
        plain = plain_python(WITHOUT_PERCENT.sub(r"\1%", text))
        return Plain(_with_display(plain.statements), plain.shell_lines)
    line, name = magic[1].count("\n") + 1, magic[2]
    if name in RUN_THEIR_CODE:
        return plain_cell("\n" * line + text[magic.end() + 1 :])
    path, mode, body = file_written(text)
    if path.endswith(".py"):
        return Plain(parse("\n" * line + body), writes=path)
    if path:
        return Plain(_on_line(f"with open({path!r}, {mode!r}, encoding='utf-8') as _: _.write({body!r})", line))
    return Plain([], (line,) if name in SHELL else ())


def file_written(cell: str) -> tuple[str, str, str]:
    """The path, the mode and the text of a %%writefile cell. For any other cell, the path is empty."""
    arguments, _, body = cell.lstrip().partition("\n")
    magic, *words = arguments.split() or [""]
    path = _file_named(arguments.removeprefix(magic)) if magic in ("%%writefile", "%%file") else ""
    return path, "a" if {"-a", "--append"} & set(words) else "w", body.removesuffix("\n") + "\n"


def plain_python(text: str) -> Plain:
    """Python with IPython's syntax in it, or with the calls that nbconvert writes for that."""
    try:
        statements = parse(text)
    except SyntaxError:
        statements = parse(_transformed(text))
    else:
        if "get_ipython" not in text:
            return Plain(statements)
    magics = Magics()
    return Plain(magics.visit(ast.Module(statements, [])).body, tuple(magics.shell_lines))


def parse(text: str) -> list[ast.stmt]:
    with warnings.catch_warnings(action="ignore"):  # such as for "\d", which must not depend on the caller's filters
        return ast.parse(text).body


def _transformed(text: str) -> str:
    blank_lines = text[: len(text) - len(text.lstrip())].count("\n")  # which IPython drops
    # IPython also ends a line at a form feed and the like, and Python does not.
    text = re.sub("[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]", " ", text)
    # Colab's IPython 7 cannot read `x = !ls` under Python 3.12, and `x = %sx ls` means the same.
    text = re.sub(r"(?m)^([\w, \t]+= *)!", r"\1%sx ", text)
    return "\n" * blank_lines + str(_transformer().transform_cell(text))


@cache
def _transformer() -> Any:
    from IPython.core.inputtransformer2 import TransformerManager  # slow to import, and few files need it

    class KeepingLines(TransformerManager):
        def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
            """A magic over several lines becomes one. Blank lines take the place of the rest."""
            changed, new = super().do_one_token_transform(lines)  # type: ignore[no-untyped-call]
            after = next((i for i, (a, b) in enumerate(zip(lines, new, strict=False), start=1) if a != b), 0)
            return changed, new[:after] + ["\n"] * (len(lines) - len(new)) + new[after:]

    return KeepingLines()  # type: ignore[no-untyped-call]


@dataclass
class Magics(ast.NodeTransformer):
    """Replaces each statement that calls on IPython."""

    shell_lines: list[int] = field(default_factory=list)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        if magic := _magic_called(node.value):
            return self._meaning(*magic, node.lineno) or _on_line("pass", node.lineno)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if magic := _magic_called(node.value):
            match self._meaning(*magic, node.lineno):
                case [ast.Expr(value)]:
                    node.value = value
                case _:
                    node.value = ast.copy_location(ast.Constant(""), node.value)
        return node

    def _meaning(self, name: str, arguments: str, line: int) -> list[ast.stmt]:
        if name in RUN_THEIR_CODE:
            return _on_line(OPTIONS.sub("", arguments), line)
        if name == "pylab":
            return _on_line(PYLAB, line)
        if name == "cd" and (folder := OPTIONS.sub("", arguments).strip("'\" ")):
            return _on_line(f"try: __import__('os').chdir({folder!r})\nexcept OSError: pass", line)
        if name == "run" and (path := _file_named(arguments)):
            parts = re.split(r"[/\\]", re.sub(r"\.(i?py|ipynb)$", "", path))
            module = ".".join(part for part in parts if part.strip("."))
            return moved_to(line, [ast.ImportFrom(module, [ast.alias("*")], 0)])
        if name in SHELL:
            self.shell_lines.append(line)
        return []


def _magic_called(node: ast.expr) -> tuple[str, str] | None:
    """The magic's name, and the text that it is given."""
    match node:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments):
            texts = [str(each.value) for each in arguments if isinstance(each, ast.Constant)]
            if method in ("run_line_magic", "run_cell_magic") and texts:
                return texts[0], texts[-1]
            if method == "magic" and texts:
                name, _, rest = texts[0].lstrip("%").partition(" ")
                return name, rest
            return ("system" if method in ("system", "getoutput") else ""), ""
    return None


def _file_named(arguments: str) -> str:
    """The first of a magic's arguments that is no option."""
    words = re.findall(r"\"[^\"]*\"|'[^']*'|\S+", arguments)
    return next((word.strip("'\"").removeprefix("./") for word in words if not word.startswith("-")), "")


def _with_display(statements: list[ast.stmt]) -> list[ast.stmt]:
    for number, statement in enumerate(statements):
        if any(isinstance(node, ast.Name) and node.id == "display" for node in ast.walk(statement)):
            return [*statements[:number], *_on_line(DISPLAY, statement.lineno), *statements[number:]]
    return statements


def _on_line(code: str, line: int) -> list[ast.stmt]:
    try:
        return moved_to(line, plain_python(code).statements)
    except SyntaxError as error:
        error.lineno = line
        raise


def moved_to(line: int, statements: list[ast.stmt]) -> list[ast.stmt]:
    for node in ast.walk(ast.Module(statements, [])):
        if "lineno" in node._attributes:
            vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return statements
