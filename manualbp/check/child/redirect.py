"""Python's file functions, and how each one's paths go through the overlay."""

import builtins
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from manualbp.check.child.intercept import Function, directly
from manualbp.check.child.overlay import Overlay, is_within

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

Use = Callable[[str], str]  # a method of the overlay


@dataclass(frozen=True)
class Redirect:
    overlay: Overlay
    changed: Callable[[str], None]  # is told each original that the program believes it has changed

    def handlers(self) -> dict[Function, Function]:
        overlay = self.overlay
        read, change, move = overlay.to_read, overlay.to_change, overlay.to_move
        table: list[tuple[object, str, dict[str, Use]]] = [
            (os, "stat lstat access readlink statvfs listxattr getxattr", {"path": read}),
            (os.path, "exists lexists isfile isdir islink", {"path": read}),  # on Windows they do not call stat
            (os, "mkdir mkfifo truncate utime chmod chown lchown chflags setxattr removexattr", {"path": change}),
            (os, "remove unlink", {"path": overlay.to_remove}),
            (os, "rmdir", {"path": overlay.to_remove_folder}),
            (shutil, "rmtree", {"path": overlay.to_remove_tree}),
            (os, "rename replace link", {"src": move, "dst": move}),
            (sys.modules.get("_winapi"), "CopyFile2", {"existing_file_name": read, "new_file_name": change}),
        ]
        handlers: dict[Function, Function] = {
            getattr(module, name): partial(self._call, uses)
            for module, names, uses in table
            for name in names.split()
            if hasattr(module, name)
        }
        return handlers | {
            builtins.open: self._open,
            os.open: self._os_open,
            os.chdir: self._chdir,
            os.listdir: self._listdir,
            os.scandir: self._scandir,
        }

    def _call(self, uses: dict[str, Use], real: Function, /, *args: Any, **kwargs: Any) -> Any:
        """`uses` says, for each of the function's first parameters, what it does with that path."""
        given = [*args[: len(uses)], *(kwargs.pop(name) for name in list(uses)[len(args) :] if name in kwargs)]
        rest = args[len(uses) :]
        reads_only = all(use == self.overlay.to_read for use in uses.values())
        by_descriptor = any(value is not None for name, value in kwargs.items() if name.endswith("dir_fd"))
        if by_descriptor and not reads_only:
            raise PermissionError("A program that is being checked cannot change a file by way of dir_fd.")
        if by_descriptor or not given or not all(map(_is_path, given)):
            return real(*given, *rest, **kwargs)
        paths = [use(os.fsdecode(path)) for use, path in zip(uses.values(), given, strict=False)]
        try:
            result = real(*paths, *rest, **kwargs)
        except OSError as error:
            if error.filename:
                error.filename = os.fspath(given[0])
            raise
        original = self.overlay.original(paths[-1])
        if not reads_only and original != paths[-1] and not is_within(original, self.overlay.scratch):
            self.changed(original)
        return result

    def _open(self, real: Function, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        use: Use = self.overlay.to_read
        if set(mode) & set("wax+"):
            use = self.overlay.to_overwrite if "w" in mode else self.overlay.to_change
        if opener := kwargs.get("opener"):  # tempfile's opens another path than it is given
            kwargs["opener"] = directly(False)(opener)
        return self._call({"file": use}, real, file, mode, *args, **kwargs)

    def _os_open(self, real: Function, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        use: Use = self.overlay.to_change if flags & WRITE_FLAGS else self.overlay.to_read
        return self._call({"path": use}, real, path, flags, *args, **kwargs)

    def _chdir(self, real: Function, path: Any) -> None:
        is_folder = _is_path(path) and os.path.isdir(self.overlay.to_read(os.fsdecode(path)))
        real(self.overlay.to_change(os.fsdecode(path)) if is_folder else path)

    def _listdir(self, real: Function, path: Any = None) -> Any:
        path = os.curdir if path is None else path
        if not _is_path(path):
            return real(path)
        names = self.overlay.names_in(os.fsdecode(path))
        return list(map(os.fsencode, names)) if isinstance(path, bytes) else names

    def _scandir(self, real: Function, path: Any = None) -> Any:
        path = os.curdir if path is None else path
        if not _is_path(path):
            return real(path)
        return Entries(Entry(name, os.path.join(path, name)) for name in self._listdir(real, path))


@dataclass(frozen=True)
class Entry:
    """Stands for os.DirEntry, which only the system can make."""

    name: str
    path: str

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return os.path.isdir(self.path) and (follow_symlinks or not self.is_symlink())

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return os.path.isfile(self.path) and (follow_symlinks or not self.is_symlink())

    def is_symlink(self) -> bool:
        return os.path.islink(self.path)

    def is_junction(self) -> bool:
        return False

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path, follow_symlinks=follow_symlinks)


class Entries(Iterator[Entry]):
    """Stands for what os.scandir returns."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = iter(entries)

    def __next__(self) -> Entry:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def close(self) -> None:
        pass


def _is_path(value: object) -> bool:
    """A descriptor is not, and an empty name is the system's to refuse."""
    return isinstance(value, str | bytes | os.PathLike) and len(os.fspath(value)) > 0
