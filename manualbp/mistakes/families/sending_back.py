"""Mistakes in sending δ back through a layer's weights."""

import numpy as np

from manualbp.arrays import Array
from manualbp.mistakes.mistake import Mistake, g_prime_at, sent_back, shifted
from manualbp.mistakes.recipe import Pass


def _own_Delta(p: Pass, l: int, delta: Array) -> Array:
    """δ sent back through each example's own δ aᵀ."""
    return np.asarray((delta**2).sum(axis=1, keepdims=True) * p.a[l + 1])


def _from_first_columns(p: Pass, l: int, delta: Array, *_: Array) -> Array:
    return np.asarray(delta @ p.thetas[l + 1][:, :-1])


def _raw_error(p: Pass, l: int, delta: Array, *_: Array) -> Array:
    below_output = l == len(p.thetas) - 2
    return sent_back(p, l, p.h - p.y if below_output else delta)


DROPS_LAST_COLUMN = Mistake(
    "drops-last-column",
    "gradient",
    "δ is sent back through a layer's matrix without its last column.",
    "The bias is the first column, so each unit gets its neighbour's δ.",
    "Send δ back through the matrix's [:, 1:], or drop the first entry of the result.",
    [
        {"send_back": _from_first_columns},
        # δ was multiplied by g′ with its bias unit still there, and then lost the wrong end.
        {"send_back": _from_first_columns, "slope": lambda p, l: shifted(p.g_prime(l), 0)},
        {"send_back": _from_first_columns, "slope": lambda p, l: g_prime_at(p.units[l], shifted(p.z[l], 1))},
    ],
)
MISSING_TRANSPOSE = Mistake(
    "missing-transpose",
    "gradient",
    "δ is sent back through W, not Wᵀ.",
    "Going back, a unit collects from the units that it feeds. Only a square layer lets this run.",
    "Use W.T @ delta for examples in columns, and delta @ W for examples in rows, with W as (units, inputs).",
    [{"send_back": lambda p, l, delta, *_: delta @ p.thetas[l + 1][:, 1:].T}],
)
GRADIENT_USED_AS_WEIGHTS = Mistake(
    "gradient-used-as-weights",
    "gradient",
    "δ is sent back through the gradient of the next layer, not through its weights.",
    "The two have the same shape, but z depends on a through W.",
    "Use W, not dW, in the hidden δ.",
    [
        {"send_back": lambda p, l, delta, Delta, gradient: delta @ gradient[:, 1:]},
        {"send_back": lambda p, l, delta, Delta, gradient: delta @ Delta[:, 1:] / p.m},
        {"send_back": lambda p, l, delta, Delta, gradient: delta @ Delta[:, 1:]},
        {"send_back": lambda p, l, delta, *_: _own_Delta(p, l, delta)},
    ],
)
WEIGHTS_UPDATED_EARLY = Mistake(
    "weights-updated-early",
    "gradient",
    "δ is sent back through weights that have been updated already.",
    "All of a gradient is taken at one point: the weights of the forward pass.",
    "Compute every δ first, and update the weights afterwards.",
    [
        {"send_back": lambda p, l, delta, Delta, gradient: delta @ (p.thetas[l + 1] - p.step_size * gradient)[:, 1:]},
        {"send_back": lambda p, l, delta, *_: delta @ p.thetas[l + 1][:, 1:] - p.step_size * _own_Delta(p, l, delta)},
    ],
)
ERROR_SENT_BACK_WITHOUT_SLOPE = Mistake(
    "error-sent-back-without-slope",
    "gradient",
    "The output error is sent back without the output's slope.",
    "The last layer's own step includes that slope, and the layers below it need the same δ.",
    "Send back (h − y)·g′(z), not h − y.",
    [{"send_back": _raw_error}],
)
DROPOUT_NOT_SENT_BACK = Mistake(
    "dropout-not-sent-back",
    "gradient",
    "The dropout mask, or its scale, is left out of the backward pass.",
    "A unit that was dropped had no effect on the loss, and one that was kept was scaled up.",
    "Keep the mask, and apply it and its scale to the gradient, as the forward pass did to the units.",
)
