"""Keep the BLAS libraries' own threads out of the way."""

from contextlib import AbstractContextManager
from typing import Any


def scipy_on_one_thread() -> AbstractContextManager[Any]:
    """The SciPy and NumPy wheels each bring a BLAS, and under L-BFGS the two sets of threads fight for the cores."""
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController()
    paths = [info["filepath"] for info in libraries.info()]
    scipys = [path for path in paths if "scipy.libs" in path or "scipy/.dylibs" in path]
    limit: AbstractContextManager[Any] = libraries.select(filepath=scipys).limit(limits=1)
    return limit
