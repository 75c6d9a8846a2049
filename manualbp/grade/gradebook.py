"""Where the students, the marks and the maximum are, in Canvas's gradebook export or Moodle's grading worksheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from manualbp.grade.spreadsheet import Sheet, folded, read_sheet

NUMBER = re.compile(r"(?P<whole>-?\d[\d.,\s']*?)(?:[.,](?P<fraction>\d+))?(?P<exponent>[eE][-+]?\d\d?)?")
CANVAS_ID = re.compile(r"0*(?P<id>\d+)(?:[.,]0{1,2})?")  # a program that reads it as a number may save 101.0
ASSIGNMENT = re.compile(r"(?P<title>.*?)(?: ?\((?P<id>\d+)\))?")
PARTICIPANT = re.compile(r"(?P<word>\D+)(?P<id>\d+)")


@dataclass(frozen=True)
class Entry:
    """A student's row."""

    line: int
    id: str
    name: str
    mark: str
    groups: tuple[str, ...] = ()  # in Moodle, the cells that may name the student's group
    alias: str = ""  # what Moodle calls everyone when marking is blind


@dataclass(frozen=True)
class Gradebook:
    system: str
    sheet: Sheet
    column: int
    maximum: str  # as it is written
    entries: Sequence[Entry]

    def __str__(self) -> str:
        return f"{self.sheet.header[self.column].strip()}, out of {self.maximum}"


def number(cell: str) -> Decimal | None:
    """To both systems, the last point or comma starts the fraction."""
    if not (match := NUMBER.fullmatch(cell.strip())):
        return None
    whole, fraction, exponent = match.groups("")
    return Decimal(re.sub(r"[^-\d]", "", whole) + f".{fraction}{exponent}")


def read_gradebook(path: Path, system: str, column: str | None) -> Gradebook:
    """`system` is that of the download. Raises ValueError unless the marks have one sure place, and a maximum."""
    if system not in ("Canvas", "Moodle"):
        raise ValueError(
            "--gradebook needs a download from Canvas or Moodle, whose file names hold the students' ids. "
            "For this one, use --csv."
        )
    book = (_canvas if system == "Canvas" else _moodle)(read_sheet(path), column)
    if (number(book.maximum) or 0) <= 0:
        title = book.sheet.header[book.column]
        raise ValueError(
            f"In {path}, the maximum of {title} is {book.maximum or 'blank'}; expected a number of points above 0. "
            f"Set it in {system}, and export again."
        )
    lines: dict[str, int] = {}
    for entry in book.entries:
        if lines.setdefault(entry.id, entry.line) != entry.line:
            raise ValueError(f"{path}, lines {lines[entry.id]} and {entry.line}: both are student {entry.id}.")
    return book


def _canvas(sheet: Sheet, wanted: str | None) -> Gradebook:
    ids, section = sheet.find("ID"), sheet.find("Section")
    if ids not in (1, 2) or section is None:  # the name may be split in two
        raise ValueError(
            f"The download is from Canvas, but {sheet.path} is not a gradebook that it takes: that starts with "
            f"Student and ID, and has Section. This starts with {', '.join(sheet.header[:3])}. In Grades, choose "
            "Export, and keep the columns in their order."
        )
    maxima = next((cells for cells in sheet.rows.values() if "points possible" in folded(cells[0])), None)
    if maxima is None:
        raise ValueError(f"{sheet.path} has no row of Points Possible, so the maximum is not known. Export it again.")
    assignments = [
        n
        for n in range(section + 1, len(sheet.header))
        if number(maxima[n]) is not None or (_title_and_id(sheet.header[n])[1] and "(" not in maxima[n])  # (read only)
    ]
    column = _chosen(sheet, assignments, wanted)

    entries = []
    for line, cells in sheet.rows.items():
        if match := CANVAS_ID.fullmatch(cells[ids].strip()):
            name = ", ".join(cell.strip() for cell in cells[:ids])
            entries.append(Entry(line, match["id"], name, cells[column].strip()))
        elif cells[ids].strip():
            raise ValueError(f"{sheet.path}, line {line}: the ID is {cells[ids]}; expected digits. Export it again.")
    delimiter = ";" if sheet.delimiter == ";" else ","  # the two that Canvas reads
    return Gradebook("Canvas", replace(sheet, delimiter=delimiter), column, maxima[column].strip(), entries)


def _title_and_id(header: str) -> tuple[str, str | None]:
    match = ASSIGNMENT.fullmatch(folded(header))
    assert match
    return match["title"], match["id"]


def _chosen(sheet: Sheet, columns: Sequence[int], wanted: str | None) -> int:
    """By its whole header, or else by its title or its id."""
    if not columns:
        raise ValueError(f"{sheet.path} has no column for the marks. Publish the assignment, and export again.")
    fitting = columns
    if wanted is not None:
        exact = [n for n in columns if folded(sheet.header[n]) == folded(wanted)]
        fitting = exact or [n for n in columns if folded(wanted) in _title_and_id(sheet.header[n])]
    if len(fitting) == 1:
        return fitting[0]
    problem = f"{len(fitting) or 'no'} columns for marks" + ("" if wanted is None else f" called {wanted}")
    listed = "".join(f"\n  {sheet.header[n]}" for n in fitting or columns)
    raise ValueError(f"{sheet.path} has {problem}. Give --column one of these:{listed}")


def _moodle(sheet: Sheet, wanted: str | None) -> Gradebook:
    """The headers are in the teacher's language. Unless that is English, the cells and their order tell."""
    ids = sheet.find("Identifier") or 0
    found = {line: match for line, cells in sheet.rows.items() if (match := PARTICIPANT.fullmatch(cells[ids].strip()))}
    if not found:
        raise ValueError(
            f"The download is from Moodle, but {sheet.path} is not its grading worksheet, in which each row starts "
            "like Participant 123. Turn on the assignment's Offline grading worksheet, download that, and keep its "
            "columns in their order."
        )
    students = replace(sheet, rows={line: sheet.rows[line] for line in found})
    top = _maximum_column(students)
    numeric = [n for n in range(len(sheet.header)) if n != top and _may_hold_marks(students.column(n))]
    column = sheet.find("Grade") if wanted is None else _chosen(sheet, numeric, wanted)
    if column is None:
        column = top - 1 if top - 1 in numeric else _chosen(sheet, numeric, "Grade")

    names = sheet.find("Full name")
    names = ids + 1 if names is None else names
    group = sheet.find("Group")
    between = range(names + 1, min(column, top)) if group is None else [group]
    entries = []
    for line, cells in students.rows.items():
        groups = tuple(cells[n] for n in between)
        name = "".join(cells[names : names + 1]).strip()
        entries.append(Entry(line, found[line]["id"], name, cells[column].strip(), groups, found[line]["word"]))
    return Gradebook("Moodle", replace(sheet, delimiter=","), column, students.column(top)[0], entries)


def _maximum_column(sheet: Sheet) -> int:
    """It holds the same number in every row, and Moodle puts no number after it."""
    if (named := sheet.find("Maximum grade")) is not None:
        usual, _ = Counter(map(number, sheet.column(named))).most_common(1)[0]
        for line, cell in zip(sheet.rows, sheet.column(named), strict=True):
            if number(cell) != usual:
                raise ValueError(
                    f"{sheet.path}, line {line}: the Maximum grade is {cell or 'blank'}, unlike that of the other "
                    "rows. Download the worksheet again."
                )
        return named
    if sheet.find("Grade") is None:
        for n in reversed(range(len(sheet.header))):
            values = set(map(number, sheet.column(n)))
            if len(values) == 1 and None not in values:
                return n
    raise ValueError(
        f"{sheet.path} has no column for the maximum grade, with the same number in every row. "
        "Set the assignment's type of grade to Point, and download the worksheet again."
    )


def _may_hold_marks(cells: Sequence[str]) -> bool:
    return all(not cell or number(cell) is not None for cell in cells)
