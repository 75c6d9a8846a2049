"""A case: a network, its data and λ. It is the one format for counterexamples, test vectors and lessons."""

import difflib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from manualbp import activations
from manualbp.arrays import Array, require_finite
from manualbp.data import check_data, check_lambda
from manualbp.network import Network

REQUIRED = ("thetas", "X", "Y")
KEYS = (*REQUIRED, "lam", "hidden", "output", "loss", "sample_weight", "dtype")
SYNONYMS = {
    **dict.fromkeys(["lambda", "lambda_", "lamda", "lmbda", "lambd", "λ", "reg", "regularization"], "lam"),
    **dict.fromkeys(["activation", "activations", "hidden_activation"], "hidden"),
    "output_activation": "output",
    "loss_function": "loss",
    "weights": "sample_weight",
}
SQUARED_ERROR = ("squared_error", "mean_squared_error", "mse", "quadratic")  # as people name it


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """Checked as it is made. Afterwards the arrays are read-only and of `dtype`, and Y is an (m, K) matrix."""

    thetas: Sequence[Array]
    X: Array
    Y: Array
    lam: float = 0.0
    hidden: Any = "sigmoid"  # a name, {"sigmoid": slope}, or a list of those
    output: Any = "sigmoid"
    loss: str = "cross_entropy"
    sample_weight: Array | None = None
    dtype: str = "float64"

    def __post_init__(self) -> None:
        if self.dtype not in ("float64", "float32"):
            raise ValueError(f"dtype is {self.dtype!r:.40}; expected 'float64' or 'float32'.")
        net = Network(self.thetas, self.hidden, self.output, self.loss)
        data = check_data(net, self.X, self.Y, self.sample_weight)
        # The oracle is given this Y, so class numbers are made one-hot here, and not by the code that it is to judge.
        Y = data.Y if data.Y.ndim == 2 else np.asarray(self.Y).reshape(-1, 1) == np.arange(net.sizes[-1])
        vars(self).update(
            thetas=tuple(self._frozen(theta, f"thetas[{l}]") for l, theta in enumerate(net.thetas)),
            X=self._frozen(data.X, "X"),
            Y=self._frozen(Y, "Y"),
            lam=check_lambda(self.lam),
            hidden=activations.to_json(net.hidden),
            output=activations.to_json(net.output),
            sample_weight=None if data.weights is None else self._frozen(data.weights, "sample_weight"),
        )

    def _frozen(self, array: Array, name: str) -> Array:
        with np.errstate(over="ignore"):
            copy = np.array(array, self.dtype, order="C")
        require_finite(copy, name)
        copy.flags.writeable = False
        return copy

    @cached_property
    def network(self) -> Network:
        return Network(self.thetas, self.hidden, self.output, self.loss)

    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.X.shape[1], *map(len, self.thetas))

    @classmethod
    def from_dict(cls, fields: object) -> Self:
        """The case in a parsed JSON object. Other keys are notes, unless one looks like a slip for a real key."""
        if not isinstance(fields, dict):
            raise ValueError(f"Found {fields!r:.40}; expected a case: an object with the keys {', '.join(REQUIRED)}.")
        for key in fields:
            if meant := _slip(key, fields):
                raise ValueError(f'The key {key!r} looks like a slip for "{meant}". Rename it, or remove it.')
        for key in REQUIRED:
            if key not in fields:
                raise ValueError(f'The key "{key}" is missing; a case needs {", ".join(REQUIRED)}.')
        _check_notes(fields)
        return cls(**{key: fields[key] for key in KEYS if key in fields})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.from_dict(json.loads(text))

    def to_dict(self) -> dict[str, Any]:
        fields = {"thetas": [theta.tolist() for theta in self.thetas], "X": self.X.tolist(), "Y": self.Y.tolist()}
        fields |= {key: getattr(self, key) for key in ("lam", "hidden", "output", "loss")}
        if self.sample_weight is not None:
            fields["sample_weight"] = self.sample_weight.tolist()
        return fields if self.dtype == "float64" else fields | {"dtype": self.dtype}

    def to_json(self) -> str:
        """One line, from which every number reads back exactly."""
        return json.dumps(self.to_dict())

    def __repr__(self) -> str:
        return f"Case.from_json({self.to_json()!r})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # Hypothesis would print the fields, with their digits cut short


def _slip(key: str, fields: dict[str, Any]) -> str | None:
    """The real key that `key` was probably meant to be. A key that only resembles one in use is a note."""
    if key in KEYS or key == "expected":
        return None
    known = {name.lower(): name for name in (*KEYS, "expected")} | SYNONYMS
    close = difflib.get_close_matches(key.strip().lower(), known, n=1, cutoff=0.75)
    if not close:
        return None
    meant = known[close[0]]
    if key.lower() == "weights" and "thetas" not in fields:
        return "thetas"
    return meant if close[0] == key.strip().lower() or meant not in fields else None


def _check_notes(fields: dict[str, Any]) -> None:
    """Refuse a note that names a loss or an activation, where the case would go on with the default instead."""
    has_hidden_layer = isinstance(fields["thetas"], list | tuple) and len(fields["thetas"]) > 1
    harmless = ("sigmoid", "softmax", fields.get("output"))  # the default, or a word about the output
    for key, value in fields.items():
        if key in KEYS or not isinstance(value, str):
            continue
        named = re.sub(r"[\s-]+", "_", value.strip().lower())
        if named in SQUARED_ERROR:
            meant, named = "loss", "squared_error"
        elif has_hidden_layer and named in activations.NAMED and named not in harmless:
            meant = "hidden"
        else:
            continue
        if meant not in fields:
            default = getattr(Case, meant)
            raise ValueError(
                f'The key {key!r:.40} looks like a slip for "{meant}": it says {value.strip()!r:.40}, and the case '
                f'would use {default}. Write "{meant}": "{named}", or "{meant}": "{default}" to keep it as a note.'
            )
