"""Run a command under limits, and end it, with all that it started, when it exits or our input ends.

    python keeper.py MAX_MEMORY MAX_FILE SCRATCH COMMAND

Each is JSON. SCRATCH is a folder or null. COMMAND is a list of arguments, or a string for the system's shell. Our input
is passed on to it. That is a pipe from the checker, so it ends even if the checker is killed.
"""

import ctypes
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import psutil

TOO_MUCH_MEMORY, FILE_TOO_LARGE = 251, 252  # exit statuses
INTERVAL = 0.2  # seconds from one look at the processes to the next
PR_SET_CHILD_SUBREAPER = 36
NO_CRASH_DIALOGS = 0x8003


def keep(max_memory: int, max_file: int, scratch: str | None, command: str | list[str]) -> int:
    ask_the_system(max_memory, max_file)
    spared = set(psutil.Process().children())  # on Windows, our own console is a child
    group = None if sys.platform == "win32" else 0
    child = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, shell=type(command) is str, process_group=group)
    over = threading.Event()
    pass_input_on(child, over)
    in_background(child.wait, then=over)

    family: set[psutil.Process] = set()  # remembered, because one whose parent ends is no longer found below us
    breach = 0
    while not (breach or over.wait(INTERVAL)):
        family = living(family) - spared
        if any(memory_of(process) > max_memory for process in family):
            breach = TOO_MUCH_MEMORY
        elif sys.platform == "win32" and scratch and largest_file_in(scratch) > max_file:
            breach = FILE_TOO_LARGE
    status = breach or child.returncode or 0

    family = living(family) - spared
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    while killed := [process for process in family if kill(process)]:
        psutil.wait_procs(killed, timeout=0.1)
        family = living(set(killed)) - spared
    return 128 - status if status < 0 else status


def ask_the_system(max_memory: int, max_file: int) -> None:
    """Where the system holds a limit itself, the code gets an error at the line that goes over it."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(NO_CRASH_DIALOGS)
    else:
        import resource

        limits = {resource.RLIMIT_DATA: max_memory, resource.RLIMIT_FSIZE: max_file, resource.RLIMIT_CORE: 0}
        for kind, limit in limits.items():
            with suppress(ValueError, OSError):  # a lower limit is in force, or this system has none
                resource.setrlimit(kind, (limit, limit))
    if sys.platform == "linux":  # so that a process which detaches itself is still found below this one
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def pass_input_on(child: "subprocess.Popen[bytes]", ended: threading.Event) -> None:
    """Reading never waits for the child, so the checker's writes do not block, and their end is seen at once."""
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read() -> None:
        while chunk := os.read(0, 2**20):
            waiting.put(chunk)

    def write() -> None:
        assert child.stdin
        while chunk := memoryview(waiting.get()):
            while chunk:
                chunk = chunk[child.stdin.write(chunk) :]

    in_background(read, then=ended)
    in_background(write)


def in_background(work: Callable[[], object], then: threading.Event | None = None) -> None:
    def run() -> None:
        with suppress(OSError):  # a broken pipe
            work()
        if then:
            then.set()

    threading.Thread(target=run, daemon=True).start()


def living(known: set[psutil.Process]) -> set[psutil.Process]:
    """Those of the known that still run, and everything below them or below us."""
    found = set(psutil.Process().children(recursive=True))
    for orphan in known - found:
        with suppress(psutil.Error):
            if orphan.is_running() and orphan.status() != psutil.STATUS_ZOMBIE:
                found |= {orphan, *orphan.children(recursive=True)}
    return found


def memory_of(process: psutil.Process) -> int:
    try:
        memory = process.memory_info()
    except psutil.Error:
        return 0
    return max(memory.rss, getattr(memory, "private", 0))  # Windows also tells what is swapped out


def largest_file_in(top: str) -> int:
    largest = 0
    for folder, _, names in os.walk(top):
        for name in names:
            with suppress(OSError):
                largest = max(largest, os.path.getsize(os.path.join(folder, name)))
    return largest


def kill(process: psutil.Process) -> bool:
    """Whether there is anything to wait for."""
    try:
        process.kill()
    except psutil.AccessDenied:
        return False
    except psutil.NoSuchProcess:
        pass
    return True


if __name__ == "__main__":
    status = keep(*map(json.loads, sys.argv[1:]))
    os._exit(ctypes.c_int(status).value)  # Windows reports a crash in all 32 bits
