"""Test vectors as a C header, which C++ takes too."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from manualbp.activations import built_in
from manualbp.verify.case import Case

BANNER = "/* Test vectors for backpropagation, written by `manualbp vectors`. The expected values are JAX's. */"
LAYER_VALUES = ("gradients", "z", "a", "delta")

DECLARATIONS = """
/* Every matrix is stored by rows. An entry passes if |yours - expected| <= its tolerance. */
typedef struct {
    const double *expected, *tolerance;
} manualbp_values;

typedef struct {
    int inputs, units;
    const char *activation;      /* such as "sigmoid" or "softmax" */
    double slope;                /* of "sigmoid" or "leaky_relu", and otherwise 0 */
    const manualbp_real *theta;  /* units x (inputs + 1); column 0 is the bias */
    manualbp_values gradient;    /* of the cost, shaped like theta */
    manualbp_values z, a, delta; /* m x units; delta is of one example's loss, without 1/m */
} manualbp_layer;

typedef struct {
    int depth, m;               /* how many layers and examples */
    const manualbp_layer *layers;
    const char *loss;           /* "cross_entropy", or "squared_error", which has a factor 1/2 */
    double lam;                 /* the cost is the mean loss + lam/2m * the squares of all weights but the biases */
    const manualbp_real *X, *Y; /* m x inputs and m x outputs */
    manualbp_values cost;       /* one entry */
} manualbp_vector;

/* Whether yours passes as this entry of the values. NaN never does. */
static inline int manualbp_passes(manualbp_values values, int entry, double yours) {
    double error = yours - values.expected[entry];
    return error <= values.tolerance[entry] && -error <= values.tolerance[entry];
}
"""


def as_header(vectors: Sequence[dict[str, Any]]) -> str:
    real = "float" if vectors[0]["dtype"] == "float32" else "double"
    lines = [BANNER, "#ifndef MANUALBP_VECTORS_H", "#define MANUALBP_VECTORS_H", ""]
    lines += [f"typedef {real} manualbp_real;", DECLARATIONS]
    entries = [_vector(lines, f"manualbp_{number}", vector) for number, vector in enumerate(vectors)]
    lines.append(f"#define MANUALBP_VECTOR_COUNT {len(vectors)}")
    _table(lines, "manualbp_vector", "manualbp_vectors", entries)
    return "\n".join([*lines, "#endif", ""])


# Each of these adds the definitions that it needs to `lines`, and returns the C expression for its value.


def _vector(lines: list[str], name: str, vector: dict[str, Any]) -> str:
    case, expected, tolerance = Case.from_dict(vector), vector["expected"], vector["tolerance"]
    layers = []
    for l, (theta, unit) in enumerate(zip(case.thetas, map(built_in, case.network.activations), strict=True)):
        weights = _array(lines, "manualbp_real", f"{name}_theta{l}", theta)
        values = [_values(lines, f"{name}_{key}{l}", expected[key][l], tolerance[key][l]) for key in LAYER_VALUES]
        slope = getattr(unit, "slope", 0)
        layers.append(_struct(case.sizes[l], case.sizes[l + 1], f'"{unit.name}"', slope, weights, *values))
    X, Y = (_array(lines, "manualbp_real", f"{name}_{key}", vector[key]) for key in "XY")
    cost = _values(lines, f"{name}_cost", expected["cost"], tolerance["cost"])
    table = _table(lines, "manualbp_layer", f"{name}_layers", layers)
    return _struct(len(layers), len(case.X), table, f'"{case.loss}"', case.lam, X, Y, cost)


def _values(lines: list[str], name: str, expected: Any, tolerance: Any) -> str:
    return _struct(_array(lines, "double", name, expected), _array(lines, "double", f"{name}_tolerance", tolerance))


def _array(lines: list[str], c_type: str, name: str, numbers: Any) -> str:
    listed = ", ".join(map(repr, np.ravel(numbers).tolist()))
    text = f"static const {c_type} {name}[] = {{{listed}}};"
    lines += textwrap.wrap(text, 120, subsequent_indent="    ", break_on_hyphens=False)
    return name


def _table(lines: list[str], c_type: str, name: str, entries: Sequence[str]) -> str:
    lines += [f"static const {c_type} {name}[] = {{", *(f"    {entry}," for entry in entries), "};", ""]
    return name


def _struct(*members: object) -> str:
    return "{" + ", ".join(map(str, members)) + "}"
