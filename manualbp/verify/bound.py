"""How far rounding alone can move each value: a running error bound, entry by entry. See docs/verification.md.

e_x is the first-order bound on the error in x. Examples are rows here, as in the oracle's values.
"""

import numpy as np

from manualbp.activations import Softmax, built_in
from manualbp.arrays import Array
from manualbp.verify.case import Case
from manualbp.verify.oracle import Values

SAFETY = 64  # for the few roundings within each step, on both sides of the comparison


@np.errstate(over="ignore", under="ignore", invalid="ignore")
def tolerances(case: Case, exact: Values, dtype: str | None = None) -> Values:
    """The tolerance of every entry of `exact`, for arithmetic in `dtype` (by default, the case's)."""
    info = np.finfo(dtype or case.dtype)
    eps = float(info.eps)
    tau = float(info.tiny) / eps  # a floor above underflow; XLA also flushes subnormal numbers to zero

    def summing(terms: int) -> float:
        """The relative error of a sum. Times SAFETY, it covers the worst order of adding, terms · ε/2."""
        return eps * (1 + terms / (2 * SAFETY))

    thetas, y = [theta.astype(float) for theta in case.thetas], case.Y.astype(float)
    units = map(built_in, case.network.activations)
    a, e_a = [np.abs(case.X.astype(float)), *map(np.abs, exact.a)], [np.full(case.X.shape, tau)]
    e_z, slope, e_slope = [], [], []
    for l, (theta, unit, z) in enumerate(zip(map(np.abs, thetas), units, exact.z, strict=True)):
        e_sum = summing(theta.shape[1])
        e_z.append((e_a[l] + e_sum * a[l]) @ theta[:, 1:].T + e_sum * theta[:, 0] + tau)
        g = unit.sensitivity(z, exact.a[l], reach=SAFETY * e_z[l])
        slope.append(g.steepest)
        e_slope.append(g.curvature * e_z[l] + g.jump + eps * g.g_prime_rounding + tau)
        if unit == Softmax():  # each output feels the error of all the others
            spread = e_z[l] + eps * np.abs(z) + summing(z.shape[1])
            e_a.append(g.steepest * (spread + (g.steepest * spread).sum(axis=1, keepdims=True)) + tau)
        else:
            e_a.append(g.steepest * e_z[l] + eps * (a[l + 1] + g.g_rounding) + tau)

    def through(l: int, value: Array, e_value: Array) -> Array:
        """The error of δ = value ⊙ g′ in layer l."""
        return np.asarray(e_value * (slope[l] + e_slope[l]) + np.abs(value) * e_slope[l] + eps * delta[l] + tau)

    delta, z, miss = [np.abs(d) for d in exact.delta], exact.z[-1], np.abs(exact.a[-1] - y)
    e_miss = e_a[-1] + eps * (a[-1] + np.abs(y))
    if case.loss == "squared_error":
        e_delta = [through(-1, miss, e_miss)]
        e_loss = (miss + SAFETY * e_miss) * e_miss
    else:
        # h − y is the derivative of softmax's loss only as far as the row of Y sums to 1.
        off = np.abs(y.sum(axis=1, keepdims=True) - 1) if case.output == "softmax" else 0
        e_delta = [e_miss + a[-1] * off]
        # The textbook's ln(1 − h) loses a factor e^z. That much is let pass, up to a third of the digits.
        textbook = np.minimum(np.exp(z), eps ** (-1 / 3)) if case.output == "sigmoid" else 0
        e_loss = (miss + SAFETY * e_miss) * e_z[-1] + eps * (1 + np.abs(z) + textbook)
    for l in reversed(range(len(thetas) - 1)):
        W = thetas[l + 1][:, 1:]
        e_delta.insert(0, through(l, exact.delta[l + 1] @ W, (e_delta[0] + summing(len(W)) * delta[l + 1]) @ np.abs(W)))

    weights = np.ones(len(y)) if case.sample_weight is None else case.sample_weight.astype(float)
    m = weights.sum()
    share, e_sum = (weights / m)[:, None], summing(len(y))
    e_gradients = []
    for l, theta in enumerate(thetas):
        a_in, e_in = np.insert(a[l], 0, 1, axis=1), np.insert(e_a[l], 0, 0, axis=1)
        e_data = (share * (e_delta[l] + e_sum * delta[l])).T @ (a_in + e_in) + (share * delta[l]).T @ e_in
        e_data[:, 1:] += eps * case.lam / m * np.abs(theta[:, 1:])
        e_gradients.append(e_data + tau)
    e_cost = float((share * e_loss).sum()) + summing(y.size + sum(t.size for t in thetas)) * abs(exact.cost) + tau
    return Values(SAFETY * e_cost, *([SAFETY * e for e in each] for each in (e_gradients, e_z, e_a[1:], e_delta)))
