"""Whether two runs take the same steps. Each is given as a list of steps, and a step as a list of arrays."""

from collections.abc import Sequence

import numpy as np

from benchmarks.mutation.running import Arrays, sizes

TOLERANCE = 1e-3  # relative, in each array at each step
ROUNDING = 1e-14  # a step is a difference of weights near 1
MOST_DECAY = 0.99  # a step that takes away all of the weights overwrites them


def close(ours: np.ndarray, theirs: np.ndarray, tolerance: float = TOLERANCE) -> bool:
    return bool(np.linalg.norm(ours - theirs) <= tolerance * np.linalg.norm(ours) + ROUNDING)


def identical(ours: Sequence[Arrays], theirs: Sequence[Arrays]) -> bool:
    """To rounding, with no factor."""
    pairs = (pair for step in zip(ours, theirs, strict=True) for pair in zip(*step, strict=True))
    return all(close(a, b, 1e-9) for a, b in pairs)


def proportional(ours: Sequence[Arrays], theirs: Sequence[Arrays]) -> bool:
    """Up to one positive factor for all arrays. It may vary from step to step, as a rate does under a schedule.

    A warm-up starts from a rate of 0, so the first step may be left out.
    """
    if not _comparable(ours, theirs):
        return False
    start = len(theirs) > 1 and not np.concatenate(theirs[0]).any()
    for our_step, their_step in zip(ours[start:], theirs[start:], strict=True):
        a, b = np.concatenate(our_step), np.concatenate(their_step)
        factor = a @ b / (a @ a) if a.any() else 1.0
        if not (factor > 0 and all(close(factor * x, y) for x, y in zip(our_step, their_step, strict=True))):
            return False
    return True


def proportional_but_for_decay(
    ours: Sequence[Arrays], theirs: Sequence[Arrays], weights: Sequence[Arrays], limit: float = np.inf
) -> bool:
    """Each array of theirs may also hold a fixed multiple of its own weights, of a size under the limit."""
    if not _comparable(ours, theirs):
        return False
    count, arrays = len(ours), len(ours[0])
    rows = []
    for t, k in np.ndindex(count, arrays):
        row = np.zeros((ours[t][k].size, count + arrays))  # a factor for each step, then a decay for each array
        row[:, t], row[:, count + k] = ours[t][k], weights[t][k]
        rows.append(row)
    wanted = np.concatenate([array for step in theirs for array in step])
    decays = np.linalg.lstsq(np.vstack(rows), wanted)[0][count:]
    rest = [[theirs[t][k] - decays[k] * weights[t][k] for k in range(arrays)] for t in range(count)]
    return bool(np.all(np.abs(decays) < limit)) and proportional(ours, rest)


def _comparable(ours: Sequence[Arrays], theirs: Sequence[Arrays]) -> bool:
    same_sizes = list(map(sizes, ours)) == list(map(sizes, theirs))
    return same_sizes and all(np.all(np.abs(array) < 1e100) for step in theirs for array in step)
