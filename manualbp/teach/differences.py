"""The gradient by finite differences, as courses teach it for checking a backprop."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from manualbp.arrays import Array, real_number
from manualbp.backprop import cost
from manualbp.data import check_data
from manualbp.network import Network

EPSILON = 1e-4


def numerical_gradient(
    net: Network, X: ArrayLike, Y: ArrayLike, lam: float = 0.0, epsilon: float = EPSILON
) -> tuple[Array, ...]:
    """(J(Θ + ε) − J(Θ − ε)) / 2ε for each weight in turn, shaped like the thetas. It works in float64."""
    if real_number(epsilon, "epsilon") <= 0:
        raise ValueError(f"epsilon is {epsilon}; expected a small number above 0, such as {EPSILON}.")
    data = check_data(net, X, Y, None)

    def J(thetas: Sequence[Array]) -> float:
        return cost(Network(thetas, net.hidden, net.output, net.loss), data.X, data.Y, lam)

    return central_differences(J, net.thetas, float(epsilon))


def central_differences(
    J: Callable[[Sequence[Array]], float], thetas: Sequence[Array], epsilon: float
) -> tuple[Array, ...]:
    nudged = [theta.astype(np.float64) for theta in thetas]
    gradients = tuple(np.empty(theta.shape) for theta in thetas)
    for theta, gradient in zip(nudged, gradients, strict=True):
        for at, weight in np.ndenumerate(theta.copy()):
            theta[at] = weight + epsilon
            above = J(nudged)
            theta[at] = weight - epsilon
            below = J(nudged)
            theta[at] = weight
            gradient[at] = (above - below) / (2 * epsilon)
    return gradients
