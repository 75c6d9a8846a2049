"""Why a check ends without a verdict."""

import traceback
from enum import StrEnum, auto
from pathlib import Path

ALLOW_READ = "Whoever grades it can allow that with --allow-read PATH."
ADAPTER_STOPPED = "The adapter stopped: either it or the file departs from the interface."


class Cause(StrEnum):
    """What later stages may branch on. The reason is for people, and its wording is free to change."""

    NOT_FOUND = auto()  # the file holds no backprop, and does not train
    STARTER = auto()  # the backward pass is still to be written
    MISSING_MODULE = auto()
    UNSETTLED = auto()  # calling it settles nothing, and watching it train would
    AMBIGUOUS = auto()  # it is right as one function, or at some sizes, and not as or at another
    TIMED_OUT = auto()
    DIED = auto()  # its process ended, or was stopped at another limit
    ADAPTER = auto()  # the fault is in the instructor's adapter, not in the submission
    OUR_BUG = auto()
    OTHER = auto()


class Unusable(Exception):
    """The code cannot be checked. The message gives the reason and the next step."""

    def __init__(self, reason: str, cause: Cause = Cause.OTHER) -> None:
        super().__init__(reason)
        self.cause = cause


class OutOfBounds(PermissionError):
    def __init__(self, path: str) -> None:
        super().__init__(f"It reads {path}, which is not among its own files. {ALLOW_READ}")


def our_bug(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}: {error!s:.200}"
    return f"This is a bug in manualbp, and says nothing of your code. Please report it, with the file.\n{where}"
