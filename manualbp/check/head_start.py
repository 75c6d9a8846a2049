"""Start JAX, and compile what nearly every check needs, while the child process runs."""

import threading
from contextlib import suppress
from functools import cache

import numpy as np

from manualbp.verify.oracle import oracle
from manualbp.verify.probes import Net, Shape, probe

COMMON = {"add": 2, "subtract": 2, "multiply": 2, "divide": 2, "negative": 1, "exp": 1, "log": 1, "power": 2}


@cache
def start_oracle(*, for_calls: bool) -> None:
    """The thread is no daemon: JAX does not survive the interpreter's ending while it compiles."""
    for job in [_compile_operations, *([_compile_the_cost] if for_calls else [])]:
        threading.Thread(target=job).start()


def _compile_the_cost() -> None:
    with suppress(Exception):  # the check itself will meet the same error, and report it
        oracle(probe(Shape(), Net(), 0))


def _compile_operations() -> None:
    with suppress(Exception):
        from manualbp.verify import operations

        for name, count in COMMON.items():
            if threading.main_thread().is_alive():
                operations.entrywise(name, [np.ones(1)] * count)
