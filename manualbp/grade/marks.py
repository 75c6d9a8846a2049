"""The instructor's gradebook with the marks filled in, and who is left for them to look at."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from manualbp.grade.gradebook import Gradebook, number
from manualbp.grade.spreadsheet import Sheet
from manualbp.grade.table import Row

REPLACED = "An earlier mark was replaced"
UNCHECKED = "Unchecked, so left as they were"
ABSENT = "Not in the download, so left as they were"
EXEMPT = "Excused, or not marked in points, so left as they were"
STRANGERS = "In the download, but not in the gradebook"


@dataclass(frozen=True)
class Marks:
    sheet: Sheet
    filled: int
    lists: dict[str, list[str]]  # students, under each heading that has any


def marked(book: Gradebook, rows: Sequence[Row]) -> Marks:
    scores = {row["student_id"]: row["score"] for row in rows}
    # Both systems read a point in any language, so a comma is written only where the file has one.
    comma = any("," in cell[-3:] for cell in (book.maximum, *(entry.mark for entry in book.entries)))
    cells, filled = dict(book.sheet.rows), 0
    lists: defaultdict[str, list[str]] = defaultdict(list)
    for entry in book.entries:
        who = f"{entry.name} ({entry.id})"
        if entry.id not in scores:
            lists[ABSENT].append(who)
        elif not scores[entry.id]:
            lists[UNCHECKED].append(who)
        elif entry.mark and number(entry.mark) is None:
            lists[EXEMPT].append(f"{who}: {entry.mark}")
        else:
            mark = str(_points(scores[entry.id], book)).replace(".", "," if comma else ".")
            if entry.mark and number(entry.mark) != number(mark):
                lists[REPLACED].append(f"{who}: {entry.mark} is now {mark}")
            old = cells[entry.line]
            cells[entry.line] = (*old[: book.column], mark, *old[book.column + 1 :])
            filled += 1
    ids = {entry.id for entry in book.entries}
    lists[STRANGERS] = [row["submission"] for row in rows if row["student_id"] not in ids]
    headings = (UNCHECKED, ABSENT, EXEMPT, STRANGERS, REPLACED)
    return Marks(replace(book.sheet, rows=cells), filled, {each: lists[each] for each in headings if lists[each]})


def _points(score: str, book: Gradebook) -> Decimal:
    """Rounding must not pass the maximum, or Moodle would skip the mark."""
    maximum = number(book.maximum)
    assert maximum
    return min(Decimal(f"{Decimal(score) * maximum:.2f}"), maximum)
