"""The one way to talk to code under test: a child process that answers each line with a line, under limits."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import psutil

from manualbp.check.child import keeper
from manualbp.check.child.clock import BUSY, Clock
from manualbp.check.failure import Cause, Unusable

MAX_MEMORY = 2 * 2**30
MAX_FILE = 2**30
MAX_OUTPUT = 64 * 2**20  # for one request
KEPT_OUTPUT = 400
INTERVAL = 0.5  # seconds from one look at the clock to the next
GRACE = 5  # seconds for the keeper to end everything
WINDOWS_CRASHES = 0xC0000000  # and every status above it


@dataclass(eq=False)
class Output:
    """What a child writes, gathered by a thread for each pipe, since Windows cannot wait on several pipes at once."""

    reply: bytearray = field(default_factory=bytearray)
    answered: bool = False
    printed: bytes = b""  # the end of its standard error
    size: int = 0  # of both, since the last answer
    open_pipes: int = 2
    changed: threading.Condition = field(default_factory=threading.Condition)

    def gather(self, pipe: IO[bytes], is_reply: bool) -> None:
        with pipe:
            while chunk := pipe.read(2**16):
                with self.changed:
                    self.size += len(chunk)
                    if not is_reply:
                        self.printed = (self.printed + chunk)[-KEPT_OUTPUT:]
                    elif self.size <= MAX_OUTPUT and (self.reply or chunk.strip()):
                        self.reply += chunk if self.reply else chunk.lstrip()
                        self.answered = self.answered or self.reply.find(b"\n", -len(chunk)) >= 0
                    self.changed.notify()
        with self.changed:
            self.open_pipes -= 1
            self.changed.notify()

    def take_answer(self) -> bytes:
        answer, self.reply, self.answered, self.size = bytes(self.reply), bytearray(), False, 0
        return answer

    def failure(self, reason: str, cause: Cause = Cause.DIED) -> Unusable:
        return Unusable(reason + printed(self.reply[:KEPT_OUTPUT] + self.printed), cause)


@dataclass(eq=False)
class Process:
    """Starts when it is first asked, and again if it has been stopped.

    `timeout` is the processor time for all its answers together.
    """

    command: Sequence[str]  # its arguments, or one string for the system's shell
    timeout: float
    folder: Path | None = None
    environment: Mapping[str, str] = field(default_factory=os.environ.copy)
    cancelled: threading.Event = field(default_factory=threading.Event)
    if_slow: str = "Look for an endless loop, or allow more with --timeout."
    if_waiting: str = "Remove the waiting, or allow more with --timeout."
    _keeper: "subprocess.Popen[bytes] | None" = None
    _output: Output = field(default_factory=Output)
    _clock: Clock = field(init=False)
    _used_before: float = 0.0  # processor time, of its earlier starts
    _used: float = 0.0  # and of this one
    _unseen: float = 0.0  # seconds of waiting for answers since the clock was last looked at

    def __post_init__(self) -> None:
        self._clock = Clock(self.timeout)

    def ask(self, line: bytes) -> bytes:
        try:
            running = self._keeper or self._start()
            _send(running, line)
            return self._answer(running)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        running, self._keeper = self._keeper, None
        self._used_before, self._used = self._used_before + self._used, 0.0
        if running and running.stdin:
            running.stdin.close()
            try:
                running.wait(GRACE)
            except subprocess.TimeoutExpired:
                running.kill()
                running.wait()

    def _start(self) -> "subprocess.Popen[bytes]":
        scratch = os.path.abspath(self.folder) if self.folder else None
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", keeper.__file__, *map(json.dumps, [MAX_MEMORY, MAX_FILE, scratch, self.command])],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.folder,
            env=self.environment,
            # Ctrl-C is ours to pass on, and the terminal is not the child's to read.
            start_new_session=sys.platform != "win32",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._output = Output()
        for pipe, is_reply in [(self._keeper.stdout, True), (self._keeper.stderr, False)]:
            threading.Thread(target=self._output.gather, args=(pipe, is_reply), daemon=True).start()
        return self._keeper

    def _answer(self, running: "subprocess.Popen[bytes]") -> bytes:
        output, looked = self._output, time.monotonic()
        with output.changed:
            while True:
                if self.cancelled.is_set():
                    raise KeyboardInterrupt
                if output.size > MAX_OUTPUT:
                    raise Unusable(
                        f"It floods its output, with over {_size(MAX_OUTPUT)}. Remove the printing.", Cause.DIED
                    )
                if output.answered:
                    return output.take_answer()
                if not output.open_pipes:
                    raise output.failure(_ending(running.wait()))
                output.changed.wait(0.1)
                passed, looked = time.monotonic() - looked, time.monotonic()
                self._unseen += passed
                if self._unseen > INTERVAL:
                    self._look_at_the_clock(running)

    def _look_at_the_clock(self, running: "subprocess.Popen[bytes]") -> None:
        self._used = max(self._used, _processor_time(running.pid))
        overrun, self._unseen = self._clock.overrun(self._used_before + self._used, self._unseen), 0.0
        if overrun:
            what = f"after {self.timeout:g} s" + ("" if overrun == BUSY else ", while it slept or waited for something")
            advice = self.if_slow if overrun == BUSY else self.if_waiting
            raise self._output.failure(f"It timed out {what}. {advice}", Cause.TIMED_OUT)


def _processor_time(keeper_id: int) -> float:
    """Of all that runs below the keeper, and of the children that those have waited for."""
    seconds = 0.0
    with suppress(psutil.Error):
        for process in psutil.Process(keeper_id).children(recursive=True):
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
    return seconds


def printed(output: bytes | bytearray) -> str:
    lines = output.decode(errors="replace").strip().splitlines()[-5:]
    if not lines:
        return ""
    return "\nIt printed:" + "".join(f"\n  {line:.200}" for line in lines)


def _send(running: "subprocess.Popen[bytes]", line: bytes) -> None:
    assert running.stdin
    unsent = memoryview(line)
    with suppress(OSError):  # it has ended, and its status will say why
        while unsent:
            unsent = unsent[running.stdin.write(unsent) :]


def _ending(status: int) -> str:
    if status == keeper.TOO_MUCH_MEMORY:
        advice = "Look for a list that grows without end, or an array of the wrong size."
        return f"It runs out of memory, with over {_size(MAX_MEMORY)}. {advice}"
    if status == keeper.FILE_TOO_LARGE:
        return f"It writes a file of over {_size(MAX_FILE)}. Remove the writing."
    if status >= WINDOWS_CRASHES:
        return f"It crashed before it answered, with status {status:#x}."
    if sys.platform != "win32" and status - 128 in signal.valid_signals():
        return f"It crashed before it answered: {signal.strsignal(status - 128)}."
    return f"It exited, with status {status}, before it answered."


def _size(count: int) -> str:
    return f"{count / 2**30:g} GB" if count >= 2**30 else f"{count / 2**20:g} MB"
