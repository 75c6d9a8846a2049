"""Set someone's values beside the oracle's, each entry against its own tolerance."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from manualbp.arrays import Array, real_array
from manualbp.verify.bound import tolerances
from manualbp.verify.case import Case
from manualbp.verify.oracle import Values, oracle

LOOSE = 1e-3  # a tolerance above this share of a layer's gradient could hide a mistake


@dataclass(frozen=True)
class Entry:
    """One number, and how far it is from the oracle's."""

    name: str
    got: float
    expected: float
    tolerance: float
    share: float  # the error as a share of the tolerance: above 1 is a disagreement

    def __str__(self) -> str:
        return (
            f"{self.name} is {self.got!r}; expected {self.expected!r} ± {self.tolerance:.2g}. "
            f"The error is {self.share:.3g} times its bound."
        )


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def shares(got: ArrayLike, expected: ArrayLike, tolerance: ArrayLike) -> Array:
    """Each error as a share of its tolerance. NaN is infinitely far from everything."""
    error = np.abs(np.subtract(got, expected, dtype=float))
    share = np.where(error == 0, 0, error / np.asarray(tolerance))
    share[np.isnan(share)] = math.inf
    return share


def worst_entry(name: str, got: ArrayLike, expected: ArrayLike, tolerance: ArrayLike) -> Entry:
    values, wanted, allowed = real_array(got, name), np.asarray(expected), np.asarray(tolerance)
    if wanted.ndim == 0 and values.size == 1:
        values = values.reshape(())
    if values.shape != wanted.shape:
        raise AssertionError(f"{name} has shape {values.shape}; expected {wanted.shape}.")
    share = shares(values, wanted, allowed)
    at = np.unravel_index(np.argmax(share), share.shape)
    label = name + (str(list(map(int, at))) if at else "")
    return Entry(label, float(values[at]), float(wanted[at]), float(allowed[at]), float(share[at]))


def worst_entries(
    name: str, got: Iterable[ArrayLike], expected: Sequence[Array], tolerance: Sequence[Array]
) -> list[Entry]:
    """The worst entry in each layer."""
    layers = list(got)
    if len(layers) != len(expected):
        raise AssertionError(f"{name} has {len(layers)} items; expected {len(expected)} matrices, one for each layer.")
    return [worst_entry(f"{name}[{l}]", *each) for l, each in enumerate(zip(layers, expected, tolerance, strict=True))]


def is_conclusive(exact: Values, tolerance: Values) -> bool:
    """Whether agreement is evidence. It is not where saturation or cancellation leaves few digits to compare."""
    pairs = zip(tolerance.gradients, exact.gradients, strict=True)
    return all(allowed.max() <= LOOSE * np.abs(gradient).max() for allowed, gradient in pairs)


def assert_matches(case: Case, cost: float, gradients: Iterable[ArrayLike]) -> None:
    """Raise AssertionError unless the cost and the gradients are JAX's, to within what rounding can explain."""
    __tracebackhide__ = True
    exact = oracle(case)
    tolerance = tolerances(case, exact)
    worst = worst_entry("cost", cost, exact.cost, tolerance.cost)
    advice = ""
    if worst.share <= 1:
        entries = worst_entries("gradients", gradients, exact.gradients, tolerance.gradients)
        worst = max(entries, key=lambda entry: entry.share)
    elif case.loss == "cross_entropy" and np.abs(exact.z[-1]).max() > 15:
        advice = "\nAn output saturates here, so ln h and ln(1 − h) fail. Use z, or draw cases(max_scale=0.5)."
    if worst.share > 1:
        raise AssertionError(f"{worst}{advice}\nTo reproduce it, run your code on:\n    case = {case!r}")
