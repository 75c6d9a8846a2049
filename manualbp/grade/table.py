"""A row for each student, for a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence

from manualbp.check.report.report import RESULTS, Report
from manualbp.terminal import printable

Row = dict[str, str]
COLUMNS = (
    "submission", "verdict", *RESULTS, "mistakes", "reason", "warnings", "file",
    "student", "student_id", "score", "place",
)  # fmt: skip


def row(name: str, report: Report, student: str = "", student_id: str = "") -> Row:
    """The reason loses the sample adapter, and whatever the code printed, which may differ from run to run."""
    reason = re.split(r"\n\n|\nIt printed:", report.reason)[0]
    return {
        "submission": name,
        "verdict": report.verdict,
        **report.results,
        "mistakes": " ".join(dict.fromkeys(mistake.id for mistake in report.mistakes)),
        "reason": " ".join([reason, *report.unexplained]),
        "warnings": " ".join(report.warnings),
        "file": report.source,
        "student": student,
        "student_id": student_id,
        "score": "" if report.score is None else f"{report.score:g}",
        "place": str(report.places[0]) if report.places and not report else "",
    }


def as_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *([_guarded(each[column]) for column in COLUMNS] for each in rows)])
    return text.getvalue()


def _guarded(cell: str) -> str:
    """An apostrophe keeps a formula as text. Where Excel splits at semicolons, a cell may also start after one."""
    text = re.sub(r';(?=[\s"]*[-=+@])', ";'", one_line(cell))
    return f"'{text}" if unicodedata.normalize("NFKC", text).lstrip().startswith(tuple("=+-@")) else text


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")
