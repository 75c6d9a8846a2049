"""The value for each role, and a call that is made with them."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.record.traced import plain
from manualbp.check.standard.forms import Form
from manualbp.check.standard.plans import Call, Plan
from manualbp.check.standard.results import leaves
from manualbp.check.standard.roles import Role, Slot

# Large, so that an update loses no digits and one made too early shows; not ½, which would look like a known mistake.
STEP_SIZE = 0.375
BATCHES = 3  # in the whole set, so that its size is not mistaken for the batch's

Values = dict[Slot, Any]


class Misfit(Exception):
    """What the code asks for, holds or gives back is not what this form has."""

    def __init__(self, reason: str, *, has_returned: bool = False) -> None:
        super().__init__(reason)
        self.has_returned = has_returned


@dataclass(frozen=True, eq=False)
class Inputs:
    thetas: Sequence[Array]
    X: Array
    Y: Array
    lam: float


def values_for(plan: Plan, form: Form, inputs: Inputs) -> Values:
    """Fresh copies of everything."""
    weights, examples, X, Y = form.weights, form.examples, inputs.X, inputs.Y
    matrices, biases = weights.split(inputs.thetas)
    if weights.container in ("list", "arguments"):
        matrices = [examples.typed(matrix) for matrix in matrices]
    sizes = [X.shape[1], *map(len, inputs.thetas)]
    lam = inputs.lam * (BATCHES if Role.WHOLE_SET in plan.roles else 1)
    by_role = {
        Role.WEIGHTS: weights.pack(matrices, biases),
        Role.BIASES: biases,
        Role.SIZES: sizes,
        Role.INPUTS: sizes[0],
        Role.OUTPUTS: sizes[-1],
        Role.COUNT: len(X),
        Role.WHOLE_SET: len(X) * BATCHES,
        Role.LAMBDA: lam,
        Role.MAYBE_LAMBDA: lam,
        Role.RATE: STEP_SIZE,
        Role.EPOCHS: 1,
        Role.SWITCH: True,
        Role.KEEP: 1.0,
    }
    if Role.PAIRS in plan.roles:
        by_role[Role.PAIRS] = [(examples.inputs(x[None]), examples.targets(y[None])) for x, y in zip(X, Y, strict=True)]
    else:
        by_role |= {Role.X: examples.inputs(X), Role.Y: examples.targets(Y), Role.ONE_HOT: examples.one_hot(Y)}
    values = {Slot(role): value for role, value in by_role.items()}
    for role, each in ((Role.MATRIX, matrices), (Role.BIAS, biases), (Role.HIDDEN, sizes[1:-1])):
        values |= {Slot(role, number): value for number, value in enumerate(each)}
    return values


def from_forward(result: Any, output_size: int) -> Values:
    """The output is the last array of its size, and one that lies between 0 and 1 if there is such."""
    items = list(result) if isinstance(result, tuple) else [result]
    values = {Slot(Role.RESULT, number): item for number, item in enumerate(items)}
    values[Slot(Role.CACHE)] = next((item for item in items if isinstance(item, tuple | list | dict)), result)
    arrays = [item for item in items if isinstance(plain(item), np.ndarray)]
    for among in (arrays, [leaf.value for leaf in leaves(result)]):
        if outputs := [each for each in among if np.size(plain(each)) == output_size]:
            is_probability = [bool(0 <= np.min(plain(each)) <= np.max(plain(each)) <= 1) for each in outputs]
            values[Slot(Role.OUTPUT)] = max(zip(is_probability, range(len(outputs)), outputs, strict=True))[2]
            break
    return values


def called(function: Callable[..., Any], call: Call, values: Values, options: Mapping[str, Any] | None = None) -> Any:
    """`options` are for parameters of those names. They are passed to every function that has one."""
    signature, arguments = inspect.signature(function), {}
    for name, slot in call.slots.items():
        default = signature.parameters[name].default if name in signature.parameters else None
        if slot.role == Role.ACTIVATION:  # the same one forward and back, whatever their defaults
            arguments[name] = values.setdefault(slot, default if isinstance(default, str) else "relu")
        elif slot not in values:
            raise Misfit(f"There is no value for its parameter {name}.")
        else:
            is_listed = slot.role == Role.HIDDEN and isinstance(default, list | tuple)
            arguments[name] = [values[slot]] if is_listed else values[slot]
    arguments |= {name: value for name, value in (options or {}).items() if name in signature.parameters}
    starred = [arguments.pop(name) for name in list(arguments) if name.startswith("*")]
    bound = inspect.BoundArguments(signature, arguments)
    bound.apply_defaults()
    return function(*bound.args, *starred, **bound.kwargs)
