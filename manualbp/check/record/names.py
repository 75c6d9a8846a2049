"""What the user calls each array of weights, where one line steps them all: `params["Wq"]`, or `layers[2].W`."""

import re
from collections import defaultdict
from itertools import islice
from types import FrameType

import numpy as np

from manualbp.check.record.tape import REDRAWN, Tape
from manualbp.check.source.reachable import Reached, reachable

MAX_VALUES = 3000  # that are looked at


def names_of_weights(tape: Tape, frames: list[FrameType]) -> dict[int, str]:
    """By the node that each now holds. A loop's variable is no name, since it stands for each in turn."""
    headers = re.findall(r"\bfor\b(.+?)\bin\b", "\n".join(tape.sources.values()))
    passing = {name for each in headers for name in re.findall(r"\w+", each)}
    found: dict[int, list[Reached]] = defaultdict(list)
    for each in islice(reachable(frames), MAX_VALUES):
        is_ours = type(each.value).__module__.startswith(str(__package__))
        ids = getattr(each.value, "ids", None) if is_ours else None
        if type(ids) is np.ndarray and ids.size and each.path[1] not in passing:
            node = tape.owner(int(ids.flat[0]))
            if tape.nodes[node].name == REDRAWN and ids.size == tape.nodes[node].size:
                found[node].append(each)
    return {node: min(names, key=_obscurity).text for node, names in found.items()}


def _obscurity(name: Reached) -> tuple[bool, int, int]:
    """A word is better than a number at the end, and an outer function's name than an inner one's."""
    return type(name.path[-1]) is not str, -name.path[0], len(name.text)
