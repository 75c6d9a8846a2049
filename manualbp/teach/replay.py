"""Make a mistake from the catalogue on a case, and find the first number that it spoils."""

import difflib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from manualbp.arrays import Array
from manualbp.mistakes import recipe
from manualbp.mistakes.catalogue import CATALOGUE, Mistake
from manualbp.mistakes.diagnosis import changes_to
from manualbp.mistakes.recipe import SCOPES, Change, Pass, without_bias
from manualbp.teach.notation import Row, Step, name
from manualbp.teach.numbers import Numbers, traced

STEP_SIZE = 0.5
SECOND_CALL = {
    "mutates-input": "The first call is right, but leaves the biases at zero. This is the second.",
    "state-between-calls": "The first call is right, but leaves its sum Δ behind. This is the second.",
}
Stage = tuple[str, int, Array, Array]  # a symbol, its layer, and its values with the mistake and from JAX


def look_up(mistake: str) -> Mistake:
    if mistake not in CATALOGUE:
        close = difflib.get_close_matches(str(mistake).lower(), CATALOGUE, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        raise ValueError(f"There is no mistake called {mistake!r:.60}. {hint}manualbp mistakes lists them all.")
    return CATALOGUE[mistake]


def replay(n: Numbers, mistake: Mistake) -> Step:
    rows: list[Row] = []
    words, matrices = [mistake.what, mistake.why], dict[str, Array]()
    for part in mistake.parts:
        for scope, stages in _attempts(n, mistake, part):
            if first := _first_wrong(stages):
                rows.append(replace(first, working=f"the first number to go wrong in the {part}"))
                words += [f"In the {part} it is made in {scope}."] * bool(scope)
                for symbol, l, got, right in stages:
                    if symbol in ("J", "∂J/∂Θ"):
                        label = name(symbol, l) if l else symbol
                        matrices |= {f"{label}, with the mistake": got, f"{label}, from JAX": right}
                break
    if not rows:
        words.append(
            "On this case no number goes wrong: with these sizes, weights, loss and λ, the mistake either changes "
            "nothing or would not run. The built-in example shows it."
        )
    elif mistake.id in SECOND_CALL:
        words.append(SECOND_CALL[mistake.id])
    elif mistake.id == "weights-updated-early":
        words.append(f"The step size is {STEP_SIZE}.")
    text = " ".join([*words, f"Fix: {mistake.fix}"])
    title = f"The mistake {mistake.id}"
    return Step("result", 0, title, text, rows=rows, matrices=matrices, columns=("mistaken", "JAX"), exact=True)


def _attempts(n: Numbers, mistake: Mistake, part: str) -> Iterator[tuple[str, list[Stage]]]:
    """Each way of making it that fits these shapes: the layers that it touches, and the numbers in their order."""
    p = Pass.of(n.case, STEP_SIZE)
    changes = [change for change in changes_to(part, list(SCOPES)) if change.id == mistake.id]
    if mistake.id == "mutates-input":
        second = traced(replace(n.case, thetas=list(map(without_bias, n.case.thetas))))
        yield "", [*_layers("z", second.z, n.jax.z), *_layers("∂J/∂Θ", second.gradients, n.jax.gradients)]
    elif mistake.id == "state-between-calls":
        changes = [Change(mistake.id, {"examples": lambda p, l: 2 * p.w})]
    for change in changes:
        try:
            yield change.scope, (_cost_stages if part == "cost" else _gradient_stages)(n, p, change)
        except ValueError:
            continue


def _cost_stages(n: Numbers, p: Pass, change: Change) -> list[Stage]:
    data_term, penalty = recipe.cost_terms(p, [change])
    got, right = (data_term, penalty, data_term + penalty), (n.jax.data_cost, n.jax.cost - n.jax.data_cost, n.jax.cost)
    stages = zip(("data term", "penalty", "J"), got, right, strict=True)
    return [(symbol, 0, np.array([[a]]), np.array([[b]])) for symbol, a, b in stages]


@np.errstate(all="ignore")
def _gradient_stages(n: Numbers, p: Pass, change: Change) -> list[Stage]:
    layers = list(recipe.backward(p, [change]))[::-1]
    if any(layer.gradient.shape != theta.shape for layer, theta in zip(layers, p.thetas, strict=True)):
        raise ValueError("Broadcasting has changed a shape.")
    penalties = [whole - data for whole, data in zip(n.jax.gradients, n.jax.data_term, strict=True)]
    return [
        *reversed(_layers("δ", [layer.delta for layer in layers], n.jax.delta)),
        *_layers("data term", [layer.data_term for layer in layers], n.jax.data_term),
        *_layers("penalty", [layer.penalty for layer in layers], penalties),
        *_layers("∂J/∂Θ", [layer.gradient for layer in layers], n.jax.gradients),
    ]


def _layers(symbol: str, got: list[Array], right: list[Array]) -> list[Stage]:
    return [(symbol, l, *pair) for l, pair in enumerate(zip(got, right, strict=True), start=1)]


def _first_wrong(stages: list[Stage]) -> Row | None:
    rounding = 1e-12 * max(1, *(np.abs(right).max() for *_, right in stages))
    for symbol, l, got, right in stages:
        for i, j in np.argwhere(~np.isclose(got, right, rtol=1e-7, atol=rounding)).tolist():
            values = (got[i, j], right[i, j])
            if symbol in ("z", "δ"):
                return Row(name(symbol, l, j + 1), "", values, example=i)
            return Row(name(symbol, l, i + 1, j) if l else symbol, "", values)
    return None
