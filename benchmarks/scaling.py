"""Show that cost_and_gradient takes time in step with m, in memory that does not grow."""

import timeit
import tracemalloc
from functools import partial

import numpy as np

import manualbp as mb
from manualbp import memory

net, rng = mb.Network.random([20, 64, 64, 3], seed=0), np.random.default_rng(0)
X, labels = rng.random((1_000_000, 20)), rng.integers(3, size=1_000_000)
first = None
print("| rows | time per row, against 10,000 rows | memory beyond the inputs |\n|---|---|---|")
for m in (10_000, 100_000, 1_000_000):
    run = partial(mb.cost_and_gradient, net, X[:m], labels[:m], 1.0)
    per_row = min(timeit.repeat(run, number=1_000_000 // m, repeat=3))
    first = first or per_row
    memory._idle.clear()  # or the working memory that the last call kept would go uncounted
    tracemalloc.start()  # NumPy reports its arrays to it
    run()
    print(f"| {m:,} | {per_row / first:.2f}× | {tracemalloc.get_traced_memory()[1] / 2**20:.1f} MB |")
    tracemalloc.stop()
