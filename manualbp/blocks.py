"""Run a pass over blocks of rows and add up, so that memory does not grow with m and the work stays in cache."""

from collections.abc import Callable, Iterable

from manualbp.activations import Activation
from manualbp.arrays import Array
from manualbp.data import Data
from manualbp.network import Network
from manualbp.threads import borrowed_from_blas

BLOCK_ROWS = 1024
WORTH_A_THREAD = 10_000_000  # rows × weights; below it, starting a thread takes longer than it saves
MAX_THREADS = 8  # each holds one block in memory

Sums = tuple[float, list[Array]]  # the summed loss, and Δ for each layer


def blocks(m: int) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, m, BLOCK_ROWS)]


def threads_wanted(net: Network, m: int) -> int:
    worth = m * sum(theta.size for theta in net.thetas) // WORTH_A_THREAD
    if worth < 2 or any(isinstance(unit, Activation) for unit in net.activations):  # a user's may not be thread-safe
        return 1
    return min(MAX_THREADS, len(blocks(m)), worth)


def add_up(work: Callable[[Data], Sums], net: Network, data: Data) -> Sums:
    """A thread for each share of the rows beats BLAS's threads, which sit idle between the matrix products."""

    def over(share: Data) -> Sums:
        return _total(work(share[rows]) for rows in blocks(len(share)))

    m = len(data)
    wanted = threads_wanted(net, m)
    if wanted == 1:
        return over(data)
    from concurrent.futures import ThreadPoolExecutor  # slow to load, and a small job never needs it

    with borrowed_from_blas(wanted) as n, ThreadPoolExecutor(n) as pool:
        first, *others = (data[i * m // n : (i + 1) * m // n] for i in range(n))
        rest = pool.map(over, others)
        return _total([over(first), *rest])


def _total(parts: Iterable[Sums]) -> Sums:
    remaining = iter(parts)
    loss, Deltas = next(remaining)
    for more_loss, more_Deltas in remaining:
        loss += more_loss
        for Delta, more in zip(Deltas, more_Deltas, strict=True):
            Delta += more
    return loss, Deltas
