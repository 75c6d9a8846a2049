"""The values that a test vector expects, and their tolerances."""

import difflib
from dataclasses import replace
from typing import Any

import numpy as np

from manualbp.arrays import Array, real_array, require_finite
from manualbp.verify.oracle import Values


def read_values(fields: dict[str, Any], key: str, otherwise: Values) -> Values:
    """What the object under `key` gives, and `otherwise` for what it leaves out."""
    given, names = fields.get(key, {}), list(vars(otherwise))
    if not isinstance(given, dict) or (key in fields and given.keys().isdisjoint(names)):
        raise ValueError(f'"{key}" is {given!r:.40}; expected an object with any of the keys {", ".join(names)}.')
    found: dict[str, Any] = {}
    for name, value in given.items():
        label = f"{key}.{name}"
        if name == "cost":
            found[name] = float(_shaped(value, (), label))
        elif name in names:
            layers = getattr(otherwise, name)
            if not isinstance(value, list) or len(value) != len(layers):
                raise ValueError(f"{label} is {value!r:.40}; expected a list of {len(layers)} matrices, one a layer.")
            found[name] = [_shaped(value[l], layer.shape, f"{label}[{l}]") for l, layer in enumerate(layers)]
        elif meant := difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.7):
            raise ValueError(f'The key {label!r} looks like a slip for "{meant[0]}". Rename it, or remove it.')
    if key == "tolerance" and any(np.min(x) < 0 for name, v in found.items() for x in ([v] if name == "cost" else v)):
        raise ValueError("A tolerance is negative; expected 0 or more.")
    return replace(otherwise, **found)


def _shaped(value: Any, shape: tuple[int, ...], label: str) -> Array:
    array = real_array(value, label).astype(float)
    require_finite(array, label)
    if array.shape != shape:
        raise ValueError(f"{label} has shape {array.shape}; expected {shape}.")
    return array
