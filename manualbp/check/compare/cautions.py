"""Warnings about code that may be right and still cannot learn. They are read from the program's own weights."""

from collections.abc import Iterator

from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import frames, place, places, variable
from manualbp.check.compare.losses import SQUARES
from manualbp.check.compare.questions.unstepped import is_random, is_trained_later, unstepped
from manualbp.check.compare.start import Start
from manualbp.check.compare.steps import Training
from manualbp.check.report.place import Place

EQUAL = "In every layer all the weights start equal, so its units can never come apart."


def cautions(training: Training, fits: list[Comparison], family: str) -> Iterator[Place]:
    """A saturated output stops only squared error: cross-entropy cancels its slope."""
    start, tape = Start.of(training, fits[0]), fits[0].tape
    yield from places(tape, start.equal_weights(), EQUAL)
    if (flat := start.flat_layer(with_output=family == SQUARES)) and not flat.is_dead:
        yield place(flat.frame, f"{flat} Scale the inputs or the weights down.")
    for group, array in fits[0].arrays.items():
        if group.is_bias and array.decay.any():
            message = "The penalty includes the biases, which the standard cost leaves free."
            yield from places(tape, fits[0].replayed.arrays[group].updates[0], message)
            break


def frozen(steps: list[Comparison]) -> Iterator[tuple[Place, bool]]:
    """Each array that is never trained, and whether it holds weights and not biases."""
    first, tape = steps[0], steps[0].tape
    for array in unstepped(first, steps[-1]):
        if is_random(tape, array.node) and not is_trained_later(tape, array.node):
            name = variable(frames(tape, array.node), "This")
            message = f"{name} is random and feeds the loss like a weight, but is never trained."
            yield from ((place, array.is_multiplied) for place in places(tape, array.node, message))
    for group, each in first.replayed.arrays.items():
        if all(group in step.replayed.arrays and step.replayed.arrays[group].rule.has_rate_of_zero for step in steps):
            message = "The rate here is 0, so these are never trained."
            yield from ((place, not group.is_bias) for place in places(tape, each.updates[0], message))
