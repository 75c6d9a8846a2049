"""A report as text that fits one screen."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from manualbp.arrays import Array
from manualbp.check.report.contents import Contents
from manualbp.check.report.place import Place
from manualbp.check.report.repair import Repair
from manualbp.verify.case import Case

WIDTH = 100
MAX_SHOWN = 60  # numbers in a case
MAX_PLACES = 2


def lines(report: Contents) -> Iterator[str]:
    first, *rest = report.reason.split("\n")
    yield _wrapped(f"{report.verdict.upper()}: {report.source}. {first}", "", "")
    yield from (f"    {line}".rstrip() for line in rest)
    if report.verdict == "wrong":  # any other report has its lines in its reason, or in its warnings
        for number, place in enumerate(report.places[:MAX_PLACES]):
            yield from _place(place, "" if number else report.first_mistake)
    for number, each in enumerate(report.learning):  # the first one's message is in the reason
        if each.place:
            yield from _place(replace(each.place, message=f"{each.message} ({each.id})" if number else each.id), "")
    rows = [("Called", report.called), ("Read as", report.understood), ("Network", report.network)]
    if report.watched:
        rows = [*report.watched, *rows[:2]]
    if rows := [(label, text) for label, text in rows if text]:
        yield ""
        yield from (_wrapped(text, f"{label:<10}") for label, text in rows)
    if report.called and not report.watched:
        yield ""
        yield from _table(report)
    yield from _mistakes(report)
    if report.wrong_entries:
        yield "\nThe gradient of a test network, by layer: x is wrong, and the biases stand left of the bar"
        yield from _maps(report.wrong_entries)
    if report.case:
        yield from _case(report.case, report.symptom)
    if report.warnings:
        yield ""
        yield from (_wrapped(warning, "Warning: ") for warning in report.warnings)
    if report.repair:
        yield ""
        yield from repair_lines(report.repair, "Change")


def curve_caption(report: Contents) -> str:
    first, last = report.losses[0], report.losses[-1]
    return f"mean squared error {first:.3g} to {last:.3g}, in {report.steps_followed:,} steps"


def repair_lines(repair: Repair, verb: str) -> Iterator[str]:
    for hunk in repair.hunks:
        yield f"{verb} {hunk.where}"
        yield from (f"  {line}".rstrip() for line in hunk.lines)
    yield _wrapped(repair.proved, "")


def _place(place: Place, mistake: str) -> Iterator[str]:
    yield f"{place}, in {place.function}" if place.function else str(place)
    if place.code:
        yield f"    {place.code:.200}"
    yield _wrapped(f"{place.message} ({mistake})" if mistake else place.message, "  ")


def _mistakes(report: Contents) -> Iterator[str]:
    for name in dict.fromkeys(mistake.id for mistake in report.mistakes):
        same = [mistake for mistake in report.mistakes if mistake.id == name]
        for message in dict.fromkeys(mistake.message for mistake in same):
            parts = " and the ".join(mistake.where for mistake in same if mistake.message == message)
            yield f"\n{name}, in the {parts}"
            yield _wrapped(message, "  ")
        if same[0].fix:
            yield _wrapped(same[0].fix, "  Fix: ", "  ")
    if report.unexplained:
        yield "\nNo known mistake explains this:"
        yield from (_wrapped(sentence, "  ") for sentence in report.unexplained)


def _wrapped(text: str, first: str, later: str | None = None) -> str:
    later = " " * len(first) if later is None else later
    return textwrap.fill(
        text, WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False, break_long_words=False
    )


def _table(report: Contents) -> Iterator[str]:
    words = {"correct": "correct", "wrong": "WRONG", "absent": "-", "unchecked": "unchecked"}
    agree = {True: "agree with each other", False: "disagree with each other", None: ""}[report.consistent]
    yield f"{'':<10}{'without penalty':<17}with penalty"
    for part, note in [("cost", ""), ("gradient", agree and f"(the two {agree})")]:
        cells = (words[report.results[name]] for name in (part, f"{part}_with_penalty"))
        yield f"{part:<10}{next(cells):<17}{next(cells):<14}{note}".rstrip()


def _maps(maps: tuple[tuple[str, ...], ...]) -> Iterator[str]:
    """Side by side. A label is in ASCII, which takes the same room on every stream."""
    blocks = []
    for layer, rows in enumerate(maps, start=1):
        labels = [f"{layer}:", *[""] * (len(rows) - 1)]
        blocks.append([f"{label:<3}{row[0]}|{' '.join(row[1:])}" for label, row in zip(labels, rows, strict=True)])
    for cells in zip_longest(*blocks, fillvalue=""):
        padded = [cell.ljust(len(block[0])) for cell, block in zip(cells, blocks, strict=True)]
        yield f"  {'    '.join(padded)}".rstrip()


def _case(case: Case, symptom: str) -> Iterator[str]:
    def written(matrix: Array) -> str:
        return "[" + ", ".join("[" + ", ".join(f"{x:g}" for x in row) + "]" for row in matrix) + "]"

    symptom = f": {symptom}" if symptom else ""
    arrays = {
        **{
            f"layer {l} (biases first)" if l == 1 else f"layer {l}": theta
            for l, theta in enumerate(case.thetas, start=1)
        },
        "X": case.X,
        "Y": case.Y,
    }
    if sum(array.size for array in arrays.values()) <= MAX_SHOWN and (case.X * 2 == (case.X * 2).round()).all():
        yield "\n" + _wrapped(f"Smallest failing case{symptom}", "")
        items = [f"{name} = {written(array)}" for name, array in arrays.items()] + [f"λ = {case.lam:g}"]
        yield _wrapped("   ".join(item.replace(" ", "\0") for item in items), "  ").replace("\0", " ")
    else:
        sizes = "-".join(map(str, case.sizes))
        yield "\n" + _wrapped(f"A failing case, {sizes} with {len(case.X)} examples{symptom}", "")
