"""The gradient of a program's first step, by central differences."""

from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.mutation.programs import Program
from benchmarks.mutation.running import Arrays, run, split_like

NUDGE = 1e-6


@cache
def gradient(program: Program, loss: str) -> Arrays:
    """Each run starts the program anew, so it draws the same batch and the same dropout mask."""
    program = replace(program, loss=loss)
    weights = run(program, 1).weights[0]
    start = np.concatenate(weights)

    def loss_at(point: np.ndarray) -> float:
        return run(program, 1, [split_like(point, weights)]).losses[0]

    rises = [loss_at(start + nudge) - loss_at(start - nudge) for nudge in NUDGE * np.eye(start.size)]
    return split_like(np.array(rises) / (2 * NUDGE), weights)
