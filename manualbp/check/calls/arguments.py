"""The value for each role."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from manualbp.arrays import Array
from manualbp.check.calls.forms import Form
from manualbp.check.calls.plans import Plan
from manualbp.check.calls.results import leaves
from manualbp.check.calls.roles import Role, Slot
from manualbp.check.record.traced import plain

# Large, so that an update loses no digits and one made too early shows; not ½, which would look like a known mistake.
STEP_SIZE = 0.375
BATCHES = 3  # in the whole set, so that its size is not mistaken for the batch's

Values = dict[Slot, Any]


@dataclass(frozen=True, eq=False)
class Inputs:
    thetas: Sequence[Array]
    X: Array
    Y: Array
    lam: float

    @classmethod
    def drawn(cls, rng: np.random.Generator, sizes: Sequence[int], m: int, lam: float) -> Self:
        thetas = [rng.normal(size=(units, n + 1)) / n**0.5 for n, units in pairwise(sizes)]
        labels = rng.permutation(np.arange(max(m, sizes[-1], 2)) % max(sizes[-1], 2))[:m]
        Y = labels[:, None].astype(float) if sizes[-1] == 1 else np.eye(sizes[-1])[labels]
        return cls(thetas, rng.normal(size=(m, sizes[0])), Y, lam)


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
