"""Take anyone's backprop, unmodified, and show the line that is wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from manualbp.check.checking import assert_correct, check, check_backward
    from manualbp.check.report.report import Report

__all__ = ["Report", "assert_correct", "check", "check_backward"]


def __getattr__(name: str) -> Any:
    """These load on first use, because the child process imports this package and must not load the oracle."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("manualbp.check.checking"), name)
