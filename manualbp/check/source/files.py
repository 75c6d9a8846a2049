"""Parse a Python file or a notebook into its top-level statements."""

import ast
import linecache
import re
from dataclasses import dataclass
from pathlib import Path

from manualbp.check.failure import Unusable

MAX_BYTES = {".py": 2 * 2**20, ".m": 2 * 2**20, ".ipynb": 64 * 2**20}  # a notebook carries its pictures
PYTHON_2 = re.compile(r"^\s*(print\s+[^\s(=]|except\s+[\w.]+\s*,|raise\s+\w+\s*,)|:\s*print\s+[^\s(=]|<>", re.M)
MAGIC = re.compile(r"^(\s*)(?:[%!?].*|[\w, ]+=\s*[%!].*|[\w.]+\?+\s*)$", re.M)
PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")


@dataclass(frozen=True)
class Chunk:
    """A file, or one cell. If it does not parse, it has a `problem`, and `lost` names what it would have defined."""

    label: str  # stands for the file name in a traceback
    statements: list[ast.stmt]
    problem: str = ""
    lost: tuple[str, ...] = ()
    writes: str = ""  # the file that a %%writefile cell holds. Such a cell is imported, and not run where it stands


def read_bytes(path: Path) -> bytes:
    limit = MAX_BYTES[path.suffix.lower()]
    with path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        advice = "Clear its outputs." if path.suffix.lower() == ".ipynb" else "Keep data in a file of its own."
        raise Unusable(f"{path.name} is over the limit of {limit // 2**20} MB for such a file. {advice}")
    return content


def read_text(path: Path) -> str:
    """Comments are often in the system's code page. Their bytes do not matter, so they do not stop the check."""
    text = read_bytes(path).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise Unusable(f"{path.name} is not UTF-8 text; it may be UTF-16, which cannot be run. Save it as UTF-8.")
    return re.sub("\r\n?", "\n", text)


def read_chunks(path: Path, name: str = "") -> list[Chunk]:
    """`name` is what reports call the file, if not by its own."""
    name = name or path.name
    if path.suffix.lower() == ".ipynb":
        return [_parse_cell(f"{name}, code cell {n}", text) for n, text in enumerate(_cells(path), start=1)]
    chunk = _parse(name, read_text(path))
    if chunk.problem:
        raise Unusable(chunk.problem)
    return [chunk]


def _cells(path: Path) -> list[str]:
    import nbformat

    content = read_bytes(path)
    try:
        notebook = nbformat.convert(nbformat.reader.reads(content), 4)  # type: ignore[no-untyped-call]
        cells = ["".join(cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    except Exception as error:  # nbformat raises many kinds
        raise Unusable(f"It is not a readable notebook ({error!s:.80}). Save it again from Jupyter.") from None
    if sum(map(len, cells)) > MAX_BYTES[".py"]:
        raise Unusable(f"{path.name} is over the limit of {MAX_BYTES['.py'] // 2**20} MB of code.")
    return cells


def _parse_cell(label: str, text: str) -> Chunk:
    if text.lstrip().startswith("%%") and not text.lstrip().startswith(PYTHON_CELL_MAGICS):
        return Chunk(label, [])
    if indent := re.match(r"\n*([ \t]+)\S", text):  # IPython lets a whole cell be indented
        text = re.sub(f"(?m)^{indent[1]}", "", text)
    chunk = _parse(label, text)
    return _parse(label, MAGIC.sub(r"\1pass", text)) if chunk.problem else chunk


def _parse(label: str, text: str) -> Chunk:
    linecache.cache[label] = (len(text), None, [line + "\n" for line in text.split("\n")], label)
    try:
        return Chunk(label, ast.parse(text, label).body)
    except (SyntaxError, ValueError, RecursionError) as error:
        number, line = getattr(error, "lineno", None) or 1, (getattr(error, "text", None) or "").strip()
        at = f"{label}, line {number}:  {line:.100}"
        if PYTHON_2.search(line):
            problem = f"This is Python 2. Port it to Python 3, and check it again.\n{at}"
        else:
            problem = f"It has a syntax error: {getattr(error, 'msg', error)}. Mend that, and check it again.\n{at}"
        return Chunk(label, [], problem, tuple(re.findall(r"(?m)^(?:def|class)\s+(\w+)", text)))
