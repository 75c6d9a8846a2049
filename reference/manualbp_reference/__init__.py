"""The oracle: the cost written in JAX and differentiated by JAX, in float64. No derivative here is written by hand."""

from manualbp_reference.autodiff import Result, evaluate_plain
from manualbp_reference.padded import evaluate
from manualbp_reference.plain import cost

__all__ = ["Result", "cost", "evaluate", "evaluate_plain"]
