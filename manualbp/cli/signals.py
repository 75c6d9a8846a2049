"""Let SIGTERM and SIGHUP end a command as Ctrl-C does, with its results kept and its scratch folders removed."""

import argparse
import functools
import signal
import threading
from collections.abc import Callable

Command = Callable[[argparse.Namespace], int]
INTERRUPTED = 128 + signal.SIGINT


def interruptible(command: Command) -> Command:
    """A command that is interrupted exits with 128 plus the number of the signal."""

    @functools.wraps(command)
    def run(arguments: argparse.Namespace) -> int:
        received: list[int] = []

        def interrupt(number: int, frame: object) -> None:
            received.append(number)
            if len(received) == 1:  # a terminal that closes may send two, and the second must not stop the cleaning
                raise KeyboardInterrupt

        taken = _fatal_signals()
        for number in taken:
            signal.signal(number, interrupt)
        try:
            status = command(arguments)
        except KeyboardInterrupt:
            status = INTERRUPTED
        finally:
            for number in taken:
                signal.signal(number, signal.SIG_DFL)
        return 128 + received[0] if received else status

    return run


def _fatal_signals() -> list[signal.Signals]:
    """Windows has no SIGHUP, and nohup ignores it on purpose. Only the main thread can take a signal."""
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
