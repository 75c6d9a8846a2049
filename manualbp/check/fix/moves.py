"""Edits that reach beyond one statement: their order, the block that one is in, or two that go together."""

import ast
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import cast

from manualbp.check.fix.edits import Edit, Source, applied
from manualbp.check.fix.mentions import base_name, read_names, target_of, variables_in
from manualbp.mistakes.catalogue import CATALOGUE

EARLY, NOT_RESET = CATALOGUE["weights-updated-early"].id, CATALOGUE["gradients-not-reset"].id


def _lines(source: Source, statement: ast.stmt) -> range:
    return range(statement.lineno - 1, statement.end_lineno or 0)


def _indent(source: Source, statement: ast.stmt) -> str:
    return source.lines[statement.lineno - 1][: statement.col_offset]


def _moved(
    source: Source, moving: list[ast.stmt], to: int, indent: str, cost: float, mistake: str = ""
) -> Iterator[Edit]:
    """They come to stand before the line with this index."""
    if any(_indent(source, each).strip() for each in moving) or len(source.block_of(moving[0])) == len(moving):
        return  # it shares its line, or its block would be empty
    lines = [line if line.endswith("\n") else line + "\n" for line in source.lines]
    taken = [index for each in moving for index in _lines(source, each)]
    old = _indent(source, moving[0])
    put = [indent + lines[index].removeprefix(old) if lines[index].strip() else lines[index] for index in taken]
    first, last = min(*taken, to), max(max(taken) + 1, to)
    new = [
        *(lines[i] for i in range(first, to) if i not in taken),
        *put,
        *(lines[i] for i in range(to, last) if i not in taken),
    ]
    start, end = source.line_starts[first], source.line_starts[last]
    text = "".join(new) if source.text[:end].endswith("\n") else "".join(new)[:-1]
    yield Edit(source.label, start, end, text, cost, moving[0].lineno, mistake=mistake)


def later(source: Source, statement: ast.stmt, updates: list[ast.stmt]) -> Iterator[Edit]:
    """Down its block while its inputs last, alone or with the `updates`, which step weights, that follow it."""
    block = source.block_of(statement)
    after = block[block.index(statement) + 1 :]
    mistake = EARLY if statement in updates else ""
    needed = read_names(statement) - variables_in(statement)
    for number, passed in enumerate(takewhile(lambda each: needed.isdisjoint(variables_in(each)), after)):
        together = [statement, *(each for each in after[:number] if each in updates and mistake)]
        if passed not in together and not isinstance(passed, ast.Return | ast.Break | ast.Continue):
            to, indent = passed.end_lineno or 0, _indent(source, statement)
            yield from _moved(source, together, to, indent, 1 + number / 20, mistake)
            yield from _moved(source, [statement], to, indent, 1.3 + number / 20, mistake) if together[1:] else ()


def past_each(source: Source, statement: ast.stmt) -> Iterator[tuple[Edit, ast.stmt]]:
    block = source.block_of(statement)
    for passed in (each for each in block[block.index(statement) + 1 :] if not isinstance(each, ast.Return)):
        for edit in _moved(source, [statement], passed.end_lineno or 0, _indent(source, statement), 1.5):
            yield edit, passed


def into_the_next_loop(source: Source, resets: list[ast.stmt]) -> Iterator[Edit]:
    """Sums that are cleared before a loop are cleared in each turn of it, or of a loop within it."""
    block = source.block_of(resets[-1])
    for each in block[block.index(resets[-1]) + 1 :]:
        for depth, loop in enumerate(node for node in ast.walk(each) if isinstance(node, ast.For | ast.While)):
            first = loop.body[0]
            yield from _moved(source, resets, first.lineno - 1, _indent(source, first), 1 + depth / 10, NOT_RESET)


def reindented(source: Source, statement: ast.stmt) -> Iterator[Edit]:
    """It and the rest of its block leave the loop, or it joins the loop just above."""
    block, parent = source.block_of(statement), source.parents[statement]
    at = block.index(statement)
    if isinstance(parent, ast.For | ast.If):
        yield from _moved(source, block[at:], block[-1].end_lineno or 0, _indent(source, parent), 2)
    if at and isinstance(above := block[at - 1], ast.For):
        yield from _moved(source, [statement], statement.lineno - 1, _indent(source, above.body[-1]), 2)


def out_of_its_loop(source: Source, statement: ast.stmt) -> Iterator[Edit]:
    """The last statement of a loop, if it reads none of the loop's own variables."""
    loop = source.parents[statement]
    if isinstance(loop, ast.For) and loop.body[-1] is statement:
        variables = variables_in(loop.target, *loop.body[:-1])
        variables -= {base_name(each.target) for each in loop.body if isinstance(each, ast.AugAssign)}  # a sum
        if variables.isdisjoint(getattr(node, "id", "") for node in ast.walk(statement)):
            yield from _moved(source, [statement], statement.end_lineno or 0, _indent(source, loop), 1)


def computed_first(source: Source, update: ast.stmt, reader: ast.stmt) -> Iterator[Edit]:
    """Where the two need each other's old values, what reads the weights is computed before the update, and kept."""
    value = getattr(reader, "value", None)
    if value is None or reader.lineno <= update.lineno or _indent(source, update).strip():
        return
    targets = getattr(reader, "targets", [])
    name = f"next_{targets[0].id}" if targets and isinstance(targets[0], ast.Name) else "sent_back"
    if not re.search(rf"\b{name}\b", source.text):
        start, (value_start, end) = source.line_starts[update.lineno - 1], source.span(value)
        text = f"{_indent(source, update)}{name} = {source.of(value)}\n{source.text[start:value_start]}{name}"
        yield Edit(source.label, start, end, text, 2.5, update.lineno, mistake=EARLY)


def old_weights_kept(source: Source, update: ast.stmt, readers: list[ast.stmt]) -> Iterator[Edit]:
    """Where no order will do, the weights are copied before their update, and the error goes back through the copy."""
    weights = target_of(update)
    while isinstance(weights, ast.Subscript):
        weights = weights.value
    if not isinstance(weights, ast.Name | ast.Attribute):
        return
    text, name = source.of(weights), base_name(weights)
    for alias in (each for each in source.statements if isinstance(each, ast.Assign)):
        if source.of(alias.value) in (text, source.of(target_of(update) or weights)) and alias.lineno < update.lineno:
            end = source.span(alias.value)[1]  # it was meant as a copy
            yield Edit(source.label, end, end, ".copy()", 0.9, alias.lineno, mistake=EARLY)
    nodes = (node for each in readers if each is not update for node in ast.walk(each))
    reads = [node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and base_name(node) == name]
    loops = takewhile(lambda each: isinstance(each, ast.For), source.enclosing(update))
    first = cast(ast.stmt, [update, *(each for each in loops if not set(readers) - {update} & set(ast.walk(each)))][-1])
    if not reads or re.search(rf"\bold_{name}\b", source.text) or _indent(source, first).strip():
        return
    start, starts = source.line_starts[first.lineno - 1], {source.span(each)[1] for each in reads}
    for number, copy in enumerate((f"{text}.copy()", f"[each.copy() for each in {text}]", text)):
        kept = f"{_indent(source, first)}{text.removesuffix(name)}old_{name} = {copy}\n"
        parts = [(start, start, kept), *((end - len(name), end - len(name), "old_") for end in starts)]
        yield _joined(source, parts, 3 + number / 10, update.lineno, EARLY)


def kept_for_the_next_turn(source: Source, update: ast.stmt, reader: ast.stmt) -> Iterator[Edit]:
    """A loop steps layer i, and its next turn reads layer i + 1. So each turn first copies its layer's weights."""
    if reader.lineno > update.lineno or re.search(r"\bold_weights\b", source.text) or _indent(source, update).strip():
        return
    start = source.line_starts[update.lineno - 1]
    for node in (each for each in ast.walk(reader) if isinstance(each, ast.Attribute | ast.Subscript)):
        weights, count = re.subn(r"\s*\+\s*1(?=\)?\])", "", source.of(node))
        if count == 1 and base_name(node) not in ("T", "dot", "transpose"):
            kept = f"{_indent(source, update)}old_weights = {weights}.copy()\n"
            yield _joined(
                source, [(start, start, kept), (*source.span(node), "old_weights")], 3.5, update.lineno, EARLY
            )


def argument_copied(source: Source, helper: ast.FunctionDef) -> Iterator[Edit]:
    """A function of one array that writes its result into that, as with `z[z < 0] = 0`, first takes a copy."""
    given = [each.arg for each in helper.args.args if each.arg != "self"]
    entries = (each for each in map(target_of, ast.walk(helper)) if isinstance(each, ast.Subscript))
    if len(given) != 1 or given[0] not in map(base_name, entries) or f"{given[0]}.copy()" in source.of(helper):
        return
    first = helper.body[ast.get_docstring(helper) is not None]
    start, indent = source.line_starts[first.lineno - 1], _indent(source, first)
    if not indent.strip():
        yield Edit(source.label, start, start, f"{indent}{given[0]} = {given[0]}.copy()\n", 1, first.lineno)


def targets_exchanged(source: Source, first: ast.stmt, second: ast.stmt) -> Iterator[Edit]:
    targets = [source.of(each) for each in map(target_of, (first, second)) if each]
    if len(targets) == 2:
        changes = zip((first, second), targets, targets[::-1], strict=True)
        parts = [(*source.span(each), source.of(each).replace(old, new)) for each, old, new in changes]
        yield _joined(source, parts, 1, first.lineno)


def _joined(source: Source, parts: list[tuple[int, int, str]], cost: float, line: int, mistake: str = "") -> Edit:
    """One edit of several spans, each with its new text."""
    start, end = min(each[0] for each in parts), max(each[1] for each in parts)
    edits = (Edit(source.label, left - start, right - start, text, cost, line) for left, right, text in parts)
    return Edit(source.label, start, end, applied(source.text[start:end], edits), cost, line, mistake=mistake)
