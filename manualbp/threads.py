"""Keep the BLAS libraries' own threads out of the way."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

_borrowing = threading.Lock()  # BLAS's setting belongs to the process, so only one caller at a time may change it


@contextmanager
def borrowed_from_blas(wanted: int) -> Iterator[int]:
    """How many threads, up to `wanted`, the caller may run. They are taken from BLAS until the block ends.

    So OMP_NUM_THREADS, threadpoolctl and joblib limit these threads as they do BLAS's own.
    """
    if not _borrowing.acquire(blocking=False):
        yield 1
        return
    try:
        allowed = max((library.num_threads for library in _blas().lib_controllers), default=1)
        n = min(wanted, allowed) if 2 * wanted >= allowed else 1  # never leave most of the cores idle
        with _blas().limit(limits=1 if n > 1 else None):
            yield n
    finally:
        _borrowing.release()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def scipy_on_one_thread() -> AbstractContextManager[Any]:
    """The SciPy and NumPy wheels each bring a BLAS, and under L-BFGS the two sets of threads fight for the cores."""
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController()
    paths = [info["filepath"] for info in libraries.info()]
    scipys = [path for path in paths if "scipy.libs" in path or "scipy/.dylibs" in path]
    limit: AbstractContextManager[Any] = libraries.select(filepath=scipys).limit(limits=1)
    return limit
