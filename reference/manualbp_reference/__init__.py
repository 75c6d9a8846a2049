"""The oracle: the cost written in JAX and differentiated by JAX, in float64. No derivative here is written by hand."""

from manualbp_reference.padded import evaluate
from manualbp_reference.plain import Result, evaluate_plain

__all__ = ["Result", "evaluate", "evaluate_plain"]
