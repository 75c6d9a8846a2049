"""Is the derivative of a user's own activation right?

Their function is NumPy, which JAX cannot differentiate, so its slope is measured by differences. A point where the
slopes on its two sides differ is left out, so any choice of g′ at a kink passes.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from manualbp.activations import Activation
from manualbp.arrays import Array
from manualbp.verify.compare import shares

REACH = 30  # the largest |z| tried
MAX_NOISE = 1e-6  # in the function's values: float32 has less, and float16 more
LOOSE = 0.05  # a tolerance above this share of the slope is no evidence


@dataclass(frozen=True)
class Point:
    z: float
    derivative: float  # what the user's derivative gives
    slope: float  # of the user's function, as measured
    tolerance: float


@dataclass(frozen=True)
class ActivationVerdict:
    verdict: Literal["correct", "wrong", "unchecked"]
    sentence: str
    worst: Point | None = None  # where the error is the largest share of its tolerance
    right_for: Literal["z", "a"] | None = None  # what the derivative has to be given, to be right


@np.errstate(all="ignore")
def check_activation(activation: Activation) -> ActivationVerdict:
    z = _points()
    try:
        a, derivative = activation.g(z), activation.g_prime(z, z)
        defined = np.isfinite(a)
        if not defined.any():
            return ActivationVerdict("unchecked", f"The function is not finite at any z from −{REACH} to {REACH}.")
        if not _works_on_each_entry_alone(activation, z, a):
            reason = "The function's value at a z depends on the other entries, or on chance, so it has no g′ to check."
            return ActivationVerdict("unchecked", reason)
        noise = _noise(activation, z)
        slope, tolerance = _measure_slope(activation, z, noise)
    except Exception as error:  # whatever the user's code raises
        return ActivationVerdict("unchecked", f"Given an array of z, it raised {type(error).__name__}: {error}")

    measured = np.isfinite(tolerance)
    if not noise <= MAX_NOISE or not measured.any():
        return ActivationVerdict("unchecked", "The function's values are too rough for its slope to be measured.")
    z, a, derivative, slope, tolerance = (values[measured] for values in (z, a, derivative, slope, tolerance))
    share = shares(derivative, slope, tolerance)
    at = np.argmax(share)
    worst = Point(float(z[at]), float(derivative[at]), float(slope[at]), float(tolerance[at]))

    def matches(values: Array) -> bool:
        return bool(shares(values, slope, tolerance).max() <= 1)

    takes_a = matches(_derivative_or_nan(activation, a))
    if share[at] <= 1:
        if np.median(tolerance) > LOOSE * np.abs(slope).max() > 0:
            return ActivationVerdict("unchecked", "The function's slope is lost in the rounding of its values.", worst)
        sentence = f"The derivative is the function's slope at {len(z):,} points from {z.min():.3g} to {z.max():.3g}."
        if not takes_a:
            sentence += " It is right as a function of z, as Activation wants, and would be wrong if given a = g(z)."
        return ActivationVerdict("correct", sentence, worst, "z")

    sentence = f"At z = {worst.z:.6g} the derivative is {worst.derivative:.6g}; the slope is {worst.slope:.6g}."
    if takes_a:
        sentence += " It is right as a function of a = g(z), but Activation gives it z. Apply the function to z first."
        return ActivationVerdict("wrong", sentence, worst, "a")
    steepest = np.argmax(np.abs(slope) - tolerance)
    factor = derivative[steepest] / slope[steepest]
    if matches(derivative / factor):
        sentence += f" It is {factor:.4g} times the slope everywhere."
    return ActivationVerdict("wrong", sentence, worst)


def _points() -> Array:
    """A matrix, as the library passes, of z that are densest near 0 and are no round numbers."""
    spread = np.sort(np.random.default_rng(0).uniform(-1, 1, 2000))
    return np.reshape(REACH * np.sinh(6 * spread) / np.sinh(6), (40, 50))


def _works_on_each_entry_alone(activation: Activation, z: Array, a: Array) -> bool:
    part = np.s_[3::4, ::3]
    return np.allclose(activation.g(z[part]), a[part], rtol=MAX_NOISE, atol=MAX_NOISE, equal_nan=True)


def _noise(activation: Activation, z: Array) -> float:
    """The relative rounding in g's values. A fourth difference leaves only that, except at the few points by a kink."""
    values = np.array([activation.g(z + k * 1e-4) for k in range(5)])
    rough = np.abs(np.diff(values, n=4, axis=0)[0]) / (1 + np.abs(values[0]))
    return max(float(np.quantile(rough[np.isfinite(rough)], 0.95)), float(np.finfo(float).eps))


def _measure_slope(activation: Activation, z: Array, noise: float) -> tuple[Array, Array]:
    """The central difference, and how far the true slope may be from it: infinitely far, by a kink or a step."""
    h = noise ** (1 / 3)  # the step at which rounding and curvature do equal harm
    a = np.array([activation.g(z + k * h) for k in (-2, -1, 0, 1, 2)])
    slope = (a[3] - a[1]) / (2 * h)
    bending = np.ptp(np.diff(a, axis=0) / h, axis=0)  # between the slopes of the four steps
    rounding = 8 * noise * (1 + np.abs(a[2]) + np.abs(z * slope)) / h
    in_float32 = 1e-6 * (1 + np.abs(slope))  # the derivative itself may be
    smooth = bending <= LOOSE * np.abs(slope) + rounding
    return slope, np.where(smooth, bending + rounding + in_float32, np.inf)


def _derivative_or_nan(activation: Activation, a: Array) -> Array:
    """The derivative was never promised to take a, so an error here is no fault."""
    try:
        return activation.g_prime(a[None], a[None]).ravel()
    except Exception:
        return np.full_like(a, np.nan)
