"""The commands explain and exercise."""

import argparse
import re
from pathlib import Path
from typing import Any

from manualbp.cli.options import add_network_options, at_least, command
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


def add_exercise(commands: Any) -> None:
    more = "By default the network is 2,2,1, with sigmoid units and cross-entropy."
    parser = command(commands, "exercise", _exercise, "write backprop exercises for a class, with solutions", more)
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write; solutions go in DIR/solutions")
    parser.add_argument("--count", type=at_least(1), default=1, metavar="N", help="one for each student (default: 1)")
    seed = "the same seed gives the same numbers (default: 0)"
    parser.add_argument("--seed", type=at_least(0), default=0, metavar="N", help=seed)
    parser.add_argument("--examples", type=at_least(1), default=1, metavar="M", help="rows of X (default: 1)")
    parser.add_argument("--lam", type=float, default=0.0, help="λ, the strength of the penalty (default: 0)")
    parser.add_argument("--paper", action="store_true", help="leave the marking, and so the answers, out of the pages")
    add_network_options(parser, "the network")
    parser.set_defaults(sizes=[2, 2, 1], hidden="sigmoid", output="sigmoid", loss="cross_entropy")


def _exercise(arguments: argparse.Namespace) -> int:
    from manualbp.teach.exercise.cases import Design
    from manualbp.teach.exercise.folder import write_exercises

    design = Design(
        arguments.sizes, arguments.hidden, arguments.output, arguments.loss, arguments.lam, arguments.examples
    )
    names = write_exercises(arguments.folder, design, arguments.count, arguments.seed, arguments.paper)
    which = f"{names[0]} to {names[-1]}" if len(names) > 1 else names[0]
    print(printable(f"Wrote {which} in {arguments.folder}: the case as .json, and the question page as .html."))
    print(printable(f"The worked solutions are in {arguments.folder / 'solutions'}."))
    if not arguments.paper:
        print("A question page marks itself, so its source holds the answers. For an exam, use --paper.")
    return 0
