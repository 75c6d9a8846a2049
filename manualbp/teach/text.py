"""A lesson as plain text."""

import textwrap
from collections.abc import Container, Iterator, Sequence

from manualbp.arrays import Array
from manualbp.teach.notation import Row, Step, result, short

WIDTH, VALUE = 100, 14


def as_text(steps: Sequence[Step], examples: Container[int]) -> str:
    """Of the rows that belong to an example, only those of `examples` are shown."""
    titles = [f"{k}. {step.title}" if len(steps) > 2 else step.title for k, step in enumerate(steps, start=1)]
    return "\n\n\n".join("\n".join(_step(*pair, examples)) for pair in zip(titles, steps, strict=True))


def _step(title: str, step: Step, examples: Container[int]) -> Iterator[str]:
    yield from (title, "-" * len(title), textwrap.fill(step.words, WIDTH, break_on_hyphens=False))
    if step.equations:
        yield ""
    for equation in step.equations:
        lines = textwrap.wrap(equation.text, WIDTH - 6, initial_indent="    ", subsequent_indent="        ")
        yield "\n".join(lines) + (f"    ({equation.number})" if equation.number else "")
    if step.shapes:
        yield f"    shapes: {step.shapes}"
    rows = [row for row in step.rows if row.example is None or row.example in examples or not step.equations]
    for before, row in zip([None, *rows], rows, strict=False):
        if before is None or before.example != row.example:
            heading = "All the examples" if row.example is None else f"Example {row.example + 1}"
            yield f"\n{heading:<{WIDTH - 2 * VALUE}}" + "".join(f"{column:>{VALUE}}" for column in step.columns)
        yield _row(row, "=" if step.equations else "is")
    for label, matrix in step.matrices.items():
        yield from _matrix(label, matrix, step.exact)


def _row(row: Row, verb: str) -> str:
    room = WIDTH - 2 * VALUE
    text = f"{row.name} {verb} {row.working}".replace(" − ", "\0−\0")  # a difference stays on one line
    wrapped = textwrap.fill(text, room, initial_indent="  ", subsequent_indent=" " * 6, break_long_words=False)
    lines = wrapped.replace("\0", " ").split("\n")
    lines[-1] = lines[-1].ljust(room) + "".join(f" {result(value):>{VALUE - 1}}" for value in row.values)
    return "\n".join(lines)


def _matrix(label: str, matrix: Array, exact: bool) -> Iterator[str]:
    cells = [[result(x) if exact else short(x) for x in row] for row in matrix]
    if matrix.size == 1:
        yield f"\n  {label} = {cells[0][0]}"
        return
    width = max(len(cell) for row in cells for cell in row)
    yield f"\n  {label}"
    for first, *rest in ([cell.rjust(width) for cell in row] for row in cells):
        yield "    " + "  ".join([first, *["|"] * ("Θ" in label), *rest])
