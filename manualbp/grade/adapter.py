"""The instructor's adapter: what it asks of a submission, and when a failure is its own."""

import ast
from collections.abc import Iterator
from pathlib import Path

from manualbp.check.failure import Cause, Unusable
from manualbp.check.report.report import Report
from manualbp.check.source.files import read_chunks

MODULE = "submission"
ENOUGH = 20  # failures, with no verdict among them, after which the rest of the class is not tried


def names_wanted(adapter: Path) -> frozenset[str]:
    """What it takes from `submission`. Raises ValueError if it cannot work for anyone."""
    nodes = _nodes(adapter)
    aliases = {
        alias.asname or alias.name
        for node in nodes
        if isinstance(node, ast.Import)
        for alias in node.names
        if alias.name == MODULE
    }
    taken = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module == MODULE]
    if not (aliases or taken):
        raise ValueError(f"The adapter {adapter} never imports {MODULE}, so it would judge no student's code.")
    attributes = {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in aliases
    }
    return frozenset(attributes | {alias.name for node in taken for alias in node.names} - {"*"})


def _nodes(adapter: Path) -> list[ast.AST]:
    if adapter.suffix.lower() not in (".py", ".ipynb"):
        raise ValueError(f"The adapter {adapter} is not a .py or .ipynb file.")
    try:
        chunks = read_chunks(adapter)
    except Unusable as problem:
        raise ValueError(f"The adapter {adapter} cannot be run. {problem}") from None
    return [node for chunk in chunks for statement in chunk.statements for node in ast.walk(statement)]


def unless_faulty(adapter: Path, results: Iterator[tuple[int, Report]]) -> Iterator[tuple[int, Report]]:
    """Holds the results back until one is a verdict, and raises ValueError if the adapter fails instead.

    An error in its lines does not tell whose fault it is: a student may lack a function, or return one value too few.
    So it is the instructor's only if it has worked for no one, and has failed for most.
    """
    held: list[tuple[int, Report]] = []
    failures: list[Report] = []
    for number, report in results:
        held.append((number, report))
        if report.verdict != "unchecked":
            yield from held
            yield from results
            return
        if report.cause == Cause.ADAPTER:
            failures.append(report)
        if len(failures) >= ENOUGH and 2 * len(failures) > len(held):
            break
    if 2 * len(failures) > len(held):
        example = min(failures, key=lambda report: report.source)
        raise ValueError(
            f"The adapter {adapter} failed on {len(failures):,} of the {len(held):,} submissions tried, and worked on "
            "none, so no one was graded. Try it on your own solution, with manualbp check.\n"
            f"On {example.source}: {example.reason}"
        )
    yield from held
