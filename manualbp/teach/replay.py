"""Make a mistake from the catalogue on a case, and show each number that it spoils, from the first one on."""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import methodcaller

import numpy as np

from manualbp.arrays import Array
from manualbp.mistakes.catalogue import CATALOGUE
from manualbp.mistakes.diagnosis import changes_to
from manualbp.mistakes.families.handling import MUTATES_INPUT, STATE_BETWEEN_CALLS
from manualbp.mistakes.families.sending_back import WEIGHTS_UPDATED_EARLY
from manualbp.mistakes.mistake import Mistake
from manualbp.mistakes.recipe import SCOPES, Change, Pass, without_bias
from manualbp.teach.faulty import Working
from manualbp.teach.notation import Finding, HeatMap, Matrix, Row, Step, heat_map, name
from manualbp.teach.numbers import Numbers
from manualbp.teach.runs import STEP_SIZE, Run, run, runs

SECOND_CALL = {
    MUTATES_INPUT.id: "The first call is right, but leaves the biases at zero. This is the second.",
    STATE_BETWEEN_CALLS.id: "The first call is right, but leaves its sum Δ behind. This is the second.",
}
NOTES = SECOND_CALL | {WEIGHTS_UPDATED_EARLY.id: f"The step size is {STEP_SIZE}."}
HARMLESS = (
    "On this case no number goes wrong: with these sizes, weights, loss and λ, the mistake either changes nothing or "
    "would not run. The built-in example shows it."
)


@dataclass(frozen=True, eq=False)
class Replay:
    step: Step
    units: list[tuple[Matrix, Matrix]]  # each layer's a and δ, for the drawing
    gradients: list[Matrix]  # each layer's, with the mistake

    @property
    def example(self) -> int:
        """The one in which the first number goes wrong."""
        return max((finding.row.example or 0 for finding in self.step.findings), default=0)


@dataclass(frozen=True)
class Spoiled:
    name: str
    write: Callable[[Working], str]
    values: tuple[float, float]  # with the mistake, and from JAX
    example: int | None = None

    def row(self, working: Working) -> Row:
        return Row(self.name, self.write(working), self.values, self.example, spoiled=True)


def look_up(mistake: str) -> Mistake:
    if mistake not in CATALOGUE:
        close = difflib.get_close_matches(str(mistake).lower(), CATALOGUE, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        raise ValueError(f"There is no mistake called {mistake!r:.60}. {hint}manualbp mistakes lists them all.")
    known = CATALOGUE[mistake]
    if not known.variants and mistake not in SECOND_CALL:
        raise ValueError(
            f"explain cannot replay {mistake}: it takes more than one pass through a plain network to make it.\n"
            f"{known.what} {known.why}\nFix: {known.fix}"
        )
    return known


def replay(n: Numbers, mistake: Mistake) -> Replay:
    p = Pass.of(n.case, STEP_SIZE)
    words, findings, rows, shown = [mistake.what, mistake.why], [], [], {}
    for part in mistake.parts:
        right = run(part, p)
        for change, faulty in _attempts(n, mistake, part):
            spoiled = list(_spoiled_cost(n, faulty) if part == "cost" else _spoiled_gradient(n, faulty))
            if spoiled:
                shown[part] = faulty
                rows += [each.row(Working(faulty, right)) for each in spoiled]
                findings.append(Finding(part, rows[-len(spoiled)], spoiled[0].write(Working(right, right))))
                if change.scope:
                    words.append(f"In the {part} it is made in {change.scope}.")
                break
    if not findings:
        words.append(HARMLESS)
    elif mistake.id in NOTES:
        words.append(NOTES[mistake.id])
    passed = shown.get("gradient") or run("gradient", p)
    step = Step(
        "mistake",
        0,
        f"The mistake {mistake.id}",
        " ".join([*words, f"Fix: {mistake.fix}"]),
        findings=findings,
        rows=rows,
        heat=list(_heat(n, passed)) if "gradient" in shown else [],
        matrices=list(_gradients(n, passed)) if "gradient" in shown else [],
        columns=("mistaken", "JAX"),
    )
    units = zip(passed.p.a[1:], n.jax.a, passed.layers, n.jax.delta, strict=True)
    drawn = [(_beside(n, "a", a, A), _beside(n, "δ", layer.delta, D)) for a, A, layer, D in units]
    pairs = zip(passed.layers, n.jax.gradients, strict=True)
    return Replay(step, drawn, [_beside(n, "∂J/∂Θ", layer.gradient, right) for layer, right in pairs])


def _attempts(n: Numbers, mistake: Mistake, part: str) -> Iterator[tuple[Change, Run]]:
    """Each way of making it that fits these shapes."""
    case = n.case
    if mistake is MUTATES_INPUT:
        case, changes = replace(case, thetas=list(map(without_bias, case.thetas))), [Change(mistake.id, {})]
    elif mistake is STATE_BETWEEN_CALLS:
        changes = [Change(mistake.id, {"examples": lambda p, l: 2 * p.w})]
    else:
        changes = [change for change in changes_to(part, list(SCOPES)) if change.id == mistake.id]
    return runs(part, Pass.of(case, STEP_SIZE), changes)


def _differs(n: Numbers, got: Array | float, right: Array | float) -> Array:
    rounding = 1e-12 * max(1, abs(n.jax.cost), *(np.abs(gradient).max() for gradient in n.jax.gradients))
    return ~np.isclose(got, right, rtol=1e-7, atol=rounding)


def _beside(n: Numbers, symbol: str, got: Array, right: Array) -> Matrix:
    return Matrix(symbol, got, "with the mistake", _differs(n, got, right))


def _spoiled_cost(n: Numbers, faulty: Run) -> Iterator[Spoiled]:
    data_term, penalty = faulty.cost_terms
    for each in (
        Spoiled("data term", Working.mean_loss, (data_term, n.jax.data_cost)),
        Spoiled("penalty", Working.cost_penalty, (penalty, n.jax.cost - n.jax.data_cost)),
        Spoiled("J", Working.cost, (data_term + penalty, n.jax.cost)),
    ):
        if _differs(n, *each.values):
            yield each


def _spoiled_gradient(n: Numbers, faulty: Run) -> Iterator[Spoiled]:
    """In the order in which they are worked out."""

    def entries(symbol: str, working: str, l: int, got: Array, right: Array) -> Iterator[Spoiled]:
        for i, j in np.argwhere(_differs(n, got, right)).tolist():
            written, values = methodcaller(working, l, i, j), (got[i, j], right[i, j])
            if symbol in ("z", "δ"):
                yield Spoiled(name(symbol, l + 1, j + 1), written, values, example=i)
            else:
                yield Spoiled(name(symbol, l + 1, i + 1, j), written, values)

    of_units: list[Spoiled] = []
    for l in range(n.depth):
        of_units += entries("z", "z", l, faulty.p.z[l], n.jax.z[l])
    for l in reversed(range(n.depth)):
        of_units += entries("δ", "delta", l, faulty.layers[l].delta, n.jax.delta[l])
    yield from sorted(of_units, key=lambda each: each.example or 0)
    for l, layer in enumerate(faulty.layers):
        data_term, penalty, _ = n.jax.terms(l + 1)
        yield from entries("data term", "data_term", l, layer.data_term, data_term)
        yield from entries("penalty", "penalty", l, layer.penalty, penalty)
        yield from entries("∂J/∂Θ", "gradient", l, layer.gradient, layer.data_term + layer.penalty)


def _heat(n: Numbers, faulty: Run) -> Iterator[HeatMap]:
    for l, layer in enumerate(faulty.layers, start=1):
        terms = (layer.data_term, layer.penalty, layer.gradient)
        yield heat_map(l, terms, [_differs(n, *pair) for pair in zip(terms, n.jax.terms(l), strict=True)])


def _gradients(n: Numbers, faulty: Run) -> Iterator[Matrix]:
    for l, (layer, right) in enumerate(zip(faulty.layers, n.jax.gradients, strict=True), start=1):
        yield _beside(n, name("∂J/∂Θ", l), layer.gradient, right)
        yield Matrix(name("∂J/∂Θ", l), right, "from JAX")
