"""Run the recipe on a case, with a mistake or without, and keep what each of its steps gave."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from manualbp.mistakes import recipe
from manualbp.mistakes.recipe import STEPS, Change, LayerResult, Pass

STEP_SIZE = 0.5  # of code that updates its weights too early


@dataclass(frozen=True, eq=False)
class Run:
    """As in the recipe, layers count from 0."""

    p: Pass
    gave: Mapping[tuple[str, int], Any]  # by the step's name and the layer
    layers: list[LayerResult]  # of a run of the gradient
    cost_terms: tuple[float, ...]  # of a run of the cost


@np.errstate(all="ignore")
def run(part: str, p: Pass, change: Change | None = None) -> Run:
    """`part` is "cost" or "gradient". A change that does not fit these shapes raises ValueError."""
    gave: dict[tuple[str, int], Any] = {}

    def noting(name: str, step: recipe.Step) -> recipe.Step:
        def noted(p: Pass, l: int, *more: Any) -> Any:
            result = step(p, l, *more)
            gave[name, l] = np.copy(result)
            return result

        return noted

    changes = [
        Change(each.id, {name: noting(name, step) for name, step in each.steps.items()}, each.scope)
        for each in (change, Change("", STEPS))
        if each
    ]
    if part == "cost":
        return Run(p, gave, [], recipe.cost_terms(p, changes))
    layers = list(recipe.backward(p, changes))[::-1]
    for layer, theta, z in zip(layers, p.thetas, p.z, strict=True):
        if layer.gradient.shape != theta.shape or layer.delta.shape != z.shape:
            raise ValueError("Broadcasting has changed a shape.")
    return Run(p, gave, layers, ())


def runs(part: str, p: Pass, changes: list[Change]) -> Iterator[tuple[Change, Run]]:
    """A run for each of the changes that fits these shapes."""
    for change in changes:
        try:
            yield change, run(part, p, change)
        except ValueError:
            continue
