"""Turn a match into a reading: settle what λ means, and how far the code's sizes are free."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from manualbp.check.calls.roles import Role
from manualbp.check.options import Options
from manualbp.check.standard.judging.observations import CallFailed, Reading, describe, flat
from manualbp.check.standard.reading.caller import Caller
from manualbp.check.standard.reading.likeness import Distance, Standard, distance, probes
from manualbp.check.standard.reading.match import Match
from manualbp.check.standard.reading.sizes import example_counts
from manualbp.check.standard.reading.survey import Scale, Side, Survey
from manualbp.mistakes.diagnosis import EXACTLY, alike
from manualbp.verify.probes import Shape

NO_PENALTY = "λ changes neither its cost nor its gradient, so it was checked as a network with no penalty."
UNKNOWN_DEPTH = (
    "It also runs with {} hidden layers, and there it computes an unknown network. If it is meant for one "
    "architecture, give that with --sizes."
)
NO_BIASES = "The biases change neither its cost nor its gradient, so it was checked as a network with none."


def read(match: Match, options: Options) -> Reading:
    pins, trial, shape = options.pins, match.gradient.trial, match.survey.shape
    penalised = [_with_penalty(match.survey, side) if options.penalty else None for side in match.sides]
    sides = tuple(found or side for found, side in zip(penalised, match.sides, strict=True))
    has_no_penalty = not options.penalty or (trial.is_adapter and not options.adapter and not any(penalised))
    takes_lambda = {
        side.part: bool(found) or (not has_no_penalty and _owes_penalty(side, match, any(penalised), options))
        for found, side in zip(penalised, sides, strict=True)
    }
    callers = [Caller(match.survey.subject, sides, penalty, shape.biases) for penalty in trial.convention.penalties]
    caller = min(callers, key=lambda each: _penalty_miss(each, match)) if any(penalised) and callers[1:] else callers[0]
    penalty = f"; penalty {caller.penalty}·ΣW²" if any(takes_lambda.values()) else ""
    is_whole_signature = trial.plan.roles & {Role.LAMBDA, Role.SIZES, Role.HIDDEN} or len(trial.plan.call.slots) == 4
    reading = Reading(
        caller,
        match.net,
        shape,
        takes_lambda,
        called=_called(match),
        understood=f"{trial.form.weights}; {trial.form.examples}{penalty}",
        contract=not match.recognised,
        blamable=frozenset(side.part for side in sides if _is_plain(side)),
        guessed_lambda=not is_whole_signature,
        takes_classes=any(side.trial.form.examples.labels != "one-hot" for side in sides),
        open_question=match.open_question or _unused_cost(match, options) or _lone_penalty(match, takes_lambda),
        warnings=_warnings(match) + [NO_PENALTY] * (has_no_penalty and options.penalty),
        offers_outputs=trial.plan.offers_outputs,
    )
    if not (pins.shape or shape.square):
        reading = _with_free_sizes(reading)
        reading = reading if trial.plan.layers or reading.shape.hidden else _with_other_depths(reading)
    reading = replace(reading, alternatives=_alternatives(match, reading.shape))
    if pins.over(match.net) == match.net:
        return reading
    warnings = [f"It computes {describe(match.net)}, not what was pinned."] if match.recognised else []
    return replace(reading, net=pins.over(match.net), contract=True, warnings=[*reading.warnings, *warnings])


def _alternatives(match: Match, shape: Shape) -> list[Shape]:
    """One output, if that is the course's way; and an m that is built in, or is the count of the file's own data."""
    trial = match.gradient.trial
    is_binary = trial.convention.binary and match.net.output != "softmax" and not (shape.outputs or shape.square)
    shapes = [shape, replace(shape, outputs=1)] if is_binary else [shape]
    counts = sorted({n for side in match.sides for n in side.trial.plan.counts})[:4] + example_counts(
        trial.plan.numbers
    )
    return shapes[1:] + [replace(each, m=m) for each in shapes for m in dict.fromkeys(counts) if not shape.m]


def _with_penalty(survey: Survey, side: Side) -> Side | None:
    """None if λ does not change this part. Where a call returns it both without and with the penalty, the latter."""
    if not side.trial.plan.takes_lambda:
        return None
    plain, penalised = side.trial.outcomes[0], survey.again(side.trial, survey.cases[0].lam)
    if penalised.crash:
        raise CallFailed(str(penalised.crash), penalised.crash.cause)
    for other in [side, *(replace(side, pick=pick) for pick in range(side.trial.count(side.part)))]:
        if alike(side.raw(plain), other.raw(plain)) and not alike(other.raw(plain), other.raw(penalised), EXACTLY):
            return other
    return None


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
        return "Its cost has a penalty, and its gradient has none, unless the training loop adds it."
    return ""


@np.errstate(all="ignore")
def _penalty_miss(caller: Caller, match: Match) -> float:
    """Where a course has used several penalties, the one is meant under which the cost's is nearest to ours."""
    case = match.survey.cases[0]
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
    """Code that runs with hidden layers of one width is meant for that depth, and has to run with others."""
    shape, questions = reading.shape, [reading.open_question]
    for depth in sorted({2, 3, 4} - set(shape.depths)):
        deep = replace(shape, depths=(depth,))
        try:
            if _computes_it(reading, deep):
                shape = replace(shape, depths=(*shape.depths, depth))
            else:
                questions.append(UNKNOWN_DEPTH.format(depth - 1))
        except CallFailed as error:
            if _works(reading, replace(deep, hidden=(5,) * (depth - 1))):
                questions.append(f"With {depth - 1} hidden layers, it runs only if they are of one width. {error}")
    return replace(reading, shape=shape, open_question=next(filter(None, questions), ""))


def _works(reading: Reading, shape: Shape) -> bool:
    with suppress(CallFailed):
        return _computes_it(reading, shape)
    return False


def _computes_it(reading: Reading, shape: Shape) -> bool:
    """Whether it computes the same network at these sizes."""
    cases = [replace(case, lam=0.0) for case in probes(shape, reading.net)]
    answers = [reading.ask(case, False).parts for case in cases]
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
        f"that is the loss that was meant. --loss settles it."
    )


def _warnings(match: Match) -> list[str]:
    plan, found = match.gradient.trial.plan, []
    if match.cost is None:
        found.append(f"No cost was found. The gradient was compared with that of {match.net.loss.replace('_', ' ')}.")
    if (side := match.cost or match.gradient).scale != Scale():
        found.append(f"The loss in its {side.part} {side.scale}, which was taken as a choice.")
    if not match.survey.shape.biases:
        found.append(NO_BIASES)
    if plan.globals:
        found.append(f"It reads {', '.join(plan.globals)} from the script's globals, which the checker set.")
    return found
