"""Faults of an array whose step lies along its gradient, with a factor that the other arrays do not have."""

from dataclasses import replace

import numpy as np

from manualbp.check.compare.blame.backward import Backward
from manualbp.check.compare.blame.naming import name_by_step
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import UPHILL, Fault
from manualbp.check.compare.groups import Group
from manualbp.check.compare.steps import meeting
from manualbp.check.compare.tolerances import PLAINLY


def in_the_factor(backward: Backward, fits: list[Comparison], group: Group, wrong: list[Group]) -> Fault:
    fit, name = backward.fit, backward.name(group)
    factor, rate, update = fit.arrays[group].like.factor, fit.rate_for(group), fit.replayed.arrays[group].updates[0]
    at_update = backward.at(update, f"This steps {name}.")
    if rate < 0:
        found = backward.at(_output_error(backward), "With the error this way round, the update has the wrong sign.")
        return Fault("sign-flipped", found + at_update, reason=UPHILL)

    gradient = _input(fit, group)
    if not factor:
        zero = backward.trail(group).first_wrong or gradient
        found = backward.at(zero, f"This makes the step of {name} zero, and its gradient is not.")
        return Fault(name_by_step(fits, group) or "wrong-update", found + at_update)

    odd = _first_odd_factor(backward, group, wrong)
    if factor < 0:
        turning = update if odd is None else odd
        is_in_update = backward.stack(turning)[0] == backward.stack(update)[0]
        found = backward.at(turning, f"This sends {name} uphill.")
        return Fault("wrong-update" if is_in_update else "sign-flipped", found + at_update)

    ratio = factor / rate
    message = f"From here, {name} moves {ratio:.4g} times as fast as the last layer's weights."
    found = backward.at(odd or gradient, message)
    fault = Fault(_scale_mistake(fit, group, ratio), found + at_update)
    if all(each.like.error <= PLAINLY and each.like.factor > 0 for each in fit.arrays.values()):
        factors = ", ".join(dict.fromkeys(f"{each.like.factor / rate:.4g}" for each in fit.arrays.values()))
        return replace(fault, reason=f"Each array's step points the right way, but by different factors: {factors}.")
    return fault


def _input(fit: Comparison, group: Group) -> int | None:
    term = fit.replayed.arrays[group].rule.input
    return None if term is None else fit.tape.owner(int(term.ids.max()))


def _output_error(backward: Backward) -> int | None:
    moving = backward.fit.step.moving
    return next((node for node in sorted(backward.carrying) if meeting(backward.tape.nodes[node], moving)), None)


def _first_odd_factor(backward: Backward, group: Group, wrong: list[Group]) -> int | None:
    """The first value on the way to this array with a factor that no value on the way to a right array has."""
    right = [each for each in backward.fit.arrays if each not in wrong]
    usual = np.array([match.factor for each in right for match in backward.trail(each).matches.values()])
    for node, match in backward.trail(group).matches.items():
        if not np.isclose(match.factor, usual, rtol=1e-4).any():
            return node
    return None


def _scale_mistake(fit: Comparison, group: Group, ratio: float) -> str:
    tape = fit.tape
    sizes = {length for node in fit.forward for length in tape.nodes[node].shape if length > 1}
    if group.is_bias and any(np.isclose(ratio, [m, 1 / m], rtol=1e-6).any() for m in sizes):
        return "bias-scaled-differently"
    below = max(each.level for each in fit.arrays) - group.level
    return "averaged-per-layer" if below and any(np.isclose(ratio, m**-below, rtol=1e-6, atol=0) for m in sizes) else ""
