"""The two answers other than yes: a fault that is proved, and what leaves a question open."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from manualbp.arrays import Array
from manualbp.check.compare.groups import Group
from manualbp.check.record.tape import Frame, Tape
from manualbp.check.report.place import Place

NOT_THE_GRADIENT = "Its step is not the gradient of its loss."
UPHILL = "Its step goes up the gradient of its loss, and not down it."
NOWHERE = Frame("", 0, "", "", 0)  # a line of a guessed script
ASSIGNMENT = re.compile(r"([\w.]+(?:\[.*?\])*)\s*(?::\s*[\w.]+\s*)?[-+*/]?=(?!=)")


@dataclass(frozen=True, eq=False)
class Values:
    name: str
    theirs: Array
    true: Array  # JAX's, with the factor that the program has so far


@dataclass(frozen=True, eq=False)
class Fault:
    mistake: str  # its id in the catalogue, or "" if the numbers bear out none
    places: list[Place]
    groups: frozenset[Group] = frozenset()  # the arrays whose steps it spoils
    reason: str = NOT_THE_GRADIENT
    values: Values | None = None
    where: str = "gradient"  # or "cost"
    in_penalty: bool = False
    meant: tuple[str, object] | None = (
        None  # the key of the loss that the program reports, where its step follows another
    )
    in_shapes: bool = False  # an array is broadcast where it should not be


@dataclass(frozen=True)
class Obstacle:
    reason: str  # a sentence about the node's line
    node: int | None = None


Answer = Fault | Obstacle


def lost_trace(node: int, why: str) -> Obstacle:
    return Obstacle(f"The trace was lost: {why}.", node)


def frames(tape: Tape, node: int) -> list[Frame]:
    """The user's calls that led to a node, innermost first."""
    return list({(frame.label, frame.line): frame for frame in tape.sites[tape.nodes[node].site][::-1]}.values())


def own_frames(tape: Tape, node: int, others: Iterable[int]) -> list[Frame]:
    """Without the helpers that the other nodes use too. What serves the forward pass well is not at fault."""
    shared = {frame for site in {tape.nodes[other].site for other in others} for frame in tape.sites[site]}
    every = frames(tape, node)
    return next((every[i:] for i, frame in enumerate(every) if frame not in shared), every or [NOWHERE])


def place(frame: Frame, message: str) -> Place:
    return Place.of(frame.label, frame.line, frame.code, message, frame.function)


def places(tape: Tape, node: int | None, message: str) -> list[Place]:
    """The node's own line, if it has one."""
    return [] if node is None else [place(frame, message) for frame in frames(tape, node)[:1]]


def variable(stack: list[Frame], otherwise: str) -> str:
    """The name that the result is given, in the user's own words."""
    return next((match[1] for frame in stack[:2] if (match := ASSIGNMENT.match(frame.code))), otherwise)
