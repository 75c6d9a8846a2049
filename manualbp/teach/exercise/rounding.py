"""How far right work can stray, if every step of it is rounded to four decimals.

This is a running bound, as in verify/bound.py. Each quantity's error is what its inputs' errors can cause, plus half a
unit in the fourth decimal for each product, exponential or quotient that a student may round on the way to it.
"""

import numpy as np

from manualbp.activations import Gelu, Softmax, Unit
from manualbp.arrays import Array
from manualbp.mistakes.recipe import Pass
from manualbp.teach.exercise.blanks import Sheet

HALF = 0.5e-4
ENDS = (-1, 0, 1)  # a value less its error, the value, and the value plus its error


def allowance(p: Pass, exact: Sheet) -> Sheet:
    z, a = _forward(p)
    delta = _backward(p, exact, z, a)
    gradient = []
    for l in range(len(p.thetas)):
        inputs, errors = np.insert(np.abs(p.a[l]), 0, 1, axis=1), np.insert(a[l], 0, 0, axis=1)
        shares = (delta[l].T @ inputs + np.abs(exact.delta[l].T) @ errors) / p.m
        penalty = HALF * (1 + np.abs(p.thetas[l])) if p.lam else 0
        gradient.append(shares + 2 * HALF + penalty)
    return Sheet(z, a[1:], delta, gradient)


def _forward(p: Pass) -> tuple[list[Array], list[Array]]:
    z, a = [], [np.zeros_like(p.a[0])]
    for l, (theta, unit) in enumerate(zip(p.thetas, p.units, strict=True)):
        W, value = theta[:, 1:], p.a[l + 1]
        products = W.shape[1] if l else 0  # those of the inputs have two decimals, and are exact
        z.append(a[l] @ np.abs(W).T + products * HALF)
        if unit == Softmax():
            passed_on = 2 * value * (1 - value) * z[l].max(axis=1, keepdims=True)
            exponentials = HALF * (1 + len(W) * value) / np.exp(p.z[l]).sum(axis=1, keepdims=True)
            a.append(passed_on + exponentials + HALF)
        else:
            a.append(_swing([unit.g(p.z[l] + by * z[l]) for by in ENDS]) + _formula(unit, p.z[l]))
    return [error + HALF for error in z], a


def _backward(p: Pass, exact: Sheet, z: list[Array], a: list[Array]) -> list[Array]:
    def through_slope(l: int, value: Array, error: Array) -> Array:
        nudge = np.minimum(a[l + 1], np.abs(p.a[l + 1]) / 2)  # rounding never takes an a across the kink at 0
        slopes = [p.units[l].g_prime(p.z[l] + by * z[l], p.a[l + 1] + by * nudge) for by in ENDS]
        slope_error = _swing(slopes) + _formula(p.units[l], p.z[l])
        return np.asarray(error * (np.abs(p.g_prime(l)) + slope_error) + np.abs(value) * slope_error + 2 * HALF)

    last = len(p.thetas) - 1
    delta = [through_slope(last, p.h - p.y, a[-1]) if p.loss == "squared_error" else a[-1]]
    for l in reversed(range(last)):
        W = p.thetas[l + 1][:, 1:]
        delta.insert(0, through_slope(l, exact.delta[l + 1] @ W, delta[0] @ np.abs(W) + len(W) * HALF))
    return delta


def _formula(unit: Unit, z: Array) -> Array | float:
    """What is lost inside the formula for g, or for g′. Each has two steps, and GELU multiplies one of them by z."""
    return (2 + np.abs(z)) * HALF if unit == Gelu() else 2 * HALF


def _swing(values: list[Array]) -> Array:
    """How far a function moves, given its values at the ENDS."""
    below, middle, above = (each.astype(float) for each in values)
    return np.asarray(np.maximum(np.abs(above - middle), np.abs(below - middle)))
