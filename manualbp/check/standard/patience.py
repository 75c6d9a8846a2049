"""Give up on a call that was only a guess, and that does not come back."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Impatient(BaseException):
    """`except Exception` does not catch it."""


@contextmanager
def patience(seconds: float) -> Iterator[None]:
    """Raises Impatient in the block once it has run so long. A signal would not do on Windows, or in a thread."""
    thread = ctypes.c_ulong(threading.get_ident())
    timer = threading.Timer(seconds, ctypes.pythonapi.PyThreadState_SetAsyncExc, [thread, ctypes.py_object(Impatient)])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
