"""A CSV file as a classroom system writes it, or as a spreadsheet saves it again."""

import codecs
import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Cells = tuple[str, ...]
MIN_COLUMNS = 4  # of any gradebook. A line above the header with fewer is a title


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: Cells
    rows: dict[int, Cells]  # by the line on which each starts, and all as long as the header
    delimiter: str
    encoding: str

    def find(self, name: str) -> int | None:
        """The first column of that name, whatever its case and spacing."""
        return next((n for n, title in enumerate(self.header) if folded(title) == folded(name)), None)

    def column(self, number: int) -> list[str]:
        return [cells[number].strip() for cells in self.rows.values()]


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


def read_sheet(path: Path) -> Sheet:
    """Titles above the header, empty rows and empty columns are dropped, since no system takes them back."""
    content = path.read_bytes()
    encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not CSV in UTF-8. Export it again, or save it as "CSV UTF-8".') from None
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # Moodle puts a whole online text in one cell

    headers = [(*first, delimiter) for delimiter in ",;\t" if (first := _header(text, delimiter))]
    if not headers:
        raise ValueError(f"{path} has no header of {MIN_COLUMNS} columns or more, so it is not a gradebook.")
    start, header, delimiter = min(headers, key=lambda found: (found[0], -len(found[1])))
    try:
        rows = {line: cells for line, cells in _rows(text, delimiter, strict=True) if line > start}
    except csv.Error as error:
        raise ValueError(f"{path}, {error}. Export it again.") from None

    for line, cells in rows.items():
        if _filled(cells[len(header) :]):
            raise ValueError(f"{path}, line {line}: it has {len(cells)} cells, and the header has {len(header)}.")
        cells += [""] * (len(header) - len(cells))
    used = [n for n in range(len(header)) if any(cells[n].strip() for cells in (header, *rows.values()))]
    kept = {line: tuple(cells[n] for n in used) for line, cells in rows.items()}
    return Sheet(path, tuple(header[n] for n in used), kept, delimiter, encoding)


def _header(text: str, delimiter: str) -> tuple[int, list[str]] | None:
    return next((row for row in _rows(text, delimiter, strict=False) if _filled(row[1]) >= MIN_COLUMNS), None)


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=strict), 1
    try:
        for cells in reader:
            if _filled(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(f"line {line}: a quotation mark is out of place, or never closed") from None


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def as_bytes(sheet: Sheet) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=sheet.delimiter).writerows([sheet.header, *sheet.rows.values()])
    return text.getvalue().encode(sheet.encoding)
