"""What a change has done to a right program, decided by running both from the same weights."""

from dataclasses import replace
from enum import StrEnum
from functools import cache

import numpy as np

from benchmarks.mutation import differences, probes
from benchmarks.mutation.comparison import MOST_DECAY, identical, proportional, proportional_but_for_decay
from benchmarks.mutation.programs import Program
from benchmarks.mutation.running import Crashed, Grew, Run, run, run_to_the_end

FEW = 6  # steps: enough to reach a second epoch in most programs, and to show a slip
MANY = 20  # to vouch for a program takes more


class Label(StrEnum):
    WRONG = "wrong"
    CRASHES = "crashes"
    FREEZES = "only freezes an array"
    IDENTICAL = "identical steps"
    PROPORTIONAL = "the same steps, up to a factor and 1e-3"
    DECAY = "only weight decay"
    OTHER_LOSS = "descends another standard loss"
    OTHER_RULE = "another sound update"


STILL_RIGHT = {Label.IDENTICAL, Label.PROPORTIONAL, Label.DECAY, Label.OTHER_LOSS, Label.OTHER_RULE}


def label(original: Program, changed: Program, count: int = FEW) -> Label:
    try:
        with np.errstate(all="ignore"):
            found = _compare(original, changed, count)
        run_to_the_end(changed)
    except Crashed:
        return Label.CRASHES
    return found


@cache
def _own_run(program: Program, count: int) -> Run:
    return run(program, count)


def _compare(original: Program, changed: Program, count: int) -> Label:
    ours = _own_run(original, count)
    try:
        theirs = run(replace(changed, gradients=""), count, ours.weights)
    except Grew:
        return Label.WRONG

    if identical(ours.steps, theirs.steps) and np.allclose(ours.losses, theirs.losses, rtol=1e-9, atol=0):
        return Label.IDENTICAL
    if proportional(ours.steps, theirs.steps):
        return Label.PROPORTIONAL
    if _only_freezes(ours, theirs):
        return Label.FREEZES
    if not original.penalty and proportional_but_for_decay(ours.steps, theirs.steps, ours.weights, MOST_DECAY):
        return Label.DECAY
    if any(_descends(original, loss, theirs) for loss in original.other_losses):
        return Label.OTHER_LOSS
    if original.gradients:
        return _compare_optimizers(changed, ours)
    return Label.WRONG


def _only_freezes(ours: Run, theirs: Run) -> bool:
    moving = [k for k in range(len(ours.steps[0])) if any(step[k].any() for step in theirs.steps)]
    our_steps, their_steps = ([[step[k] for k in moving] for step in each.steps] for each in (ours, theirs))
    return not moving or proportional(our_steps, their_steps)


def _descends(original: Program, loss: str, theirs: Run) -> bool:
    return proportional([[-array for array in differences.gradient(original, loss)]], theirs.steps[:1])


def _compare_optimizers(changed: Program, ours: Run) -> Label:
    """The steps differ. The program is still right if a sound rule is fed the right gradient."""
    fed = run(changed, len(ours.steps), ours.weights).gradients
    if proportional(ours.gradients, fed):
        found = Label.OTHER_RULE
    elif not changed.penalty and proportional_but_for_decay(ours.gradients, fed, ours.weights):
        found = Label.DECAY
    else:
        return Label.WRONG
    return found if probes.is_sound(changed, ours.weights[0]) else Label.WRONG
