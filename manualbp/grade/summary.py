"""The class on a terminal: a line for each student, then who made each mistake."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from manualbp.grade.table import Row, one_line
from manualbp.mistakes.catalogue import CATALOGUE

WIDTH = 100
MAX_NAMED = 30  # students under one mistake. The table has them all
UNNAMED = "(not in the catalogue)"


def summary(rows: Sequence[Row]) -> str:
    return "\n".join([*_students(rows), "", _totals(rows), *_by_mistake(rows)])


def _names(rows: Sequence[Row]) -> list[str]:
    """Namesakes are told apart by their submissions."""
    counts = Counter(row["student"] for row in rows)
    return [
        one_line(row["student"] if counts[row["student"]] == 1 else f"{row['student']} ({row['submission']})")
        for row in rows
    ]


def _students(rows: Sequence[Row]) -> Iterator[str]:
    names = _names(rows)
    width = min(32, max(map(len, names), default=0))
    for name, row in zip(names, rows, strict=True):
        score = f"{float(row['score']):.2f}" if row["score"] else ""
        detail = row["mistakes"] or textwrap.shorten(one_line(row["reason"]), 120, placeholder=" …")
        if row["verdict"] == "correct":
            detail = ""
        yield f"{name:<{width}}  {row['verdict']:<9}  {score:<4}  {detail}".rstrip()


def _totals(rows: Sequence[Row]) -> str:
    verdicts = Counter(row["verdict"] for row in rows)
    counts = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in ("correct", "wrong", "unchecked"))
    in_groups = len({row["submission"] for row in rows}) < len(rows)
    noun = "student" if in_groups else "submission"
    return f"{len(rows):,} {noun}{'' if len(rows) == 1 else 's'}: {counts}"


def _by_mistake(rows: Sequence[Row]) -> Iterator[str]:
    made_by = defaultdict(list)
    for name, row in zip(_names(rows), rows, strict=True):
        if row["verdict"] == "wrong":
            for mistake in row["mistakes"].split() or [UNNAMED]:
                made_by[mistake].append(name)
    if made_by:
        yield "\nBy mistake, the commonest first"
    for mistake, names in sorted(made_by.items(), key=lambda item: -len(item[1])):
        yield f"\n{len(names):>5,}  {mistake}"
        if mistake in CATALOGUE:
            yield _indented(CATALOGUE[mistake].what)
        more = [f"and {len(names) - MAX_NAMED:,} more"] if len(names) > MAX_NAMED else []
        yield _indented("; ".join(names[:MAX_NAMED] + more))


def listing(lists: Mapping[str, Sequence[str]]) -> str:
    """Every name, and one to a line, since the instructor has to look at each."""
    lines = []
    for heading, names in lists.items():
        lines += ["", f"{len(names):>5,}  {heading}", *(" " * 7 + one_line(name) for name in names)]
    return "\n".join(lines)


def _indented(text: str) -> str:
    return textwrap.fill(text, WIDTH, initial_indent=" " * 7, subsequent_indent=" " * 7, break_on_hyphens=False)
