"""The update rules. Each works on the unrolled weights, and `step` returns them with the rule's next state."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from manualbp.arrays import Array
from manualbp.threads import scipy_on_one_thread


@dataclass(frozen=True, eq=False)
class Sgd:
    """Gradient descent, with Polyak's momentum."""

    learning_rate: float
    momentum: float = 0.0
    velocity: Array | float = 0.0

    def step(self, theta: Array, gradient: Array) -> tuple[Array, Self]:
        velocity = self.momentum * self.velocity - self.learning_rate * gradient
        return theta + velocity, replace(self, velocity=velocity)


@dataclass(frozen=True, eq=False)
class Adam:
    """Algorithm 1 of Kingma and Ba (2015), with their constants."""

    learning_rate: float
    mean: Array | float = 0.0
    square: Array | float = 0.0
    steps: int = 0

    def step(self, theta: Array, gradient: Array) -> tuple[Array, Self]:
        steps = self.steps + 1
        mean = 0.9 * self.mean + 0.1 * gradient
        square = 0.999 * self.square + 0.001 * gradient**2
        direction = mean / (1 - 0.9**steps) / (np.sqrt(square / (1 - 0.999**steps)) + 1e-8)
        return theta - self.learning_rate * direction, replace(self, mean=mean, square=square, steps=steps)


def lbfgs(
    objective: Callable[[Array], tuple[float, Array]], theta: Array, iterations: int, stop: Callable[[], bool]
) -> bool:
    """Run SciPy's L-BFGS, and return whether it converged.

    `stop` is asked after each iteration, when the last call of `objective` was at the point just accepted.
    """
    from scipy.optimize import minimize

    def after_iteration(_: Array) -> None:
        if stop():
            raise StopIteration

    # SciPy's own tests are set near rounding, so that the caller's thresholds are the ones that count.
    options = {"maxiter": iterations, "maxfun": 25 * iterations, "ftol": 1e-14, "gtol": 1e-10}
    with scipy_on_one_thread():
        return bool(
            minimize(objective, theta, jac=True, method="L-BFGS-B", callback=after_iteration, options=options).success
        )
