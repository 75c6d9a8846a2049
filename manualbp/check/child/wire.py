"""Messages between the checker and its child: one line of JSON each, with arrays in base64 to keep large ones quick."""

import base64
import dataclasses
import json
import pickle
from typing import Any

import numpy as np


def encode(message: Any) -> bytes:
    def plain(value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            return vars(value)
        return {"shape": value.shape, "float64": base64.b64encode(np.asarray(value, float).tobytes()).decode()}

    return json.dumps(message, default=plain).encode() + b"\n"


def decode(line: bytes) -> Any:
    def rich(fields: dict[str, Any]) -> Any:
        if fields.keys() != {"shape", "float64"}:
            return fields
        return np.frombuffer(base64.b64decode(fields["float64"])).reshape(fields["shape"])

    return json.loads(line, object_hook=rich)


def packed(value: object) -> str:
    """As a pickle, which only a child may unpack: the user's code could have written what the checker reads."""
    return base64.b64encode(pickle.dumps(value)).decode()


def unpacked(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))
