"""The instructor's adapter: what it asks of a submission, and when a failure is its own."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from manualbp.check.failure import Cause, Unusable
from manualbp.check.report.report import Report
from manualbp.check.source.code import is_users
from manualbp.check.source.files import read_chunks
from manualbp.check.source.modules import folders_near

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


def files_of(adapter: Path) -> list[Path]:
    """It, the instructor's modules that it imports, those that they import, and so on."""
    files = [adapter.resolve()]
    folders = [*folders_near(files[0], read_chunks(adapter)), *map(Path, sys.path)]
    for file in files:
        with suppress(ValueError):  # a module that does not parse is reported when it is imported
            for module in _imported(_nodes(file)):
                places = [folder.joinpath(*module.split(".")) for folder in (file.parent, *folders)]
                choices = (Path(f"{place}{end}") for place in places for end in ("/__init__.py", ".py", ".ipynb"))
                found = next((choice.resolve() for choice in choices if choice.is_file()), file)
                if found not in files and is_users(str(found)):
                    files.append(found)
    return files


def _imported(nodes: list[ast.AST]) -> set[str]:
    """`from a.b import c` gives a, a.b and a.b.c, since each may be a module."""
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    dotted = [f"{getattr(node, 'module', '') or ''}.{alias.name}" for node in imports for alias in node.names]
    parts = [name.strip(".").split(".") for name in dotted]
    return {".".join(each[: n + 1]) for each in parts if each[0] != MODULE for n in range(len(each))}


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
