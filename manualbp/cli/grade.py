"""The command grade."""

import argparse
from pathlib import Path
from typing import Any

from manualbp.cli.check import add_checking_options, checking_options
from manualbp.cli.options import command
from manualbp.cli.signals import INTERRUPTED, interruptible
from manualbp.terminal import printable


def add_grade(commands: Any) -> None:
    more = "Exits 0 once every student has a verdict, whatever it is. This is not a sandbox."
    parser = command(commands, "grade", _grade, "check a whole class", more)
    download = "a zip or a folder: a file or a folder for each student, or an export of Canvas, Moodle or Gradescope"
    parser.add_argument("download", type=Path, metavar="CLASS", help=download)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each student, for a spreadsheet")
    feedback = "write each student's report to a folder, or to a .zip that Canvas or Moodle takes back"
    parser.add_argument("--feedback", type=Path, metavar="PATH", help=feedback)
    gradebook = "Canvas's gradebook export or Moodle's grading worksheet, which is only read"
    parser.add_argument("--gradebook", type=Path, metavar="FILE", help=gradebook)
    marks = "write the gradebook to this new .csv, with the marks filled in"
    parser.add_argument("--marks", type=Path, metavar="FILE", help=marks)
    parser.add_argument("--column", metavar="NAME", help="the gradebook's assignment, where it has several")
    add_checking_options(parser)


@interruptible
def _grade(arguments: argparse.Namespace) -> int:
    from manualbp.grade.destinations import Destinations
    from manualbp.grade.grading import grade
    from manualbp.grade.summary import listing, summary

    def announce(download: object, gradebook: object) -> None:
        marking = f"Marking {gradebook}.\n" if gradebook else ""
        print(printable(f"{download}\n{marking}"), flush=True)

    _refuse_clashes(arguments)
    to = Destinations(arguments.csv, arguments.feedback, arguments.marks)
    options = checking_options(arguments)
    grades = grade(arguments.download, options, to, arguments.hint, announce, arguments.gradebook, arguments.column)
    print(summary(grades.rows))
    if grades.marks:
        count = "1 mark" if grades.marks.filled == 1 else f"{grades.marks.filled:,} marks"
        print(printable(f"\nWrote {count} to {to.marks}."))
        if grades.marks.lists:
            print(listing(grades.marks.lists))
    if grades.undeliverable:
        print(listing({"The zip has no id for these, so send their reports yourself": grades.undeliverable}))
    if grades.left:
        print(f"\nInterrupted, with {grades.left:,} still to check." + (" No marks were written." if to.marks else ""))
        return INTERRUPTED
    return 0


def _refuse_clashes(arguments: argparse.Namespace) -> None:
    if arguments.gradebook and not arguments.marks:
        raise ValueError("--gradebook is only read, so it needs --marks FILE, for the copy that has the marks.")
    if not arguments.gradebook and (arguments.marks or arguments.column is not None):
        option = "--marks" if arguments.marks else "--column"
        raise ValueError(f"{option} needs --gradebook FILE: Canvas's gradebook export, or Moodle's grading worksheet.")
