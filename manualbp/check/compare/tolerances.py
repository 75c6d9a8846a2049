"""Every tolerance of the checker, and the one test of whether an array is a multiple of another."""

from dataclasses import dataclass

import numpy as np

from manualbp.arrays import Array

# Each is a share of the largest entry.
ROUNDING = 1e-6  # up to here two arrays are equal. It leaves room for a constant that is typed to seven digits
PLAINLY = 1e-3  # from here on they differ. What lies between the two proves nothing either way
ALIKE = 1e-2  # up to here two losses are the same one, for an ε in a logarithm may part them
NOISE = 1e-11  # what is left of a sum that should be 0


@dataclass(frozen=True)
class Likeness:
    factor: float
    error: float  # as a share of the largest entry
    count: int  # of the entries that are not 0 in both. With one, any two arrays are alike

    @property
    def is_exact(self) -> bool:
        return self.error <= ROUNDING and self.factor != 0


@np.errstate(all="ignore")
def likeness(got: Array, wanted: Array, floors: tuple[float, float] = (0, 0)) -> Likeness:
    """How near `got` is to a multiple of `wanted`. Entries below the floors count as 0."""
    got, wanted = got.ravel(), wanted.ravel()
    sizes = np.abs(got).max(initial=0), np.abs(wanted).max(initial=0)
    count = int(((np.abs(got) > floors[0]) | (np.abs(wanted) > floors[1])).sum())
    if sizes[0] <= floors[0] and np.isfinite(sizes[1]):
        return Likeness(0.0, 0.0, count)
    if sizes[1] <= floors[1] or not np.isfinite(sizes).all():
        return Likeness(0.0, 1.0, max(count, 1))
    got, wanted = got / sizes[0], wanted / sizes[1]
    factor = got @ wanted / (wanted @ wanted)
    error = max(np.abs(got - factor * wanted).max() - floors[0] / sizes[0], 0)
    return Likeness(float(factor * sizes[0] / sizes[1]), float(error), count)


@np.errstate(all="ignore")
def is_same(got: Array | float, wanted: Array | float, within: float = ROUNDING) -> bool:
    return bool(np.abs(np.subtract(got, wanted)).max(initial=0) <= within * np.abs(wanted).max(initial=0) < np.inf)


def is_steady(numbers: list[float], within: float = PLAINLY) -> bool:
    return len(numbers) > 1 and is_same(np.array(numbers), numbers[0], within)
