"""Find the sizes and the form in which a function's numbers make sense."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from manualbp.arrays import Array
from manualbp.check.failure import Cause, Unusable
from manualbp.check.standard.advice import NO_CALL_RAN, SLOW_GUESSES, STARTER, UNRECOGNISED
from manualbp.check.standard.arguments import Inputs
from manualbp.check.standard.attempt import Outcome
from manualbp.check.standard.conventions import CONVENTIONS
from manualbp.check.standard.match import Match, best_pair
from manualbp.check.standard.plans import Plan
from manualbp.check.standard.roles import Role
from manualbp.check.standard.sizes import guessed_shapes
from manualbp.check.standard.slopes import slope_factor
from manualbp.check.standard.subjects import Subject
from manualbp.check.standard.survey import Survey, Trial
from manualbp.verify.pins import Pins
from manualbp.verify.probes import Shape

GUESSED_SHAPES = 2  # for a function whose names do not say that it is a backprop


class NoMatch(Unusable):
    def __init__(self, reason: str, cause: Cause = Cause.OTHER, *, ran: bool, label: str = "", crash: str = "") -> None:
        super().__init__(reason, cause)
        self.ran = ran
        self.label = label  # of the file in which the call failed
        self.crash = crash


def find_match(subject: Subject, plans: Sequence[Plan], pins: Pins) -> Match:
    """`plans` are all for one function. The first match that is beyond doubt ends the search."""
    name, furthest = plans[0].name, Outcome(progress=-2)
    doubtful: Match | None = None
    unrecognised: Match | None = None
    is_contradictory = False
    for number, shape in enumerate(_shapes(plans, pins)):
        survey = Survey(subject, shape, pins.nets(), pins.loss is not None)
        trials, failure = _trials(survey, plans, has_returned_before=number > 0)
        if not trials:
            furthest = max(furthest, failure, key=lambda each: each.progress)
            if furthest.final:
                break
            continue
        if all(map(_gives_only_zeros, trials)):
            raise NoMatch(f"{name} was found. {STARTER}", Cause.STARTER, ran=True)
        if _has_no_biases(survey, trials):
            survey = replace(survey, shape=replace(shape, biases=False))
            trials = survey.trials(plans)[0]

        match = best_pair(survey, trials)
        if not match.recognised:
            if unrecognised is None:
                unrecognised, is_contradictory = match, _contradicts_itself(survey, trials)
        elif _may_run_by_broadcasting(match, pins):
            return doubtful or replace(match, doubt=str(_failure(name, furthest, unrecognised)))
        elif match.doubt:
            doubtful = doubtful or match  # the cost may have sizes built in that the gradient has not
        else:
            return match

    if doubtful:
        return doubtful
    if unrecognised and (is_contradictory or (pins.given and unrecognised.gradient.trial.is_adapter)):
        return unrecognised
    raise _failure(name, furthest, unrecognised)


def _trials(survey: Survey, plans: Sequence[Plan], *, has_returned_before: bool) -> tuple[list[Trial], Outcome]:
    """Code that came back at the first sizes has no endless loop. If it is slow now, our sizes make it so."""
    try:
        return survey.trials([plan for plan in plans if plan.takes(survey.shape.sizes(0))])
    except Unusable as error:
        if error.cause == Cause.TIMED_OUT and has_returned_before:
            raise Unusable(SLOW_GUESSES.format(plans[0].name), Cause.TIMED_OUT) from None
        raise


def _gives_only_zeros(trial: Trial) -> bool:
    gradients = (gradient for outcome in trial.outcomes for gradient in outcome.gradients)
    return not any(matrix.any() for gradient in gradients for matrix in gradient)


def _shapes(plans: Sequence[Plan], pins: Pins) -> list[Shape]:
    if pins.shape:
        return [pins.shape]
    depths = list(dict.fromkeys(depth for plan in plans for depth in ([plan.layers] if plan.layers else [2, 3, 4])))
    shapes = list(guessed_shapes(depths, sorted({n for plan in plans for n in plan.numbers})))
    return shapes if plans[0].certain else shapes[:GUESSED_SHAPES]


def _failure(name: str, furthest: Outcome, unrecognised: Match | None) -> NoMatch:
    if unrecognised:
        return NoMatch(f"{name} was found. {UNRECOGNISED}", ran=True)
    # An error under a guessed call may well be the call's fault, unless no call could have avoided it.
    reason = f"{name} was found. {furthest.error}" if furthest.final else NO_CALL_RAN.format(name, furthest.error)
    return NoMatch(reason, furthest.cause, ran=False, label=furthest.label, crash=furthest.error)


def _may_run_by_broadcasting(match: Match, pins: Pins) -> bool:
    """Some broken code runs with one output, or on square layers, and is even right there."""
    plan = match.gradient.trial.plan
    is_for_more = match.shape.outputs == 1 and Role.OUTPUTS in plan.roles and not CONVENTIONS[plan.convention].binary
    return match.shape.square or (is_for_more and not pins.shape)


def _has_no_biases(survey: Survey, trials: Sequence[Trial]) -> bool:
    """Whether it is an adapter in which the biases change neither the cost nor the weights' gradient."""
    trial = next((each for each in trials if each.is_adapter and each.count("gradient")), None)
    if trial is None:
        return False
    case, before = survey.cases[0], trial.outcomes[0]
    moved = [np.column_stack([theta[:, 0] + 1, theta[:, 1:]]) for theta in case.thetas]
    [after] = survey.subject.run(trial.plan, [trial.index], Inputs(moved, case.X, case.Y, 0.0), False)
    pairs = zip(before.gradients[0], after.gradients[0], strict=True) if after.gradients else ()
    return not after.error and before.costs == after.costs and all(np.array_equal(a[:, 1:], b[:, 1:]) for a, b in pairs)


def _contradicts_itself(survey: Survey, trials: Sequence[Trial]) -> bool:
    """Whether in every form that runs, its gradient is no positive multiple of the slope of the cost beside it."""
    case = survey.cases[0]

    def factor(trial: Trial) -> float | None:
        def cost(thetas: list[Array]) -> float:
            [outcome] = survey.subject.run(trial.plan, [trial.index], Inputs(thetas, case.X, case.Y, 0.0), False)
            return outcome.costs[0] if outcome.costs else np.nan

        if trial.count("cost") != 1 or trial.count("gradient") != 1 or trial.updated:
            return None
        return slope_factor(cost, case.thetas, trial.outcomes[0].gradients[0])

    is_known_signature = trials[0].is_adapter or (trials[0].plan.takes_lambda and trials[0].plan.certain)
    return is_known_signature and all((each := factor(trial)) is not None and each <= 0 for trial in trials)
