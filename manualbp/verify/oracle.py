"""Ask the oracle about a case."""

from dataclasses import dataclass

from manualbp.arrays import Array
from manualbp.verify.case import Case


@dataclass(frozen=True, eq=False)
class Values:
    """A number for all that a pass computes. z, a and δ hold one (m, units) array for each layer after the input."""

    cost: float
    gradients: list[Array]
    z: list[Array]
    a: list[Array]
    delta: list[Array]


def oracle(case: Case) -> Values:
    """JAX's values, in float64 whatever the case's dtype."""
    import manualbp_reference  # JAX takes a second to load

    arguments = (case.thetas, case.X, case.Y, case.lam, case.hidden, case.output, case.loss, case.sample_weight)
    return Values(*manualbp_reference.evaluate(*arguments))
