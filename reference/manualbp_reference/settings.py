"""How the oracle runs JAX: on the CPU and in float64, whatever the user's own JAX is set to."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import jax
import jax.experimental

# The oracle's arrays are small, so optimising its code takes far longer than running it.
QUICK_COMPILE = {
    "xla_backend_optimization_level": 0,
    "xla_cpu_use_fusion_emitters": False,
    "xla_cpu_parallel_codegen_split_count": 1,
}

_x64_home: Any = jax if hasattr(jax, "enable_x64") else jax.experimental  # it moved in JAX 0.8
_starting = threading.Lock()


@contextmanager
def oracle_settings() -> Iterator[None]:
    """Every use of JAX by the oracle stands in this block. It holds for this thread only, and ends with the block."""
    with _starting:
        device = _cpu()
    with (
        _x64_home.enable_x64(True),
        jax.default_device(device),
        jax.default_matmul_precision("highest"),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.debug_nans(False),
        jax.debug_infs(False),
        jax.disable_jit(False),
        jax.check_tracer_leaks(False),
        jax.no_tracing(False),
        jax.log_compiles(False),
        jax.explain_cache_misses(False),
        jax.transfer_guard("allow"),
    ):
        yield


def quick_jit(function: Callable[..., Any]) -> Any:
    """`jax.jit`, tuned to compile quickly. Call it, and what it returns, under `oracle_settings`."""
    return jax.jit(function, compiler_options=_compiler_options())


@cache
def _compiler_options() -> dict[str, Any]:
    try:
        jax.jit(lambda: None, compiler_options=QUICK_COMPILE).lower().compile()
    except jax.errors.JaxRuntimeError:  # XLA does not promise to keep its options, and refuses one that it has dropped
        return {}
    return QUICK_COMPILE


@cache
def _cpu() -> Any:
    """The CPU, or None for the default device if the user's program has started JAX without one.

    JAX reads JAX_PLATFORMS once, as it starts. The user's platforms are tried first, so that they stay the default.
    """
    chosen = jax.config.values["jax_platforms"]
    with_cpu = chosen if not chosen or "cpu" in chosen else f"{chosen},cpu"
    try:
        for platforms in (with_cpu, "cpu"):
            jax.config.update("jax_platforms", platforms)  # type: ignore[no-untyped-call]
            with suppress(RuntimeError):  # a platform is missing
                return jax.devices("cpu")[0]
    finally:
        jax.config.update("jax_platforms", chosen)  # type: ignore[no-untyped-call]
    return None
