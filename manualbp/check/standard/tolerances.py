"""How near is near enough, as a share of the largest entry. `correct` rests on none of these, but on verify's bound."""

from manualbp.mistakes.diagnosis import CLOSE, EXACTLY

__all__ = ["CLOSE", "EXACTLY", "PLAINLY", "ROUNDING"]

ROUNDING = 1e-6  # what a few constants in float32 can do
PLAINLY = 1e-3  # more than rounding, or a guard in a logarithm, can do
