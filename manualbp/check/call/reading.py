"""Turn a match into a reading: settle what λ means, and how far the code's sizes are free."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from manualbp.check.call.advice import SHOW_ADAPTER
from manualbp.check.call.invoke import Inputs, Outcome
from manualbp.check.call.matching import best_match
from manualbp.check.call.observing import FOREIGN, Answer, Crash, Reading, distance, observe
from manualbp.check.call.pairing import Match
from manualbp.check.call.sizes import example_counts
from manualbp.check.call.subjects import Subject
from manualbp.check.call.survey import Scale, Side
from manualbp.mistakes.diagnosis import alike, diagnose
from manualbp.mistakes.recipe import Pass
from manualbp.verify.case import Case
from manualbp.verify.pins import Pins
from manualbp.verify.probes import Net, Shape, probe

TO_THEIR_LAMBDA: dict[str, Callable[[int], float]] = {
    "mλ/2": lambda m: 1 / m**2,  # each example in a sum brings a penalty of its own
    "λ/2m": lambda m: 1.0,
    "λ/2": lambda m: 1 / m,
    "λ": lambda m: 1 / (2 * m),
}


@dataclass(frozen=True)
class Caller:
    """Calls the code on a case, converting λ on the way in and the scale on the way out."""

    subject: Subject
    sides: tuple[Side, ...]
    penalty: str

    def __call__(self, case: Case, twice: bool) -> Answer:
        outcomes: dict[tuple[int, float], Outcome] = {}
        parts, step_size = {}, 0.0

        def run(side: Side, lam: float) -> Outcome:
            trial, key = side.trial, (id(side.trial), lam)
            if key not in outcomes:
                inputs = Inputs(case.thetas, case.X, case.Y, lam)
                [outcomes[key]] = self.subject.run(trial.plan, [trial.index], inputs, twice)
            if len(outcomes[key].costs if side.part == "cost" else outcomes[key].gradients) <= side.pick:
                raise Crash(outcomes[key].error or f"It returns no {side.part} on some networks.")
            return outcomes[key]

        for side in self.sides:
            outcome = run(side, case.lam * TO_THEIR_LAMBDA[self.penalty](len(case.X)) * side.scale.of(*case.Y.shape))
            factor = side.factor(run(side, 0.0), Pass.of(case)) if side.free_step else side.scale.of(*case.Y.shape)
            with np.errstate(all="ignore"):
                parts[side.part] = [np.asarray(array / factor) for array in side.raw(outcome)]
            step_size += side.step_size(factor)
        return Answer(
            parts, any(o.mutated for o in outcomes.values()), all(o.repeatable for o in outcomes.values()), step_size
        )


def read(subject: Subject, pins: Pins) -> Reading:
    match = best_match(subject, pins)
    plan, convention = match.gradient.trial.plan, match.gradient.trial.convention
    case = probe(match.shape, match.net, 0, seed=2)
    sides, moves = [], {}
    for side in filter(None, [match.cost, match.gradient]):
        side, moves[side.part] = _with_penalty(subject, side, case)
        sides.append(side)
    takes_lambda = {side.part: moves[side.part] or _owes_penalty(side, match, any(moves.values())) for side in sides}
    reading = Reading(
        Caller(subject, tuple(sides), convention.penalties[0]),
        match.net,
        match.shape,
        takes_lambda,
        called=_called(match),
        understood="",
        contract=not match.recognised,
        blamable=frozenset(side.part for side in sides if _is_plain(side)),
        fixes_scale=convention.fixes_scale,
        guessed_lambda="lam" not in plan.roles and not plan.roles & {"sizes", "hidden"} and len(plan.call.roles) != 4,
        takes_classes=any(side.trial.form.examples.labels != "one-hot" for side in sides),
        doubt=match.doubt or _unused_cost(match, pins) or _lone_penalty(match, takes_lambda),
        warnings=_warnings(match),
    )
    penalty = (
        _likeliest_penalty(reading, subject, tuple(sides)) if any(takes_lambda.values()) else convention.penalties[0]
    )
    reading = replace(reading, ask=Caller(subject, tuple(sides), penalty))
    if not (pins.shape or match.shape.square):
        reading = _widened(reading, plan.layers)
    rows = [(replace(reading.shape, m=m), False) for m in example_counts(plan.numbers) if not reading.shape.m]
    binary = convention.binary and match.net.output != "softmax" and not (reading.shape.outputs or match.shape.square)
    form = match.gradient.trial.form
    return replace(
        reading,
        net=pins.over(match.net),
        contract=reading.contract or pins.over(match.net) != match.net,
        understood=f"{form.weights}; {form.examples}" + f"; penalty {penalty}·ΣW²" * any(takes_lambda.values()),
        alternatives=[*[(replace(reading.shape, outputs=1), True)] * binary, *rows],
        warnings=[
            *reading.warnings,
            *[f"It computes {describe(match.net)}, not what was pinned."]
            * (match.recognised and pins.over(match.net) != match.net),
        ],
    )


def describe(net: Net) -> str:
    def name(spec: object) -> str:
        return "{} (slope {:g})".format(*next(iter(spec.items()))) if isinstance(spec, dict) else str(spec)

    loss = "cross-entropy" if net.loss == "cross_entropy" else "squared error"
    return f"{name(net.hidden)} hidden units, {name(net.output)} output, {loss}"


def _with_penalty(subject: Subject, side: Side, case: Case) -> tuple[Side, bool]:
    """Whether λ changes this part. Where a call returns it both without and with the penalty, take the latter."""
    if not side.trial.plan.takes_lambda:
        return side, False
    inputs = [Inputs(case.thetas, case.X, case.Y, lam) for lam in (0.0, case.lam)]
    plain, penalised = (subject.run(side.trial.plan, [side.trial.index], each, False)[0] for each in inputs)
    if plain.error or penalised.error:
        raise Crash(plain.error or penalised.error)
    for pick in [side.pick, *range(side.trial.count(side.part))]:
        other = replace(side, pick=pick)
        if alike(other.raw(plain), side.raw(plain)) and not alike(other.raw(plain), other.raw(penalised), 1e-12):
            return other, True
    return side, False


def _owes_penalty(side: Side, match: Match, lambda_matters: bool) -> bool:
    """Whether it is a mistake that λ does not change this part.

    A parameter that was only guessed to be λ, and changes nothing, was something else. A λ that is kept in the object
    may be meant for the update alone, and not for a loss that is only printed.
    """
    plan = side.trial.plan
    is_lambda = {"lam", "lam?"} if lambda_matters or not match.recognised else {"lam"}
    if is_lambda & set(plan.call.roles.values()):
        return True
    gives_both = match.cost is not None and match.cost.trial is match.gradient.trial
    return plan.takes_lambda and lambda_matters and side.part == "gradient" and (gives_both or side.trial.updated)


def _lone_penalty(match: Match, takes_lambda: dict[str, bool]) -> str:
    if takes_lambda.get("cost") and not takes_lambda["gradient"] and match.gradient.trial.plan.takes_lambda:
        return f"Its cost has a penalty, and its gradient has none, unless the training loop adds it. {SHOW_ADAPTER}"
    return ""


def _likeliest_penalty(reading: Reading, subject: Subject, sides: tuple[Side, ...]) -> str:
    """Where a course has used several, the one that needs the fewest mistakes, first in the cost."""

    def mistakes(penalty: str) -> list[int]:
        trying = replace(reading, ask=Caller(subject, sides, penalty))
        observations = [observe(trying, probe(reading.shape, reading.net, n, seed=2)) for n in range(2)]
        found = [diagnose(side.part, [o.seen(side.part) for o in observations]).penalty for side in sides]
        return [FOREIGN if changes is None else len(changes) for changes in found]

    options = [*sides[-1].trial.convention.penalties, *["mλ/2"] * sides[-1].scale.summed]
    return min(options, key=mistakes) if len(options) > 1 else options[0]


def _widened(reading: Reading, layers: int | None) -> Reading:
    """Free each size that the code turns out not to need, and add each depth that it takes."""

    def works(shape: Shape) -> bool | None:
        """None if it does not run."""
        try:
            observations = [observe(reading, probe(shape, reading.net, n, seed=2)) for n in range(2)]
        except Crash:
            return None
        parts = reading.takes_lambda
        return reading.contract or any(distance(part, [o.seen(part) for o in observations]) < FOREIGN for part in parts)

    shape, doubt = reading.shape, reading.doubt
    for name in ("m", "inputs", "hidden", "outputs"):
        if getattr(shape, name) not in (None, 1) and works(freed := replace(shape, **{name: None})):  # type: ignore[arg-type]
            shape = freed
    for depth in (2, 3, 4) if not (layers or shape.hidden) else ():
        if depth not in shape.depths and (result := works(replace(shape, depths=(depth,)))) is not None:
            if result:
                shape = replace(shape, depths=(*shape.depths, depth))
            elif not doubt:
                doubt = (
                    f"It also runs with {depth - 1} hidden layers, and there it computes an unknown network. "
                    "If it is meant for one architecture, give that with --sizes."
                )
    return replace(reading, shape=shape, doubt=doubt)


def _is_plain(side: Side) -> bool:
    """Whether there is no other way that this call, or its result, could have been meant."""
    trial = side.trial
    if side.part == "cost":
        return trial.convention.fixes_scale and (
            trial.plan.part == "gradient" or (trial.plan.certain and all(trial.outcomes[0].costs))
        )
    return trial.convention.fixes_scale and not (trial.plan.forward or trial.updated)


def _called(match: Match) -> str:
    gradient, cost = match.gradient.trial, match.cost and match.cost.trial.plan
    names = [name for name in gradient.plan.call.roles if name[0] != "*"]
    called = f"{gradient.plan.name}({', '.join(name.rstrip('_') if gradient.plan.octave else name for name in names)})"
    called += ", read from its update" * gradient.updated
    called += f", after {gradient.plan.forward.name}" if gradient.plan.forward else ""
    return called + (f"; cost from {cost.name}" if cost and cost is not gradient.plan else "")


def _unused_cost(match: Match, pins: Pins) -> str:
    """A sigmoid output has two right gradients, one for each loss. Only the cost says which was meant."""
    unused = match.gradient.trial.plan.costs
    if match.cost or pins.loss or match.net.output != "sigmoid" or not unused:
        return ""
    return (
        f"The gradient is right for {describe(match.net)}. But {unused[0]}() could not be called, to see whether "
        f"that is the loss that was meant. --loss settles it, and so does an adapter. {SHOW_ADAPTER}"
    )


def _warnings(match: Match) -> list[str]:
    plan, found = match.gradient.trial.plan, []
    if match.cost is None:
        found.append(f"No cost was found. The gradient was compared with that of {match.net.loss.replace('_', ' ')}.")
    if match.gradient.free_step:
        found.append("The step size cannot be set, so the gradient was checked up to a positive factor.")
    for side in filter(None, [match.cost, match.gradient]):
        if side.scale != Scale() and (side.part == "cost" or not match.cost or side.scale != match.cost.scale):
            found.append(f"The loss in its {side.part} {side.scale}, which was taken as a choice.")
    if match.passed_over:
        found.append(f"{match.passed_over} was not checked: its update is no plain step, as with momentum or Adam.")
    if plan.globals:
        found.append(f"It reads {', '.join(plan.globals)} from the script's globals, which the checker set.")
    return found
