"""A row for each submission, as a spreadsheet and as a summary."""

import csv
import io
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence

from manualbp.check.report.report import RESULTS, Report
from manualbp.terminal import printable

Row = dict[str, str]
COLUMNS = ("submission", "verdict", *RESULTS, "mistakes", "reason", "warnings", "file")


def row(name: str, report: Report) -> Row:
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
    }


def as_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *([_guarded(each[column]) for column in COLUMNS] for each in rows)])
    return text.getvalue()


def _guarded(cell: str) -> str:
    """An apostrophe keeps a formula as text. Where Excel splits at semicolons, a cell may also start after one."""
    text = re.sub(r';(?=[\s"]*[-=+@])', ";'", _one_line(cell))
    return f"'{text}" if unicodedata.normalize("NFKC", text).lstrip().startswith(tuple("=+-@")) else text


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def summary(rows: Sequence[Row]) -> str:
    names = [_one_line(each["submission"]) for each in rows]
    width, lines = min(32, max(map(len, names), default=0)), []
    for name, each in zip(names, rows, strict=True):
        detail = each["mistakes"] or textwrap.shorten(_one_line(each["reason"]), 120, placeholder=" …")
        lines.append(f"{name:<{width}}  {each['verdict']:<9}  {detail * (each['verdict'] != 'correct')}".rstrip())
    verdicts = Counter(each["verdict"] for each in rows)
    counts = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in ("correct", "wrong", "unchecked"))
    lines.append(f"\n{len(rows):,} submission{'s' * (len(rows) != 1)}: {counts}")
    wrong = [each["mistakes"].split() or ["(not in the catalogue)"] for each in rows if each["verdict"] == "wrong"]
    if mistakes := Counter(name for names in wrong for name in names):
        lines += ["\nSubmissions  Mistake", *(f"{count:>11,}  {name}" for name, count in mistakes.most_common())]
    return "\n".join(lines)
