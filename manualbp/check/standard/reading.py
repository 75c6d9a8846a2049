"""Turn a match into a reading: settle what λ means, and how far the code's sizes are free."""

from dataclasses import dataclass, replace

import numpy as np

from manualbp.check.options import Options
from manualbp.check.report.advice import SHOW_ADAPTER
from manualbp.check.standard.arguments import Inputs
from manualbp.check.standard.caller import Caller
from manualbp.check.standard.likeness import Distance, Standard, probes
from manualbp.check.standard.match import Match
from manualbp.check.standard.observations import Alternative, CallFailed, Reading, flat
from manualbp.check.standard.roles import Role
from manualbp.check.standard.sizes import example_counts
from manualbp.check.standard.subjects import Subject
from manualbp.check.standard.survey import Scale, Side, distance
from manualbp.verify.case import Case
from manualbp.verify.probes import Net, Shape, probe

NO_PENALTY = "λ changes neither its cost nor its gradient, so it was checked as a network with no penalty."
NO_BIASES = "The biases change neither its cost nor its gradient, so it was checked as a network with none."


def read(subject: Subject, match: Match, options: Options) -> Reading:
    pins, trial = options.pins, match.gradient.trial
    case = probe(match.shape, match.net, 0, seed=2)
    effect = _effect_of_lambda(subject, match, case, options)
    callers = [Caller(subject, effect.sides, penalty, match.shape.biases) for penalty in trial.convention.penalties]
    caller = min(callers, key=lambda each: _penalty_miss(each, case)) if effect.matters else callers[0]
    understood = f"{trial.form.weights}; {trial.form.examples}"
    if any(effect.is_owed.values()):
        understood += f"; penalty {caller.penalty}·ΣW²"
    is_whole_signature = trial.plan.roles & {Role.LAMBDA, Role.SIZES, Role.HIDDEN} or len(trial.plan.call.slots) == 4
    reading = Reading(
        caller,
        match.net,
        match.shape,
        effect.is_owed,
        called=_called(match),
        understood=understood,
        contract=not match.recognised,
        blamable=frozenset(side.part for side in effect.sides if _is_plain(side)),
        guessed_lambda=not is_whole_signature,
        takes_classes=any(side.trial.form.examples.labels != "one-hot" for side in effect.sides),
        doubt=match.doubt or _unused_cost(match, options) or _lone_penalty(match, effect.is_owed),
        warnings=_warnings(match) + effect.warnings,
    )
    if not (pins.shape or match.shape.square):
        reading = _with_free_sizes(reading)
        reading = reading if trial.plan.layers else _with_other_depths(reading)
    reading = replace(reading, alternatives=_alternatives(match, reading.shape))
    if pins.over(match.net) == match.net:
        return reading
    warnings = [f"It computes {describe(match.net)}, not what was pinned."] if match.recognised else []
    return replace(reading, net=pins.over(match.net), contract=True, warnings=[*reading.warnings, *warnings])


@dataclass(frozen=True)
class _EffectOfLambda:
    sides: tuple[Side, ...]  # the cost, if there is one, and the gradient
    matters: bool  # it changes one of them
    is_owed: dict[str, bool]  # whether each is held to the penalty
    warnings: list[str]


def _effect_of_lambda(subject: Subject, match: Match, case: Case, options: Options) -> _EffectOfLambda:
    found = [_with_penalty(subject, side, case, options) for side in (match.cost, match.gradient) if side]
    matters = any(changes for _, changes in found)
    is_own_adapter = match.gradient.trial.is_adapter and not options.adapter
    has_none = not options.penalty or (is_own_adapter and not matters)
    is_owed = {
        side.part: changes or (not has_none and _owes_penalty(side, match, matters, options)) for side, changes in found
    }
    warnings = [NO_PENALTY] if has_none and options.penalty else []
    return _EffectOfLambda(tuple(side for side, _ in found), matters, is_owed, warnings)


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


def _with_free_sizes(reading: Reading) -> Reading:
    """Free each size that the code turns out not to need."""
    shape = reading.shape
    for name in ("m", "inputs", "hidden", "outputs"):
        freed = replace(shape, **{name: None})  # type: ignore[arg-type]
        if getattr(shape, name) not in (None, 1) and _works(reading, freed):
            shape = freed
    return replace(reading, shape=shape)


def _with_other_depths(reading: Reading) -> Reading:
    shape, doubt = reading.shape, reading.doubt
    if shape.hidden:
        return reading
    for depth in sorted({2, 3, 4} - set(shape.depths)):
        works = _works(reading, replace(shape, depths=(depth,)))
        if works:
            shape = replace(shape, depths=(*shape.depths, depth))
        elif works is not None and not doubt:
            doubt = (
                f"It also runs with {depth - 1} hidden layers, and there it computes an unknown network. "
                "If it is meant for one architecture, give that with --sizes."
            )
    return replace(reading, shape=shape, doubt=doubt)


def _works(reading: Reading, shape: Shape) -> bool | None:
    """Whether it computes the same network at these sizes. None if it does not run."""
    cases = [replace(case, lam=0.0) for case in probes(shape, reading.net)]
    try:
        answers = [reading.ask(case, False).parts for case in cases]
    except CallFailed:
        return None
    standards = [Standard(case, reading.net) for case in cases]
    distances = (distance(part, [each[part] for each in answers], standards) for part in reading.takes_lambda)
    return reading.contract or min(distances) < Distance.FOREIGN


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
