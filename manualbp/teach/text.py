"""A lesson as plain text."""

import textwrap
from collections.abc import Container, Iterator, Sequence
from itertools import groupby

from manualbp.teach.notation import Finding, Listing, Matrix, Row, Step, marked, result, short

WIDTH = 100


def as_text(steps: Sequence[Step], examples: Container[int]) -> str:
    """Of the rows that belong to an example, only those of `examples` are shown."""
    titles = [f"{k}. {step.title}" if len(steps) > 2 else step.title for k, step in enumerate(steps, start=1)]
    return "\n\n\n".join("\n".join(_step(*pair, examples)) for pair in zip(titles, steps, strict=True))


def _step(title: str, step: Step, examples: Container[int]) -> Iterator[str]:
    yield from (title, "-" * len(title), textwrap.fill(step.words, WIDTH, break_on_hyphens=False))
    if step.facts or step.equations:
        yield ""
    for label, fact in step.facts:
        yield textwrap.fill(f"{label}: {fact}", WIDTH, initial_indent="  ", subsequent_indent=" " * 6)
    for equation in step.equations:
        lines = textwrap.wrap(equation.text, WIDTH - 6, initial_indent="    ", subsequent_indent="        ")
        yield "\n".join(lines) + (f"    ({equation.number})" if equation.number else "")
    if step.shapes:
        yield f"    shapes: {step.shapes}"
    for finding in step.findings:
        yield from _finding(step, finding)
    if step.findings:
        yield f"\nEvery step that it spoils, with the spoiled numbers in {marked('braces')}:"
    for example, rows in groupby(step.rows, key=lambda row: row.example):
        if example is None or example in examples:
            yield _heading(step, example)
            yield from (_row(step, row) for row in rows)
    for matrix in step.matrices:
        yield from _matrix(step, matrix)
    for listing in step.listings:
        yield from _listing(listing)


def _room(step: Step) -> int:
    """What the columns of values leave of a line."""
    return WIDTH - len(step.columns) * (step.decimals + 6)


def _line(step: Step, start: str, cells: Sequence[str]) -> str:
    return (start.ljust(_room(step)) + "".join(f" {cell:>{step.decimals + 5}}" for cell in cells)).rstrip()


def _heading(step: Step, example: int | None) -> str:
    return "\n" + _line(step, "All the examples" if example is None else f"Example {example + 1}", step.columns)


def _finding(step: Step, finding: Finding) -> Iterator[str]:
    row = finding.row
    yield _heading(step, row.example)
    yield _row(step, Row(f"{row.name} is the first number to go wrong in the {finding.part}", "", row.values))
    yield _row(step, Row("mistaken", row.working, ()))
    yield _row(step, Row("right", finding.right_working, ()))


def _row(step: Step, row: Row) -> str:
    text = f"{row.name} = {row.working}" if row.working else row.name
    text = text.replace(" − ", "\0−\0")  # a difference stays on one line
    wrapper = textwrap.TextWrapper(_room(step), "  ", " " * 6, break_long_words=False, break_on_hyphens=False)
    *lines, last = wrapper.fill(text).replace("\0", " ").split("\n")
    cells = [result(value, step.decimals) for value in row.values]
    if row.spoiled:
        cells[0] = marked(cells[0])
    return "\n".join([*lines, _line(step, last, cells)])


def _matrix(step: Step, matrix: Matrix) -> Iterator[str]:
    label = f"{matrix.symbol}, {matrix.note}" if matrix.note else matrix.symbol
    entry = short if step.kind == "given" else result
    cells = [
        [marked(entry(x)) if matrix.is_spoiled(i, j) else entry(x) for j, x in enumerate(row)]
        for i, row in enumerate(matrix.values)
    ]
    if matrix.values.size == 1:
        yield f"\n  {label} = {cells[0][0]}"
        return
    width = max(len(cell) for row in cells for cell in row)
    yield f"\n  {label}"
    for row in cells:
        padded = [cell.rjust(width) for cell in row]
        if matrix.has_biases:
            padded.insert(1, "|")
        yield "    " + "  ".join(padded)


def _listing(listing: Listing) -> Iterator[str]:
    yield f"\n  {listing.title}"
    for line in listing.lines:
        yield f"  {'>' if line.marked else ' '} {line.number or '':>3}  {line.text}".rstrip()
