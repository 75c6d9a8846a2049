"""Is this gradient right? Draw `cases()`, compute them your way, and pass the result to `assert_matches`."""

from manualbp.verify.case import Case
from manualbp.verify.compare import assert_matches
from manualbp.verify.strategies import cases

__all__ = ["Case", "assert_matches", "cases"]
