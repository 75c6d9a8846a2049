"""Make an edit in a file's own bytes, and write the files of a fix, all of them or none."""

import codecs
import difflib
import json
import os
import re
import sys
import tokenize
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.util import decode_source
from io import BytesIO

from manualbp.check.report.repair import Change
from manualbp.check.source.files import code_cells
from manualbp.writing import replacing

JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


def edited(content: bytes, cell: int | None, before: str, after: str) -> bytes:
    """Raises ValueError unless the checker reads `before` in the file or its cell, and `after` in the result."""
    if cell:
        return _edited_notebook(content, cell, before, after)
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    unread = b"\r" if content.endswith(b"\r") else b""  # decode_source drops it
    new = bom + _with_line_ends(content.removeprefix(bom), after.encode(encoding_of(content))) + unread
    if (decode_source(content), decode_source(new)) != (before, after):
        raise ValueError("The file holds another text.")
    return new


def encoding_of(content: bytes) -> str:
    """A byte order mark counts as a character here."""
    return tokenize.detect_encoding(BytesIO(content).readline)[0].removesuffix("-sig")


def _with_line_ends(old: bytes, new: bytes) -> bytes:
    """`new` has \\n for each line end. A line that stays keeps its own, and a new one takes that of its place."""
    ends = re.findall(rb"\r\n?|\n", old) or [b"\n"]
    old_lines, new_lines = re.split(rb"\r\n?|\n", old), new.split(b"\n")
    places: list[int] = []
    for _, start, _, new_start, new_stop in difflib.SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        places += range(start, start + new_stop - new_start)
    ended = [line + ends[min(place, len(ends) - 1)] for line, place in zip(new_lines[:-1], places, strict=False)]
    return b"".join(ended) + new_lines[-1]


def _edited_notebook(content: bytes, cell: int, before: str, after: str) -> bytes:
    """Other cells, and other values, may hold the same text. The right one is that whose edit changes this cell."""
    wanted, text = code_cells(content), content.decode()
    if wanted[cell - 1] == before:
        wanted[cell - 1] = after
        for key in re.finditer(r'"(source|input)"\s*:\s*', text):
            source, end = json.JSONDecoder().raw_decode(text, key.end())
            with suppress(TypeError):  # the value is no text
                if re.sub("\r\n?", "\n", "".join(source)) == before:
                    new = (text[: key.end()] + _respelt(text[key.end() : end], after) + text[end:]).encode()
                    if code_cells(new) == wanted:
                        return new
    raise ValueError("The cell holds another text.")


def _respelt(source: str, after: str) -> str:
    """A cell's source is one JSON string, or a list with one for each line. Its layout is kept."""
    strings, gaps = JSON_STRING.findall(source), JSON_STRING.split(source)
    old = list(map(json.loads, strings))
    new = _with_line_ends("".join(old).encode(), after.encode())
    if new.decode() == "".join(old):
        return source
    pieces = map(bytes.decode, new.splitlines(keepends=True) if source.startswith("[") else [new])
    known = dict(zip(old, strings, strict=True))
    spelt = [known.get(piece) or json.dumps(piece, ensure_ascii=source.isascii()) for piece in pieces]
    between = gaps[1] if len(strings) > 1 else "," + gaps[0].removeprefix("[")
    return gaps[0] + between.join(spelt) + gaps[-1]


def write(changes: Sequence[Change]) -> None:
    """Every new file is complete before the first takes its place. If one then cannot, the others are put back."""
    edits = [change for change in changes if change.new != change.old]
    for change in edits:
        if not os.access(change.path, os.W_OK):
            raise ValueError(f"{change.path} may not be written to, so nothing was changed.")
    for change in changes:
        if change.path.read_bytes() != change.old:
            raise ValueError(f"{change.path} has changed since it was checked, so nothing was written. Try again.")
    try:
        _replace(edits)
    except BaseException:
        _replace([Change(each.path, each.new, each.old) for each in edits if each.path.read_bytes() == each.new])
        raise


def _replace(changes: Sequence[Change]) -> None:
    with ExitStack() as drafts:
        for change in changes:
            draft, status = drafts.enter_context(replacing(change.path)), change.path.stat()
            if sys.platform != "win32":
                with suppress(PermissionError):  # not everyone may give a file away
                    os.fchown(draft.fileno(), status.st_uid, status.st_gid)
            draft.write(change.new)
            draft.flush()
