"""Whether a program's update is a sound rule, found by feeding it gradients of our choosing.

Every step starts from the same weights, and every probe from the optimizer's first state.
"""

import numpy as np

from benchmarks.mutation.comparison import MOST_DECAY, close, proportional
from benchmarks.mutation.programs import Program
from benchmarks.mutation.running import Arrays, Crashed, Grew, run, split_like

SHORT, LONG = 6, 60  # steps


def is_sound(program: Program, weights: Arrays) -> bool:
    rng = np.random.default_rng(0)
    size = sum(array.size for array in weights)
    gradient = rng.choice([-1, 1], size) * rng.uniform(0.02, 0.1, size)
    probes = [_only_decays_unfed, _goes_against, _uses_own_gradients, _forgets, _scales]
    try:
        return all(probe(program, weights, gradient) for probe in probes)
    except (Crashed, Grew):
        return False


def _steps(program: Program, weights: Arrays, gradients: list[np.ndarray]) -> np.ndarray:
    """(steps, all the weights)"""
    fed = [split_like(gradient, weights) for gradient in gradients]
    return np.array([np.concatenate(step) for step in run(program, len(fed), [weights] * len(fed), fed).steps])


def _response(program: Program, weights: Arrays, gradients: list[np.ndarray]) -> np.ndarray:
    """The steps, less those that a zero gradient gives."""
    return _steps(program, weights, gradients) - _steps(program, weights, [0 * each for each in gradients])


def _only_decays_unfed(program: Program, weights: Arrays, gradient: np.ndarray) -> bool:
    # Biases start at zero, where any rule would look like decay.
    weights = split_like(np.concatenate(weights) + gradient, weights)
    steps = _steps(program, weights, [0 * gradient] * SHORT)
    decays = [np.dot(s, w) / np.dot(w, w) for s, w in zip(split_like(steps[0], weights), weights, strict=True)]
    is_multiple = all(
        close(s, w * np.dot(s, w) / np.dot(w, w))
        for step in steps
        for s, w in zip(split_like(step, weights), weights, strict=True)
    )
    return is_multiple and bool(np.all(np.abs(decays) < MOST_DECAY))


def _goes_against(program: Program, weights: Arrays, gradient: np.ndarray) -> bool:
    steps = _response(program, weights, [gradient] * SHORT)
    opposite = _response(program, weights, [-gradient] * SHORT)
    along = steps * gradient  # a step of zero is no evidence, as long as some step is taken
    return bool(np.all(along <= 0) and np.all(along.sum(axis=0) < 0)) and close(steps, -opposite)


def _uses_own_gradients(program: Program, weights: Arrays, gradient: np.ndarray) -> bool:
    usual = _response(program, weights, [gradient] * SHORT)
    owners = np.concatenate([np.full(array.size, k) for k, array in enumerate(weights)])
    for k in range(len(weights)):
        others = owners != k
        steps = _response(program, weights, [np.where(others, gradient, -3 * gradient)] * SHORT)
        if not proportional([[step] for step in usual[:, others]], [[step] for step in steps[:, others]]):
            return False
    return True


def _forgets(program: Program, weights: Arrays, gradient: np.ndarray) -> bool:
    """Two histories differ in the sign of their first gradient alone, so that it damps both alike."""
    later = [gradient] * (LONG - 1)
    difference = _steps(program, weights, [gradient, *later]) - _steps(program, weights, [-gradient, *later])
    pull = np.abs(difference)
    return bool(np.all(pull[-1] <= 0.5 * pull[LONG // 2] + 1e-9 * pull.max(axis=0)))


def _scales(program: Program, weights: Arrays, gradient: np.ndarray) -> bool:
    zeros = [0 * array for array in weights]  # any other weights would round a step of 1e-30 away
    for size in (1e-30, 1e30):
        steps, larger = (_steps(program, zeros, [c * size * gradient] * SHORT) for c in (1, 4))
        if not any(np.allclose(larger, factor * steps, rtol=1e-3, atol=0) for factor in (1, 4)):
            return False
    return True
