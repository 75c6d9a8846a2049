"""Keep a program that runs in the child from changing anything outside the scratch folder. This is no sandbox.

Python's own functions for files, commands and input are intercepted, and so are the paths that libraries are handed.
An audit hook refuses the network, a read out of bounds, and any write or command that took another way. On Linux the
kernel refuses what gets past all that. The keeper ends whatever is left running.
"""

import builtins
import os
import socket
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from manualbp.check.child.bounds import Bounds, confine
from manualbp.check.child.intercept import Function, directly, intercept, intercept_method, is_direct
from manualbp.check.child.libraries import HOOK, Libraries
from manualbp.check.child.overlay import Overlay, is_device, is_within
from manualbp.check.child.redirect import WRITE_FLAGS, Redirect
from manualbp.check.failure import ALLOW_READ, OutOfBounds
from manualbp.check.source.code import is_users

NO_WINDOWS = {"MPLBACKEND": "Agg", "QT_QPA_PLATFORM": "offscreen", "SDL_VIDEODRIVER": "dummy"}
COMMANDS = ("system", "startfile", "spawnv", "spawnve", "spawnvp", "spawnvpe")
DO_NOTHING = [sys.executable, "-I", "-S", "-c", ""]
LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
CONNECTIONS = ("socket.connect", "socket.sendto", "socket.sendmsg")
STARTS = ("os.exec", "os.posix_spawn")
OPENINGS = ("open", "os.listdir", "os.scandir")
AUDITED = {*LOOKUPS, *CONNECTIONS, *STARTS, *OPENINGS, "os.symlink"}
MAX_ANSWERS = 100  # then the input ends, and so does a loop that asks for ever


@dataclass(eq=False)
class Guard:
    overlay: Overlay
    bounds: Bounds
    folder: Path  # the program's
    warnings: list[str] = field(default_factory=list)  # of writes that were moved, and commands that were skipped
    _warned: set[tuple[str, str]] = field(default_factory=set)
    _answers: int = 0

    @cached_property
    def libraries(self) -> Libraries:
        return Libraries(self.overlay, self.bounds, self.changed)

    def seen_as(self, path: Path) -> Path:
        """The `__file__` to give to one of the user's modules."""
        return Path(self.overlay.shadow(str(path)))

    def warn(self, message: str, detail: object = "") -> None:
        """Once for each of the user's lines, however often it runs. `detail` fills the message's {}."""
        if (place := _users_line()) and (place, message) not in self._warned:
            self._warned.add((place, message))
            self.warnings.append(f"{place} {message.format(detail)}")

    def changed(self, original: str) -> None:
        path = Path(original)
        name = path.relative_to(self.folder) if path.is_relative_to(self.folder) else path
        self.warn("changes {}. That was done to a copy, in a scratch folder.", name)

    def skip(self, real: Function, *args: Any, **kwargs: Any) -> Any:
        if _library_is_loading():
            return real(*args, **kwargs)
        self._skipped(next((each for each in [*args, *kwargs.values()] if not isinstance(each, int)), ""))
        return 0

    def start_nothing(self, real: Function, process: object, args: Any, *others: Any, **options: Any) -> None:
        """A process does start, so that its pipes and its status behave, but it is one that does nothing."""
        if not _library_is_loading():
            self._skipped(args)
            args, others = DO_NOTHING, ()
            options |= {"shell": False, "executable": None, "cwd": None, "env": None}
        real(process, args, *others, **options)

    def press_enter(self, real: Function, prompt: object = "") -> str:
        self._answers += 1
        if self._answers > MAX_ANSWERS:
            raise EOFError("EOF when reading a line")
        self.warn("asks for input, and was given an empty line.")
        return ""

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event in LOOKUPS or (event in CONNECTIONS and args[0].family in (socket.AF_INET, socket.AF_INET6)):
            self.warn("tries to use the network, which was refused.")
            raise ConnectionRefusedError("A program that is being checked cannot use the network.")
        if event in STARTS and not is_direct():
            raise PermissionError("A program that is being checked cannot start another.")
        if event == "os.symlink":  # it would lead out of the scratch folder
            raise PermissionError("A program that is being checked cannot make a symbolic link.")
        if event in OPENINGS and not isinstance(args[0], int | None):
            with directly():
                self._opening(os.path.abspath(os.fsdecode(args[0])), writes=event == "open" and args[2] & WRITE_FLAGS)

    def _opening(self, path: str, *, writes: bool) -> None:
        if writes and not (is_device(path) or is_within(os.path.realpath(path), self.overlay.scratch)):
            raise PermissionError(f"A program that is being checked cannot write to {path} in this way.")
        if not writes and not self.bounds.allow(path) and os.path.exists(path):
            if not (path.endswith(".pyc") or path in sys.path):  # an import goes on looking
                self.warn("was refused {}, which is not among its own files. " + ALLOW_READ, path)
            raise OutOfBounds(path)

    def _skipped(self, command: Any) -> None:
        text = " ".join(map(str, command)) if isinstance(command, list | tuple) else str(command)
        self.warn("runs a command, which was skipped: {:.80}", " ".join(text.split()))


def guard(program: Path, readable: Sequence[str] | None, scratch: Path) -> Guard:
    """From now on, this process reads as if it were started in the program's folder, and writes only to scratch.

    With `readable`, it reads only those paths and what is installed. There is no way back, so call it once.
    """
    folder = program.absolute().parent
    bounds = confine(program, readable, scratch)
    overlay = Overlay(os.path.realpath(scratch), bounds.names_in)
    guarded = Guard(overlay, bounds, folder)
    os.chdir(overlay.to_change(str(folder)))
    setattr(builtins, HOOK, guarded.libraries.around)
    sys.dont_write_bytecode = True
    tempfile.tempdir = overlay.scratch
    _open_no_windows()
    handlers = Redirect(overlay, guarded.changed).handlers()
    handlers |= {getattr(os, name): guarded.skip for name in COMMANDS if hasattr(os, name)}
    with suppress(ImportError):  # Python can be built without it
        import sqlite3

        from manualbp.check.child.databases import Databases

        handlers[sqlite3.connect] = Databases(overlay, bounds, guarded.changed).connect
    intercept(handlers | {builtins.input: guarded.press_enter})
    intercept_method(subprocess.Popen, "__init__", guarded.start_nothing)
    # Even id() raises an event, so all others are dropped by the quickest kind of call.
    sys.addaudithook(lambda event, args: guarded.audit(event, args) if event in AUDITED else None)
    return guarded


def _open_no_windows() -> None:
    def refuse(*args: object) -> None:
        raise _tkinter.TclError("A program that is being checked cannot open a window.")

    os.environ.update(NO_WINDOWS)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        os.environ.pop(name, None)
    with suppress(ImportError):  # on Windows and macOS, Tk needs no display
        import _tkinter

        _tkinter.create = refuse  # type: ignore[assignment]


def _users_line() -> str:
    """The user's line that is running, or "" if what happens is a library's own business."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        filename = frame.f_code.co_filename
        if is_users(filename):
            return f"{os.path.basename(filename) if os.path.isabs(filename) else filename}, line {line}"
        if frame.f_code.co_name == "<module>":
            break
    return ""


def _library_is_loading() -> bool:
    """Libraries ask the system about itself as they are imported, with such commands as uname and fc-list."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if is_users(frame.f_code.co_filename):
            return False
        if frame.f_code.co_name == "<module>":
            return frame.f_globals.get("__name__") != "__main__"
    return False
