"""Threads for the pass, with the BLAS libraries' own threads kept out of their way."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_THREADS = 8  # each holds one block in memory

# A library's number of threads belongs to the process. The first caller to hold it saves it, and the last restores it.
_changing = threading.Lock()
_holders: Counter[str] = Counter()  # by the library's path
_saved: dict[str, int] = {}


def in_background(function: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """Start every job at once, and give their results in order. Each runs under the caller's `np.errstate`."""
    context = copy_context()
    try:
        return _pool().map(lambda job: context.copy().run(function, job), jobs)
    except RuntimeError:  # Python starts nothing new once its main thread has ended, but other threads may train on
        return map(function, jobs)


@cache
def _pool() -> "ThreadPoolExecutor":
    """Its threads are kept, since starting one takes a tenth as long as the smallest job that uses them."""
    from concurrent.futures import ThreadPoolExecutor  # slow to load, and a small job never needs it

    return ThreadPoolExecutor(MAX_THREADS - 1, "manualbp")


if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


@contextmanager
def borrowed_from_blas(wanted: int) -> Iterator[int]:
    """How many threads, up to `wanted`, the caller may run. They are taken from BLAS until the block ends.

    So OMP_NUM_THREADS, threadpoolctl and joblib limit these threads as they do BLAS's own.
    """
    libraries = _blas_at_first_use()
    allowed = max((library.num_threads for library in libraries), default=1)
    n = min(wanted, allowed) if 2 * wanted >= allowed else 1  # never leave most of the cores idle
    with _on_one_thread(libraries if n > 1 else []):
        yield n


def scipy_on_one_thread() -> AbstractContextManager[None]:
    """The SciPy and NumPy wheels each bring a BLAS, and under L-BFGS the two sets of threads fight for the cores."""
    return _on_one_thread(
        [each for each in _blas() if "scipy.libs" in each.filepath or "scipy/.dylibs" in each.filepath]
    )


@contextmanager
def _on_one_thread(libraries: Sequence[Any]) -> Iterator[None]:
    with _changing:
        for library in libraries:
            if not _holders[library.filepath]:
                _saved[library.filepath] = library.num_threads
                library.set_num_threads(1)
            _holders[library.filepath] += 1
    try:
        yield
    finally:
        with _changing:
            for library in libraries:
                _holders[library.filepath] -= 1
                if not _holders[library.filepath]:
                    library.set_num_threads(_saved[library.filepath])


def _blas() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


_blas_at_first_use = cache(_blas)  # the search takes a millisecond, and NumPy's is loaded by then
