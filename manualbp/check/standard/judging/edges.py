"""The edges at which code that is right on ordinary networks may still fail."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from manualbp.check.failure import Unusable
from manualbp.check.report.advice import OVERFLOWS
from manualbp.check.standard.judging.observations import Reading, flat, observe
from manualbp.verify.case import Case
from manualbp.verify.probes import Shape, probe

LONG = 263  # a prime, past the usual sizes of a block


def batch_cases(reading: Reading, *, updates: bool) -> Iterator[tuple[str, Case]]:
    """Short and long batches, on which any code that runs must be right. An update may cut a long one into steps."""
    shape = replace(reading.shape, depths=reading.shape.depths[:1])
    if not (shape.m or shape.inputs or shape.square):
        inputs = max(16, (shape.outputs or 0) + 6)  # up to 16, the oracle need not compile again
        yield "more inputs than examples", probe(replace(shape, inputs=inputs), reading.net, 0)
    if not (shape.m or updates):
        yield f"{LONG} examples", probe(replace(shape, m=LONG), reading.net, 0)


def edge_cases(reading: Reading) -> Iterator[tuple[str, Case]]:
    """Sizes of 1, at which squeezing and broadcasting change what a line means; a wide layer; and no hidden layer."""
    shape = replace(reading.shape, depths=reading.shape.depths[:1])
    edges: dict[str, Shape] = {}
    if not shape.m:
        edges["one example"] = replace(shape, m=1)
    if not (shape.inputs or shape.square):
        edges["one input"] = replace(shape, inputs=1)
    if not (shape.hidden or shape.square) and shape.depths[0] > 1:
        edges["one hidden unit"] = replace(shape, hidden=(1,) * 3)
        edges["37 hidden units"] = replace(shape, hidden=(37,) * 3)  # past a built-in 25 or 32
    if not (shape.outputs or shape.square or reading.takes_classes or reading.net.output == "softmax"):
        edges["one output"] = replace(shape, outputs=1)
    if len(reading.shape.depths) > 1:
        edges["no hidden layer"] = replace(shape, depths=(1,))
    return ((name, probe(edge, reading.net, 0)) for name, edge in edges.items())


def edge_warnings(reading: Reading) -> Iterator[str]:
    """For code that is right on ordinary networks."""
    case = replace(probe(reading.shape, reading.net, 0), lam=0.0)
    infers_classes = False
    if case.Y.shape[1] > 2:
        Y = case.Y.copy()
        Y[:, 0] += Y[:, -1]
        Y[:, -1] = 0
        if infers_classes := _fails(reading, replace(case, Y=Y)) is not False:
            yield "It counts the classes from the labels, so it fails on a batch in which one is absent."
    edges = [name for name, edge in edge_cases(reading) if _fails(reading, edge)]
    if edges := [name for name in edges if not (infers_classes and name == "one example")]:
        yield f"It runs, and gives other numbers than JAX, with {' or '.join(edges)}."
    saturated = replace(case, thetas=[*case.thetas[:-1], case.thetas[-1] * 1000])
    try:
        finite = all(np.isfinite(flat(values)).all() for values in reading.ask(saturated, False).parts.values())
    except Unusable:
        finite = False
    if not finite:
        yield OVERFLOWS


def _fails(reading: Reading, case: Case) -> bool | None:
    """None if it does not run."""
    with suppress(Unusable):
        return observe(reading, case).is_plainly_off
    return None
