"""Take anyone's backprop, unmodified, and name the mistake."""

from manualbp.check.checking import check
from manualbp.check.report import Report

__all__ = ["Report", "check"]
