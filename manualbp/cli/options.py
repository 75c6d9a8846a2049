"""Arguments that several commands share."""

import argparse
import json
import math
import re
from collections.abc import Callable
from typing import Any

from manualbp.activations import choices


def command(commands: Any, name: str, run: Callable[[argparse.Namespace], int], summary: str, more: str = "") -> Any:
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}. {more}")
    parser.set_defaults(run=run)
    return parser


def at_least(low: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < low:
            raise argparse.ArgumentTypeError(f"found {text!r}; expected a whole number, {low} or more")
        return int(text)

    return whole_number


def duration(text: str) -> float:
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
        return text.lower().replace("-", "_")


def _sizes(text: str) -> list[int]:
    return list(map(at_least(1), re.split(r"[-,x\s]+", text.strip("[] "))))


def add_network_options(parser: argparse.ArgumentParser, title: str) -> None:
    group = parser.add_argument_group(title)
    group.add_argument("--hidden", type=_activation, help=choices("hidden"))
    group.add_argument("--output", type=_activation, help="softmax, or any hidden activation")
    losses = ["cross_entropy", "squared_error"]
    group.add_argument("--loss", type=lambda text: text.replace("-", "_"), choices=losses)
    group.add_argument("--sizes", type=_sizes, metavar="N,N,N", help="the inputs, then the units of each layer")


def pins(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("hidden", "output", "loss", "sizes")}
