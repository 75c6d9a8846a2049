"""Have Linux itself hold this process, and all that it starts, to a list of paths. See landlock(7)."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from enum import IntFlag

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # system calls
ASK_VERSION, PATH_BENEATH, PR_SET_NO_NEW_PRIVS = 1, 1, 38
TCP = 0b11  # to listen, and to connect
SHARED_MEMORY = "/dev/shm"


class Right(IntFlag):
    WRITE_FILE = 1 << 1
    READ_FILE = 1 << 2
    READ_DIR = 1 << 3
    REMOVE_DIR = 1 << 4
    REMOVE_FILE = 1 << 5
    MAKE_CHAR = 1 << 6
    MAKE_DIR = 1 << 7
    MAKE_REG = 1 << 8
    MAKE_SOCK = 1 << 9
    MAKE_FIFO = 1 << 10
    MAKE_BLOCK = 1 << 11
    MAKE_SYM = 1 << 12
    REFER = 1 << 13  # since version 2
    TRUNCATE = 1 << 14  # since version 3


READ = Right.READ_FILE | Right.READ_DIR
OF_A_FILE = Right.READ_FILE | Right.WRITE_FILE | Right.TRUNCATE
IN_SCRATCH = ~(Right.MAKE_SYM | Right.MAKE_CHAR | Right.MAKE_BLOCK)  # each of those could lead out of it
IN_SHARED_MEMORY = OF_A_FILE | Right.MAKE_REG | Right.REMOVE_FILE


def version() -> int:
    """0 if this system has no Landlock."""
    if sys.platform == "linux":
        with suppress(OSError):
            return _call(CREATE_RULESET, None, 0, ASK_VERSION)
    return 0


def restrict(scratch: str, readable: Iterable[str] | None, *, shares_memory: bool) -> None:
    """With None, anything may be read. It binds this thread and later ones, so call it before there are others."""
    known = version()
    if sys.platform != "linux" or not known:
        return
    handled = Right(sum(Right))
    if known < 3:
        handled &= ~Right.TRUNCATE
    if known < 2:
        handled &= ~Right.REFER
    if readable is None:
        handled &= ~READ
    rules = dict.fromkeys(readable or (), READ) | {scratch: IN_SCRATCH, os.devnull: OF_A_FILE}
    if shares_memory:
        rules[SHARED_MEMORY] = IN_SHARED_MEMORY
    attributes = struct.pack("=QQ", handled, TCP if known >= 4 else 0)
    ruleset = _call(CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rules.items():
        if os.path.exists(path) and (granted := handled & (rights if os.path.isdir(path) else rights & OF_A_FILE)):
            descriptor = os.open(path, os.O_PATH)
            _call(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", granted, descriptor), 0)
            os.close(descriptor)
    ctypes.CDLL(None).prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _call(*arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result
