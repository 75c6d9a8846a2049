"""Lead each path that the user's code hands to a library to its shadow: compiled code does not ask Python's `open`.

Nothing says which strings are paths, or what a library will do with one. So a small file is always copied, and a
relative name stays as it is, since it finds the copy from the current folder. A large file is spared the copying only
if the call's mode, or else its name, says that it reads or that it overwrites.
"""

import ast
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from manualbp.check.child.bounds import Bounds
from manualbp.check.child.intercept import Function, directly
from manualbp.check.child.overlay import Overlay, is_device, is_within
from manualbp.check.failure import OutOfBounds
from manualbp.check.source.code import is_users
from manualbp.check.source.definitions import Deferred

HOOK = "__manualbp_library__"
LARGE, MANY = 8 * 2**20, 200  # bytes and files
READS = re.compile(r"(^|_|^im)(read|load|scan)(?!_or_)|^(open_|Parquet)?[dD]ataset$|^ParquetFile$")
OVERWRITES = re.compile(r"(^|_|^im)(save|write|dump)|^to_")
COMPILED = {"_io": "FileIO", "sqlite3": "Connection", "dbm": "open", "_dbm": "open", "_gdbm": "open", "shelve": "open"}
IN_THE_CALLER = ("eval", "query")  # these look for variables in the frame above, so ours must not come between
MODE = re.compile(r"[rwax][bt+-]{0,2}")


def with_hook(statement: ast.stmt) -> ast.stmt:
    """Each `f(x)` becomes `HOOK(f)(x)`, for code that is not rewritten for the recorder."""
    statement = deepcopy(statement)
    for node in [node for node in ast.walk(statement) if isinstance(node, ast.Call)]:
        node.func = ast.copy_location(ast.Call(ast.Name(HOOK, ast.Load()), [node.func], []), node.func)
    return ast.fix_missing_locations(statement)


@dataclass(frozen=True)
class Libraries:
    overlay: Overlay
    bounds: Bounds
    changed: Callable[[str], None]  # is told each original whose shadow a call has changed

    def around(self, function: Any, call: Any = None) -> Any:
        """What to call in the function's place. `call` stands for it already, if the program is watched."""
        call = function if call is None else call
        return partial(self._call, function, call) if function is map or _is_library(function) else call

    def _call(self, function: Any, call: Function, /, *args: Any, **kwargs: Any) -> Any:
        if function is map and args and _is_library(args[0]):
            return call(args[0], *(self._each(args[0], items) for items in args[1:]))
        given = [*args, *kwargs.values()]
        if function is map or not any(map(_may_hold_a_path, given)):
            return call(*args, **kwargs)
        handing = Handing(self.overlay, self.bounds, partial(_mode, function, args, kwargs), {}, [])
        with directly():
            led = [handing.led(value, is_first=not i) for i, value in enumerate(given)]
        try:
            return call(*led[: len(args)], **dict(zip(kwargs, led[len(args) :], strict=True)))
        except Exception as error:
            if handing.withheld:
                raise OutOfBounds(handing.withheld[0]) from error
            raise
        finally:
            for shadow, before in handing.stamps.items():
                if _stamp(shadow) != before:
                    self.changed(self.overlay.original(shadow))

    def _each(self, function: Any, items: Any) -> Iterator[Any]:
        return (self._call(function, lambda led: led, item) for item in items)


@dataclass(frozen=True)
class Handing:
    """The arguments of one call."""

    overlay: Overlay
    bounds: Bounds
    mode: Callable[[], str]
    stamps: dict[str, object]  # of each shadow, before the call
    withheld: list[str]  # originals that are out of bounds, so that the library finds nothing

    def led(self, value: Any, *, is_first: bool) -> Any:
        if not _may_hold_a_path(value):
            return value
        if type(value) in (list, tuple):  # such as the parts of a table; most lists of names are never opened
            return type(value)(self.led(each, is_first=is_first) for each in value) if self.mode() == "r" else value
        if not isinstance(text := os.fspath(value), str) or "\0" in text:
            return value
        path = os.path.expanduser(text.removeprefix("file://"))
        if not self._is_path(path) or (place := self._place(path, is_first)) == os.path.abspath(text):
            return value
        return Path(place) if isinstance(value, Path) else place

    def _is_path(self, text: str) -> bool:
        """A separator is none, nor is a name inside an HDF5 file, such as /layer1/weights."""
        if not text.strip("./\\") or is_device(os.path.abspath(text)):
            return False
        path = Path(text)
        if not text.startswith("/"):
            return path.is_absolute() or os.path.isdir(self.overlay.to_read(str(path.parent)))
        is_at_the_top = len(path.parts) == 2
        if not os.path.exists(self.overlay.to_read(os.path.join(*path.parts[:2]))):
            return is_at_the_top and bool(path.suffix)
        is_there = not is_at_the_top and os.path.exists(self.overlay.to_read(text))
        return is_there or bool(path.suffix) or self.mode() != "r+"

    def _place(self, path: str, is_first: bool) -> str:
        source, shadow = self.overlay.to_read(path), self.overlay.shadow(path)
        if os.path.isdir(self.overlay.to_read(os.path.dirname(shadow))):
            os.makedirs(os.path.dirname(shadow), exist_ok=True)
        if os.path.exists(source) and not self.bounds.allow(source):
            self.withheld.append(source)
        elif os.path.exists(source) and (files := self._if_small(path)) is not None:
            for file in files:
                self.overlay.to_change(file)
        elif os.path.exists(source):
            original = self.overlay.original(path)
            is_unchanged = source == original or _has_nothing_new(shadow, original)
            if self.mode() == "r" and is_unchanged and (is_first or os.path.isfile(original)):
                return original
            self.overlay.to_change(path, keep_content=self.mode() != "w")
        self.stamps[shadow] = _stamp(shadow)
        return shadow

    def _if_small(self, top: str) -> list[str] | None:
        """The file, or the folder with all that is in it and may be read."""
        found, size = [top], 0
        for path in found:
            source = self.overlay.to_read(path)
            if os.path.isdir(source):
                inside = [os.path.join(path, name) for name in self.overlay.names_in(path)]
                found += [each for each in inside if self.bounds.allow(self.overlay.to_read(each))]
            elif os.path.isfile(source) and not is_within(source, self.overlay.scratch):
                size += os.path.getsize(source)
            if size > LARGE or len(found) > MANY:
                return None
        return found


def _may_hold_a_path(value: Any) -> bool:
    first = value[0] if type(value) in (list, tuple) and value else value
    return isinstance(first, str) or hasattr(type(first), "__fspath__")


def _has_nothing_new(shadow: str, original: str) -> bool:
    return os.path.isdir(original) and all(os.path.exists(os.path.join(original, name)) for name in os.listdir(shadow))


def _stamp(path: str) -> object:
    with directly():
        return os.path.isfile(path) and (os.path.getsize(path), os.path.getmtime(path))


def _mode(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """It is "r" if the call only reads its file, "w" if it overwrites it, and anything else if it may do both."""
    while isinstance(function, partial):
        function, kwargs = function.func, function.keywords | kwargs
    try:
        signature = inspect.signature(function.loaded() if isinstance(function, Deferred) else function)
        said = [signature.bind_partial(*args).arguments.get("mode"), kwargs.get("mode")]
        said += [each.default for each in signature.parameters.values() if each.name == "mode"]
    except (ValueError, TypeError):  # compiled code often has no signature
        said = [*args[1:2], kwargs.get("mode")]
    if mode := next((each for each in said if isinstance(each, str) and MODE.fullmatch(each)), None):
        return re.sub("[bt]", "", mode)
    name = _name(function)
    return "w" if OVERWRITES.search(name) and not kwargs.get("append") else "r" if READS.search(name) else "r+"


def _name(function: Any) -> str:
    return str(getattr(function, "__name__", ""))


def _is_library(function: Any) -> bool:
    while isinstance(function, partial):
        function = function.func
    if home := getattr(function, "__module__", None):
        if home in COMPILED:
            return _name(function) == COMPILED[home]
        return _is_of_a_library(home) and not (home.startswith("pandas") and _name(function) in IN_THE_CALLER)
    owner = getattr(function, "__self__", function)  # OpenCV's functions have neither a module nor an owner
    return owner is None or _is_of_a_library(type(owner).__module__)


@cache
def _is_of_a_library(module: str) -> bool:
    """Python's own library and NumPy open their files through the functions that are intercepted, but for COMPILED."""
    package = module.partition(".")[0]
    if package == "numpy" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(module), "__file__", None) or getattr(sys.modules.get(package), "__file__", None)
    return isinstance(file, str) and not is_users(file)
