"""Check every submission of a class. Each runs in a process of its own; the threads here share one oracle."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from manualbp.check.options import Options
from manualbp.check.report.marking import for_marking
from manualbp.check.report.report import Report, with_hint
from manualbp.grade.adapter import names_wanted, unless_faulty
from manualbp.grade.choosing import check_submission
from manualbp.grade.destinations import Destinations, feedback_names
from manualbp.grade.download import Download, find_class
from manualbp.grade.exports import Submission
from manualbp.grade.table import Row, as_csv, row
from manualbp.terminal import progress
from manualbp.writing import write_result

Results = Iterator[tuple[int, Report]]  # each with the number of its submission, in the order that they finish


@dataclass(frozen=True)
class Grades:
    rows: list[Row]
    left: int  # students that an interruption left without a row


def grade(path: Path, options: Options, to: Destinations, hint: str, announce: Callable[[Download], None]) -> Grades:
    """`path` is a zip or a folder. On KeyboardInterrupt, what is finished is written and returned."""
    wanted = names_wanted(options.adapter) if options.adapter else frozenset()
    options = replace(options, shrink=bool(to.feedback), cancelled=threading.Event())

    def is_left_out(entry: Path) -> bool:
        is_adapter = options.adapter is not None and entry.exists() and entry.samefile(options.adapter)
        return is_adapter or to.holds_results(entry)

    with tempfile.TemporaryDirectory(prefix="manualbp-", ignore_cleanup_errors=True) as scratch:
        download = find_class(path, Path(scratch), is_left_out)
        to.prepare(path, download)
        announce(download)
        submissions = download.roster.submissions
        check = partial(check_submission, options=options, wanted=wanted, scratch=Path(scratch))
        with _checking(submissions, check, options.cancelled) as results:
            if options.adapter:
                results = unless_faulty(options.adapter, results)
            results = ((number, for_marking(report, options.adapter)) for number, report in results)
            rows = _recorded(results, submissions, to, hint)
    return Grades(rows, download.roster.students - len(rows))


@contextmanager
def _checking(
    submissions: Sequence[Submission], check: Callable[[Submission], Report], cancelled: threading.Event
) -> Iterator[Results]:
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count())

    def results() -> Results:
        numbers = {pool.submit(check, each): n for n, each in enumerate(submissions)}
        for future in as_completed(numbers):
            bar.update()
            yield numbers.pop(future), future.result()

    try:
        with progress(len(submissions), "submission") as bar:
            yield results()
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def _recorded(results: Results, submissions: Sequence[Submission], to: Destinations, hint: str) -> list[Row]:
    """Feedback is written as it comes, and the table at the end, however that comes about."""
    file_names = feedback_names(submissions)
    by_number: dict[int, list[Row]] = {}
    try:
        for number, report in results:
            submission = submissions[number]
            by_number[number] = [row(submission.name, report, each.name, each.id) for each in submission.students]
            if to.feedback:
                for name in file_names[number]:
                    write_result(to.feedback / name, f"{with_hint(report, hint)}\n", ".txt")
    except KeyboardInterrupt:
        pass
    finally:
        rows = [each for number in sorted(by_number) for each in by_number[number]]
        if to.csv and rows:
            write_result(to.csv, as_csv(rows), ".csv", encoding="utf-8-sig")
    return rows
