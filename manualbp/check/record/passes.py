"""Record one layer's forward pass, and its backward pass from a random `dout`."""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.check.failure import Unusable
from manualbp.check.record.pacing import Enough
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.stand_ins import stand_ins
from manualbp.check.record.tape import Operand, Tape
from manualbp.check.record.traced import Traced, is_real, operand, plain, source
from manualbp.check.source.crashes import crash_of


@dataclass(frozen=True, eq=False)
class Passes:
    tape: Tape
    inputs: dict[str, Operand]  # those that are floats, by name
    out: Operand
    dout: Operand
    gradients: dict[str, Operand]
    backward_start: int

    @property
    def input_nodes(self) -> set[int]:
        return {node for each in self.inputs.values() for node in each.nodes}


def record_passes(forward: Callable[..., Any], backward: Callable[..., Any], inputs: Sequence[Any]) -> Passes:
    recorder = Recorder(steers=False)
    recorder.below = sys._getframe()
    names = [*inspect.signature(forward).parameters, *(f"input {i + 1}" for i in range(len(inputs)))]
    try:
        with stand_ins(recorder, [forward, backward]), np.errstate(all="ignore"):
            given = [source(recorder, _as_floats(each, inputs)) for each in inputs]
            named = zip(names, given, strict=False)
            floats = {name: operand(recorder, each) for name, each in named if isinstance(each, Traced)}

            result = forward(*given)
            output, *cache = result if isinstance(result, tuple) and len(result) == 2 else [result]
            out = operand(recorder, output)
            error = _random_error(recorder, out.shape)
            dout, backward_start = operand(recorder, error), len(recorder.tape.nodes)

            returned = _listed(backward(error, *cache) if _takes_cache(backward) else backward(error), len(inputs))
            # It may leave out the inputs that have no gradient, such as labels, or return None for them.
            keyed = zip(names if len(returned) == len(inputs) else floats, returned, strict=False)
            gradients = {key: operand(recorder, each) for key, each in keyed if key in floats and each is not None}
    except Enough:
        raise Unusable("It does more arithmetic than a tape holds. Check it on smaller inputs.") from None
    except Exception as crash:
        raise Unusable(str(crash_of(crash))) from None
    finally:
        _untrace_owner(forward)
        _untrace_owner(backward)
    if not gradients or len(returned) > len(inputs):
        raise Unusable(
            f"backward returns {len(returned)} values; expected the gradient of each of {', '.join(floats)}."
        )
    return Passes(recorder.tape, floats, out, dout, gradients, backward_start)


def _as_floats(value: Any, inputs: Sequence[Any]) -> Any:
    """A copy. Whole numbers are labels or sizes, unless there is nothing else."""
    if not isinstance(value, list | np.ndarray):
        return value
    has_floats = any(is_real(np.array(each)) for each in inputs if isinstance(each, list | np.ndarray | float))
    return np.array(value) if has_floats else np.array(value, float)


def _random_error(recorder: Recorder, shape: tuple[int, ...]) -> Any:
    """Of either sign, and nowhere near 0."""
    sizes = source(recorder, np.random.default_rng(0).uniform(0.5, 1.5, shape)[()])
    return sizes * np.random.default_rng(1).choice([-1, 1], shape)


def _takes_cache(backward: Callable[..., Any]) -> bool:
    parameters = inspect.signature(backward).parameters.values()
    return len(parameters) > 1 or any(each.kind == each.VAR_POSITIONAL for each in parameters)


def _listed(returned: Any, inputs: int) -> list[Any]:
    """For a single input, a list is one gradient that is written without NumPy."""
    is_several = isinstance(returned, tuple) or (type(returned) is list and inputs > 1)
    return list(returned) if is_several else [returned]


def _untrace_owner(method: Callable[..., Any]) -> None:
    """What a layer has kept for its backward pass goes back to it as plain arrays."""
    attributes = getattr(getattr(method, "__self__", None), "__dict__", {})
    attributes.update(plain(dict(attributes)))
