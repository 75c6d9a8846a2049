"""Put changed programs to the checker, and score its answers."""

import gc
import multiprocessing
import signal
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.mutation.labels import MANY, STILL_RIGHT, label
from benchmarks.mutation.samples import Sample
from manualbp.check.checking import check_file
from manualbp.check.options import SEARCH, Options

FILE = "train.py"  # a name that gives nothing away


@dataclass(frozen=True)
class Trial:
    sample: Sample
    verdict: str
    first_line: int | None
    fixed: bool | None  # None if no diff was offered
    report: str
    was_searched: bool

    @property
    def line_is_right(self) -> bool:
        return self.verdict == "wrong" and self.first_line in self.sample.change.lines

    @property
    def fault(self) -> str:
        """The worst thing about the answer, or nothing."""
        if self.verdict == ("correct" if self.sample.is_slip else "wrong"):
            return f"false {self.verdict}"
        if self.fixed is False:
            return "false fix"
        if self.verdict == "unchecked":
            return "unchecked"
        if self.sample.is_slip and not self.line_is_right:
            return "other line"
        return "no fix" if self.sample.is_slip and self.was_searched and not self.fixed else ""


def trials(samples: Iterable[Sample], jobs: int, *, fixes: bool = True) -> Iterator[Trial]:
    """In order, as they come. A worker lives for the whole run, so that it starts JAX once."""
    context = multiprocessing.get_context("spawn")
    pool, pending = ProcessPoolExecutor(jobs, context, initializer=_start_a_worker), deque()
    try:
        for sample in samples:
            pending.append(pool.submit(trial, sample, SEARCH if fixes else 0))
            while pending and (pending[0].done() or len(pending) > 4 * jobs):
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_a_worker() -> None:
    """On Ctrl-C it finishes its check, or the pool would wait for it for ever."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(200_000)


def trial(sample: Sample, search: float = SEARCH) -> Trial:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, FILE)
        path.write_text(sample.change.program.source, encoding="utf-8")
        report = check_file(path, None, Options(search=search))
    first_line = report.places[0].line if report.places else None
    fixed = repairs(report.diff, sample) if report.diff else None
    return Trial(sample, report.verdict, first_line, fixed, str(report), was_searched=search > 0)


def repairs(diff: str, sample: Sample) -> bool:
    """Whether the diff applies, and gives a right program by our own comparison with the original."""
    changed = sample.change.program
    hunks = diff[diff.find("@@") :]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, FILE)
        path.write_text(changed.source, encoding="utf-8")
        patch = f"--- a/{FILE}\n+++ b/{FILE}\n{hunks}".encode()
        if subprocess.run(["git", "apply"], input=patch, cwd=folder, capture_output=True).returncode:
            return False
        patched = replace(changed, source=path.read_text(encoding="utf-8"))
    return label(sample.original, patched, MANY) in STILL_RIGHT
