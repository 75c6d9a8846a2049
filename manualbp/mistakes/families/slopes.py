"""Mistakes in g′, the slope of a unit."""

import numpy as np

from manualbp.activations import NAMED, Unit
from manualbp.arrays import Array
from manualbp.mistakes.mistake import Mistake, Variant, g_prime_at, sent_back
from manualbp.mistakes.recipe import Pass, Step


def _slopes(slope: Step) -> list[Variant]:
    """A wrong g′ in the hidden layers, in the output layer as well, or there alone."""

    def at_output(p: Pass, l: int) -> Array:
        return p.g_prime(l) if p.softmax else np.asarray(slope(p, l))

    return [{"slope": slope}, {"slope": slope, "output_slope": at_output}, {"output_slope": at_output}]


def _other_derivative(other: Unit) -> list[Variant]:
    at_z: Step = lambda p, l: g_prime_at(other, p.z[l])  # noqa: E731
    in_a: Step = lambda p, l: other.g_prime(p.z[l], p.a[l + 1])  # noqa: E731
    return [*_slopes(at_z), *_slopes(in_a)]


def _neighbour(p: Pass, l: int) -> Array:
    if not 0 <= l < len(p.thetas):
        raise ValueError("There is no such layer.")
    return p.g_prime(l)


def _slope_at_gradient(p: Pass, l: int, delta: Array, *_: Array) -> Array:
    return g_prime_at(p.units[l], sent_back(p, l, delta))


HIDDEN_DERIVATIVE_MISSING = Mistake(
    "hidden-derivative-missing",
    "gradient",
    "A hidden δ is not multiplied by g′(z).",
    "Wᵀδ is the derivative by a. Reaching z takes one more link of the chain.",
    "Multiply Wᵀδ by g′(z), entry by entry.",
    [{"slope": lambda p, l: 1}],
)
DERIVATIVE_OF_ACTIVATION = Mistake(
    "derivative-of-activation",
    "gradient",
    "g′ is evaluated at a, not at z.",
    "a is g(z) already, so the activation is applied twice.",
    "Pass z to the derivative. For a sigmoid, a·(1 − a) is the same thing.",
    _slopes(lambda p, l: g_prime_at(p.units[l], p.a[l + 1])),
)
DERIVATIVE_FORMULA_ON_Z = Mistake(
    "derivative-formula-on-z",
    "gradient",
    "A formula for g′ in terms of a is given z.",
    "a·(1 − a) and 1 − a² hold for the unit's output, not for its input.",
    "Give the formula a = g(z).",
    _slopes(lambda p, l: p.units[l].g_prime(p.z[l], p.z[l])),
)
WRONG_ACTIVATION_DERIVATIVE = Mistake(
    "wrong-activation-derivative",
    "gradient",
    "The derivative is that of another activation.",
    "Each layer must be differentiated with the function that its forward pass used.",
    "Use a·(1 − a) for the sigmoid, 1 − a² for tanh, and z > 0 for ReLU.",
    [v for name in ("sigmoid", "tanh", "relu") for v in _other_derivative(NAMED[name])],
)
DERIVATIVE_FROM_WRONG_LAYER = Mistake(
    "derivative-from-wrong-layer",
    "gradient",
    "g′ is taken from a neighbouring layer.",
    "δ and z belong to the same layer. Only equal widths, or broadcasting, let this run.",
    "Check the index of z, or of the cache, against that of the δ being computed.",
    [
        {"slope": lambda p, l: _neighbour(p, l + 1)},
        {"slope": lambda p, l: g_prime_at(p.units[l], p.z[l + 1])},
        {"slope": lambda p, l: _neighbour(p, l - 1) if l else p.units[0].g_prime(p.a[0], p.a[0])},
        {"slope": lambda p, l: _neighbour(p, l - 1) if l else g_prime_at(p.units[0], p.a[0])},
        {"slope": lambda p, l: p.g_prime(l - 1)},  # an index of −1 wraps round to the output
    ],
)
DERIVATIVE_OF_GRADIENT = Mistake(
    "derivative-of-gradient",
    "gradient",
    "g′ is evaluated at the incoming gradient.",
    "The slope belongs to the unit's input z. The incoming gradient is only multiplied by it.",
    "Keep z from the forward pass, and return the incoming gradient times g′(z).",
    [
        {"send_back": _slope_at_gradient, "slope": lambda p, l: 1},
        {
            "send_back": lambda p, l, delta, *_: sent_back(p, l, delta) * _slope_at_gradient(p, l, delta),
            "slope": lambda p, l: 1,
        },
    ],
)
