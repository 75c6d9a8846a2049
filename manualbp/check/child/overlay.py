"""A view of the disk in which every change goes to a copy in the scratch folder.

Each path has a shadow: /home/ada/w.npy has SCRATCH/disk/home/ada/w.npy. Either name means the same file. A read gets
the shadow if there is one, and the original if not. A change gets the shadow, which is made first.

Each public method takes a path as a program gives it, and returns the path to hand to the system in its place.
"""

import errno
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Overlay:
    scratch: str
    listing: Callable[[str], list[str]]  # the names in a real folder
    taken_over: set[str] = field(default_factory=set)  # originals that no longer show, nor does anything below them

    def original(self, path: str) -> str:
        path = os.path.abspath(path)
        if not is_within(path, self._disk):
            return path
        rest = path.removeprefix(self._disk)
        if os.name == "nt":
            drive, _, rest = rest.lstrip(os.sep).partition(os.sep)
            return drive.replace("%", os.sep).replace("=", ":") + os.sep + rest
        return rest or os.sep

    def shadow(self, path: str) -> str:
        path = os.path.abspath(path)
        if is_within(path, self.scratch):
            return path
        drive, rest = os.path.splitdrive(path)
        return os.path.join(self._disk, drive.replace(os.sep, "%").replace(":", "="), rest.lstrip(os.sep))

    def to_read(self, path: str) -> str:
        original, shadow = self.original(path), self.shadow(path)
        return shadow if os.path.lexists(shadow) or self._is_hidden(original) else original

    def to_change(self, path: str, *, keep_content: bool = True) -> str:
        source, shadow = self.to_read(path), self.shadow(path)
        if is_device(source):
            return source
        if os.path.isdir(source):
            os.makedirs(shadow, exist_ok=True)
            return shadow
        os.makedirs(os.path.dirname(shadow), exist_ok=True)  # a command that was skipped might have made it
        if source != shadow and os.path.isfile(source):
            if keep_content:
                shutil.copyfile(source, shadow)
            else:
                Path(shadow).touch()
        self._take_over(path)
        return shadow

    def to_overwrite(self, path: str) -> str:
        return self.to_change(path, keep_content=False)

    def to_remove(self, path: str) -> str:
        self.to_overwrite(path)
        return self.shadow(path)  # never a device itself

    def to_remove_tree(self, path: str) -> str:
        self.to_overwrite(path)
        self._take_over(path)
        return self.shadow(path)

    def to_remove_folder(self, path: str) -> str:
        if self.names_in(path):
            raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY), path)
        return self.to_remove_tree(path)

    def to_move(self, path: str) -> str:
        if os.path.isdir(self.to_change(path)):
            for name in self.names_in(path):
                self.to_move(os.path.join(path, name))
        self._take_over(path)
        return self.shadow(path)

    def names_in(self, folder: str) -> list[str]:
        original, found = self.original(folder), self.to_read(folder)
        names = self.listing(found)
        if found != original and os.path.isdir(original):
            with suppress(PermissionError):  # what the program has put there is still its own
                names = [n for n in self.listing(original) if not self._is_hidden(os.path.join(original, n))] + names
        return list(dict.fromkeys(names))

    @property
    def _disk(self) -> str:
        return os.path.join(self.scratch, "disk")

    def _take_over(self, path: str) -> None:
        self.taken_over.add(os.path.normcase(self.original(path)))

    def _is_hidden(self, original: str) -> bool:
        path, below = os.path.normcase(original), ""
        while path != below and path not in self.taken_over:
            path, below = os.path.dirname(path), path
        return path in self.taken_over


def is_within(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(os.path.join(folder, "")))


def is_device(path: str) -> bool:
    """Such as the null device, or standard output by its name."""
    if path == os.path.abspath(os.devnull):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
