"""Write a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

INPUTS = {".py", ".ipynb", ".m", ".c", ".json"}


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only if the block ends without an error."""
    if path.exists() and not path.is_file():  # /dev/stdout is written to, and a folder raises the usual error
        with path.open("wb") as device:
            yield device
        return
    target = path.resolve()  # keep a link, and change what it points to
    draft = target.with_name(f".manualbp-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_destination(path: Path, suffix: str) -> None:
    """A slip on the command line must not put a result in the place of someone's code or case."""
    if path.suffix.lower() in INPUTS - {suffix} and path.exists():
        raise ValueError(f"{path} exists, and looks like an input, so it was left alone. Choose a {suffix} name.")
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"{path} cannot be written: " + ("it is a folder." if path.is_dir() else "no such folder."))


def write_result(path: Path, text: str, suffix: str, encoding: str = "utf-8") -> None:
    check_destination(path, suffix)
    with replacing(path) as file:
        file.write(text.encode(encoding, errors="backslashreplace"))
