"""Parse a Python file or a notebook into its top-level statements."""

import ast
import json
import linecache
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib.util import decode_source
from pathlib import Path

from manualbp.check.failure import Unusable
from manualbp.check.source.notebook import Plain, file_written, moved_to, parse, plain_cell, plain_python

MAX_BYTES = {".py": 2 * 2**20, ".m": 2 * 2**20, ".ipynb": 64 * 2**20}  # a notebook carries its pictures
PYTHON_2 = re.compile(r"^\s*(print\s+[^\s(=]|except\s+[\w.]+\s*,|raise\s+\w+\s*,)|:\s*print\s+[^\s(=]|<>", re.M)
IPYTHON_LINE = re.compile(r"\s*([\w, ]+=\s*)?(![^=]|%[a-z])")
EDITED: dict[str, str] = {}  # in a child: the texts, by label, that are tried in the place of the real ones
EDITED_FILE = "edited.json"  # in its scratch folder, which brings them


@dataclass(frozen=True)
class Chunk:
    """A file, or one cell. If it does not parse, it has a `problem`, and `lost` names what it would have defined."""

    label: str  # stands for the file name in a traceback
    statements: list[ast.stmt]
    problem: str = ""
    lost: tuple[str, ...] = ()
    writes: str = ""  # the file that a %%writefile cell holds. Such a cell is imported, and not run where it stands
    shell_lines: tuple[int, ...] = ()  # the lines, counted from 1, whose shell commands were left out
    cell: int | None = None  # which of a notebook's code cells it is, counted from 1


def read_bytes(path: Path) -> bytes:
    limit = MAX_BYTES[path.suffix.lower()]
    with path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        advice = "Clear its outputs." if path.suffix.lower() == ".ipynb" else "Keep data in a file of its own."
        raise Unusable(f"{path.name} is over the limit of {limit // 2**20} MB for such a file. {advice}")
    return content


def read_text(path: Path) -> str:
    """As Python reads it, or as Octave does, which puts up with any bytes in a comment."""
    content = read_bytes(path)
    if b"\0" in content:
        raise Unusable(f"{path.name} is not UTF-8 text; it may be UTF-16, which cannot be run. Save it as UTF-8.")
    try:
        return decode_source(content if path.suffix.lower() != ".m" else content.decode(errors="replace").encode())
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise Unusable(f"Python cannot decode {path.name} ({error!s:.100}). Save it as UTF-8.") from None


def read_chunks(path: Path, name: str = "") -> list[Chunk]:
    """`name` is what reports call the file, if not by its own."""
    name = name or path.name
    if path.suffix.lower() == ".ipynb":
        return list(_cell_chunks(name, code_cells(read_bytes(path))))
    chunk = _chunk(name, read_text(path), _plain_script)
    if chunk.problem:
        raise Unusable(chunk.problem)
    return [chunk]


def _cell_chunks(name: str, cells: list[str]) -> Iterator[Chunk]:
    files: dict[str, str] = {}  # what cells have written to each
    futures: list[ast.stmt] = []  # IPython takes them anywhere, and for all later cells. Python wants them first
    for number, cell in enumerate(cells, start=1):
        chunk, (path, mode, text) = _chunk(f"{name}, code cell {number}", cell, plain_cell, number), file_written(cell)
        files[path] = files.get(path, "") + text if mode == "a" else text
        if path.endswith(".py") and files[path] != text:  # what is appended may be the rest of a class
            chunk = replace(_chunk(path, files[path], _plain_script, number), writes=path)
        elif not chunk.writes:
            own = [each for each in chunk.statements if getattr(each, "module", "") == "__future__"]
            futures += moved_to(1, own)
            chunk = replace(chunk, statements=[*futures, *(each for each in chunk.statements if each not in own)])
        yield chunk


def code_cells(content: bytes) -> list[str]:
    try:
        notebook = json.loads(content)
        sheets = notebook.get("worksheets") or [notebook]  # until format 4, cells were in worksheets, as "input"
        code = [cell for sheet in sheets for cell in sheet["cells"] if cell["cell_type"] == "code"]
        kernel = (notebook.get("metadata") or {}).get("kernelspec") or {}
        language = str(kernel.get("language")).lower()
        cells = ["".join(cell.get("source") or cell.get("input") or "") for cell in code]
    except (ValueError, RecursionError) as error:
        raise Unusable(f"It is not a readable notebook ({error!s:.80}). Save it again from Jupyter.") from None
    except (AttributeError, KeyError, TypeError):
        raise Unusable("It is not a readable notebook: it has no list of cells. Save it again from Jupyter.") from None
    if language in ("octave", "matlab"):
        raise Unusable("It is an Octave or MATLAB notebook. Save the cost function as a .m file, and check that.")
    if sum(map(len, cells)) > MAX_BYTES[".py"]:
        raise Unusable(f"It is over the limit of {MAX_BYTES['.py'] // 2**20} MB of code.")
    return [re.sub("\r\n?", "\n", cell) for cell in cells]


def _plain_script(text: str) -> Plain:
    """A script that Colab or nbconvert made of a notebook keeps some of IPython's syntax, or its calls."""
    try:
        statements = parse(text)
    except SyntaxError as error:
        if not IPYTHON_LINE.match(error.text or ""):
            raise
        return plain_python(text)
    return plain_python(text) if "get_ipython" in text else Plain(statements)


def text_of(label: str) -> str:
    """Of a file or a cell that has been read."""
    return "".join(linecache.getlines(label)).removesuffix("\n")  # which `_chunk` puts after the last line too


def _chunk(label: str, text: str, to_plain: Callable[[str], Plain], cell: int | None = None) -> Chunk:
    text = EDITED.get(label, text)
    linecache.cache[label] = (len(text), None, [line + "\n" for line in text.split("\n")], label)
    try:
        plain = to_plain(text)
    except (SyntaxError, ValueError, RuntimeError, MemoryError) as error:  # the last two for nesting that is too deep
        number = getattr(error, "lineno", None) or 1
        line = linecache.getline(label, number).strip()
        at = f"{label}, line {number}:  {line:.100}"
        if PYTHON_2.search(line):
            problem = f"This is Python 2. Port it to Python 3, and check it again.\n{at}"
        else:
            problem = f"It has a syntax error: {getattr(error, 'msg', error)}. Mend that, and check it again.\n{at}"
        return Chunk(label, [], problem, tuple(re.findall(r"(?m)^(?:def|class)\s+(\w+)", text)), cell=cell)
    return Chunk(label, plain.statements, writes=plain.writes, shell_lines=plain.shell_lines, cell=cell)
