"""The commands check and mistakes."""

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manualbp.cli.options import add_network_options, command, duration, pins
from manualbp.cli.signals import interruptible
from manualbp.terminal import printable, sparkline
from manualbp.writing import check_destination, write_result

if TYPE_CHECKING:
    from manualbp.check.options import Options
    from manualbp.check.report.report import Report

POINTS = 100


def add_checking_options(parser: argparse.ArgumentParser) -> None:
    hints = "how much a report gives away: where the error is, also why, or also the fix (default: fix)"
    parser.add_argument("--hint", choices=["where", "why", "fix"], default="fix", help=hints)
    parser.add_argument("--timeout", type=duration, default=30, metavar="S", help="seconds it may run (default: 30)")
    parser.add_argument("--no-run", action="store_true", help="keep to a file's definitions, and do not run its script")
    adapter = "your own adapter or training script, in which `import submission` gives the file's definitions"
    parser.add_argument("--adapter", type=Path, metavar="FILE", help=adapter)
    data = "a data file or folder that submissions may read, besides their own files; can be repeated"
    parser.add_argument("--allow-read", type=_existing, action="append", default=[], metavar="PATH", help=data)
    parser.add_argument("--no-penalty", action="store_true", help="the code is meant to have no penalty, so λ stays 0")
    add_network_options(parser, "to pin the network, which is otherwise worked out")
    parser.set_defaults(for_program=())
    parser.epilog = "Arguments after -- go to the program that is checked."


def _existing(text: str) -> Path:
    if not os.path.exists(text):
        raise argparse.ArgumentTypeError(f"found {text!r}; expected a file or folder that exists")
    return Path(text)


def checking_options(arguments: argparse.Namespace) -> "Options":
    from manualbp.check.options import Options
    from manualbp.verify.pins import Pins

    return Options(
        pins=Pins(**pins(arguments)),
        timeout=arguments.timeout,
        run=not arguments.no_run,
        arguments=arguments.for_program,
        adapter=arguments.adapter,
        penalty=not arguments.no_penalty,
        allow_read=arguments.allow_read,
    )


def parse_for_program(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    """What follows `--` is for the program that is checked. Before the file, `--` only says that a file follows."""
    if "--" not in argv or argv[0] not in ("check", "grade"):
        return parser.parse_args(argv)
    split = argv.index("--")
    _, spare = parser.parse_known_args([*argv[:split], "--", "a file"])
    if "a file" not in spare:
        return parser.parse_args(argv)
    arguments = parser.parse_args(argv[:split])
    arguments.for_program = list(argv[split + 1 :])
    return arguments


def add_check(commands: Any) -> None:
    more = "Exits 0 if it is correct, 1 if it is wrong, and 2 if it could not be checked. This is not a sandbox."
    parser = command(commands, "check", _check, "check your own backprop, and name its mistakes", more)
    code = parser.add_mutually_exclusive_group(required=True)
    code.add_argument("file", nargs="?", metavar="FILE[:FUNCTION]", help="a .py, .ipynb or .m file")
    code.add_argument("--exec", metavar="COMMAND", help="a program that answers each line of JSON with one of its own")
    result = parser.add_mutually_exclusive_group()
    result.add_argument("--json", action="store_true", help="print the report as one JSON object")
    result.add_argument("--diff", action="store_true", help="print only the proved fix, as a patch for git apply")
    result.add_argument("--fix", action="store_true", help="make the proved fix in your files, and check them again")
    parser.add_argument("--save-case", type=Path, metavar="FILE", help="write the failing case, for manualbp explain")
    gradescope = "write the results.json of a Gradescope autograder; FILE may then be the submission's folder"
    parser.add_argument("--gradescope", type=Path, metavar="RESULTS", help=gradescope)
    parser.add_argument("--points", type=_points, metavar="N", help=f"full marks on Gradescope (default: {POINTS})")
    add_checking_options(parser)


def _points(text: str) -> float:
    try:
        return duration(text)
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError(f"found {text!r}; expected a number of points above 0") from None


@interruptible
def _check(arguments: argparse.Namespace) -> int:
    from manualbp.check.checking import save_case
    from manualbp.check.report.gradescope import as_gradescope
    from manualbp.check.report.marking import for_marking
    from manualbp.check.report.text import curve_caption

    _refuse_clashes(arguments)
    report = report_for(arguments)
    if arguments.gradescope:
        report = for_marking(report, arguments.adapter)
        write_result(arguments.gradescope, as_gradescope(report, arguments.points or POINTS), ".json")
    if arguments.diff:
        _print_patch(report)
    elif arguments.fix:
        report = _fixed(report, arguments)
    else:
        print(report.to_json() if arguments.json else report, flush=True)
        if not arguments.json and (bars := sparkline(report.losses, sys.stdout)):
            print(f"\nIts run   {bars}  {curve_caption(report)}")
    if arguments.save_case and not save_case(report, arguments.save_case):
        print(printable(f"There is no failing case, so {arguments.save_case} was not written."), file=sys.stderr)
    return ["correct", "wrong", "unchecked"].index(report.verdict)


def _print_patch(report: "Report") -> None:
    if report.repair is None:
        print(f"{report}\n\nThere is no patch, since {_why_no_fix(report)}.", file=sys.stderr)
    elif sys.stdout.isatty():
        print(printable(str(report.diff).replace("\r\n", "\n").expandtabs()), end="")
    else:
        sys.stdout.buffer.write(report.repair.patch)


def _fixed(report: "Report", arguments: argparse.Namespace) -> "Report":
    """The report on the program as it is afterwards."""
    from manualbp.check.fix.writing import write
    from manualbp.check.report.text import repair_lines

    if report.repair is None:
        print(f"{report}\n\nNothing was changed, since {_why_no_fix(report)}.", flush=True)
        return report
    write(report.repair.changes)
    print(printable("\n".join(repair_lines(report.repair, "Changed"))), end="\n\n", flush=True)
    report = report_for(arguments)
    print(report, flush=True)
    return report


def _why_no_fix(report: "Report") -> str:
    return "it is correct" if report else "no fix was proved"


def _refuse_clashes(arguments: argparse.Namespace) -> None:
    if arguments.diff or arguments.fix:
        option = "--diff" if arguments.diff else "--fix"
        if arguments.hint != "fix":
            raise ValueError(f"{option} gives the fix away, and --hint {arguments.hint} holds it back. Choose one.")
        if arguments.exec is not None or arguments.gradescope:
            raise ValueError(f"{option} is for a file of your own, and cannot be used with --exec or --gradescope.")
    if arguments.points and not arguments.gradescope:
        raise ValueError("--points has no effect without --gradescope.")
    if arguments.allow_read and (arguments.exec is not None or not arguments.gradescope):
        raise ValueError("--allow-read is for a file under --gradescope, and for grade. Other code may read any file.")
    if arguments.exec is not None and arguments.adapter:
        raise ValueError("--adapter is for a file, and cannot be used with --exec.")
    if arguments.gradescope:
        check_destination(arguments.gradescope, ".json")


def report_for(arguments: argparse.Namespace) -> "Report":
    from manualbp.check.checking import check, check_file, check_program, file_and_target
    from manualbp.check.report.report import with_hint
    from manualbp.grade.adapter import names_wanted

    wanted = names_wanted(arguments.adapter) if arguments.adapter else frozenset()
    shared = pins(arguments) | {"timeout": arguments.timeout, "hint": arguments.hint}
    shared["penalty"] = not arguments.no_penalty
    if arguments.exec is not None:
        return check_program(arguments.exec, **shared)
    if arguments.gradescope:
        from manualbp.check.options import SEARCH_IN_A_CLASS
        from manualbp.grade.choosing import check_submission, confined
        from manualbp.grade.exports import plain

        (path, target), options = file_and_target(arguments.file), checking_options(arguments)
        options = replace(options, search=SEARCH_IN_A_CLASS)
        if path.is_dir():
            return with_hint(check_submission(plain(path.resolve()), options, wanted, None), arguments.hint)
        return with_hint(check_file(path, target, confined(options, path.parent.resolve())), arguments.hint)
    run = not arguments.no_run
    return check(arguments.file, run=run, arguments=arguments.for_program, adapter=arguments.adapter, **shared)


def add_mistakes(commands: Any) -> None:
    parser = command(commands, "mistakes", _mistakes, "list the mistakes that check can name")
    parser.epilog = "To see one at work, with its fix: manualbp explain --mistake ID"


def _mistakes(arguments: argparse.Namespace) -> int:
    from manualbp.mistakes.catalogue import listing

    print(listing())
    return 0
