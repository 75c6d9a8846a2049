"""Check every entry of a folder. Each runs in a process of its own; the threads here share one oracle."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from pathlib import Path

from manualbp.check.checking import check_file
from manualbp.check.options import Options
from manualbp.check.report.report import Report, with_hint
from manualbp.grade.folders import check_folder, entries
from manualbp.grade.table import Row, as_csv, row
from manualbp.terminal import progress
from manualbp.verify.pins import Pins
from manualbp.writing import check_destination, write_result

ALONE = "A single file sees no other entry, so put it in a folder with its helpers."


@dataclass(frozen=True)
class Grades:
    rows: list[Row]
    left: int  # entries that Ctrl-C left unfinished


def grade(folder: Path, pins: Pins, *, timeout: float, hint: str, csv: Path | None, feedback: Path | None) -> Grades:
    found = entries(folder, leaving_out=[path for path in (csv, feedback) if path])
    if feedback and feedback.resolve() == folder.resolve():
        raise ValueError("The feedback would be mixed with the submissions. Give it a folder of its own.")
    if feedback:
        feedback.mkdir(parents=True, exist_ok=True)
    if csv:
        check_destination(csv, ".csv")
    rows: dict[Path, Row] = {}
    cancelled = threading.Event()

    def grade_one(entry: Path) -> None:
        def check(file: Path) -> Report:
            return check_file(
                file, None, Options(pins, timeout, root=entry, shrink=bool(feedback), cancelled=cancelled)
            )

        report = check_folder(entry, check) if entry.is_dir() else check(entry)
        if not entry.is_dir():
            report = replace(report, reason=report.reason.replace("beside the file.", f"beside the file. {ALONE}"))
        if feedback:
            write_result(feedback / f"{entry.name}.txt", f"{with_hint(report, hint)}\n", ".txt")
        rows[entry] = row(entry.name, report)

    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count())
    try:
        with progress(len(found), "submission") as bar:
            for future in as_completed([pool.submit(grade_one, entry) for entry in found]):
                future.result()
                bar.update()
    except KeyboardInterrupt:
        pass
    finally:
        cancelled.set()
        finished = [rows[entry] for entry in found if entry in rows]
        if csv and finished:  # first, in case Ctrl-C comes again
            write_result(csv, as_csv(finished), ".csv", encoding="utf-8-sig")
        pool.shutdown(cancel_futures=True)
    return Grades(finished, len(found) - len(finished))
