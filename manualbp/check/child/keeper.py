"""Run a command under limits, and end it, with all that it started, when it exits or the lifeline closes.

    python keeper.py LIFELINE_FD COMMAND...

The lifeline is a pipe from the checker, so it closes even if the checker is killed.
"""

import ctypes
import os
import resource
import select
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

LIMITS = {resource.RLIMIT_DATA: 2 * 2**30, resource.RLIMIT_FSIZE: 256 * 2**20, resource.RLIMIT_CORE: 0}
PR_SET_CHILD_SUBREAPER = 36


def keep(lifeline: int, command: list[str]) -> int:
    if sys.platform == "linux":  # so that a process which detaches itself is still found below this one
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for kind, limit in LIMITS.items():
        with suppress(ValueError, OSError):  # a lower limit is in force, or this system has none
            resource.setrlimit(kind, (limit, limit))
    woken, wake = os.pipe()
    signal.signal(signal.SIGCHLD, lambda *_: os.write(wake, b"."))
    child = subprocess.Popen(command, process_group=0)
    os.close(0)
    while child.poll() is None and lifeline not in select.select([lifeline, woken], [], [])[0]:
        os.read(woken, 4096)
    status = child.poll() or 0
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with suppress(OSError):
        os.killpg(child.pid, signal.SIGKILL)
    while left := psutil.Process().children(recursive=True):
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, timeout=0.1)
    return 128 - status if status < 0 else status


if __name__ == "__main__":
    os._exit(keep(int(sys.argv[1]), sys.argv[2:]))
