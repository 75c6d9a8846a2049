"""The command line: arguments in, reports out. Each command imports what it needs, so that --help is quick."""

import argparse
import io
import json
import math
import os
import random
import re
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from manualbp.terminal import printable


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every pipe takes Greek
    arguments = _parser().parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, TypeError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return 130
    return status


def _fail(message: str) -> int:
    print(printable(f"manualbp: {message}"), file=sys.stderr)
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="manualbp", description="Backpropagation by hand, verified against JAX.")
    parser.add_argument("--version", action="version", version=f"manualbp {version('manualbp')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add in (_add_check, _add_grade, _add_mistakes, _add_explain, _add_verify, _add_vectors):
        add(commands)
    return parser


def _command(commands: Any, name: str, run: Callable[[argparse.Namespace], int], summary: str, more: str = "") -> Any:
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}. {more}")
    parser.set_defaults(run=run)
    return parser


def _at_least(low: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < low:
            raise argparse.ArgumentTypeError(f"found {text!r}; expected a whole number, {low} or more")
        return int(text)

    return whole_number


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"found {text!r}; expected a number of seconds above 0")
    return seconds


def _activation(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text.lower()


def _sizes(text: str) -> list[int]:
    return list(map(_at_least(1), re.split(r"[-,x\s]+", text.strip("[] "))))


def _add_network_options(parser: argparse.ArgumentParser, title: str) -> None:
    group = parser.add_argument_group(title)
    group.add_argument("--hidden", type=_activation, help="sigmoid, tanh, relu, linear, or '{\"sigmoid\": SLOPE}'")
    group.add_argument("--output", type=_activation, help="softmax, or any hidden activation")
    losses = ["cross_entropy", "squared_error"]
    group.add_argument("--loss", type=lambda text: text.replace("-", "_"), choices=losses)
    group.add_argument("--sizes", type=_sizes, metavar="N,N,N", help="the inputs, then the units of each layer")


def _add_checking_options(parser: argparse.ArgumentParser) -> None:
    hints = "how much a report gives away: where the error is, also why, or also the fix (default: fix)"
    parser.add_argument("--hint", choices=["where", "why", "fix"], default="fix", help=hints)
    parser.add_argument("--timeout", type=_seconds, default=30, metavar="S", help="seconds it may run (default: 30)")
    _add_network_options(parser, "to pin the network, which is otherwise worked out")


def _pins(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("hidden", "output", "loss", "sizes")}


def _add_check(commands: Any) -> None:
    more = "Exits 0 if it is correct, 1 if it is wrong, and 2 if it could not be checked. This is not a sandbox."
    parser = _command(commands, "check", _check, "check your own backprop, and name its mistakes", more)
    code = parser.add_mutually_exclusive_group(required=True)
    code.add_argument("file", nargs="?", metavar="FILE[:FUNCTION]", help="a .py, .ipynb or .m file")
    code.add_argument("--exec", metavar="COMMAND", help="a program that answers each line of JSON with one of its own")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    parser.add_argument("--save-case", type=Path, metavar="FILE", help="write the failing case, for manualbp explain")
    _add_checking_options(parser)


def _check(arguments: argparse.Namespace) -> int:
    from manualbp.check import check
    from manualbp.check.checking import check_program, save_case

    options = _pins(arguments) | {"timeout": arguments.timeout, "hint": arguments.hint}
    report = check(arguments.file, **options) if arguments.exec is None else check_program(arguments.exec, **options)
    print(report.to_json() if arguments.json else report, flush=True)
    if arguments.save_case and not save_case(report, arguments.save_case):
        print(printable(f"There is no failing case, so {arguments.save_case} was not written."), file=sys.stderr)
    return ["correct", "wrong", "unchecked"].index(report.verdict)


def _add_grade(commands: Any) -> None:
    more = "Exits 0 once every entry has a verdict, whatever it is. This is not a sandbox."
    parser = _command(commands, "grade", _grade, "check a whole class", more)
    parser.add_argument("folder", type=Path, metavar="DIR", help="holds a file or a folder for each student")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each, for a spreadsheet")
    parser.add_argument("--feedback", type=Path, metavar="DIR", help="write each student's report there")
    _add_checking_options(parser)


def _grade(arguments: argparse.Namespace) -> int:
    from manualbp.check.pins import Pins
    from manualbp.grade.grading import grade
    from manualbp.grade.table import summary

    options = {name: getattr(arguments, name) for name in ("timeout", "hint", "csv", "feedback")}
    grades = grade(arguments.folder, Pins(**_pins(arguments)), **options)
    print(summary(grades.rows) + f"\n\nInterrupted, with {grades.left:,} still to check." * bool(grades.left))
    return 130 if grades.left else 0


def _add_mistakes(commands: Any) -> None:
    parser = _command(commands, "mistakes", _mistakes, "list the mistakes that check can name")
    parser.epilog = "To see one at work, with its fix: manualbp explain --mistake ID"


def _mistakes(arguments: argparse.Namespace) -> int:
    from manualbp.mistakes.catalogue import listing

    print(listing())
    return 0


def _weight(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d{1,9}( *, *\d{1,9}){2}", text.strip("[]() ")):
        raise argparse.ArgumentTypeError(f"found {text!r}; expected three whole numbers, such as 1,2,0")
    return tuple(map(int, text.strip("[]() ").split(",")))


def _add_explain(commands: Any) -> None:
    parser = _command(commands, "explain", _explain, "walk through backprop on your own numbers, beside JAX")
    parser.add_argument("file", nargs="?", type=Path, metavar="CASE.json", help="a case (default: a small example)")
    weight = "the chain rule for one weight: in layer L, to unit I, from input J; all from 1, and J = 0 is the bias"
    parser.add_argument("--weight", type=_weight, metavar="L,I,J", help=weight)
    parser.add_argument("--mistake", metavar="ID", help="replay a mistake; manualbp mistakes lists them")
    parser.add_argument("--example", type=_at_least(1), metavar="N", help="work through this example only")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write a page to step through, which works offline")


def _explain(arguments: argparse.Namespace) -> int:
    from manualbp.teach.lesson import explain_file
    from manualbp.writing import write_result

    lesson = explain_file(arguments.file, arguments.weight, arguments.mistake, arguments.example)
    if arguments.html:
        write_result(arguments.html, lesson.html(), ".html")
    print(printable(f"Wrote {arguments.html}. Open it in a browser.") if arguments.html else lesson)
    return 0


def _add_verify(commands: Any) -> None:
    summary = "compare this library's backprop with JAX's autodiff"
    parser = _command(commands, "verify", _verify, summary, "Exits 1 on a disagreement, and 2 on bad input.")
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a JSON case, or a list of them")
    parser.add_argument("--cases", type=_at_least(1), metavar="N", help="how many cases to draw (default: 1000)")
    parser.add_argument("--seed", type=_at_least(0), metavar="S", help="draw the same cases again (default: fresh)")


def _verify(arguments: argparse.Namespace) -> int:
    from manualbp.verify.suite import verify_file, verify_random

    if arguments.file is None:
        seed = random.randrange(10**6) if arguments.seed is None else arguments.seed
        tally = verify_random(arguments.cases or 1000, seed)
        print(printable(str(tally) if tally.failure else f"{tally}\nSeed            {seed}"))
    elif arguments.cases is None and arguments.seed is None:
        tally = verify_file(arguments.file)
        print(printable(str(tally)))
    else:
        raise ValueError("--cases and --seed draw random cases. Leave them out when you give a FILE.")
    return 1 if tally.failure else 0


def _add_vectors(commands: Any) -> None:
    more = "Each is a case, with JAX's cost, gradients, z, a and δ, and a tolerance for every entry."
    parser = _command(commands, "vectors", _vectors, "write test vectors, for a CI without Python", more)
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="JSON to write (default: standard output)")
    parser.add_argument("--seed", type=_at_least(0), default=0, metavar="S", help="for other numbers (default: 0)")
    parser.add_argument("--dtype", choices=["float64", "float32"], default="float64", help="of the code under test")
    _add_network_options(parser, "to keep to one kind of network")


def _vectors(arguments: argparse.Namespace) -> int:
    from manualbp.check.pins import Pins
    from manualbp.check.vectors import vectors
    from manualbp.writing import write_result

    text = vectors(Pins(**_pins(arguments)), arguments.seed, arguments.dtype)
    if arguments.file:
        write_result(arguments.file, text, ".json")
    print(printable(f"Wrote {arguments.file}.\n") if arguments.file else text, end="")
    return 0
