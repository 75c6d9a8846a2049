"""Run a pass over blocks of rows and add up, so that memory does not grow with m and the work stays in cache."""

from collections.abc import Callable

from manualbp.arrays import Array
from manualbp.data import Data

BLOCK_ROWS = 1024

Sums = tuple[float, list[Array]]  # the summed loss, and Δ for each layer


def blocks(m: int) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, m, BLOCK_ROWS)]


def add_up(work: Callable[[Data], Sums], data: Data) -> Sums:
    parts = (work(data[rows]) for rows in blocks(len(data)))
    loss, Deltas = next(parts)
    for more_loss, more_Deltas in parts:
        loss += more_loss
        for Delta, more in zip(Deltas, more_Deltas, strict=True):
            Delta += more
    return loss, Deltas
