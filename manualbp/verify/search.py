"""Run Hypothesis as a library: seeded, silent, and leaving no files behind."""

import tempfile
import threading
from collections.abc import Callable
from typing import TypeVar

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, configuration
from hypothesis.errors import Flaky
from hypothesis.strategies import SearchStrategy

T = TypeVar("T")

_searching = threading.Lock()  # Hypothesis has one home directory for the whole process


class _Found(Exception):
    pass


def smallest(strategy: SearchStrategy[T], fails: Callable[[T], bool], *, examples: int, seed: int) -> T | None:
    """Try up to `examples` values. If one fails, shrink it, and return the smallest that still does."""
    found: list[T] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        verbosity=Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def attempt(value: T) -> None:
        if fails(value):
            found[:] = [value]  # Hypothesis ends by replaying its smallest
            raise _Found

    with _searching, tempfile.TemporaryDirectory() as scratch:  # Hypothesis would keep its caches in the user's folder
        home = vars(configuration).get("__hypothesis_home_directory")
        configuration.set_hypothesis_home_dir(scratch)
        try:
            attempt()
        except (_Found, Flaky):
            return found[0]
        finally:
            configuration.set_hypothesis_home_dir(home)
    return None
