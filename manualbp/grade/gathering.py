"""Bring a student's files together in one folder, under their own names, with their zips unpacked."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from manualbp.grade.archives import Allowance, Refused, is_zip, may_hold_code, names_in, unpack
from manualbp.grade.exports import Submission
from manualbp.grade.files import files_in

MAX_GIGABYTES = 1
MAX_FILES = 20_000


@dataclass(frozen=True)
class Gathered:
    folder: Path
    refusals: tuple[str, ...] = ()  # why a zip was left packed


@contextmanager
def gathered(submission: Submission, scratch: Path | None) -> Iterator[Gathered]:
    """A folder that needs nothing done to it is used where it is. Any other is a copy, for as long as the block."""
    if list(submission.files.values()) == [""]:
        (folder,) = submission.files
        if not any(map(is_zip, files_in(folder))):
            yield Gathered(folder)
            return
    with tempfile.TemporaryDirectory(prefix="manualbp-", dir=scratch, ignore_cleanup_errors=True) as temporary:
        folder, copies = Path(temporary), []
        for entry, name in submission.files.items():
            for file in files_in(entry):
                copy = folder / (name or file.relative_to(entry))
                copy.parent.mkdir(parents=True, exist_ok=True)
                copies.append(Path(shutil.copyfile(file, copy)))
        yield Gathered(folder, tuple(_unpack_all(copies, Allowance(MAX_GIGABYTES, MAX_FILES), depth=1)))


def _unpack_all(files: list[Path], allowance: Allowance, depth: int) -> Iterator[str]:
    """Yields each refusal. A zip of data alone stays as it is, for the program to read."""
    for archive in (file for file in files if is_zip(file) and file.is_file()):
        try:
            names = names_in(archive)
            if any(map(may_hold_code, names)):
                unpacked = unpack(archive, _room(archive, {name.parts[0] for name in names}), allowance, depth)
                yield from _unpack_all(unpacked, allowance, depth + 1)
        except Refused as refusal:
            yield str(refusal)


def _room(archive: Path, names: set[str]) -> Path:
    """Beside the zip or, if that would replace a file, in a new folder."""
    if not any((archive.parent / name).exists() for name in names):
        return archive.parent
    folder = archive.with_suffix("")
    while folder.exists():
        folder = folder.with_name(f"{folder.name}_")
    return folder
