"""Hold a gradient to the slope of the code's own cost, measured by differences. This needs no network that we know."""

from collections.abc import Callable, Sequence

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.tolerances import PLAINLY
from manualbp.mistakes.locate import constant_factor

DIRECTIONS = 3
STEPS = (1e-6, 1e-3)  # the longer one is for float32


@np.errstate(all="ignore")
def slope_factor(
    cost: Callable[[list[Array]], float], thetas: Sequence[Array], gradient: Sequence[Array]
) -> float | None:
    """The gradient over the cost's slope: 0 if they are in no one proportion, and None if that cannot be measured."""
    rng = np.random.default_rng(0)
    claimed, measured, noise = np.zeros((3, DIRECTIONS))
    for number in range(DIRECTIONS):
        direction = [rng.normal(size=theta.shape) for theta in thetas]

        def slope(step: float, direction: list[Array] = direction) -> float:
            above, below = ([t + sign * step * d for t, d in zip(thetas, direction, strict=True)] for sign in (1, -1))
            return (cost(above) - cost(below)) / (2 * step)

        pairs = [(slope(step), slope(2.3 * step)) for step in STEPS]
        near, far = min(pairs, key=lambda pair: abs(pair[0] - pair[1]) or np.inf)
        measured[number], noise[number] = near, abs(near - far)
        claimed[number] = sum(np.vdot(g, d) for g, d in zip(gradient, direction, strict=True))
    if not (np.isfinite([claimed, measured]).all() and 10 * noise.max() < PLAINLY * np.abs(measured).max()):
        return None
    return constant_factor(claimed, measured, PLAINLY) or 0.0
