"""NaN in the data. It leaves the judge nothing to compare, so it is looked for first."""

from collections.abc import Sequence

import numpy as np

from manualbp.check.compare.fault import frames, variable
from manualbp.check.learning.places import place_of
from manualbp.check.record.tape import Tape
from manualbp.check.report.contents import Hindrance
from manualbp.check.report.place import Place


def nan_in_data(tape: Tape) -> Hindrance | None:
    """The first table of data that holds a NaN, and that a weight's update is computed from."""
    updates = [index for index, node in enumerate(tape.nodes) if node.site in tape.updates and node.operands]
    spoilt = next((index for index in updates if _has_nan(tape, index)), None)
    if spoilt is None:
        return None
    first = min(index for index in tape.ancestors({spoilt}) if _has_nan(tape, index))
    node = tape.nodes[first]
    if node.value is None or (node.operands and sum(each.site == node.site for each in tape.nodes) > 1):
        return None  # the network made it, in a line that every step runs
    at = np.argwhere(np.isnan(node.value).reshape(node.shape or 1))
    return gap(variable(frames(tape, first), "The data"), at[0].tolist(), len(at), place_of(tape, first))


def gap(name: str, first: Sequence[int], count: int, place: Place | None) -> Hindrance:
    where = ", ".join(f"{axis} {index}" for axis, index in zip(("row", "column"), first, strict=False))
    others = f", and {count - 1:,} more" * (count > 1)
    message = f"{name} has a NaN in {where} (counted from 0){others}. That makes the weights NaN."
    return Hindrance("nan-in-data", message, place)


def _has_nan(tape: Tape, index: int) -> bool:
    value = tape.nodes[index].value
    return value is not None and bool(np.isnan(value).any())
