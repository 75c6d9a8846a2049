"""Is this gradient right? Draw `cases()`, compute them your way, and pass the result to `assert_matches`."""

from typing import TYPE_CHECKING, Any

from manualbp.verify.case import Case
from manualbp.verify.compare import assert_matches

if TYPE_CHECKING:
    from manualbp.verify.strategies import cases

__all__ = ["Case", "assert_matches", "cases"]


def __getattr__(name: str) -> Any:
    if name == "cases":  # Hypothesis is slow to load, and most commands never draw a case
        from manualbp.verify.strategies import cases

        return cases
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
