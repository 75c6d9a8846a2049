"""Test vectors: a few cases with JAX's values and a tolerance for each, for a CI that has no Python."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from manualbp.network import theta_shapes
from manualbp.verify.bound import tolerances
from manualbp.verify.case import Case
from manualbp.verify.files import read_cases
from manualbp.verify.header import BANNER, as_header
from manualbp.verify.oracle import Values, oracle
from manualbp.verify.pins import Pins
from manualbp.verify.probes import Net, Shape, probe
from manualbp.writing import check_destination, write_result

HEADERS = (".h", ".hh", ".hpp")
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


def vectors(pins: Pins, seed: int, dtype: str, penalty: bool = True) -> str:
    """A JSON list, with one vector on each line. Without `penalty`, λ is 0 in all of them."""
    return "[\n" + ",\n".join(map(json.dumps, _vectors(pins, seed, dtype, penalty))) + "\n]\n"


def write_vectors(path: Path, pins: Pins, seed: int, dtype: str, penalty: bool = True) -> None:
    """As a C header if the name says so, and otherwise as JSON."""
    check_destination(path, ".json")
    if path.is_file() and path.stat().st_size and not _holds_vectors(path):
        raise ValueError(f"{path} exists, and does not hold test vectors, so it was left alone. Choose another name.")
    if path.suffix.lower() in HEADERS:
        text = as_header(list(_vectors(pins, seed, dtype, penalty)))
    else:
        text = vectors(pins, seed, dtype, penalty)
    write_result(path, text, ".json")


def _holds_vectors(path: Path) -> bool:
    """Whether it has just what this command writes, so that no case or note of the user's is lost with it."""
    with path.open("rb") as file:
        if file.read(len(BANNER)) == BANNER.encode():
            return True
    try:
        found = read_cases(path)
    except ValueError:
        return False
    return all(fields.keys() == {*case.to_dict(), "dtype", "expected", "tolerance"} for case, fields in found)


def _vectors(pins: Pins, seed: int, dtype: str, penalty: bool) -> Iterator[dict[str, Any]]:
    if pins.sizes and sum(a * b for a, b in theta_shapes(pins.sizes)) > MAX_WEIGHTS:
        raise ValueError(f"These sizes are over the limit of {MAX_WEIGHTS:,} weights for vectors. Use smaller ones.")
    for number, (sizes, m, lam, net) in enumerate(PLAN):
        inputs, *hidden, outputs = pins.sizes or sizes
        if outputs > 1 or pins.over(net).output != "softmax":
            shape = Shape((len(hidden) + 1,), inputs, tuple(hidden), outputs, m)
            case = probe(shape, pins.over(net), number, seed)
            *thetas, X = (np.round(array * GRID) / GRID + 0 for array in (*case.thetas, case.X))
            yield _vector(replace(case, thetas=thetas, X=X, lam=lam if penalty else 0.0, dtype=dtype))


def _vector(case: Case) -> dict[str, Any]:
    exact = oracle(case)
    tolerance = _listed(tolerances(case, exact), np.vectorize(lambda x: float(f"{x:.2e}")))
    return case.to_dict() | {"dtype": case.dtype, "expected": _listed(exact, np.asarray), "tolerance": tolerance}


def _listed(values: Values, convert: Callable[[Any], Any]) -> dict[str, Any]:
    layers = {key: [convert(layer).tolist() for layer in value] for key, value in vars(values).items() if key != "cost"}
    return {"cost": convert(values.cost).tolist(), **layers}
