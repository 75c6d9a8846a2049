"""Show that grade takes time in step with the size of the class, and that an autograder fits Gradescope's memory.

    python benchmarks/grading.py [SUBMISSIONS ...]

A class is a zip as Canvas exports it. Half of it is training scripts, in networks of many sizes: a bare loop, a class
with its main.py, and a notebook. The other half is functions in Python, notebooks and Octave. Half of each is wrong.
"""

import csv
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from classes import EARLY, LOOP, NETWORK, NO_SLOPE, TRAINING, zipped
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
KINDS = 6


def submission(n: int) -> dict[str, str]:
    """The files of student n, who is wrong if n is odd."""
    wrong, kind, turn = n % 2, n // 2 % KINDS, n // (2 * KINDS)
    if kind < 3:
        return training_script(kind, wrong, width=5 + turn % 30, examples=40 + 10 * (turn % 7))
    choices = OCTAVE if kind == 5 else PYTHON
    name, edit = choices[turn % len(choices)]
    text = source(name, *[edit] * wrong)
    if kind == 4:
        return {"homework.ipynb": notebook("%matplotlib inline", text, "X = np.load('missing.npy')")}
    return {name: text}


def training_script(kind: int, wrong: int, width: int, examples: int) -> dict[str, str]:
    def sized(text: str) -> str:
        return text.replace("6", str(width)).replace("40", str(examples))

    if kind == 0:
        return {"train.py": sized(LOOP.replace(*NO_SLOPE) if wrong else LOOP)}
    network = NETWORK.replace(*EARLY) if wrong else NETWORK
    if kind == 1:
        return {"network.py": network, "main.py": "from network import *\n" + sized(TRAINING)}
    return {"homework.ipynb": notebook(network, sized(TRAINING))}


@dataclass(frozen=True)
class Run:
    seconds: float
    own_megabytes: float  # at the peak, of the one process that outlives a submission
    all_megabytes: float  # with its children
    with_jax: int  # processes that were seen to have loaded it


def measured(folder: str, *arguments: str) -> Run:
    own, together, with_jax, started = 0, 0, set(), time.monotonic()
    with psutil.Popen([sys.executable, "-m", "manualbp", *arguments], cwd=folder, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.Error, OSError):
                processes = [psutil.Process(run.pid), *run.children(recursive=True)]
                sizes = [process.memory_info().rss for process in processes]
                if processes[0].cmdline() not in [child.cmdline() for child in processes[1:]]:  # none is being forked
                    own, together = max(own, sizes[0]), max(together, sum(sizes))
                    with_jax |= {p.pid for p in processes if "jaxlib" in Path(f"/proc/{p.pid}/maps").read_text()}
            time.sleep(0.2)
    return Run(time.monotonic() - started, own / 2**20, together / 2**20, len(with_jax))


def graded(size: int) -> Run:
    """Feedback brings in the search for the smallest failing case."""
    files = {
        f"student{n:05}_{n}_{10 * n + upload}_{name}": text
        for n in range(size)
        for upload, (name, text) in enumerate(submission(n).items())
    }
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "class.zip").write_bytes(zipped(files))
        run = measured(scratch, "grade", "class.zip", "--csv", "grades.csv", "--feedback", "feedback")
        with Path(scratch, "grades.csv").open(encoding="utf-8-sig") as table:
            rows = list(csv.DictReader(table))
    misjudged = [row for row in rows if row["verdict"] != ["correct", "wrong"][int(row["student_id"]) % 2]]
    assert len(rows) == size and not misjudged, misjudged[:3]
    return run


def autograded(n: int) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in submission(n).items():
            written(Path(scratch, "submission", name), text)
        run = measured(scratch, "check", "submission", "--gradescope", "results.json")
        assert '"output": "WRONG' in Path(scratch, "results.json").read_text()
    return run


def main(sizes: list[int]) -> None:
    first = None
    print("| Submissions | Time | Against the first | Peak memory | Processes with JAX |\n|---|---|---|---|---|")
    for size in sizes:
        run = graded(size)
        first = first or run.seconds
        cells = [f"{size:,}", f"{run.seconds:.0f} s", f"{run.seconds / first:.1f}×", f"{run.own_megabytes:.0f} MB"]
        print(f"| {' | '.join(cells)} | {run.with_jax} |", flush=True)
    peak = max(autograded(2 * kind + 1).all_megabytes for kind in range(KINDS))
    print(f"\nOne submission in the autograder, with all its processes: at most {peak:.0f} MB")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [120, 1200])
