"""The one way to talk to code under test: a child process that answers each line with a line, under limits."""

import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from manualbp.check.failure import Cause, Unusable

MAX_OUTPUT = 64 * 2**20  # for one request
KEPT_OUTPUT = 400


@dataclass(eq=False)
class Process:
    """Starts when it is first asked, and again if it has been stopped. `timeout` is for all its answers together."""

    command: Sequence[str]
    timeout: float
    folder: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    cancelled: threading.Event = field(default_factory=threading.Event)
    if_slow: str = "Look for an endless loop, or allow more with --timeout."
    _child: "subprocess.Popen[bytes] | None" = None
    _lifeline: int = -1
    _spent: float = 0.0
    _printed: bytes = b""  # the end of its standard error

    def ask(self, line: bytes) -> bytes:
        started = time.monotonic()
        try:
            return self._exchange(self._child or self._start(), memoryview(line), started + self.timeout - self._spent)
        except BaseException:
            self.stop()
            raise
        finally:
            self._spent += time.monotonic() - started

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            os.close(self._lifeline)
            with suppress(BrokenPipeError), child:
                child.send_signal(signal.SIGCONT)

    def _start(self) -> "subprocess.Popen[bytes]":
        if os.name != "posix":
            raise Unusable("Checking a file needs Linux, macOS or WSL. Here, pass the function to check() in Python.")
        theirs, self._lifeline = os.pipe()
        self._printed = b""
        self._child = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("keeper.py")), str(theirs), *self.command],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.folder,
            env={**os.environ, **self.environment},
            pass_fds=[theirs],
            start_new_session=True,  # Ctrl-C is ours to pass on, and the terminal is not the child's to read
        )
        os.close(theirs)
        return self._child

    def _exchange(self, child: "subprocess.Popen[bytes]", unsent: memoryview, deadline: float) -> bytes:
        assert child.stdin and child.stdout and child.stderr
        reply, received = bytearray(), 0
        os.set_blocking(child.stdin.fileno(), False)
        with selectors.DefaultSelector() as selector:
            selector.register(child.stdin, selectors.EVENT_WRITE)
            selector.register(child.stdout, selectors.EVENT_READ)
            selector.register(child.stderr, selectors.EVENT_READ)
            while selector.get_map():
                if self.cancelled.is_set():
                    raise KeyboardInterrupt
                if time.monotonic() > deadline:
                    raise self._failure(
                        f"It timed out after {self.timeout:g} s. {self.if_slow}", reply, Cause.TIMED_OUT
                    )
                if received > MAX_OUTPUT:
                    raise Unusable(f"It floods its output, with over {MAX_OUTPUT // 2**20} MB. Remove the printing.")
                for key, _ in selector.select(0.1):
                    if key.fileobj is child.stdin:
                        try:
                            unsent = unsent[os.write(key.fd, unsent) :]
                        except BrokenPipeError:
                            unsent = unsent[:0]
                        if not unsent:
                            selector.unregister(key.fileobj)
                    elif not (chunk := os.read(key.fd, 2**20)):
                        selector.unregister(key.fileobj)
                    elif key.fileobj is child.stderr:
                        received += len(chunk)
                        self._printed = (self._printed + chunk)[-KEPT_OUTPUT:]
                    else:
                        received += len(chunk)
                        reply += chunk
                        if b"\n" in chunk and reply.strip():
                            return bytes(reply)
        raise self._failure(_ending(child.wait()), reply)

    def _failure(self, reason: str, reply: bytearray, cause: Cause = Cause.OTHER) -> Unusable:
        return Unusable(reason + printed(reply[:KEPT_OUTPUT] + self._printed), cause)


def printed(output: bytes | bytearray) -> str:
    lines = output.decode(errors="replace").strip().splitlines()[-5:]
    return "".join(["\nIt printed:" * bool(lines), *(f"\n  {line:.200}" for line in lines)])


def _ending(status: int) -> str:
    if status - 128 in signal.valid_signals():
        return f"It crashed before it answered: {signal.strsignal(status - 128)}."
    return f"It exited, with status {status}, before it answered."
