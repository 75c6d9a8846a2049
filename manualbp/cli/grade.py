"""The command grade."""

import argparse
from pathlib import Path
from typing import Any

from manualbp.cli.check import add_checking_options
from manualbp.cli.options import command, pins


def add_grade(commands: Any) -> None:
    more = "Exits 0 once every entry has a verdict, whatever it is. This is not a sandbox."
    parser = command(commands, "grade", _grade, "check a whole class", more)
    parser.add_argument("folder", type=Path, metavar="DIR", help="holds a file or a folder for each student")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each, for a spreadsheet")
    parser.add_argument("--feedback", type=Path, metavar="DIR", help="write each student's report there")
    add_checking_options(parser)


def _grade(arguments: argparse.Namespace) -> int:
    from manualbp.grade.grading import grade
    from manualbp.grade.table import summary
    from manualbp.verify.pins import Pins

    options = {name: getattr(arguments, name) for name in ("timeout", "hint", "csv", "feedback")}
    grades = grade(arguments.folder, Pins(**pins(arguments)), **options)
    print(summary(grades.rows) + f"\n\nInterrupted, with {grades.left:,} still to check." * bool(grades.left))
    return 130 if grades.left else 0
