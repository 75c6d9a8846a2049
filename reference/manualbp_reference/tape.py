"""One operation of a recorded program, by JAX's function of the same name: its value, and its derivatives."""

import json
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.signal
import jax.scipy.special
import numpy as np
from numpy.typing import NDArray

from manualbp_reference.settings import oracle_settings, quick_jit

Array = NDArray[np.float64]
BATCHES = (2**11, 2**18)  # entries are padded to these lengths, so each function is compiled twice at most
LOSSES = SimpleNamespace(
    squares=lambda h, y: (h - y) ** 2 / 2,
    absolute=lambda h, y: jnp.abs(h - y),
    categorical=lambda h, y: -y * jnp.log(h),
    binary=lambda h, y: -y * jnp.log(h) - (1 - y) * jnp.log(1 - h),
)
HOMES = {"": jnp, "loss": LOSSES, "linalg": jnp.linalg, "special": jax.scipy.special, "signal": jax.scipy.signal}
OWN = {
    # Rounding tidies a number and is no part of a model, so it has the slope of the identity.
    "round": lambda a, decimals=0: a + jax.lax.stop_gradient(jnp.round(a, decimals) - a),
    "bincount": lambda places, weights, minlength: jnp.bincount(places.astype(int), weights, length=minlength),
}
UFUNC_METHODS = {"outer", "reduce", "accumulate"}
READS_FILES = {"load", "save", "savez", "fromfile"}


class NotInJax(Exception):
    """JAX has no such function, or its own does not take these arguments."""


def entrywise(name: str, operands: Sequence[Array]) -> tuple[Array, list[Array]]:
    """For a function of one entry of each operand: its values, and its slope by each operand. All are flat."""
    size = len(operands[0])
    length = BATCHES[size > 8 * BATCHES[0]]
    results = np.empty((1 + len(operands), size))
    with oracle_settings():
        for start in range(0, size, length):
            pieces = np.ones((len(operands), length))
            count = min(length, size - start)
            for piece, operand in zip(pieces, operands, strict=True):
                piece[:count] = operand[start : start + count]
            results[:, start : start + count] = np.asarray(_run(_with_slopes(name), pieces))[:, :count]
    return results[0], list(results[1:])


def loss_slope(name: str, h: Array, y: Array) -> Array:
    """The derivative of a standard loss by each output."""
    return entrywise(f"loss.{name}", [h, y])[1][0]


def value(name: str, arguments: str, operands: Sequence[Array]) -> Array:
    """`arguments` is the JSON of the call's list and keywords, with {"operand": i} in the place of each operand."""
    with oracle_settings():
        return np.asarray(_run(_compiled(name, arguments, _shapes(operands)), *operands), float)


def pull_back(
    name: str, arguments: str, operands: Sequence[Array], adjoint: Array, wanted: tuple[int, ...]
) -> list[Array]:
    """From the derivative of some number by the result, its derivative by each of the wanted operands."""
    with oracle_settings():
        pulling = _pulling(name, arguments, wanted, _shapes([adjoint, *operands]))
        return [np.asarray(each) for each in _run(pulling, adjoint, *operands)]


def _run(function: Callable[..., Any], *arrays: Array) -> Any:
    try:
        return function(*arrays)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise NotInJax(str(error)) from None


def _function(name: str) -> Any:
    if name in OWN:
        return OWN[name]
    home, _, last = name.rpartition(".")
    if home not in HOMES and last in UFUNC_METHODS:
        return getattr(jnp.frompyfunc(_function(home), 2, 1), last)
    if home not in HOMES or last in READS_FILES or not callable(function := getattr(HOMES[home], last, None)):
        raise NotInJax(name)
    return function


def _bound(name: str, arguments: str) -> Callable[..., Any]:
    function = _function(name)
    positional, keywords = json.loads(arguments)

    def filled(argument: Any, operands: Sequence[Any]) -> Any:
        if isinstance(argument, dict):
            return operands[argument["operand"]]
        return tuple(filled(item, operands) for item in argument) if isinstance(argument, list) else argument

    return lambda *operands: function(
        *filled(positional, operands), **{key: filled(each, operands) for key, each in keywords.items()}
    )


@cache
def _with_slopes(name: str) -> Any:
    function = _function(name)

    def with_slopes(operands: jax.Array) -> jax.Array:
        result, pull = jax.vjp(function, *operands)
        return jnp.stack([result, *pull(jnp.ones_like(result))])

    return quick_jit(with_slopes)


def _shapes(arrays: Sequence[Array]) -> tuple[tuple[int, ...], ...]:
    """They are part of each key, so that old compilations are dropped: every student's network has its own sizes."""
    return tuple(np.shape(array) for array in arrays)


@lru_cache(128)
def _compiled(name: str, arguments: str, shapes: object) -> Any:
    return quick_jit(_bound(name, arguments))


@lru_cache(128)
def _pulling(name: str, arguments: str, wanted: tuple[int, ...], shapes: object) -> Any:
    function = _bound(name, arguments)

    def pulled(adjoint: jax.Array, *operands: jax.Array) -> list[jax.Array]:
        result, pull = jax.vjp(function, *operands)
        shares = pull(adjoint.reshape(result.shape))
        return [shares[i] for i in wanted]

    return quick_jit(pulled)
