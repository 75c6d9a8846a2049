"""The command line: arguments in, reports out. Each command imports what it needs, so that --help is quick."""

import argparse
import io
import os
import random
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
    for add in (_add_verify,):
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
