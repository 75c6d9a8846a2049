"""Turn a match into a reading: settle what λ means, and how far the code's sizes are free."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from manualbp.check.call.advice import SHOW_ADAPTER
from manualbp.check.call.arguments import STEP_SIZE, Inputs
from manualbp.check.call.attempt import Outcome
from manualbp.check.call.likeness import Distance, Standard, probes
from manualbp.check.call.match import Match
from manualbp.check.call.observations import Alternative, Answer, CallFailed, Reading, flat
from manualbp.check.call.roles import Role
from manualbp.check.call.sizes import example_counts
from manualbp.check.call.subjects import Subject
from manualbp.check.call.survey import Scale, Side, distance
from manualbp.check.options import Options
from manualbp.verify.case import Case
from manualbp.verify.probes import Net, Shape, probe

TO_THEIR_LAMBDA: dict[str, Callable[[int], float]] = {
    "λ/2m": lambda m: 1.0,
    "λ/2": lambda m: 1 / m,
    "λ": lambda m: 1 / (2 * m),
}
NO_PENALTY = "λ changes neither its cost nor its gradient, so it was checked as a network with no penalty."
NO_BIASES = "The biases change neither its cost nor its gradient, so it was checked as a network with none."


@dataclass(frozen=True)
class Caller:
    """Calls the code on a case, converting λ on the way in and the scale on the way out."""

    subject: Subject
    sides: tuple[Side, ...]
    penalty: str
    has_biases: bool

    def their_lambda(self, case: Case, side: Side) -> float:
        return case.lam * TO_THEIR_LAMBDA[self.penalty](len(case.X)) * side.scale.of(case.Y.shape[1])

    def __call__(self, case: Case, twice: bool) -> Answer:
        outcomes: dict[int, Outcome] = {}  # one call may give both parts
        parts = {}
        for side in self.sides:
            trial = side.trial
            if id(trial) not in outcomes:
                inputs = Inputs(case.thetas, case.X, case.Y, self.their_lambda(case, side))
                [outcomes[id(trial)]] = self.subject.run(trial.plan, [trial.index], inputs, twice)
            outcome = outcomes[id(trial)]
            if len(outcome.costs if side.part == "cost" else outcome.gradients) <= side.pick:
                raise CallFailed(outcome.error or f"It returns no {side.part} on some networks.", outcome.cause)
            with np.errstate(all="ignore"):
                parts[side.part] = [np.array(array / side.scale.of(case.Y.shape[1])) for array in side.raw(outcome)]
        if not self.has_biases:  # nothing is asked of a gradient that the code has no use for
            for got, true in zip(parts["gradient"], Standard(case, _net_of(case)).gradients, strict=True):
                got[:, 0] = true[:, 0]
        gradient = self.sides[-1]
        step_size = STEP_SIZE * gradient.scale.of(case.Y.shape[1]) if gradient.trial.updated else 0.0
        every = outcomes.values()
        return Answer(parts, any(o.mutated for o in every), all(o.repeatable for o in every), step_size)


def _net_of(case: Case) -> Net:
    return Net(case.hidden, case.output, case.loss)


def read(subject: Subject, match: Match, options: Options) -> Reading:
    pins, trial = options.pins, match.gradient.trial
    case = probe(match.shape, match.net, 0, seed=2)
    found = [_with_penalty(subject, side, case, options) for side in (match.cost, match.gradient) if side]
    sides, lambda_matters = tuple(side for side, _ in found), any(moves for _, moves in found)
    may_have_none = not options.penalty or (trial.is_adapter and not lambda_matters and not options.adapter)
    takes_lambda = {
        side.part: moves or (not may_have_none and _owes_penalty(side, match, lambda_matters, options))
        for side, moves in found
    }
    callers = [Caller(subject, sides, penalty, match.shape.biases) for penalty in trial.convention.penalties]
    caller = min(callers, key=lambda each: _penalty_miss(each, case)) if lambda_matters else callers[0]
    understood = f"{trial.form.weights}; {trial.form.examples}"
    if any(takes_lambda.values()):
        understood += f"; penalty {caller.penalty}·ΣW²"
    is_whole_signature = trial.plan.roles & {Role.LAMBDA, Role.SIZES, Role.HIDDEN} or len(trial.plan.call.slots) == 4
    reading = Reading(
        caller,
        match.net,
        match.shape,
        takes_lambda,
        called=_called(match),
        understood=understood,
        contract=not match.recognised,
        blamable=frozenset(side.part for side in sides if _is_plain(side)),
        guessed_lambda=not is_whole_signature,
        takes_classes=any(side.trial.form.examples.labels != "one-hot" for side in sides),
        doubt=match.doubt or _unused_cost(match, options) or _lone_penalty(match, takes_lambda),
    )
    if not (pins.shape or match.shape.square):
        reading = _widened(reading, trial.plan.layers)
    warnings = _warnings(match)
    if may_have_none and options.penalty:
        warnings.append(NO_PENALTY)
    is_pinned_otherwise = pins.over(match.net) != match.net
    if is_pinned_otherwise and match.recognised:
        warnings.append(f"It computes {describe(match.net)}, not what was pinned.")
    return replace(
        reading,
        net=pins.over(match.net),
        contract=reading.contract or is_pinned_otherwise,
        alternatives=_alternatives(match, reading.shape),
        warnings=warnings,
    )


def describe(net: Net) -> str:
    def name(spec: object) -> str:
        return "{} (slope {:g})".format(*next(iter(spec.items()))) if isinstance(spec, dict) else str(spec)

    loss = "cross-entropy" if net.loss == "cross_entropy" else "squared error"
    return f"{name(net.hidden)} hidden units, {name(net.output)} output, {loss}"


def _alternatives(match: Match, shape: Shape) -> list[Alternative]:
    plan, found = match.gradient.trial.plan, []
    if match.gradient.trial.convention.binary and match.net.output != "softmax" and not (shape.outputs or shape.square):
        found.append(Alternative(replace(shape, outputs=1), excuses_all=True))
    if not shape.m:  # a global m is the count of the file's own data
        counts = plan.counts + (match.cost.trial.plan.counts if match.cost else [])
        for outputs in dict.fromkeys([shape.outputs, *(each.shape.outputs for each in found)]):
            found += [
                Alternative(replace(shape, m=m, outputs=outputs), excuses_all=True) for m in sorted(set(counts))[:4]
            ]
        found += [Alternative(replace(shape, m=m), excuses_all=False) for m in example_counts(plan.numbers)]
    return found


def _with_penalty(subject: Subject, side: Side, case: Case, options: Options) -> tuple[Side, bool]:
    """Whether λ changes this part. Where a call returns it both without and with the penalty, take the latter."""
    if not (side.trial.plan.takes_lambda and options.penalty):
        return side, False
    inputs = [Inputs(case.thetas, case.X, case.Y, lam) for lam in (0.0, case.lam)]
    plain, penalised = (subject.run(side.trial.plan, [side.trial.index], each, False)[0] for each in inputs)
    if plain.error or penalised.error:
        raise CallFailed(plain.error or penalised.error, plain.cause)
    for pick in [side.pick, *range(side.trial.count(side.part))]:
        other = replace(side, pick=pick)
        mine, without, with_it = flat(side.raw(plain)), flat(other.raw(plain)), flat(other.raw(penalised))
        if np.allclose(mine, without, rtol=1e-4) and not np.allclose(without, with_it, rtol=1e-12, atol=0):
            return other, True
    return side, False


def _owes_penalty(side: Side, match: Match, lambda_matters: bool, options: Options) -> bool:
    """Whether it is a mistake that λ does not change this part.

    A parameter that was only guessed to be λ, and changes nothing, was something else. A λ that is kept in the object
    may be meant for the update alone, and not for a loss that is only printed.
    """
    plan = side.trial.plan
    is_surely_lambda = lambda_matters or not match.recognised or options.adapter or len(plan.call.slots) == 7
    if Role.LAMBDA in plan.call.roles or (is_surely_lambda and Role.MAYBE_LAMBDA in plan.call.roles):
        return True
    gives_both = match.cost is not None and match.cost.trial is match.gradient.trial
    return plan.takes_lambda and lambda_matters and side.part == "gradient" and (gives_both or side.trial.updated)


def _lone_penalty(match: Match, takes_lambda: dict[str, bool]) -> str:
    if takes_lambda.get("cost") and not takes_lambda["gradient"] and match.gradient.trial.plan.takes_lambda:
        return f"Its cost has a penalty, and its gradient has none, unless the training loop adds it. {SHOW_ADAPTER}"
    return ""


@np.errstate(all="ignore")
def _penalty_miss(caller: Caller, case: Case) -> float:
    """Where a course has used several penalties, the one is meant under which the cost's is nearest to ours."""
    if len(caller.sides[-1].trial.convention.penalties) == 1:
        return 0.0
    plain, penalised = caller(replace(case, lam=0.0), False).parts, caller(case, False).parts
    weights = flat([theta[:, 1:] for theta in case.thetas])
    ours = {"cost": weights @ weights / 2, "gradient": np.linalg.norm(weights)}
    added = {part: np.linalg.norm(flat(penalised[part]) - flat(plain[part])) for part in plain}
    part = next(part for part in added if added[part])
    return float(abs(np.log(added[part] / (ours[part] * case.lam / len(case.X)))))


def _widened(reading: Reading, layers: int | None) -> Reading:
    """Free each size that the code turns out not to need, and add each depth that it takes."""

    def works(shape: Shape) -> bool | None:
        """None if it does not run."""
        cases = [replace(case, lam=0.0) for case in probes(shape, reading.net)]
        try:
            answers = [reading.ask(case, False).parts for case in cases]
        except CallFailed:
            return None
        standards = [Standard(case, reading.net) for case in cases]
        distances = (distance(part, [each[part] for each in answers], standards) for part in reading.takes_lambda)
        return reading.contract or min(distances) < Distance.FOREIGN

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
        return trial.plan.part == "gradient" or (trial.plan.certain and all(trial.outcomes[0].costs))
    return not (trial.plan.forward or trial.updated)


def _called(match: Match) -> str:
    trial = match.gradient.trial
    names = [name.rstrip("_") if trial.plan.octave else name for name in trial.plan.call.slots if name[0] != "*"]
    called = f"{trial.plan.name}({', '.join(names)})"
    if trial.updated:
        called += ", read from its update"
    if trial.plan.forward:
        called += f", after {trial.plan.forward.name}"
    if match.cost and match.cost.trial.plan is not trial.plan:
        called += f"; cost from {match.cost.trial.plan.name}"
    return called


def _unused_cost(match: Match, options: Options) -> str:
    """A sigmoid output has two right gradients, one for each loss. Only the cost says which was meant."""
    unused = match.gradient.trial.plan.costs
    if match.cost or options.pins.loss or match.net.output != "sigmoid" or not unused:
        return ""
    return (
        f"The gradient is right for {describe(match.net)}. But {unused[0]}() could not be called, to see whether "
        f"that is the loss that was meant. --loss settles it. {SHOW_ADAPTER}"
    )


def _warnings(match: Match) -> list[str]:
    plan, found = match.gradient.trial.plan, []
    if match.cost is None:
        found.append(f"No cost was found. The gradient was compared with that of {match.net.loss.replace('_', ' ')}.")
    if (side := match.cost or match.gradient).scale != Scale():
        found.append(f"The loss in its {side.part} {side.scale}, which was taken as a choice.")
    if not match.shape.biases:
        found.append(NO_BIASES)
    if plan.globals:
        found.append(f"It reads {', '.join(plan.globals)} from the script's globals, which the checker set.")
    return found
