"""How long check takes from a cold start, as a multiple of starting JAX, and how much memory it needs.

python benchmarks/checking.py
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

EXAMPLES = Path(__file__).parents[1] / "examples"
LAYERS = Path(__file__).parents[1] / "tests/check/cases/layers/twenty_layers.py"  # meant to take under 15 s
CASES = Path(__file__).parents[1] / "tests/check/cases/learning"
LEARNERS = [EXAMPLES / "train.py", CASES / "xor_small_start.py", CASES / "online_sgd_lists.py"]
CHECK = "import sys; from manualbp.check import check; check(sys.argv[1], learning={})"
FULL_BATCH = """
import numpy as np
rng = np.random.default_rng(0)
X, Y = rng.random((60_000, 784)), np.eye(10)[rng.integers(10, size=60_000)]
W1, b1, W2, b2 = rng.normal(size=(784, 64)) / 28, np.zeros(64), rng.normal(size=(64, 10)) / 8, np.zeros(10)
for epoch in range(1000):
    hidden = np.maximum(X @ W1 + b1, 0)
    e = np.exp(hidden @ W2 + b2)
    p = e / e.sum(axis=1, keepdims=True)
    print(-np.sum(Y * np.log(p)) / len(X))
    top = (p - Y) / len(X)
    low = top @ W2.T * (hidden > 0)
    W2 -= 0.1 * hidden.T @ top
    b2 -= 0.1 * top.sum(axis=0)
    W1 -= 0.1 * (X.T @ low)
    b1 -= 0.1 * low.sum(axis=0)
"""


def measured(*arguments: object) -> tuple[float, float, float, str]:
    """Seconds, the most megabytes of the process and of any one below it, and the first word that it prints."""
    started, own, below = time.perf_counter(), 0, 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    while process.poll() is None:
        with suppress(psutil.Error):
            own = max(own, process.memory_info().rss)
            below = max([below, *(child.memory_info().rss for child in process.children(recursive=True))])
        time.sleep(0.05)
    return time.perf_counter() - started, own / 2**20, below / 2**20, process.stdout.read().partition(":")[0]


def cost_of_the_real_run(path: Path) -> list[float]:
    """A check's seconds, and its processor seconds with its children's, as multiples of those without the real run."""
    costs = []
    for learning in (True, False):
        started, used = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run([sys.executable, "-c", CHECK.format(learning), path], check=True)
        costs.append((time.perf_counter() - started, sum(os.times()[2:4]) - used))
    return [with_it / without for with_it, without in zip(*costs, strict=True)]


def main() -> None:
    jax = min(measured("-c", "import jax")[0] for _ in range(2))
    print("| File | Verdict | Seconds | × starting JAX | Checker, MB | Program, MB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        (large := Path(folder) / "full_batch.py").write_text(FULL_BATCH)
        for path in (EXAMPLES / "train.py", EXAMPLES / "wrong_backprop.py", large, LAYERS):
            seconds, own, below, verdict = measured("-m", "manualbp", "check", path)
            print(
                f"| `{path.name}` | {verdict.lower()} | {seconds:.1f} | {seconds / jax:.1f} | {own:.0f} | {below:.0f} |"
            )
    waited, used = map(median, zip(*map(cost_of_the_real_run, LEARNERS), strict=True))
    print(f"\nThe real run makes the median check {waited:.2f} times as long, and {used:.2f} in processor time.")


if __name__ == "__main__":
    main()
