"""Run a pass over blocks of rows and add up, so that memory does not grow with m and the work stays in cache."""

from collections.abc import Callable, Iterator
from itertools import chain

from manualbp.activations import Activation
from manualbp.arrays import Array
from manualbp.data import Data
from manualbp.memory import FRESH, Memory, workspace
from manualbp.network import Network
from manualbp.threads import MAX_THREADS, borrowed_from_blas, in_background

BLOCK_ROWS = 3000  # not a power of two, at which the rows of z would all compete for the same few lines of cache
ROWS_FOR_A_THREAD = 500  # with fewer, BLAS's own threads do better
WORTH_A_THREAD = 6_000_000  # rows × weights; below it, threads lose more in waiting for the GIL than they save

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


def add_up(work: Work, net: Network, data: Data, memory: Memory) -> Sums:
    """The total of `work` over the data, held in `memory`.

    A thread for each share of the rows beats BLAS's threads, which sit idle between the matrix products.
    """
    m = len(data)
    wanted = threads_wanted(net, m)
    if wanted == 1:
        return work(data, memory) if m <= BLOCK_ROWS else _total(_by_block(work, net, data), memory)
    with borrowed_from_blas(wanted) as n:
        first, *others = (data[i * m // n : (i + 1) * m // n] for i in range(n))
        rest = in_background(lambda share: _total(_by_block(work, net, share), FRESH), others)
        return _total(chain(_by_block(work, net, first), rest), memory)


def _by_block(work: Work, net: Network, data: Data) -> Iterator[Sums]:
    """Each is good only until the next is asked for, which uses its memory again."""
    for rows in blocks(len(data)):
        with workspace(net.sizes, len(data)) as memory:
            yield work(data[rows], memory)


def _total(parts: Iterator[Sums], memory: Memory) -> Sums:
    loss, first = next(parts)
    Deltas = [memory.copy(Delta, Delta.dtype) for Delta in first]
    for more_loss, more_Deltas in parts:
        loss += more_loss
        for Delta, more in zip(Deltas, more_Deltas, strict=True):
            Delta += more
    return loss, Deltas
