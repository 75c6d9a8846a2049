"""The commands check and mistakes."""

import argparse
import sys
from pathlib import Path
from typing import Any

from manualbp.cli.options import add_network_options, command, duration, pins
from manualbp.terminal import printable


def add_checking_options(parser: argparse.ArgumentParser) -> None:
    hints = "how much a report gives away: where the error is, also why, or also the fix (default: fix)"
    parser.add_argument("--hint", choices=["where", "why", "fix"], default="fix", help=hints)
    parser.add_argument("--timeout", type=duration, default=30, metavar="S", help="seconds it may run (default: 30)")
    parser.add_argument("--no-run", action="store_true", help="keep to a file's definitions, and do not run its script")
    adapter = "your own adapter or training script, in which `import submission` gives the file's definitions"
    parser.add_argument("--adapter", type=Path, metavar="FILE", help=adapter)
    parser.add_argument("--no-penalty", action="store_true", help="the code is meant to have no penalty, so λ stays 0")
    add_network_options(parser, "to pin the network, which is otherwise worked out")


def add_check(commands: Any) -> None:
    more = "Exits 0 if it is correct, 1 if it is wrong, and 2 if it could not be checked. This is not a sandbox."
    parser = command(commands, "check", _check, "check your own backprop, and name its mistakes", more)
    code = parser.add_mutually_exclusive_group(required=True)
    code.add_argument("file", nargs="?", metavar="FILE[:FUNCTION]", help="a .py, .ipynb or .m file")
    code.add_argument("--exec", metavar="COMMAND", help="a program that answers each line of JSON with one of its own")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    parser.add_argument("--save-case", type=Path, metavar="FILE", help="write the failing case, for manualbp explain")
    add_checking_options(parser)


def _check(arguments: argparse.Namespace) -> int:
    from manualbp.check import check
    from manualbp.check.checking import check_program, save_case

    options = pins(arguments) | {"timeout": arguments.timeout, "hint": arguments.hint}
    options["penalty"] = not arguments.no_penalty
    if arguments.exec is None:
        report = check(arguments.file, run=not arguments.no_run, adapter=arguments.adapter, **options)
    else:
        report = check_program(arguments.exec, **options)
    print(report.to_json() if arguments.json else report, flush=True)
    if arguments.save_case and not save_case(report, arguments.save_case):
        print(printable(f"There is no failing case, so {arguments.save_case} was not written."), file=sys.stderr)
    return ["correct", "wrong", "unchecked"].index(report.verdict)


def add_mistakes(commands: Any) -> None:
    parser = command(commands, "mistakes", _mistakes, "list the mistakes that check can name")
    parser.epilog = "To see one at work, with its fix: manualbp explain --mistake ID"


def _mistakes(arguments: argparse.Namespace) -> int:
    from manualbp.mistakes.catalogue import listing

    print(listing())
    return 0
