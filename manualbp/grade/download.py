"""Find the class in what the instructor downloaded, through any zips and folders that are wrapped around it."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from manualbp.grade.archives import Allowance, Refused, is_zip, may_hold_code, names_in, unpack
from manualbp.grade.exports import Roster, roster
from manualbp.grade.files import CLUTTER, files_in, is_code, likeness, used_by

MAX_ENTRIES = 20_000
MAX_GIGABYTES = 4
MAX_FILES = 200_000
MAX_WRAPPERS = 8
SAMPLED = 50  # files of code in an entry, to tell whether it is someone's backprop


@dataclass(frozen=True)
class Download:
    roster: Roster
    folder: Path  # that holds the entries
    wrappers: tuple[str, ...]  # the names on the way to it

    def __str__(self) -> str:
        layout = f"a {self.roster.system} export" if self.roster.system else "a plain folder"
        inside = f", in {'/'.join(self.wrappers)}" if self.wrappers else ""
        students, submissions = self.roster.students, len(self.roster.submissions)
        count = "1 student" if students == 1 else f"{students:,} students"
        if submissions != students:
            count += f", with {submissions:,} submission{'' if submissions == 1 else 's'} between them"
        return f"Found {layout}{inside}: {count}."


def find_class(path: Path, scratch: Path, is_left_out: Callable[[Path], bool]) -> Download:
    """A lone folder or zip is one student, unless it holds an export, or the separate backprops of several people."""
    allowance, zips = Allowance(MAX_GIGABYTES, MAX_FILES), 0

    def opened(entry: Path) -> Path:
        nonlocal zips
        if not entry.is_file():
            return entry
        zips += 1
        folder = Path(tempfile.mkdtemp(dir=scratch))
        unpack(entry, folder, allowance, zips)
        return folder

    if path.is_file() and not is_zip(path):
        raise ValueError(f"{path} is a file; expected a zip or a folder of submissions. For one, use manualbp check.")
    folder = opened(path)
    entries = entries_of(folder, is_left_out)
    if [entry.name for entry in entries] == [path.stem] and entries[0].is_dir() and path.is_file():
        folder = entries[0]  # class.zip was made from the folder class
        entries = entries_of(folder, is_left_out)
    if not entries:
        raise ValueError(f"{path} is empty; expected a file or a folder for each student.")
    outermost = download = Download(roster(entries), folder, ())
    while not download.roster.system and (wrapper := _lone_container(entries)):
        if len(download.wrappers) == MAX_WRAPPERS:
            break
        folder = opened(wrapper)
        entries = entries_of(folder, is_left_out)
        download = Download(roster(entries), folder, (*download.wrappers, wrapper.name))
    return download if download.roster.system or _are_several_peoples(entries, folder) else outermost


def entries_of(folder: Path, is_left_out: Callable[[Path], bool] = lambda entry: False) -> list[Path]:
    found = [path for path in folder.iterdir() if not CLUTTER.fullmatch(path.name)]
    if len(found) > MAX_ENTRIES:
        raise Refused(f"The class has {len(found):,} entries, and the limit is {MAX_ENTRIES:,}. Grade it in parts.")
    return sorted((path for path in found if not is_left_out(path)), key=lambda path: (path.name.casefold(), path.name))


def _lone_container(entries: Sequence[Path]) -> Path | None:
    """Notes and tables may lie beside it."""
    possible = [entry for entry in entries if entry.is_dir() or is_zip(entry) or is_code(entry)]
    return possible[0] if len(possible) == 1 and (possible[0].is_dir() or is_zip(possible[0])) else None


def _are_several_peoples(entries: Sequence[Path], folder: Path) -> bool:
    """Two entries that are plainly backprops will do, or three that may be. Files that use one another are one work."""
    linked = set()
    for entry in entries:
        if is_code(entry) and (used := used_by(entry, folder)):
            linked |= {entry.name, *(file.relative_to(folder).parts[0] for file in used)}
    scores = [_likeness(entry) for entry in entries if entry.name not in linked]
    return sum(score >= 3 for score in scores) >= 2 or sum(score >= 1 for score in scores) >= 3


def _likeness(entry: Path) -> int:
    files = islice((file for file in files_in(entry) if is_code(file) or is_zip(file)), SAMPLED)
    return max((likeness(file) if is_code(file) else 3 * _zip_holds_code(file) for file in files), default=0)


def _zip_holds_code(archive: Path) -> bool:
    try:
        return any(map(may_hold_code, names_in(archive)))
    except Refused:
        return False
