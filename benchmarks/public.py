"""Check public code against its labels, and print the table of the docs.

    python benchmarks/public.py LIST FOLDER [--no-run] [--quick] [--only TEXT] [--keep FOLDER]

A list, such as benchmarks/lists/programs.json, holds addresses and labels. You bring the code, with its data and the
packages that it imports: FOLDER/owner/name/1a2b3c4 is the checkout of a commit that starts so, and FOLDER/owner/name is
used where there is no such folder. The files are run with your rights, so read them first.

Each miss is printed as it comes, and the table at the end or on Ctrl-C. The exit status is 1 if a verdict was false.
"""

import argparse
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from textwrap import indent
from typing import Any

from manualbp.check import Report, check

SHOWN_LINES = 6  # of the report on a miss


@dataclass(frozen=True)
class Entry:
    repo: str
    commit: str
    path: str
    verdict: str
    function: str = ""
    mistakes: Sequence[dict[str, Any]] = ()  # the file, code cell and lines that a person would edit
    doubtful: bool = False  # not scored
    outdated: bool = False  # needs Python 2 or a removed API, so that "unchecked" is right too

    def __str__(self) -> str:
        return f"{self.repo}/{self.commit[:7]}/{self.path}" + (f":{self.function}" if self.function else "")


@dataclass(frozen=True)
class Result:
    verdict: str  # "right verdict", "false verdict" or "unchecked"
    line_is_right: bool | None  # None where no line is labelled
    labelled_wrong: bool
    has_fix: bool


def read_list(path: Path) -> list[Entry]:
    known = {field.name for field in fields(Entry)}
    files = json.loads(path.read_text(encoding="utf-8"))["files"]
    return [Entry(**{key: value for key, value in file.items() if key in known}) for file in files]


def checkout_of(entry: Entry, folder: Path) -> Path:
    by_commit = folder / entry.repo / entry.commit[:7]
    return (by_commit if by_commit.is_dir() else by_commit.parent).resolve()


def report_on(entry: Entry, checkout: Path, run: bool, quick: bool) -> Report:
    file = checkout / entry.path
    with chdir(file.parent):
        name = f"{file.name}:{entry.function}" if entry.function else file.name
        return check(name, run=run, short_search=quick, learning=not quick)


def line_is_right(entry: Entry, report: Report) -> bool | None:
    labelled = [mistake for mistake in entry.mistakes if mistake.get("lines")]
    if not labelled:
        return None
    if report.verdict != "wrong" or not report.places:
        return False
    first = report.places[0]
    return any(
        Path(mistake["file"]).name == Path(first.file).name
        and mistake.get("cell") == first.cell
        and first.line in mistake["lines"]
        for mistake in labelled
    )


def scored(entry: Entry, report: Report) -> Result:
    if report.verdict == entry.verdict or (entry.outdated and report.verdict == "unchecked"):
        verdict = "right verdict"
    else:
        verdict = "unchecked" if report.verdict == "unchecked" else "false verdict"
    return Result(verdict, line_is_right(entry, report), entry.verdict == "wrong", report.diff is not None)


def miss(result: Result) -> str:
    if result.verdict != "right verdict":
        return result.verdict
    return "other line" if result.line_is_right is False else ""


def table(name: str, results: list[Result]) -> str:
    verdicts = Counter(result.verdict for result in results)
    lines = [result.line_is_right for result in results if result.line_is_right is not None]
    fixes, wrong = sum(result.has_fix for result in results), sum(result.labelled_wrong for result in results)
    row = {
        "List": name,
        "Files": len(results),
        "Right verdict": verdicts["right verdict"],
        "False verdict": verdicts["false verdict"],
        "Unchecked": verdicts["unchecked"],
        "First line right, of the wrong ones": f"{sum(lines)} of {len(lines)}" if lines else "not labelled",
        "Fixes offered": f"{fixes} of {wrong}",
    }
    return f"| {' | '.join(row)} |\n|{'---|' * len(row)}\n| {' | '.join(map(str, row.values()))} |"


def keep(folder: Path, entry: Entry, text: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    name = re.sub(r"[^\w.-]", "_", str(entry))
    (folder / f"{name}.txt").write_text(text + "\n", encoding="utf-8")


def arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("list", type=Path, help="a JSON file of addresses and labels")
    parser.add_argument("folder", type=Path, help="where you have put the checkouts")
    parser.add_argument("--no-run", action="store_true", help="passed to the checker")
    parser.add_argument("--quick", action="store_true", help="a short search for fixes, and no real run")
    parser.add_argument("--only", action="append", metavar="TEXT", help="files whose address holds this; repeatable")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write every report there, doubtful files' too")
    options = parser.parse_args(argv)
    if not options.list.is_file() or not options.folder.is_dir():
        parser.error(f"found {options.list} and {options.folder}; expected a file and a folder that exist")
    return options


def main(argv: Sequence[str] | None = None) -> int:
    options = arguments(argv)
    chosen = [entry for entry in read_list(options.list) if any(text in str(entry) for text in options.only or [""])]
    absent = [entry for entry in chosen if not (checkout_of(entry, options.folder) / entry.path).is_file()]
    present = [entry for entry in chosen if entry not in absent]
    results = []
    with suppress(KeyboardInterrupt):
        for entry in present:
            if entry.doubtful and not options.keep:
                continue
            started = time.perf_counter()
            report = report_on(entry, checkout_of(entry, options.folder), run=not options.no_run, quick=options.quick)
            heading = f"{entry}, labelled {entry.verdict}, {time.perf_counter() - started:.1f} s"
            if options.keep:
                keep(options.keep, entry, f"{heading}\n\n{report}")
            if entry.doubtful:
                continue
            results.append(scored(entry, report))
            if kind := miss(results[-1]):
                start = [line for line in str(report).splitlines() if line][:SHOWN_LINES]
                print(f"{kind}: {heading}", indent("\n".join(start), "    "), sep="\n", end="\n\n", flush=True)

    print(table(options.list.stem, results))
    print(f"\nNot scored: {sum(entry.doubtful for entry in present)} doubtful, {len(absent)} absent.")
    for entry in absent:
        print(f"absent: {entry}")
    return int(any(result.verdict == "false verdict" for result in results))


if __name__ == "__main__":
    sys.exit(main())
