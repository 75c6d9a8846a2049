"""Run a script that does not train. It shows how the layers are called, and it may compute a gradient of its own."""

import ast
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from manualbp.check.layers.guessing import CLASSES
from manualbp.check.layers.names import LOSS, PARAMETER, is_like, names_gradient_of
from manualbp.check.layers.trial import Seen, Trial, arrays_in, seen
from manualbp.check.record.pacing import Enough
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.rewrite import install_hooks, rewritten
from manualbp.check.record.traced import Traced, plain
from manualbp.check.source.code import is_users_function
from manualbp.check.source.files import Chunk

MAX_ENTRIES = 2000  # of an argument whose shape is taken over
Calls = dict[str, dict[str, Any]]


def run_script(
    chunks: Sequence[Chunk], namespace: dict[str, Any], recorder: Recorder, around: Callable[[Any, Any], Any]
) -> tuple[Calls, Trial | None]:
    """The arguments of the first call of each function, with a shape for each array; and the script's gradient."""
    calls: Calls = {}
    install_hooks(recorder, lambda function, call: _noting(calls, function, around(function, call)))
    namespace["__name__"], recorder.open = "__main__", True
    states: list[dict[str, Seen]] = []
    for label, statement in [(each.label, s) for each in chunks if not each.writes for s in _top(each.statements)]:
        try:
            exec(compile(ast.Module([rewritten(statement)], []), label, "exec", dont_inherit=True), namespace)
        except (Exception, SystemExit, Enough):
            return calls, None
        arrays = arrays_in({name: each for name, each in namespace.items() if not name.startswith("__")}, depth=2)
        states.append({path: seen(recorder, path, each) for path, each in arrays if isinstance(each, Traced)})
    return calls, _own_gradient(recorder, states)


def _top(statements: Sequence[ast.stmt]) -> list[ast.stmt]:
    """With what stands under `if __name__ == "__main__"`."""
    inner = [s.body if isinstance(s, ast.If) and "__main__" in ast.unparse(s.test) else [s] for s in statements]
    return [statement for each in inner for statement in each]


def _noting(calls: Calls, function: Any, call: Any) -> Any:
    inner = getattr(function, "__init__" if isinstance(function, type) else "__func__", function)
    if not is_users_function(inner) or inner.__qualname__ in calls:
        return call

    def noted(*args: Any, **kwargs: Any) -> Any:
        with suppress(TypeError):  # the call itself will say what does not fit
            given = plain(dict(inspect.signature(function).bind(*args, **kwargs).arguments))
            given |= {f"{name}.{k}": v for name, each in given.items() if type(each) is dict for k, v in each.items()}
            shapes = {name: each.shape for name, each in given.items() if isinstance(each, np.ndarray)}
            options = {name: each for name, each in given.items() if type(each) in (int, float, str, bool)}
            arrays = [each for each in given.values() if isinstance(each, np.ndarray) and each.ndim == 2]
            one_hot = [axis for axis in (-1, 0) for each in arrays if np.all((each == 1).sum(axis) == 1)]
            options |= {CLASSES: one_hot[0]} if one_hot else {}
            is_small = all(np.prod(shape) <= MAX_ENTRIES for shape in shapes.values())
            calls[inner.__qualname__] = shapes | options if is_small else {}
        return call(*args, **kwargs)

    return noted


def _own_gradient(recorder: Recorder, states: list[dict[str, Seen]]) -> Trial | None:
    """The first loss, the arrays as they were then, and the last value of each name that says it is their gradient."""
    losses = ((state, each) for state in states for each in state.values() if is_like(LOSS, each.name))
    state, loss = next((each for each in losses if each[1].values.size == 1), ({}, None))
    if loss is None:
        return None
    tape = recorder.tape

    def made_from(array: Seen) -> set[int]:
        return tape.ancestors(set(tape.operand(array.ids).nodes))

    forward = made_from(loss)
    computed = {node for node in forward if tape.nodes[node].operands}
    named = [(a, g) for a in state.values() for g in states[-1].values() if names_gradient_of(g.name, a.name)]
    pairs = [(a, g) for a, g in named if made_from(a) < forward and made_from(g) & (computed - made_from(a))]
    # An error on the way, such as dZ, may leave its 1/m for later. So only what nothing else leads to is judged.
    first = [(a, g) for a, g in pairs if not any(made_from(other) < made_from(a) for other, _ in pairs)]
    judged = {array.name for array, _ in pairs}
    if not first or any(is_like(PARAMETER, array.name) and array.name not in judged for array, _ in named):
        return None
    inputs, gradients = map(list, zip(*first, strict=True))
    names = [each.name for each in inputs]
    return Trial(tape, inputs, [loss], [], kept=gradients, parameters=names, tried="its own values", is_loss=True)
