"""The Hypothesis strategy that draws cases."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from manualbp import activations
from manualbp.arrays import Array
from manualbp.blocks import BLOCK_ROWS, WORTH_A_THREAD
from manualbp.network import theta_shapes
from manualbp.verify.case import Case

T = TypeVar("T")

MAX_LAYERS, MAX_WIDTH, MAX_ROWS = 5, 8, 12
SLOPES = {"sigmoid": [2.0, 0.5, 0.1, 3.7, 10.0], "leaky_relu": [0.2, 0.0, 0.9]}
ELEMENTWISE = activations.ELEMENTWISE * 4 + [{name: slope} for name in SLOPES for slope in SLOPES[name]]
LAMBDAS = [0.0] * 6 + [1.0, *(10 ** (n / 2) for n in range(-6, 13))]
SEEDS = st.integers(0, 2**32 - 1)


def cases(
    *,
    hidden: Any = None,
    output: Any = None,
    loss: str | None = None,
    sizes: Sequence[int] | None = None,
    sample_weight: bool | None = None,
    dtype: str | None = None,
    max_scale: float = 1e3,
) -> st.SearchStrategy[Case]:
    """Random networks with their data and λ. Each argument pins what would otherwise be drawn.

    `hidden`, `output`, `loss` and `dtype` are as in a case, `sizes` as in `Network.random`, and `sample_weight` says
    whether there are weights. The weights' standard deviation runs from 1e-3 to `max_scale`.
    """
    if not max_scale >= 1e-3:
        raise ValueError(f"max_scale is {max_scale}; expected 1e-3 or more.")
    return _cases(hidden, output, loss, sizes, sample_weight, dtype, max_scale, long=False)


def long_cases() -> st.SearchStrategy[Case]:
    """Cases that all have more rows than one block."""
    return _cases(None, None, None, None, None, None, 1e3, long=True)


def threaded_cases() -> st.SearchStrategy[Case]:
    """Cases with enough rows and weights for three threads. The weights are small, so that the bound is tight."""
    width = math.isqrt(3 * WORTH_A_THREAD // BLOCK_ROWS) + 1
    return _cases(None, None, None, (5, width, width + 3, 4), None, None, 0.3, long=True)


@st.composite
def _cases(
    draw: st.DrawFn,
    hidden: Any,
    output: Any,
    loss: Any,
    sizes: Any,
    weighted: Any,
    dtype: Any,
    max_scale: float,
    long: bool,  # whether it must have more rows than one block; otherwise it seldom does
) -> Case:
    def one_in(n: int) -> bool:
        return pick(draw, range(n)) == n - 1

    output, loss = _output_and_loss(draw, output, loss, one_output=sizes is not None and sizes[-1] == 1)
    if sizes is None:
        layers = len(hidden) + 1 if isinstance(hidden, list | tuple) else pick(draw, range(1, MAX_LAYERS + 1))
        sizes = [pick(draw, range(1, MAX_WIDTH + 1)) for _ in range(layers)]
        sizes.append(pick(draw, range(2 if output == "softmax" else 1, MAX_WIDTH + 1)))
    if hidden is None:
        hidden = pick(draw, ELEMENTWISE)
        if one_in(2):
            hidden = [pick(draw, ELEMENTWISE) for _ in sizes[2:]]
    dtype = dtype or ("float32" if one_in(6) else "float64")
    weighted = one_in(3) if weighted is None else weighted
    lam = pick(draw, LAMBDAS)
    rng = np.random.default_rng(draw(SEEDS))
    m = pick(draw, range(1, MAX_ROWS + 1))

    # `arrays` fills most of a matrix with one value, which hides mistakes. It is kept for zeros, ties and subnormals.
    if not long and one_in(10):
        limit = 2.0 ** min(2, math.floor(math.log2(max_scale)))
        entries = st.floats(-limit, limit, width=32 if dtype == "float32" else 64)
        *thetas, X = (draw(arrays(dtype, shape, elements=entries)) for shape in [*theta_shapes(sizes), (m, sizes[0])])
    else:
        m += BLOCK_ROWS if long or one_in(15) else 0
        # Five unbounded layers of scale 1e3 would overflow float32.
        top = min(max_scale, 1e2) if dtype == "float32" else max_scale
        extreme = one_in(3)
        exponents = [0, *range(-6, 7)] if extreme else [0, -1]
        thetas = [min(top, 10 ** (pick(draw, exponents) / 2)) * rng.normal(size=shape) for shape in theta_shapes(sizes)]
        X = rng.normal(size=(m, sizes[0]))

    Y = _targets(rng, (m, sizes[-1]), output, loss, kind=pick(draw, ["soft", "one class", "soft", "any classes"]))
    weights = None
    if weighted:
        weights = rng.uniform(0.1, 3, m) * (rng.random(m) > 0.2)
        weights[0] += 0.5
    return Case(thetas, X, Y, lam, hidden, output, loss, weights, dtype)


def pick(draw: st.DrawFn, options: Sequence[T]) -> T:
    """One of `options`, shrinking to the first. Building a `sampled_from` for each draw would take longer than JAX."""
    return options[draw(_index(len(options)))]


@cache
def _index(count: int) -> st.SearchStrategy[int]:
    return st.sampled_from(range(count))


def _output_and_loss(draw: st.DrawFn, output: Any, loss: Any, *, one_output: bool) -> tuple[Any, str]:
    if loss is None:
        if output in (None, "sigmoid"):
            loss = pick(draw, ["cross_entropy", "squared_error"])
        else:
            loss = "cross_entropy" if output == "softmax" else "squared_error"
    if output is None:
        probabilities = ["sigmoid"] if one_output else ["sigmoid", "softmax"]
        output = pick(draw, probabilities if loss == "cross_entropy" else ELEMENTWISE)
    return output, loss


def _targets(rng: np.random.Generator, shape: tuple[int, int], output: Any, loss: str, *, kind: str) -> Array:
    m, K = shape
    if kind == "one class" and K > 1:
        return rng.integers(K, size=m)
    if output == "softmax":
        return rng.dirichlet(np.ones(K), m) if kind == "soft" else rng.integers(K, size=m)
    if kind != "soft":
        return rng.integers(2, size=shape)
    return rng.random(shape) if loss == "cross_entropy" else rng.normal(size=shape)
