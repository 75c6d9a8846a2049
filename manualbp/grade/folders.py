"""Find the entries of a class, and the backprop in a student's folder."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from manualbp.check.call.advice import NOT_FOUND, STARTER
from manualbp.check.failure import Unusable
from manualbp.check.report.report import Report
from manualbp.check.source.files import MAX_BYTES, read_bytes

MAX_ENTRIES = 20_000
MAX_FILES = 1000  # of code, in one student's folder
MAX_TRIED = 4
CLUTTER = re.compile(r"\..*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|~\$.*")
NOT_THEIR_OWN = {"site-packages", "node_modules"}

# These only choose which files to run.
IN_NAME = {"nn_?cost|back_?prop": 3, "neural|network|nn|mlp|ex4": 1, "check|numeric|submit|test|display": -3}
IN_TEXT = [
    rb"back.?prop|backward",
    rb"delta|\bd_?z|\bd_?\d\b",
    rb"grad|nabla|\bd_?w",
    rb"hidden|theta_?2|\bw_?2|thetas|layer",
    rb"cost|loss",
]
DEFINES = {".m": rb"(?m)^(\xef\xbb\xbf)?[ \t]*function\b", ".py": rb"\bdef\b", ".ipynb": rb"def\b"}


def entries(folder: Path, leaving_out: Sequence[Path]) -> list[Path]:
    if folder.is_file():
        raise ValueError(f"{folder} is a file; expected a folder of submissions. Unpack it, or use manualbp check.")
    ours = {path.resolve() for path in leaving_out}
    found = [path for path in folder.iterdir() if not CLUTTER.fullmatch(path.name)]
    if len(found) > MAX_ENTRIES:
        raise ValueError(f"{folder} has {len(found):,} entries, and the limit is {MAX_ENTRIES:,}. Grade it in parts.")
    if not (found := [path for path in found if Path(os.path.realpath(path)) not in ours]):
        raise ValueError(f"{folder} is empty; expected a file or a folder for each student.")
    return sorted(found, key=lambda path: (path.name.casefold(), path.name))


def check_folder(folder: Path, check: Callable[[Path], Report]) -> Report:
    """The report on the file that holds the backprop. Where several do, and they differ, none is preferred."""
    files = list(islice(_code_files(folder), MAX_FILES + 1))
    if not 0 < len(files) <= MAX_FILES:
        count = f"over {MAX_FILES:,} files of code. Leave only the exercise" if files else "no .py, .ipynb or .m file"
        return Report("unchecked", f"The folder holds {count}.", source=folder.name)
    scores = {file: _score(file) for file in files}
    likely = [
        file for file in sorted(files, key=lambda file: -scores[file]) if scores[file] >= max(scores.values()) - 2
    ]
    reports: list[Report] = []
    for file in likely[:MAX_TRIED]:
        reports.append(replace(check(file), source=str(file.relative_to(folder.parent))))
        if "timed out" in reports[-1].reason:
            break
    attempts = [report for report in reports if NOT_FOUND not in report.reason]
    first, *others = [report for report in attempts if STARTER not in report.reason] or attempts or reports
    # A file that could not be checked may be the one that was meant, unless its name and text make that less likely.
    rivals = [r for r in others if r.verdict != "unchecked" or _tied(first, r, folder, scores)]
    if first.verdict != "unchecked" and any(_outcome(rival) != _outcome(first) for rival in rivals):
        listed = ", ".join(f"{report.source} is {report.verdict}" for report in (first, *rivals))
        return Report("unchecked", f"It holds several backprops, which differ: {listed}. Keep one.", source=folder.name)
    return first


def _outcome(report: Report) -> tuple[str, set[str]]:
    return report.verdict, {mistake.id for mistake in report.mistakes}


def _tied(first: Report, other: Report, folder: Path, scores: dict[Path, int]) -> bool:
    return scores[folder.parent / first.source] == scores[folder.parent / other.source]


def _code_files(folder: Path) -> Iterator[Path]:
    for here, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not CLUTTER.fullmatch(name) and name not in NOT_THEIR_OWN)
        paths = (Path(here, name) for name in sorted(names) if not CLUTTER.fullmatch(name))
        yield from (path for path in paths if path.suffix.lower() in MAX_BYTES and path.is_file())


def _score(file: Path) -> int:
    """How much it looks like a backprop."""
    by_name = sum(points for pattern, points in IN_NAME.items() if re.search(pattern, file.stem, re.I))
    try:
        text = read_bytes(file).lower()
    except (Unusable, OSError):
        return by_name
    if not re.search(DEFINES[file.suffix.lower()], text):
        return -10
    return by_name + sum(bool(re.search(pattern, text)) for pattern in IN_TEXT)
