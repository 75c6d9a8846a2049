"""Unpack a zip, within limits and inside one folder."""

import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from manualbp.grade.files import CLUTTER, is_code

MAX_NESTING = 3  # zips inside one another, for the download and again for a student
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeError, RuntimeError)


class Refused(ValueError):
    """The archive is damaged, or past a limit."""


@dataclass
class Allowance:
    """What may be unpacked in all, so that many small zips count as one large one."""

    gigabytes: int
    files: int
    _bytes_taken: int = 0
    _files_taken: int = 0

    def take(self, name: str, members: list[zipfile.ZipInfo]) -> None:
        """The sizes can be believed, because zipfile writes no more than a member declares."""
        size, count = self._bytes_taken + sum(member.file_size for member in members), self._files_taken + len(members)
        if size > self.gigabytes * 2**30:
            raise Refused(f"{name} would unpack to {size / 2**30:.1f} GB, and the limit is {self.gigabytes} GB.")
        if count > self.files:
            raise Refused(f"{name} would unpack to {count:,} files, and the limit is {self.files:,}.")
        self._bytes_taken, self._files_taken = size, count


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def names_in(archive: Path) -> list[PurePosixPath]:
    with _opened(archive) as opened:
        return [PurePosixPath(member.filename) for member in _members(opened)]


def may_hold_code(name: PurePosixPath) -> bool:
    return is_code(Path(name)) or is_zip(Path(name))


def unpack(archive: Path, into: Path, allowance: Allowance, depth: int) -> list[Path]:
    """What it wrote, which is all or nothing. zipfile makes no links, so nothing can lead out of `into`."""
    if depth > MAX_NESTING:
        raise Refused(f"{archive.name} is a zip nested {depth} deep, and the limit is {MAX_NESTING}.")
    with _opened(archive) as opened:
        members = _members(opened)
        allowance.take(archive.name, members)
        if any(member.flag_bits & 1 for member in members):
            raise Refused(f"{archive.name} needs a password.")
        into.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=into) as draft:
            opened.extractall(draft, members)
            for entry in list(Path(draft).iterdir()):
                entry.rename(into / entry.name)
    return [into / member.filename for member in members]


@contextmanager
def _opened(archive: Path) -> Iterator[zipfile.ZipFile]:
    try:
        try:  # macOS writes its names in UTF-8 without saying so
            opened = zipfile.ZipFile(archive, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            opened = zipfile.ZipFile(archive)
        with opened:
            yield opened
    except DAMAGE as error:
        raise Refused(f"{archive.name} is not a zip that can be read: {error}.") from None
    except OSError as error:
        raise Refused(f"{archive.name} could not be unpacked: {error.strerror or error}.") from None


def _members(opened: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Without clutter, and each under a name that has no root and no `..`."""
    members = []
    for member in opened.infolist():
        name = member.filename.replace("\\", "/")  # as PowerShell writes it
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        if parts and not any(map(CLUTTER.fullmatch, parts)):
            member.filename = "/".join(parts) + ("/" if name.endswith("/") else "")
            members.append(member)
    return members
