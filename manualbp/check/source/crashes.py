"""An exception in the user's code, as data: what happened, the next step if there is a plain one, and their line."""

import linecache
import os
import re
import sys
import traceback
from collections.abc import Set
from dataclasses import dataclass, replace
from types import CodeType
from typing import Any, Self

from manualbp.check.failure import ALLOW_READ, Cause, OutOfBounds, Unusable, our_bug
from manualbp.check.source.code import is_users

PYTHON_2_NAMES = {"xrange", "unicode", "raw_input", "long", "reduce", "basestring"}
# No other call would avoid these.
CERTAIN = (NameError, ImportError, EOFError, SystemExit, Unusable)


@dataclass(frozen=True)
class Crash:
    text: str
    cause: Cause = Cause.OTHER
    label: str = ""  # of the file or the cell
    line: int = 0
    code: str = ""
    is_certain: bool = True  # it does not depend on how the code was called
    may_be_of_shapes: bool = False

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return replace(cls(**fields), cause=Cause(fields["cause"]))

    def __str__(self) -> str:
        return f"{self.text}\n{self.label}, line {self.line}:  {self.code:.100}" if self.label else self.text


def crash_of(
    error: BaseException,
    script_names: Set[str] = frozenset(),
    lost: str | None = None,
    *,
    is_from_our_code: bool = False,
) -> Crash:
    """`script_names` are globals that only the script sets, and `lost` says why an `import *` failed.

    With `is_from_our_code`, an error that passed through none of the user's lines is a bug of ours.
    """
    if isinstance(error, Unusable):
        return Crash(str(error), error.cause)
    cause, text = Cause.OTHER, f"It crashes with {type(error).__name__}: {_steady(str(error)):.200}"
    if refusal := _refusal_behind(error):
        text = _steady(str(refusal))
    elif isinstance(error, SystemExit):
        text = "It calls exit()." if error.code in (None, 0) else f"It exits, with {error.code!s:.100}."
    elif isinstance(error, EOFError):
        text = "It waits for input. Remove the call to input()."
    elif isinstance(error, MemoryError):
        text = "It runs out of memory. Look for a list that grows without end, or an array of the wrong size."
    elif isinstance(error, ModuleNotFoundError) and _lies_on_the_path(error.name or ""):
        text = f"It imports {error.name}, which is neither installed nor among its own files. {ALLOW_READ}"
    elif isinstance(error, ModuleNotFoundError):
        cause = Cause.MISSING_MODULE
        text = f"It needs the module {error.name}, which is neither installed nor beside the file."
    elif isinstance(error, NameError) and error.name in PYTHON_2_NAMES:
        text = f"This is Python 2: it uses {error.name}. Port it to Python 3, and check it again."
    elif isinstance(error, NameError) and error.name in script_names:
        text = f"It reads the global {error.name}, which only the script sets. Pass that as an argument."
    elif isinstance(error, NameError) and lost:
        return Crash(lost)
    is_certain = bool(refusal) or (isinstance(error, CERTAIN) and not isinstance(error, UnboundLocalError))
    frames = users_frames(error)
    if not frames and is_from_our_code and not (refusal or isinstance(error, MemoryError)):
        return Crash(our_bug(error), Cause.OUR_BUG)
    if not frames:
        return Crash(text, cause, is_certain=is_certain)
    label, line = frames[-1][0].co_filename, frames[-1][1]
    may_be_of_shapes = type(error) in (ValueError, IndexError) and not is_certain
    return Crash(text, cause, label, line, linecache.getline(label, line).strip(), is_certain, may_be_of_shapes)


def _refusal_behind(error: BaseException | None) -> BaseException | None:
    """A library, or the program, may have put an error of its own in the guard's place."""
    while error is not None and not isinstance(error, OutOfBounds):
        error = error.__context__
    return error


def _lies_on_the_path(module: str) -> bool:
    """Then it was not found only because its folder may not be read."""
    places = [os.path.join(folder, *module.split(".")) for folder in sys.path]
    return any(os.path.isfile(place + end) for place in places for end in (".py", f"{os.sep}__init__.py"))


def _steady(message: str) -> str:
    """Its first line, without what differs from run to run: addresses, and the scratch folder."""
    return re.sub(r" at 0x[0-9a-f]+|[^\s'\"(]*[/\\]manualbp-\w{8}([/\\]+disk)?", "", message.strip().partition("\n")[0])


def users_frames(error: BaseException) -> list[tuple[CodeType, int]]:
    frames = traceback.walk_tb(error.__traceback__)
    return [(frame.f_code, line) for frame, line in frames if is_users(frame.f_code.co_filename)]
