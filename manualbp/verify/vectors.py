"""Test vectors: a few cases with JAX's values and a tolerance for each, for a CI that has no Python."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from manualbp.network import theta_shapes
from manualbp.verify.bound import tolerances
from manualbp.verify.case import Case
from manualbp.verify.oracle import Values, oracle
from manualbp.verify.pins import Pins
from manualbp.verify.probes import Net, Shape, probe

MAX_WEIGHTS = 50_000  # so that verify can read the file back
GRID = 1024  # inputs are multiples of its inverse, so they are short, and exact in float32

# Sizes, m, λ and the kind of network. The sigmoid ones with cross-entropy stand alone, for code that knows no other.
PLAN = [
    ((2, 6, 4), 8, 0.0, Net()),
    ((6, 4, 2), 8, 3.0, Net()),
    ((3, 2, 5, 4), 7, 0.75, Net()),
    ((3, 3, 3, 3), 5, 2.0, Net()),  # a missing transpose runs only on square layers
    ((2, 3, 1), 1, 1.0, Net()),
    ((3, 1), 5, 1.0, Net()),
    ((4, 2, 3), 6, 1.5, Net("tanh", "softmax")),
    ((2, 5, 4, 3), 7, 0.5, Net("relu", "softmax")),
    ((4, 3, 2), 6, 1.5, Net("sigmoid", "sigmoid", "squared_error")),
    ((3, 5, 2), 7, 0.5, Net("tanh", "linear", "squared_error")),
]


def vectors(pins: Pins, seed: int, dtype: str) -> str:
    """A JSON list, with one vector on each line."""
    if pins.sizes and sum(a * b for a, b in theta_shapes(pins.sizes)) > MAX_WEIGHTS:
        raise ValueError(f"These sizes are over the limit of {MAX_WEIGHTS:,} weights for vectors. Use smaller ones.")
    lines = []
    for number, (sizes, m, lam, net) in enumerate(PLAN):
        inputs, *hidden, outputs = pins.sizes or sizes
        if outputs > 1 or pins.over(net).output != "softmax":
            shape = Shape((len(hidden) + 1,), inputs, tuple(hidden), outputs, m)
            case = probe(shape, pins.over(net), number, seed)
            *thetas, X = (np.round(array * GRID) / GRID + 0 for array in (*case.thetas, case.X))
            lines.append(json.dumps(_vector(replace(case, thetas=thetas, X=X, lam=lam, dtype=dtype))))
    return "[\n" + ",\n".join(lines) + "\n]\n"


def _vector(case: Case) -> dict[str, Any]:
    exact = oracle(case)
    tolerance = _listed(tolerances(case, exact), np.vectorize(lambda x: float(f"{x:.2e}")))
    return case.to_dict() | {"dtype": case.dtype, "expected": _listed(exact, np.asarray), "tolerance": tolerance}


def _listed(values: Values, convert: Callable[[Any], Any]) -> dict[str, Any]:
    layers = {key: [convert(layer).tolist() for layer in value] for key, value in vars(values).items() if key != "cost"}
    return {"cost": convert(values.cost).tolist(), **layers}
