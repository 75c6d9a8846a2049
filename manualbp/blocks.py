"""Run a pass over blocks of rows and add up, so that memory does not grow with m and the work stays in cache."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import zip_longest

from manualbp.activations import Activation
from manualbp.arrays import Array
from manualbp.data import Data
from manualbp.memory import Memory, workspace
from manualbp.network import Network
from manualbp.threads import MAX_THREADS, borrowed_from_blas, in_background

BLOCK_ROWS = 3000  # not a power of two, at which the rows of z would all compete for the same few lines of cache
ROWS_FOR_A_THREAD = 500  # with fewer, BLAS's own threads do better
WORTH_A_THREAD = 6_000_000  # rows × weights; below it, threads lose more in waiting for the GIL than they save
STRIP_BYTES = 2**18  # three strips fit in a core's own cache

Sums = tuple[float, list[Array]]  # the summed loss, and Δ for each layer
Work = Callable[[Data, Memory], Sums]


def blocks(m: int) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, m, BLOCK_ROWS)]


def threads_wanted(net: Network, m: int) -> int:
    if m < 2 * ROWS_FOR_A_THREAD:
        return 1
    if any(isinstance(unit, Activation) for unit in net.activations):  # a user's code may not be thread-safe
        return 1
    worth = m * sum(theta.size for theta in net.thetas) // WORTH_A_THREAD
    return max(1, min(MAX_THREADS, m // ROWS_FOR_A_THREAD, worth))


def add_up(work: Work, net: Network, data: Data) -> Sums:
    """The total of `work` over the data.

    A thread for each share of the rows beats BLAS's threads, which sit idle between the matrix products.
    """
    m = len(data.X)
    wanted = threads_wanted(net, m)
    if wanted == 1:
        return _by_block(work, net, data)
    with borrowed_from_blas(wanted) as n:
        first, *others = (data[i * m // n : (i + 1) * m // n] for i in range(n))
        rest = in_background(lambda share: _by_block(work, net, share), others)
        return reduce(_add, rest, _by_block(work, net, first))


def _by_block(work: Work, net: Network, data: Data) -> Sums:
    m = len(data.X)
    if m > BLOCK_ROWS:
        return reduce(_add, (_by_block(work, net, data[rows]) for rows in blocks(m)))
    with workspace(net.sizes, m) as memory:
        return work(data, memory)


def _add(total: Sums, more: Sums) -> Sums:
    (loss, Deltas), (more_loss, more_Deltas) = total, more
    for Delta, more_Delta in zip(Deltas, more_Deltas, strict=True):
        Delta += more_Delta
    return loss + more_loss, Deltas


def strips(thetas: tuple[Array, ...], Deltas: list[Array]) -> Iterator[tuple[Array, Array | None]]:
    """Each Θ beside its Δ. Large ones come a few rows at a time, which stay in cache from one operation to the next."""
    for theta, Delta in zip_longest(thetas, Deltas):
        if theta.nbytes <= STRIP_BYTES:
            yield theta, Delta
        else:
            rows = math.ceil(STRIP_BYTES / theta[0].nbytes)
            for start in range(0, len(theta), rows):
                yield theta[start : start + rows], None if Delta is None else Delta[start : start + rows]
