"""Each activation g beside its derivative g′. Equation numbers are those of docs/derivation.md.

`g(z)` may overwrite z, so the built-in derivatives are taken from a = g(z). Arrays are (units, m).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.arrays import Array, real_array, real_number


@dataclass(frozen=True)
class Sigmoid:
    """g(z) = 1 / (1 + exp(−slope · z))."""

    slope: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "slope", real_number(self.slope, "The sigmoid's slope"))
        if self.slope <= 0:
            raise ValueError(f"The sigmoid's slope is {self.slope}; expected a number above 0.")

    def g(self, z: Array) -> Array:
        z *= -self.slope
        np.exp(z, out=z)  # may overflow to infinity, whose reciprocal is the right answer, 0
        z += 1
        return np.divide(1, z, out=z)

    def g_prime(self, z: Array, a: Array) -> Array:
        derivative = 1 - a  # (7) g′ = s·a·(1 − a)
        derivative *= a
        if self.slope != 1:
            derivative *= self.slope
        return derivative


@dataclass(frozen=True)
class Tanh:
    def g(self, z: Array) -> Array:
        return np.tanh(z, out=z)

    def g_prime(self, z: Array, a: Array) -> Array:
        square = a * a
        np.subtract(1, square, out=square)
        return square


@dataclass(frozen=True)
class Relu:
    def g(self, z: Array) -> Array:
        return np.maximum(z, 0, out=z)

    def g_prime(self, z: Array, a: Array) -> Array:
        return a > 0  # so g′(0) = 0


@dataclass(frozen=True)
class Linear:
    def g(self, z: Array) -> Array:
        return z

    def g_prime(self, z: Array, a: Array) -> Array:
        return np.ones_like(a)


@dataclass(frozen=True)
class Softmax:
    def g(self, z: Array) -> Array:
        z -= z.max(axis=0)  # changes nothing, and keeps exp from overflowing
        np.exp(z, out=z)
        z /= z.sum(axis=0)
        return z

    def g_prime(self, z: Array, a: Array) -> Array:
        raise TypeError("Softmax mixes its units, so it has no element-wise g′. Its δ comes from the loss.")


@dataclass(frozen=True)
class Activation:
    """An activation of your own. Both functions take an array of z, and work on each entry alone."""

    function: Callable[[Array], Array]
    derivative: Callable[[Array], Array]

    def __post_init__(self) -> None:
        if not (callable(self.function) and callable(self.derivative)):
            raise TypeError("Activation takes two functions of z: the activation and its derivative.")

    def g(self, z: Array) -> Array:
        return _call(self.function, z, "The activation's result")

    def g_prime(self, z: Array, a: Array) -> Array:
        return _call(self.derivative, z, "The activation's derivative")


def _call(function: Callable[[Array], Array], z: Array, name: str) -> Array:
    result = real_array(function(z.copy()), name)  # a copy, since the derivative will need z intact
    if result.shape != z.shape:
        raise ValueError(f"{name} has shape {result.shape}; expected that of z, {z.shape}. Work on each entry alone.")
    return result.astype(z.dtype, copy=False)


Unit = Sigmoid | Tanh | Relu | Linear | Softmax | Activation
Spec = str | Mapping[str, float] | Unit  # how a caller names an activation

NAMED: dict[str, Unit] = {
    "sigmoid": Sigmoid(),
    "tanh": Tanh(),
    "relu": Relu(),
    "linear": Linear(),
    "softmax": Softmax(),
}


def resolve(spec: object, role: str) -> Unit:
    """The activation that `spec` stands for. `role` names the argument in an error."""
    if isinstance(spec, Unit):
        return spec
    if isinstance(spec, str) and spec in NAMED:
        return NAMED[spec]
    if isinstance(spec, Mapping) and list(spec) == ["sigmoid"]:
        return Sigmoid(spec["sigmoid"])
    if callable(spec):
        raise TypeError(f"{role} is a function without its derivative. Pass Activation(function, derivative).")
    raise ValueError(
        f"{role} is {spec!r:.40}, an unknown activation; expected one of {', '.join(NAMED)}, "
        '{"sigmoid": slope} or Activation(function, derivative).'
    )


def to_json(spec: Spec | tuple[Spec, ...]) -> Any:
    """An activation, or one for each layer, in the form that a file holds."""
    if isinstance(spec, tuple):
        return [to_json(each) for each in spec]
    unit = resolve(spec, "The activation")
    for name, named in NAMED.items():
        if unit == named:
            return name
    if isinstance(unit, Sigmoid):
        return {"sigmoid": unit.slope}
    raise ValueError(
        "An activation of your own is code, so it cannot be stored in a file. "
        "Store the thetas, and pass the Activation to Network again."
    )
