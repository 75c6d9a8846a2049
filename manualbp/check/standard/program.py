"""A program in any language, which answers each case, a line of JSON, with a line of its own."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from manualbp.arrays import real_array
from manualbp.check.child.process import Process, printed
from manualbp.check.failure import Unusable
from manualbp.check.standard.judging.observations import Answer, Reading, flat
from manualbp.verify.case import Case
from manualbp.verify.pins import Pins
from manualbp.verify.probes import Net, Shape

IF_SLOW = "It must answer each line at once, and flush its output, without waiting for the end of the input."


@contextmanager
def program_reading(command: str, pins: Pins, timeout: float, *, penalty: bool) -> Iterator[Reading]:
    process = Process(command, timeout, if_waiting=IF_SLOW)

    def once(case: Case) -> Answer:
        try:
            return _answer(process.ask(case.to_json().encode() + b"\n"), case)
        except Unusable:
            process.stop()  # whatever else it has written must not be taken for the next answer
            raise

    def ask(case: Case, twice: bool) -> Answer:
        first = once(case)
        second = once(case) if twice else first
        same = all(np.allclose(flat(first.parts[p]), flat(second.parts[p]), equal_nan=True) for p in first.parts)
        return Answer(first.parts, repeatable=same)

    try:
        shape = pins.shape or Shape(depths=(2, 3, 4))
        takes_lambda = {"cost": penalty, "gradient": penalty}
        yield Reading(ask, pins.over(Net()), shape, takes_lambda, command, "one case a line, as JSON", contract=True)
    finally:
        process.stop()


def _answer(line: bytes, case: Case) -> Answer:
    try:
        fields = json.loads(line)
        if not (isinstance(fields, dict) and fields.keys() >= {"cost", "gradients"}):
            raise ValueError("a key is missing")
        cost = real_array(fields["cost"], "cost").astype(float).reshape(())
        gradients = [real_array(each, "A gradient").astype(float) for each in fields["gradients"]]
        if (shapes := [each.shape for each in gradients]) != (wanted := [theta.shape for theta in case.thetas]):
            raise ValueError(f"the gradients have shapes {shapes}, and the thetas {wanted}")
    except (ValueError, TypeError, RecursionError) as error:
        expected = 'one line, {"cost": …, "gradients": […]}; send anything else to standard error'
        raise Unusable(
            f"Its answer cannot be read: {str(error).rstrip('.')}. Expected {expected}.{printed(line[:400])}"
        ) from None
    return Answer({"cost": [cost], "gradient": gradients})
