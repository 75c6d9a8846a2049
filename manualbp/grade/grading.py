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

from manualbp.check.options import SEARCH_IN_A_CLASS, Options
from manualbp.check.report.marking import for_marking
from manualbp.check.report.report import Report, with_hint
from manualbp.grade.adapter import names_wanted, unless_faulty
from manualbp.grade.choosing import check_submission
from manualbp.grade.destinations import Destinations
from manualbp.grade.download import Download, find_class
from manualbp.grade.enrolment import enrolled
from manualbp.grade.exports import Roster, Submission
from manualbp.grade.feedback import feedback_names, undeliverable, write_zip
from manualbp.grade.gradebook import Gradebook, read_gradebook
from manualbp.grade.marks import Marks, marked
from manualbp.grade.spreadsheet import as_bytes
from manualbp.grade.table import Row, as_csv, row
from manualbp.terminal import progress
from manualbp.writing import replacing, write_result

Results = Iterator[tuple[int, Report]]  # each with the number of its submission, in the order that they finish


@dataclass(frozen=True)
class Grades:
    rows: list[Row]
    left: int  # students that an interruption left without a row
    marks: Marks | None  # if they were written
    undeliverable: list[str]  # submissions whose reports the classroom system will not take from the zip


def grade(
    path: Path,
    options: Options,
    to: Destinations,
    hint: str,
    announce: Callable[[Download, Gradebook | None], None],
    gradebook: Path | None = None,
    column: str | None = None,
) -> Grades:
    """`path` is a zip or a folder. On KeyboardInterrupt, what is finished is kept, but no marks are written."""
    wanted = names_wanted(options.adapter) if options.adapter else frozenset()
    search = SEARCH_IN_A_CLASS if to.feedback and hint == "fix" else 0
    options = replace(options, shrink=bool(to.feedback), search=search, cancelled=threading.Event())

    def is_left_out(entry: Path) -> bool:
        is_instructors = any(own and entry.exists() and entry.samefile(own) for own in (options.adapter, gradebook))
        return is_instructors or to.holds_results(entry)

    with tempfile.TemporaryDirectory(prefix="manualbp-", ignore_cleanup_errors=True) as scratch:
        download = find_class(path, Path(scratch), is_left_out)
        book = read_gradebook(gradebook, download.roster.system, column) if gradebook else None
        if book:
            download = replace(download, roster=enrolled(download.roster, book))
        to.prepare(path, download)
        announce(download, book)
        submissions = download.roster.submissions
        check = partial(check_submission, options=options, wanted=wanted, scratch=Path(scratch))
        with _checking(submissions, check, options.cancelled) as results:
            if options.adapter:
                results = unless_faulty(options.adapter, results)
            results = ((number, for_marking(report, options.adapter)) for number, report in results)
            rows = _recorded(results, download.roster, to, hint)

    left, marks = download.roster.students - len(rows), None
    if book and to.marks and not left:
        marks = marked(book, rows)
        with replacing(to.marks) as file:
            file.write(as_bytes(marks.sheet))
    return Grades(rows, left, marks, undeliverable(download.roster) if to.zipped else [])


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


def _recorded(results: Results, roster: Roster, to: Destinations, hint: str) -> list[Row]:
    """A folder of feedback is written as it comes, and a zip and the table at the end, however that comes about."""
    zipped = to.zipped
    file_names = feedback_names(roster, zipped)
    for_zip: dict[str, str] = {}
    by_number: dict[int, list[Row]] = {}
    try:
        for number, report in results:
            submission = roster.submissions[number]
            by_number[number] = [row(submission.name, report, each.name, each.id) for each in submission.students]
            if to.feedback:
                text = f"{with_hint(report, hint)}\n"
                for name in file_names[number]:
                    if zipped:
                        for_zip[name] = text
                    else:
                        write_result(to.feedback / name, text, ".txt")
    except KeyboardInterrupt:
        pass
    finally:
        rows = [each for number in sorted(by_number) for each in by_number[number]]
        if to.csv and rows:
            write_result(to.csv, as_csv(rows), ".csv", encoding="utf-8-sig")
        if to.feedback and for_zip:
            write_zip(to.feedback, for_zip)
    return rows
