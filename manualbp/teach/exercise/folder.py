"""Write a class's exercises into a folder."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from manualbp.teach.exercise.cases import Design, cases
from manualbp.teach.exercise.pages import holds_answers, question, solution
from manualbp.teach.lesson import MAX_LAYERS, MAX_UNITS
from manualbp.teach.numbers import Numbers
from manualbp.terminal import progress
from manualbp.verify.case import Case
from manualbp.writing import replacing

MAX_COUNT, MAX_BLANKS = 2000, 400


def write_exercises(folder: Path, design: Design, count: int, seed: int, paper: bool) -> list[str]:
    """Returns their names. Nothing is written unless all of them can be."""
    _check(design, count)
    names = [f"exercise-{k:02}" for k in range(1, count + 1)]
    if paper:
        _check_leftovers(folder, names)
    with progress(2 * count, "step") as bar:
        chosen = []
        for name, case in zip(names, cases(design, count, seed), strict=True):
            _check_place(folder, name, case)
            chosen.append(case)
            bar.update()
        (folder / "solutions").mkdir(parents=True, exist_ok=True)
        for name, case in zip(names, chosen, strict=True):
            n, title = Numbers.of(case), name.replace("-", " ").capitalize()
            texts = (case.to_json() + "\n", question(n, title, paper), solution(n, title))
            for path, text in zip(_paths(folder, name), texts, strict=True):
                with replacing(path) as file:
                    file.write(text.encode())
            bar.update()
    return names


def _paths(folder: Path, name: str) -> Sequence[Path]:
    return folder / f"{name}.json", folder / f"{name}.html", folder / "solutions" / f"{name}.html"


def _check(design: Design, count: int) -> None:
    sizes = design.sizes
    if len(sizes) < 2:
        raise ValueError("--sizes needs the inputs and at least one layer, as in 2,2,1.")
    if design.output == "softmax" and sizes[-1] == 1:
        raise ValueError("A softmax of one output is always 1. Give --sizes two outputs or more, as in 2,2,3.")
    blanks = sum(units * (3 * design.examples + inputs + 1) for inputs, units in pairwise(sizes))
    for found, limit, what in [
        (count, MAX_COUNT, "exercises"),
        (max(sizes), MAX_UNITS, "units in a layer"),
        (len(sizes) - 1, MAX_LAYERS, "layers"),
        (blanks, MAX_BLANKS, "blanks on a page"),
    ]:
        if found > limit:
            raise ValueError(f"That would be {found:,} {what}, and the limit is {limit:,}. Ask for fewer.")


def _check_leftovers(folder: Path, names: list[str]) -> None:
    """An exam's folder is handed out, so no page with answers may stay in it, even under another name."""
    replaced = {f"{name}.html" for name in names}
    kept = [path for path in sorted(folder.glob("*.htm*")) if path.name not in replaced and path.is_file()]
    if leaks := [path.name for path in kept if holds_answers(path.read_bytes())]:
        raise ValueError(
            f"{folder} would keep pages that hold their answers, so nothing was written: {', '.join(leaks)}. "
            "Move them out, or choose another folder."
        )


def _check_place(folder: Path, name: str, case: Case) -> None:
    """An exercise may have been handed out, so its files are replaced only by those of the same case."""
    stored, *pages = _paths(folder, name)
    if stored.is_file() and stored.read_bytes().strip() == case.to_json().encode():
        return
    for path in (stored, *pages):
        if path.exists():
            raise ValueError(f"{path} exists, and is not this exercise, so nothing was written. Choose another folder.")
