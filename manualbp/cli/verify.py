"""The commands verify and vectors."""

import argparse
import random
from pathlib import Path
from typing import Any

from manualbp.cli.options import add_network_options, at_least, command, pins
from manualbp.terminal import printable


def add_verify(commands: Any) -> None:
    summary = "compare this library's backprop with JAX's autodiff"
    parser = command(commands, "verify", _verify, summary, "Exits 1 on a disagreement, and 2 on bad input.")
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a JSON case, or a list of them")
    parser.add_argument("--cases", type=at_least(1), metavar="N", help="how many cases to draw (default: 1000)")
    parser.add_argument("--seed", type=at_least(0), metavar="S", help="draw the same cases again (default: fresh)")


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


def add_vectors(commands: Any) -> None:
    more = "Each is a case, with JAX's cost, gradients, z, a and δ, and a tolerance for every entry."
    parser = command(commands, "vectors", _vectors, "write test vectors, for a CI without Python", more)
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="JSON to write (default: standard output)")
    parser.add_argument("--seed", type=at_least(0), default=0, metavar="S", help="for other numbers (default: 0)")
    parser.add_argument("--dtype", choices=["float64", "float32"], default="float64", help="of the code under test")
    add_network_options(parser, "to keep to one kind of network")


def _vectors(arguments: argparse.Namespace) -> int:
    from manualbp.verify.pins import Pins
    from manualbp.verify.vectors import vectors
    from manualbp.writing import write_result

    text = vectors(Pins(**pins(arguments)), arguments.seed, arguments.dtype)
    if arguments.file:
        write_result(arguments.file, text, ".json")
    print(printable(f"Wrote {arguments.file}.\n") if arguments.file else text, end="")
    return 0
