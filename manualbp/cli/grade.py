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
    parser.add_argument("--feedback", type=Path, metavar="DIR", help="write each student's report there")
    add_checking_options(parser)


@interruptible
def _grade(arguments: argparse.Namespace) -> int:
    from manualbp.grade.destinations import Destinations
    from manualbp.grade.grading import grade
    from manualbp.grade.summary import summary

    def announce(download: object) -> None:
        print(printable(f"{download}\n"), flush=True)

    destinations = Destinations(arguments.csv, arguments.feedback)
    grades = grade(arguments.download, checking_options(arguments), destinations, arguments.hint, announce)
    print(summary(grades.rows))
    if grades.left:
        print(f"\nInterrupted, with {grades.left:,} still to check.")
        return INTERRUPTED
    return 0
