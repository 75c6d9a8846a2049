"""The command explain."""

import argparse
import re
from pathlib import Path
from typing import Any

from manualbp.cli.options import at_least, command
from manualbp.terminal import printable


def _weight(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d{1,9}( *, *\d{1,9}){2}", text.strip("[]() ")):
        raise argparse.ArgumentTypeError(f"found {text!r}; expected three whole numbers, such as 1,2,0")
    return tuple(map(int, text.strip("[]() ").split(",")))


def add_explain(commands: Any) -> None:
    parser = command(commands, "explain", _explain, "walk through backprop on your own numbers, beside JAX")
    parser.add_argument("file", nargs="?", type=Path, metavar="CASE.json", help="a case (default: a small example)")
    weight = "the chain rule for one weight: in layer L, to unit I, from input J; all from 1, and J = 0 is the bias"
    parser.add_argument("--weight", type=_weight, metavar="L,I,J", help=weight)
    parser.add_argument("--mistake", metavar="ID", help="replay a mistake; manualbp mistakes lists them")
    parser.add_argument("--example", type=at_least(1), metavar="N", help="work through this example only")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write a page to step through, which works offline")


def _explain(arguments: argparse.Namespace) -> int:
    from manualbp.teach.lesson import explain_file
    from manualbp.writing import write_result

    lesson = explain_file(arguments.file, arguments.weight, arguments.mistake, arguments.example)
    if arguments.html:
        write_result(arguments.html, lesson.html(), ".html")
    print(printable(f"Wrote {arguments.html}. Open it in a browser.") if arguments.html else lesson)
    return 0
