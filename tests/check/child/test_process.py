"""The child and its limits. Nothing here needs JAX or a POSIX system."""

import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import psutil
import pytest

from manualbp.check.child import process
from manualbp.check.child.process import Process
from manualbp.check.failure import Cause, Unusable

IMPORTS = "import ctypes, mmap, os, subprocess, sys, time\n"
SLEEPER = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'], start_new_session=True).pid"


@contextmanager
def python(code, timeout=60, **options):
    child = Process([sys.executable, "-u", "-c", IMPORTS + code], timeout, **options)
    try:
        yield child
    finally:
        child.stop()


def failure(code, **options):
    with python(code, **options) as child, pytest.raises(Unusable) as caught:
        child.ask(b"\n")
    return caught.value


def test_each_line_is_answered_whatever_its_size_and_bytes():
    with python("for line in sys.stdin.buffer: print(); sys.stdout.buffer.write(line)") as child:
        for line in [b"a\n", b"\x1a\xff\r\n", b"x" * 10**7 + b"\n"]:
            assert child.ask(line) == line
        child.stop()
        assert child.ask(b"again\n") == b"again\n"


def test_a_string_goes_to_the_systems_shell():
    child = Process(f'"{sys.executable}" -c "print(6 * 7, input())"', 60)
    assert child.ask(b"a b\n").strip() == b"42 a b"
    child.stop()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("sys.exit('no data')", "status 1, before it answered.\nIt printed:\n  no data"),
        ("import faulthandler; faulthandler._read_null()", "crashed"),
        ("while True: sys.stderr.write('x' * 10**5)", "floods its output"),
        ("while True: sys.stdout.write('x' * 10**5)", "floods its output"),
    ],
    ids=range(4),
)
def test_why_there_is_no_answer(code, words):
    assert words in str(failure(code))


def test_a_child_that_never_reads_times_out():
    with python("time.sleep(600)", timeout=0.5) as child, pytest.raises(Unusable) as caught:
        child.ask(b"x" * 10**7)
    assert caught.value.cause is Cause.TIMED_OUT


def test_cancelling():
    (cancelled := threading.Event()).set()
    with python("time.sleep(600)", cancelled=cancelled) as child, pytest.raises(KeyboardInterrupt):
        child.ask(b"\n")


def test_memory_that_the_system_does_not_limit(monkeypatch):
    monkeypatch.setattr(process, "MAX_MEMORY", 100 * 2**20)
    code = "shared = mmap.mmap(-1, 2**27)\nfor _ in range(128): shared.write(b'x' * 2**20)\ntime.sleep(600)"
    assert "out of memory, with over 100 MB" in str(failure(code))


def test_a_file_that_grows_too_large(monkeypatch, tmp_path):
    monkeypatch.setattr(process, "MAX_FILE", 2**20)
    reason = str(failure("open('log', 'wb').write(bytes(2**22)); time.sleep(600)", folder=tmp_path, timeout=20))
    assert ("file of over 1 MB" if os.name == "nt" else "File too large") in reason


@pytest.mark.parametrize("then", ["time.sleep(600)", "time.sleep(1)"], ids=["stopped", "exited"])
def test_nothing_is_left_running(then):
    with python(f"print(os.getpid(), {SLEEPER}); {then}") as child:
        pids = list(map(int, child.ask(b"\n").split()))
        if then == "time.sleep(1)":
            with pytest.raises(Unusable, match="status 0"):
                child.ask(b"\n")
    assert [psutil.pid_exists(pid) for pid in pids] == [False, False]


def test_nothing_outlives_a_checker_that_is_killed():
    code = f"{IMPORTS}print(os.getpid(), {SLEEPER}, flush=True); time.sleep(600)"
    asking = f"child = Process([sys.executable, '-c', {code!r}], 60); print(child.ask(b'\\n').decode()); input()"
    command = [sys.executable, "-u", "-c", f"import sys; from {process.__name__} import Process; {asking}"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as checker:
        pids = list(map(int, checker.stdout.readline().split()))
        checker.kill()
    deadline = time.monotonic() + 30
    while any(map(psutil.pid_exists, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert [psutil.pid_exists(pid) for pid in pids] == [False, False]
