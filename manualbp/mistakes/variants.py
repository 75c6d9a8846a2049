"""The ways in which each numerical mistake is made, as replacements for steps of the recipe."""

import math
from collections.abc import Callable

import numpy as np

from manualbp.activations import NAMED, Unit
from manualbp.arrays import Array
from manualbp.mistakes.recipe import STEPS, Pass, Step, without_bias

Variant = dict[str, Step]


def _zeroed(theta: Array, *parts: slice | int | tuple[slice, slice | int]) -> Array:
    copy = theta.astype(float)
    for part in parts:
        copy[part] = 0
    return copy


def _g_prime(unit: Unit, z: Array) -> Array:
    return unit.g_prime(z, unit.g(z.astype(float)))


def _slopes(slope: Step) -> list[Variant]:
    """A wrong g′ in the hidden layers, in the output layer as well, or there alone."""

    def at_output(p: Pass, l: int) -> Array:
        return p.g_prime(l) if p.softmax else np.asarray(slope(p, l))

    return [{"slope": slope}, {"slope": slope, "output_slope": at_output}, {"output_slope": at_output}]


def _other_derivative(other: Unit) -> list[Variant]:
    at_z: Step = lambda p, l: _g_prime(other, p.z[l])  # noqa: E731
    in_a: Step = lambda p, l: other.g_prime(p.z[l], p.a[l + 1])  # noqa: E731
    return [*_slopes(at_z), *_slopes(in_a)]


def _wrong_size(size: Callable[[Pass, int], int]) -> list[Variant]:
    return [{"divisor": size}, {"penalty_divisor": size}]


def _without_example(index: int) -> Variant:
    return {"examples": lambda p, l: _zeroed(p.w, index)}


def _shrinking(p: Pass, l: int) -> Array:
    """What is left of each example when the running sum is divided by m after every one, bar the last division."""
    return np.asarray(p.w * np.exp(-math.log(p.m) * np.arange(len(p.w))[::-1]))


def _own_Delta(p: Pass, l: int, delta: Array) -> Array:
    """δ sent back through each example's own δ aᵀ."""
    return np.asarray((delta**2).sum(axis=1, keepdims=True) * p.a[l + 1])


def _shifted(values: Array, first: float) -> Array:
    return np.insert(values, 0, first, axis=1)[:, :-1]


def _neighbour(p: Pass, l: int) -> Array:
    if not 0 <= l < len(p.thetas):
        raise ValueError("There is no such layer.")
    return p.g_prime(l)


def _from_first_columns(p: Pass, l: int, delta: Array, *_: Array) -> Array:
    return np.asarray(delta @ p.thetas[l + 1][:, :-1])


def _sent(p: Pass, l: int, delta: Array) -> Array:
    return np.asarray(delta @ p.thetas[l + 1][:, 1:])


_WEIGHTS_SUMMED: dict[str, Step] = {"divisor": lambda p, l: 1, "bias": lambda p, l, column: column / p.m}


def _raw_error(p: Pass, l: int, delta: Array, *_: Array) -> Array:
    below_output = l == len(p.thetas) - 2
    return _sent(p, l, p.h - p.y if below_output else delta)


def _slope_at_gradient(p: Pass, l: int, delta: Array, *_: Array) -> Array:
    return _g_prime(p.units[l], _sent(p, l, delta))


def _batch_mean(delta: Array) -> Array:
    return np.broadcast_to(delta.mean(axis=0), delta.shape)


def _in_place_of(right: Array, other: Array) -> Array:
    if other.shape != right.shape:
        raise ValueError("Only layers of equal width can be mixed up.")
    return other


ALL = slice(None)
NO_SLOPE: Variant = {"slope": lambda p, l: 1}
SIZES: list[Callable[[Pass, int], int]] = [
    lambda p, l: p.a[1].shape[1],
    lambda p, l: p.a[0].shape[1],
    lambda p, l: p.y.shape[1],
    lambda p, l: p.a[0].shape[1] + 1,
    lambda p, l: p.a[1].shape[1] + 1,
    lambda p, l: p.a[l].shape[1],
    lambda p, l: p.a[l + 1].shape[1],
]

VARIANTS: dict[str, list[Variant]] = {
    "penalty-on-bias": [{"penalised": lambda p, l, _: p.thetas[l]}],
    "penalty-skips-first-row": [
        {"penalised": lambda p, l, _: _zeroed(p.thetas[l], 0)},
        {"penalised": lambda p, l, _: _zeroed(p.thetas[l], 0, (ALL, 0))},
    ],
    "penalty-skips-last-column": [
        {"penalised": lambda p, l, _: _zeroed(p.thetas[l], (ALL, -1))},
        {"penalised": lambda p, l, _: _shifted(p.thetas[l], 0)},
        {"penalised": lambda p, l, _: _zeroed(p.thetas[l], (ALL, 0), (ALL, -1))},
    ],
    "penalty-skips-first-weight": [{"penalised": lambda p, l, _: _zeroed(p.thetas[l], (ALL, slice(2)))}],
    "penalty-skips-layer": [{"penalty_factor": lambda p, l: 0}],
    "penalty-missing": [{"penalty_factor": lambda p, l: 0}],
    "penalty-not-averaged": [{"penalty_divisor": lambda p, l: 1}],
    "penalty-averaged-twice": [{"penalty_divisor": lambda p, l: p.m**2}],
    "penalty-times-m": [{"penalty_divisor": lambda p, l: 1 / p.m}],
    "penalty-doubled": [{"penalty_factor": lambda p, l: 2}],
    "penalty-halved": [{"penalty_factor": lambda p, l: 0.5}],
    "penalty-sign": [{"penalty_sign": lambda p, l: -1}],
    "penalty-bias-ones": [
        {"penalised": lambda p, l, _: without_bias(p.thetas[l], fill=1)},
        {"penalised": lambda p, l, _: without_bias(p.thetas[l], fill=p.m / p.lam)},  # ones beside (λ/m)W
    ],
    "penalty-from-gradient": [
        {"penalised": lambda p, l, data_term: without_bias(data_term)},
        {"penalised": lambda p, l, data_term: without_bias(data_term) * p.m},
    ],
    "not-averaged": [{"divisor": lambda p, l: 1}],
    "averaged-twice": [{"divisor": lambda p, l: p.m**2}, {"bias": lambda p, l, column: column / p.m}],
    "averaged-per-layer": [{"rescale": lambda p, l: 1 / p.m}],
    "averaged-inside-loop": [
        {"examples": _shrinking},
        {"examples": _shrinking, "penalty_factor": lambda p, l: _shrinking(p, l).sum()},  # the penalty is in there too
    ],
    "averaged-over-outputs": [{"divisor": lambda p, l: p.m * p.y.shape[1]}],
    "divided-by-wrong-size": [variant for size in SIZES for variant in _wrong_size(size)],
    "last-example-only": [{"examples": lambda p, l: _zeroed(p.w, slice(-1))}],
    "skips-an-example": [_without_example(0), _without_example(-1)],
    "sign-flipped": [
        {"sign": lambda p, l: -1},
        {"negative_term": lambda p, l: -STEPS["negative_term"](p, l)},
        {"positive_term": lambda p, l: -STEPS["positive_term"](p, l)},
    ],
    "log-base-10": [{"log_unit": lambda p, l: math.log(10)}],
    "negative-term-missing": [{"negative_term": lambda p, l: 0}],
    "extra-output-derivative": [{"through_output": lambda p, l: True}],
    "missing-output-derivative": [{"through_output": lambda p, l: False}],
    "hidden-derivative-missing": [NO_SLOPE],
    "derivative-of-activation": _slopes(lambda p, l: _g_prime(p.units[l], p.a[l + 1])),
    "derivative-formula-on-z": _slopes(lambda p, l: p.units[l].g_prime(p.z[l], p.z[l])),
    "wrong-activation-derivative": [v for name in ("sigmoid", "tanh", "relu") for v in _other_derivative(NAMED[name])],
    "derivative-from-wrong-layer": [
        {"slope": lambda p, l: _neighbour(p, l + 1)},
        {"slope": lambda p, l: _g_prime(p.units[l], p.z[l + 1])},
        {"slope": lambda p, l: _neighbour(p, l - 1) if l else p.units[0].g_prime(p.a[0], p.a[0])},
        {"slope": lambda p, l: _neighbour(p, l - 1) if l else _g_prime(p.units[0], p.a[0])},
        {"slope": lambda p, l: p.g_prime(l - 1)},  # an index of −1 wraps round to the output
    ],
    "drops-last-column": [
        {"send_back": _from_first_columns},
        # δ was multiplied by g′ with its bias unit still there, and then lost the wrong end.
        {"send_back": _from_first_columns, "slope": lambda p, l: _shifted(p.g_prime(l), 0)},
        {"send_back": _from_first_columns, "slope": lambda p, l: _g_prime(p.units[l], _shifted(p.z[l], 1))},
    ],
    "missing-transpose": [{"send_back": lambda p, l, delta, *_: delta @ p.thetas[l + 1][:, 1:].T}],
    "gradient-used-as-weights": [
        {"send_back": lambda p, l, delta, Delta, gradient: delta @ gradient[:, 1:]},
        {"send_back": lambda p, l, delta, Delta, gradient: delta @ Delta[:, 1:] / p.m},
        {"send_back": lambda p, l, delta, Delta, gradient: delta @ Delta[:, 1:]},
        {"send_back": lambda p, l, delta, *_: _own_Delta(p, l, delta)},
    ],
    "weights-updated-early": [
        {"send_back": lambda p, l, delta, Delta, gradient: delta @ (p.thetas[l + 1] - p.step_size * gradient)[:, 1:]},
        {"send_back": lambda p, l, delta, *_: delta @ p.thetas[l + 1][:, 1:] - p.step_size * _own_Delta(p, l, delta)},
    ],
    "bias-gradient-zero": [{"bias": lambda p, l, column: 0}],
    "bias-gradient-summed": [
        {"bias": lambda p, l, column: column.sum()},
        {"bias": lambda p, l, column: column.mean()},
    ],
    "bias-scaled-differently": [
        {"bias": lambda p, l, column: column * p.m},
        _WEIGHTS_SUMMED,
    ],
    "error-sent-back-without-slope": [{"send_back": _raw_error}],
    "derivative-of-gradient": [
        {"send_back": _slope_at_gradient, **NO_SLOPE},
        {"send_back": lambda p, l, delta, *_: _sent(p, l, delta) * _slope_at_gradient(p, l, delta), **NO_SLOPE},
    ],
    "delta-averaged-over-batch": [
        {"layer_delta": lambda p, l, delta: _batch_mean(delta)},
        {"layer_delta": lambda p, l, delta: _batch_mean(delta) * p.m},
        {"send_back": lambda p, l, delta, *_: _sent(p, l, _batch_mean(delta))},
    ],
    "wrong-layer-input": [
        {"layer_input": lambda p, l: _in_place_of(p.a[l], p.a[l + 1])},
        {"layer_input": lambda p, l: _in_place_of(p.a[l], p.a[max(l - 1, 0)])},
        {"layer_input": lambda p, l: p.z[l - 1] if l else p.a[0]},
    ],
    "softmax-diagonal-only": [{"miss": lambda p, l: -p.y * (1 - p.h) if p.softmax else p.h - p.y}],
    "unroll-order": [
        {"written": lambda p, l, gradient: gradient.ravel("C").reshape(gradient.shape, order="F")},
        {"written": lambda p, l, gradient: gradient.ravel("F").reshape(gradient.shape, order="C")},
    ],
}
