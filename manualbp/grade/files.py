"""The files in a student's folder: which are code, which look like a backprop, and which use one another.

All of it is read off the text, and only chooses what to run. No verdict comes from here.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from manualbp.check.failure import Unusable
from manualbp.check.source.files import MAX_BYTES, read_text

CLUTTER = re.compile(r"\..*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|~\$.*|site-packages|node_modules", re.S)

IN_NAME = {"nn_?cost|back_?prop": 3, "neural|network|nn|mlp|ex4": 1, r"check|numeric|submit|(?<!la)test|display": -3}
IN_TEXT = [
    r"back.?prop|backward",
    r"delta|\bd_?z|\bd_?\d\b",
    r"grad|nabla|\bd_?w",
    r"hidden|theta_?2|\bw_?2|thetas|layer",
    r"cost|loss",
    r"\bexp\b|tanh|sigmoid|relu|softmax|maximum",
    r"\.t\b|transpose|outer|weight",
    r"[-+]=",
]
NEVER = -10  # the likeness of a file that cannot be checked whatever it says
IMPORT = re.compile(r"(?:\bfrom +([\w.]+) +)?\bimport +\(?([\w., ]*)|%run +(\w+)")


def is_code(path: Path) -> bool:
    return path.suffix.lower() in MAX_BYTES


def files_in(entry: Path) -> Iterator[Path]:
    """Every file in a folder and below it, or the entry itself if it is a file."""
    if entry.is_file():
        yield entry
    for here, folders, names in os.walk(entry):
        folders[:] = sorted(name for name in folders if not CLUTTER.fullmatch(name))
        paths = (Path(here, name) for name in sorted(names) if not CLUTTER.fullmatch(name))
        yield from filter(os.path.isfile, paths)


def text_of(file: Path) -> str:
    """Empty if the file cannot be read. The checker says why, should it be chosen."""
    try:
        return read_text(file)
    except (Unusable, OSError):
        return ""


def words_in(file: Path) -> set[str]:
    return set(re.findall(r"\w+", text_of(file).replace("\\n", " ")))  # a notebook spells out its newlines


def likeness(file: Path) -> int:
    """How much it looks like a backprop."""
    text = text_of(file).lower()
    if file.suffix.lower() == ".m" and not re.search(r"(?m)^[ \t]*function\b", text):
        return NEVER
    by_name = sum(points for pattern, points in IN_NAME.items() if re.search(pattern, file.stem, re.I))
    return by_name + sum(bool(re.search(pattern, text)) for pattern in IN_TEXT)


def used_by(file: Path, root: Path) -> set[Path]:
    """The files under `root` that this one imports or, in Octave, calls."""
    text = text_of(file)
    if file.suffix.lower() == ".m":
        statements = re.sub(r"(?m)^[ \t]*function\b.*|[%#].*", "", text)
        called = {file.with_name(f"{word}.m") for word in re.findall(r"\w+", statements)}
        return set(filter(os.path.isfile, called)) - {file}
    folders = [folder for folder in file.parents if folder.is_relative_to(root)]
    used = set()
    for module in _imported(text):
        choices = (folder / f"{module.replace('.', '/')}{end}" for folder in folders for end in (".py", "/__init__.py"))
        used.add(next(filter(os.path.isfile, choices), file))
    return used - {file}


def _imported(text: str) -> set[str]:
    """`from a import b` gives a and a.b, since b may be a module."""
    modules = set()
    for package, names, script in IMPORT.findall(text):
        modules |= {package, script, *(f"{package}.{name}" for name in re.findall(r"(?:^|,) *([\w.]+)", names))}
    return {module.strip(".") for module in modules} - {""}
