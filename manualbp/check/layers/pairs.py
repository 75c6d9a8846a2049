"""Run a forward pass on traced inputs, and its backward pass on a random gradient for each output."""

import dis
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.check.layers.names import PARAMETER, is_like, names_gradient_of, says_gradient
from manualbp.check.layers.trial import (
    Misfit,
    Seen,
    Trial,
    Unwritten,
    arrays_in,
    drawn,
    is_equal,
    is_numbers,
    lines_of,
    replaced,
    seen,
)
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.traced import Traced, is_real, plain, source


@dataclass(frozen=True)
class Take:
    """Where an argument of the backward pass comes from."""

    kind: str  # "seed", "argument", "result" or "cache"
    key: Any = 0


@dataclass(frozen=True, eq=False)
class Pair:
    forward: Callable[..., Any]
    backward: Callable[..., Any] | None  # None if the forward pass returns a loss and then its gradients
    takes: Mapping[str, Any]  # the arguments of the backward pass: each a Take, or a value
    returns: Sequence[str]  # the names of the gradients, in the return statement
    owner: Any = None
    is_loss: bool = False  # then nothing comes after it, and its output's gradient is 1


def pair_trial(recorder: Recorder, pair: Pair, arguments: dict[str, Any], inputs: list[Seen]) -> Trial:
    """`inputs` are those of the arguments that are traced."""
    random = np.random.default_rng(1)
    held = _traced_parameters(recorder, pair, random)
    result = pair.forward(**arguments)
    result = result.get("loss", result) if pair.is_loss and isinstance(result, dict) else result
    results = list(result) if isinstance(result, tuple) else [result]
    count = sum(isinstance(take, Take) and take.kind == "seed" for take in pair.takes.values())
    if len(results) < count:
        raise Misfit("Its backward pass takes more gradients than its forward pass has outputs.")
    if result is None:
        results = [each for path, each in arrays_in(pair.owner, "self") if is_like("out(puts?)?", path)][:1] or [None]
    outputs = [seen(recorder, "output", each) for each in results[: count or 1] if each is not None]
    if not outputs:
        raise Unwritten("Its forward pass returns nothing.")
    if not all(each.values.size and np.isfinite(each.values).all() for each in outputs):
        raise Misfit("Its forward pass gives no finite output.")

    is_last = pair.is_loss and outputs[0].values.size == 1
    seeds = [source(recorder, 1.0 if is_last else drawn(random, each.values.shape)) for each in outputs[:count]]
    seeds_before = [seen(recorder, "seed", each) for each in seeds]
    before = {path: seen(recorder, path, each) for path, each in arrays_in(pair.owner, "self")}
    rest = results[count or 1 :]
    cache = rest[-1] if rest and (len(rest) == 1 or not is_numbers(rest[-1])) else tuple(rest)
    sources: dict[str, Any] = {"seed": seeds, "argument": arguments, "result": results, "cache": [cache]}
    taken = {
        name: sources[each.kind][each.key] if isinstance(each, Take) else each for name, each in pair.takes.items()
    }
    back = pair.backward(**taken) if pair.backward else tuple(rest)

    after = [seen(recorder, path, each) for path, each in arrays_in(pair.owner, "self")]
    changed = [each for each in after if not is_equal(each, before.get(each.name))]
    names = [each.name for each in held]
    weights = [name for name in names if not says_gradient(name)]
    returned = [seen(recorder, *each) for each in arrays_in(_by_name(back, pair.returns, len(inputs)))]
    beside_gradients = [each for each in held if each.name in weights and each.values.any()]  # as in `(W, dW)`
    returned = [each for each in returned if not any(is_equal(each, other) for other in beside_gradients)]
    if not returned and not changed:
        raise Unwritten("Its backward pass returns no gradient, and keeps none.")
    return Trial(
        recorder.tape,
        [*inputs, *held],
        outputs,
        seeds_before,
        returned,
        kept=[each for each in changed if not (each.name in weights and before[each.name].values.any())],
        stepped=[each for each in changed if each.name in weights],
        parameters=[*names, *(each.name for each in inputs if is_like(PARAMETER, each.name) and len(inputs) > 1)],
        is_loss=pair.is_loss,
        code=lines_of(pair.backward or pair.forward) if recorder.open else [],
    )


def _traced_parameters(recorder: Recorder, pair: Pair, random: np.random.Generator) -> list[Seen]:
    """Trace the arrays that an object holds. All are redrawn, but for sums and moments that start at 0."""
    copies: dict[int, tuple[Any, Any]] = {}  # by the id of the original, which is kept alive
    found = []

    def traced(path: str, array: Any) -> Any:
        if not (is_real(array) and np.size(array) and (isinstance(array, np.ndarray) or _is_trained(path, pair))):
            return array
        if id(array) not in copies:
            is_redrawn = not says_gradient(path.rpartition(".")[2]) and (np.any(array) or is_like(PARAMETER, path))
            is_redrawn = is_redrawn and "grad" not in path
            new = drawn(random, np.shape(array), is_positive=bool(np.all(array > 0))) / 2 if is_redrawn else array + 0
            copies[id(array)] = array, source(recorder, new)
            found.append(seen(recorder, path, copies[id(array)][1]))
        return copies[id(array)][1]

    replaced(pair.owner, traced, "self")
    return found


def _is_trained(path: str, pair: Pair) -> bool:
    """Of a single number, such as a slope: whether it is a parameter, and no mere setting."""
    code = getattr(pair.backward and inspect.unwrap(pair.backward), "__code__", None)
    stored = (
        [f"self.{each.argval}" for each in dis.get_instructions(code) if each.opname == "STORE_ATTR"] if code else []
    )
    is_written = any(each == path or names_gradient_of(each, path) for each in stored)
    return is_written or is_like(r"w|b|bias|weight|gamma", path)


def _by_name(back: Any, names: Sequence[str], inputs: int) -> dict[str, Any]:
    """For a single input, a list is one gradient that is written without NumPy."""
    is_several = isinstance(back, tuple) or (type(back) is list and inputs > 1)
    items = list(back) if is_several else [back]
    if len(names) != len(items) or len(set(names)) < len(names):
        names = [""] * len(items)
    arrays = [np.array(plain(each)) if type(each) is list and not is_several else each for each in items]
    return {name or f"result {i + 1}": each for i, (name, each) in enumerate(zip(names, arrays, strict=True))}


def traced_inputs(recorder: Recorder, arguments: dict[str, Any]) -> list[Seen]:
    """Trace each array of floats among the arguments, in place."""
    replaced(arguments, lambda _, value: source(recorder, value) if isinstance(value, np.ndarray) else value)
    return [seen(recorder, path, each) for path, each in arrays_in(arguments) if isinstance(each, Traced)]
