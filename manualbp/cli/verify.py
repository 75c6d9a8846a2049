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
    again = "draw the same cases again, on the same install; elsewhere, use the printed case (default: fresh)"
    parser.add_argument("--seed", type=at_least(0), metavar="S", help=again)


def _verify(arguments: argparse.Namespace) -> int:
    from manualbp.verify.suite import verify_file, verify_random

    if arguments.file is None:
        seed = random.randrange(10**6) if arguments.seed is None else arguments.seed
        tally = verify_random(arguments.cases or 1000, seed)
        print(printable(str(tally)))
        if not tally.failure:
            print(f"Seed            {seed} (it draws the same cases only on the same install)")
    elif arguments.cases is None and arguments.seed is None:
        tally = verify_file(arguments.file)
        print(printable(str(tally)))
    else:
        raise ValueError("--cases and --seed draw random cases. Leave them out when you give a FILE.")
    return 1 if tally.failure else 0


def add_vectors(commands: Any) -> None:
    more = "Each is a case, with JAX's cost, gradients, z, a and δ, and a tolerance for every entry."
    parser = command(commands, "vectors", _vectors, "write test vectors, for a CI without Python", more)
    where = "a .json file, or a .h for a C header (default: JSON on standard output)"
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help=where)
    parser.add_argument("--seed", type=at_least(0), default=0, metavar="S", help="for other numbers (default: 0)")
    parser.add_argument("--dtype", choices=["float64", "float32"], default="float64", help="of the code under test")
    parser.add_argument("--no-penalty", action="store_true", help="λ = 0 in every case, for code that has no penalty")
    add_network_options(parser, "to keep to one kind of network")


def _vectors(arguments: argparse.Namespace) -> int:
    from manualbp.verify.pins import Pins
    from manualbp.verify.vectors import vectors, write_vectors

    options = Pins(**pins(arguments)), arguments.seed, arguments.dtype, not arguments.no_penalty
    if arguments.file:
        write_vectors(arguments.file, *options)
        print(printable(f"Wrote {arguments.file}."))
    else:
        print(vectors(*options), end="")
    return 0
