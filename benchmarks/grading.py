"""Show that grade takes time in step with the size of the class, in memory that does not grow.

    python benchmarks/grading.py [SUBMISSIONS ...]

A class is equal parts Python, notebook and Octave, made from the tests' small backprops. Half of it is wrong.
"""

import csv
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from submissions import notebook, source, written

# A file, and the edit that makes it wrong.
PYTHON = [
    ("ng.py", ("G[:, 1:] += lambda_ / m * T[:, 1:]", "G += lambda_ / m * T")),
    ("deep.py", ("dZ @ A_prev.T / m", "dZ @ A_prev.T")),
    ("ng.py", ("slope(z2)", "slope(a2[1:])")),
    ("two_layer_net.py", (" * (hidden > 0)", "")),
    ("nielsen.py", (" * a[l] * (1 - a[l])", "")),
]
OCTAVE = [
    ("nnCostFunction.m", ("R2(:, 1) = 0;", "")),
    ("nnCostFunction.m", ("d3 = h - Y", "d3 = Y - h")),
    ("nnCostFunction.m", (" .* a2 .* (1 - a2)", "")),
]


def make_class(folder: Path, size: int) -> list[str]:
    """The true verdicts, in the order of the table."""
    for n in range(size):
        choices = OCTAVE if n % 3 == 2 else PYTHON
        name, edit = choices[n // 6 % len(choices)]
        text = source(name, *[edit] * (n % 2))
        if n % 3 == 1:
            name, text = "homework.ipynb", notebook("%matplotlib inline", text, "X = np.load('missing.npy')")
        written(folder / f"student-{n:05}" / name, text)
    return [["correct", "wrong"][n % 2] for n in range(size)]


def measure(size: int) -> tuple[float, float]:
    """Seconds, and the peak in MB of the one process that outlives a submission. Feedback brings in shrinking."""
    with tempfile.TemporaryDirectory() as scratch:
        truth, peak, started = make_class(Path(scratch, "class"), size), 0, time.monotonic()
        command = [sys.executable, "-m", "manualbp", "grade", "class", "--csv", "grades.csv", "--feedback", "feedback"]
        with psutil.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, run.memory_info().rss)
                time.sleep(0.5)
        seconds = time.monotonic() - started
        with Path(scratch, "grades.csv").open(encoding="utf-8-sig") as table:
            assert [row["verdict"] for row in csv.DictReader(table)] == truth
    return seconds, peak / 2**20


first = None
print("| submissions | time | against the first | peak memory |\n|---|---|---|---|")
for size in map(int, sys.argv[1:] or [120, 1200]):
    seconds, memory = measure(size)
    first = first or seconds
    print(f"| {size:,} | {seconds:.0f} s | {seconds / first:.1f}× | {memory:.0f} MB |", flush=True)
