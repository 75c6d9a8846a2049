"""scipy.optimize, as a few plain steps down the gradient that it is handed."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from manualbp.check.record.recorder import Recorder
from manualbp.check.record.traced import call, plain, source

STEPS = 12
RATE = 0.01
MINIMIZERS = {"minimize", "fmin_cg", "fmin_bfgs", "fmin_ncg", "fmin_l_bfgs_b", "fmin_tnc"}


def descend(recorder: Recorder, minimizer: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Then the real minimizer runs on a flat cost, so that its result has the form that the program expects."""
    bound = inspect.signature(minimizer).bind(*args, **kwargs)
    given = bound.arguments
    cost_name = next(iter(given))
    gradient_name = "jac" if minimizer.__name__ == "minimize" else "fprime"
    cost, gradient, extra = given[cost_name], given.get(gradient_name), given.get("args", ())
    extra = extra if isinstance(extra, tuple) else (extra,)
    by_default = minimizer.__name__ in ("fmin_l_bfgs_b", "fmin_tnc") and not given.get("approx_grad")
    returns_both = gradient is True or (gradient is None and by_default)
    x = source(recorder, np.array(plain(given["x0"]), float).ravel())
    for _ in range(STEPS if returns_both or callable(gradient) else 0):
        result = cost(x.copy(), *extra)
        slope = result[1] if returns_both else gradient(x.copy(), *extra)  # type: ignore[misc]
        x = x - RATE * call(recorder, np.ravel, (call(recorder, np.asarray, (slope,), {}),), {})
    given |= {cost_name: lambda *_: 0.0, gradient_name: lambda x, *_: 0 * x, "x0": plain(x), "args": ()}
    return minimizer(*bound.args, **bound.kwargs)
