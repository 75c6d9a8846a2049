"""Each activation in one place: g, g′, their formulas, and what the rounding bound needs to know of them.

To add one, write its class, put it in BUILT_IN, and give the oracle its line in manualbp_reference/plain.py.
Arrays are (units, m). Equation numbers are those of docs/derivation.md.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from manualbp.arrays import Array, real_array, real_number
from manualbp.memory import FRESH, Memory


class Formulas(NamedTuple):
    """g and g′ as a lesson writes them, in terms of z and a. A pair is for z > 0, and for the other z."""

    g: str | tuple[str, str]
    g_prime: str | tuple[str, str]
    symbols: str = ""  # a sentence on any other symbol in them


class Sensitivity(NamedTuple):
    """How much g and g′ can move when z is known only to within some reach. verify/bound.py builds on it."""

    steepest: Array | float  # the largest |g′| within reach
    curvature: Array | float = 0.0  # the largest |g″| within reach
    jump: Array | float = 0.0  # of g′, at a kink within reach
    g_rounding: Array | float = 0.0  # what the usual ways of computing g lose, in units of ε, beyond ε·|a|
    g_prime_rounding: Array | float = 0.0  # and what those of g′ lose


class BuiltIn(ABC):
    name: ClassVar[str]
    rectifies: ClassVar[bool] = False  # it passes about half of its inputs, so its weights start larger

    @abstractmethod
    def g(self, z: Array) -> Array:
        """It may overwrite z, if `g_prime` needs only a."""

    @abstractmethod
    def g_prime(self, z: Array, a: Array, memory: Memory = FRESH) -> Array: ...

    @abstractmethod
    def formulas(self) -> Formulas: ...

    @abstractmethod
    def sensitivity(self, z: Array, a: Array, reach: Array) -> Sensitivity: ...


@dataclass(frozen=True)
class Sigmoid(BuiltIn):
    """g(z) = 1 / (1 + exp(−slope · z))."""

    name = "sigmoid"
    slope: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "slope", real_number(self.slope, "The sigmoid's slope"))
        if self.slope <= 0:
            raise ValueError(f"The sigmoid's slope is {self.slope}; expected a number above 0.")

    def g(self, z: Array) -> Array:
        np.negative(z, out=z)
        if self.slope != 1:
            z *= self.slope
        np.exp(z, out=z)  # may overflow to infinity, whose reciprocal is the right answer, 0
        z += 1.0
        return np.reciprocal(z, out=z)

    def g_prime(self, z: Array, a: Array, memory: Memory = FRESH) -> Array:
        derivative = np.subtract(1.0, a, out=memory.like(a))  # (7) g′ = s·a·(1 − a)
        derivative *= a
        if self.slope != 1:
            derivative *= self.slope
        return derivative

    def formulas(self) -> Formulas:
        s = "" if self.slope == 1 else f"{self.slope:g}×"
        return Formulas(f"1 / (1 + exp(−{s}z))", f"{s}a×(1 − a)")

    def sensitivity(self, z: Array, a: Array, reach: Array) -> Sensitivity:
        s = self.slope
        tail = np.exp(-s * np.maximum(np.abs(z) - reach, 0))
        steepest = s * tail / (1 + tail) ** 2
        return Sensitivity(steepest, curvature=2 * s * steepest, g_prime_rounding=s * np.abs(a))


@dataclass(frozen=True)
class Tanh(BuiltIn):
    name = "tanh"

    def g(self, z: Array) -> Array:
        return np.tanh(z, out=z)

    def g_prime(self, z: Array, a: Array, memory: Memory = FRESH) -> Array:
        square = np.square(a, out=memory.like(a))
        np.subtract(1, square, out=square)
        return square

    def formulas(self) -> Formulas:
        return Formulas("tanh(z)", "1 − a²")

    def sensitivity(self, z: Array, a: Array, reach: Array) -> Sensitivity:
        half = Sigmoid(2).sensitivity(z, a, reach)  # tanh z = 2σ(2z) − 1
        return half._replace(steepest=2 * half.steepest, curvature=2 * half.curvature)


@dataclass(frozen=True)
class Relu(BuiltIn):
    name = "relu"
    rectifies = True

    def g(self, z: Array) -> Array:
        return np.maximum(z, 0, out=z)

    def g_prime(self, z: Array, a: Array, memory: Memory = FRESH) -> Array:
        return np.greater(a, 0, out=memory.empty(a.shape, np.dtype(bool)))  # so g′(0) = 0

    def formulas(self) -> Formulas:
        return Formulas("max(z, 0)", ("1", "0"))

    def sensitivity(self, z: Array, a: Array, reach: Array) -> Sensitivity:
        return Sensitivity(np.where(z > -reach, 1.0, 0.0), jump=np.where(np.abs(z) <= reach, 1.0, 0.0))


@dataclass(frozen=True)
class LeakyRelu(BuiltIn):
    """g(z) = z above 0, and slope · z elsewhere."""

    name = "leaky_relu"
    rectifies = True
    slope: float = 0.01

    def __post_init__(self) -> None:
        object.__setattr__(self, "slope", real_number(self.slope, "The leaky ReLU's slope"))
        if not 0 <= self.slope <= 1:
            raise ValueError(f"The leaky ReLU's slope is {self.slope}; expected a number from 0 to 1.")

    def g(self, z: Array) -> Array:
        return np.maximum(z, self.slope * z, out=z)

    def g_prime(self, z: Array, a: Array, memory: Memory = FRESH) -> Array:
        return np.maximum(a > 0, self.slope, dtype=a.dtype, out=memory.like(a))  # so g′(0) is the slope

    def formulas(self) -> Formulas:
        return Formulas(("z", f"{self.slope:g}×z"), ("1", f"{self.slope:g}"))

    def sensitivity(self, z: Array, a: Array, reach: Array) -> Sensitivity:
        jump = np.where(np.abs(z) <= reach, 1 - self.slope, 0)
        return Sensitivity(np.where(z > -reach, 1, self.slope), jump=jump)


@dataclass(frozen=True)
class Gelu(BuiltIn):
    """The exact GELU, not its approximation by tanh."""

    name = "gelu"
    rectifies = True

    def g(self, z: Array) -> Array:
        return np.asarray(z * _normal_distribution(z))

    def g_prime(self, z: Array, a: Array, memory: Memory = FRESH) -> Array:
        return np.asarray(_normal_distribution(z) + z * _normal_density(z))

    def formulas(self) -> Formulas:
        symbols = "Φ is the standard normal distribution function, and φ is its density."
        return Formulas("z×Φ(z)", "Φ(z) + z×φ(z)", symbols)

    def sensitivity(self, z: Array, a: Array, reach: Array) -> Sensitivity:
        far = np.abs(z) + reach
        density = _normal_density(np.maximum(np.abs(z) - reach, 0))
        return Sensitivity(
            steepest=np.minimum(_normal_distribution(z + reach) + far * density, 1.13),  # its peak, at z = √2
            curvature=np.minimum(2 * density + far * density * far, 0.8),  # g″ = (2 − z²) φ, which peaks at 0
            g_rounding=np.abs(z),  # Φ is often taken as (1 + erf)/2, which is good only to ε
            g_prime_rounding=1.0,
        )


def _normal_distribution(z: Array) -> Array:
    from scipy.special import ndtr  # slow to load

    return np.asarray(ndtr(z))


def _normal_density(z: Array) -> Array:
    return np.asarray(np.exp(-z * z / 2) / math.sqrt(2 * math.pi))


@dataclass(frozen=True)
class Softplus(BuiltIn):
    name = "softplus"
    rectifies = True

    def g(self, z: Array) -> Array:
        return np.asarray(np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))))  # the same, and exp cannot overflow

    def g_prime(self, z: Array, a: Array, memory: Memory = FRESH) -> Array:
        return Sigmoid().g(memory.copy(z, z.dtype))

    def formulas(self) -> Formulas:
        return Formulas("ln(1 + exp(z))", "1 / (1 + exp(−z))")

    def sensitivity(self, z: Array, a: Array, reach: Array) -> Sensitivity:
        steepest = Sigmoid().g(z + reach)
        return Sensitivity(
            steepest,
            curvature=Sigmoid().sensitivity(z, a, reach).steepest,
            g_rounding=1.0,  # ln(1 + exp z) is good only to ε, as 1 + exp z is
            g_prime_rounding=1 + steepest * np.abs(z),  # JAX takes g′ as exp(z − a)
        )


@dataclass(frozen=True)
class Linear(BuiltIn):
    name = "linear"

    def g(self, z: Array) -> Array:
        return z

    def g_prime(self, z: Array, a: Array, memory: Memory = FRESH) -> Array:
        return np.ones_like(a)

    def formulas(self) -> Formulas:
        return Formulas("z", "1")

    def sensitivity(self, z: Array, a: Array, reach: Array) -> Sensitivity:
        return Sensitivity(1.0)


@dataclass(frozen=True)
class Softmax(BuiltIn):
    """For the output only."""

    name = "softmax"

    def g(self, z: Array) -> Array:
        z -= z.max(axis=0)  # changes nothing, and keeps exp from overflowing
        np.exp(z, out=z)
        z /= z.sum(axis=0)
        return z

    def g_prime(self, z: Array, a: Array, memory: Memory = FRESH) -> Array:
        raise TypeError("Softmax mixes its units, so it has no element-wise g′. Its δ comes from the loss.")

    def formulas(self) -> Formulas:
        return Formulas("exp(z) / Σ exp(z)", g_prime="")

    def sensitivity(self, z: Array, a: Array, reach: Array) -> Sensitivity:
        gap = (z + reach) - (z - reach).max(axis=1, keepdims=True)  # the bound keeps examples in rows
        return Sensitivity(np.minimum(np.exp(gap), 1))


BUILT_IN = (Sigmoid(), Tanh(), Relu(), LeakyRelu(), Gelu(), Softplus(), Linear(), Softmax())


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

    def g_prime(self, z: Array, a: Array, memory: Memory = FRESH) -> Array:
        return _call(self.derivative, z, "The activation's derivative")


def _call(function: Callable[[Array], Array], z: Array, name: str) -> Array:
    result = real_array(function(z.copy()), name)  # a copy, since the derivative will need z intact
    if result.shape != z.shape:
        raise ValueError(f"{name} has shape {result.shape}; expected that of z, {z.shape}. Work on each entry alone.")
    return result.astype(z.dtype, copy=False)


Unit = BuiltIn | Activation
Spec = str | Mapping[str, float] | Unit  # how a caller names an activation

NAMED: dict[str, BuiltIn] = {unit.name: unit for unit in BUILT_IN}
ELEMENTWISE = [name for name in NAMED if name != Softmax.name]  # those that a hidden layer takes
SLOPED: dict[str, Callable[[Any], BuiltIn]] = {unit.name: type(unit) for unit in BUILT_IN if hasattr(unit, "slope")}


def choices(role: str) -> str:
    """The built-in activations that the argument called `role` takes, for a message."""
    names = NAMED if role == "output" else ELEMENTWISE
    return ", ".join([*names, *(f'{{"{name}": SLOPE}}' for name in SLOPED)])


def resolve(spec: object, role: str) -> Unit:
    """The activation that `spec` stands for. `role` names the argument, and only "output" may be softmax."""
    if isinstance(spec, Unit):
        unit = spec
    elif isinstance(spec, str) and spec in NAMED:
        unit = NAMED[spec]
    elif isinstance(spec, Mapping) and len(spec) == 1 and spec.keys() <= SLOPED.keys():
        [(name, slope)] = spec.items()
        unit = SLOPED[name](slope)
    elif callable(spec):
        raise TypeError(f"{role} is a function without its derivative. Pass Activation(function, derivative).")
    else:
        raise ValueError(
            f"{role} is {spec!r:.40}, an unknown activation; "
            f"expected one of {choices(role)}, or in Python Activation(function, derivative)."
        )
    if unit == Softmax() and role != "output":
        raise ValueError(f"{role} is 'softmax', which is for the output only; expected one of {choices(role)}.")
    return unit


def built_in(unit: Unit) -> BuiltIn:
    """`unit`, for what cannot be done with an activation of the user's own."""
    if isinstance(unit, Activation):
        raise ValueError(
            "An activation of your own is code, so it cannot be stored in a file. "
            "Store the thetas, and pass the Activation to Network again."
        )
    return unit


def label(unit: Unit) -> str:
    """What a table calls it."""
    if isinstance(unit, Activation):
        return f"{getattr(unit.function, '__name__', type(unit.function).__name__)} (your own)"
    return unit.name if unit in BUILT_IN else f"{unit.name}, slope {vars(unit)['slope']:g}"


def to_json(spec: Spec | tuple[Spec, ...]) -> Any:
    """An activation, or one for each layer, in the form that a file holds."""
    if isinstance(spec, tuple):
        return [to_json(each) for each in spec]
    unit = built_in(resolve(spec, "output"))
    return unit.name if unit in BUILT_IN else {unit.name: vars(unit)["slope"]}
