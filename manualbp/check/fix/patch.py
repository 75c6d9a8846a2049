"""Put a proved edit on a report, as a diff of the user's real files."""

import ast
import difflib
import os
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from manualbp.check.failure import Unusable
from manualbp.check.fix.writing import edited, encoding_of
from manualbp.check.options import Options
from manualbp.check.report.place import Place
from manualbp.check.report.repair import Change, Hunk, Repair
from manualbp.check.report.report import Report
from manualbp.check.source.files import Chunk, read_bytes, read_chunks
from manualbp.check.source.modules import folders_near

Texts = Mapping[str, str]  # the whole text of each file or cell, by its label


def with_fix(report: Report, path: Path, before: Texts, after: Texts, proved: str, options: Options) -> Report:
    """The texts come by way of the checked program. Unless `before` is what its own files hold, no fix is added.

    `options` says which files are its own: those within the root, but for the adapter.
    """
    try:
        changes = _changes(path.resolve(), before, after, options)
    except (Unusable, OSError, ValueError, SyntaxError, LookupError):
        return report
    hunks = tuple(hunk for label in before for hunk in _hunks(label, before[label], after.get(label, before[label])))
    if not hunks:
        return report
    patches = list(map(_patch, changes))
    diff = "".join(each.decode(encoding_of(change.old)) for each, change in zip(patches, changes, strict=True))
    return replace(report, diff=diff, repair=Repair(hunks, b"".join(patches), changes, proved))


def _changes(path: Path, before: Texts, after: Texts, options: Options) -> tuple[Change, ...]:
    own = _own_files(path, options)
    changes: dict[Path, Change] = {}
    for label in {**before, **after}:
        place = Place.of(label, 1, "")
        file = path.parent / place.file
        if (real := file.resolve()) not in own or (file.suffix.lower() == ".ipynb") != bool(place.cell):
            raise ValueError(f"{label} is not among the program's own files and cells.")
        if real not in changes:
            content = read_bytes(file)
            changes[real] = Change(real, content, content)
        new = edited(changes[real].new, place.cell, before[label], after.get(label, before[label]))
        changes[real] = replace(changes[real], new=new)
    if options.adapter and any(change.old == read_bytes(options.adapter) for change in changes.values()):
        raise ValueError("The adapter is the instructor's, and so is a copy of it.")
    return tuple(changes.values())


def _own_files(path: Path, options: Options) -> set[Path]:
    """The file, the modules near it that it imports, those that they import, and so on."""
    near = folders_near(path, read_chunks(path))
    own, waiting = set(), [path]
    while waiting:
        file = waiting.pop()
        is_within = options.root is None or file.resolve().is_relative_to(options.root.resolve())
        if is_within and file.is_file() and file.resolve() not in own:
            own.add(file.resolve())
            try:
                modules = set(_imported(read_chunks(file, str(file))))
            except Unusable:
                continue
            for folder in {*near, file.parent, file.parent.parent}:  # the last two are for relative imports
                waiting += [folder / f"{name}{end}" for name in modules for end in (".py", ".ipynb", "/__init__.py")]
    return own


def _imported(chunks: list[Chunk]) -> Iterator[str]:
    """`from a.b import c` may load a, a/b and a/b/c."""
    for node in (node for chunk in chunks for statement in chunk.statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = re.findall(r"[^.]+", f"{getattr(node, 'module', None) or ''}.{alias.name}")
                yield from ("/".join(parts[: count + 1]) for count in range(len(parts)))


def _hunks(label: str, before: str, after: str) -> Iterator[Hunk]:
    old, new = (text.removesuffix("\n").expandtabs(4).split("\n") for text in (before, after))
    for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(1):
        rows = []
        for tag, start, stop, new_start, new_stop in group:
            if tag == "equal":
                rows += [(" ", f"{line:.200}") for line in old[start:stop]]
            else:
                rows += [("-", line) for line in old[start:stop]] + [("+", line) for line in new[new_start:new_stop]]
        code = textwrap.dedent("\n".join(line for _, line in rows)).split("\n")
        first = next(start for tag, start, *_ in group if tag != "equal")
        lines = tuple(f"{sign} {line}" for (sign, _), line in zip(rows, code, strict=True))
        yield Hunk(f"{label}, line {first + 1}", lines)


def _patch(change: Change) -> bytes:
    """It has no `diff --git` line, so that git takes the path from the current folder, and not from its top one."""
    name = os.fsencode(Path(os.path.relpath(change.path)).as_posix())
    old, new = BytesIO(change.old).readlines(), BytesIO(change.new).readlines()  # for git, only \n ends a line
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, _quoted(b"a/" + name), _quoted(b"b/" + name))
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _quoted(name: bytes) -> bytes:
    """As in C, which is how git reads an unusual name."""
    if re.fullmatch(rb"[\w./-]+", name):
        return name
    return b'"%s"' % re.sub(rb"[^\w./ ()-]", lambda byte: b"\\%03o" % ord(byte[0]), name)
