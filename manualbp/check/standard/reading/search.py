"""Find the sizes and the form in which a function's numbers make sense."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from manualbp.arrays import Array
from manualbp.check.calls.plans import Plan
from manualbp.check.calls.roles import Role
from manualbp.check.compare.tolerances import PLAINLY
from manualbp.check.failure import Cause, Unusable
from manualbp.check.standard.judging.slopes import slope_factor
from manualbp.check.standard.outcomes import Outcome
from manualbp.check.standard.reading.match import Match, best_pair
from manualbp.check.standard.reading.sizes import guessed_shapes
from manualbp.check.standard.reading.survey import NO_CALL, Side, Survey, Trial
from manualbp.check.standard.subjects import Subject
from manualbp.mistakes.locate import constant_factor
from manualbp.verify.pins import Pins
from manualbp.verify.probes import Shape

GUESSED_SHAPES = 2  # for a function whose names do not say that it is a backprop
STARTER = "{} was found. Its gradient is all zeros, as in the starter code. Write the backward pass first."
UNRECOGNISED = (
    "{} was found. It runs, but its numbers are not those of any network that this checker knows, so it may have "
    "been called in the wrong way."
)
SLOW_GUESSES = (
    "{} was found, and the time ran out while the checker was guessing its sizes. Give them with --sizes, or allow "
    "more with --timeout."
)
NO_CALL_RAN = (
    "{} was found, but the checker could not work out how to call it. This is how far the best guess got, which may "
    "be the guess's fault:\n{}"
)


class NeverRan(Unusable):
    """A crash under a guessed call may well be the call's fault, unless no call could have avoided it."""

    def __init__(self, name: str, furthest: Outcome) -> None:
        assert furthest.crash
        self.crash = crash = furthest.crash
        if crash.is_certain:
            super().__init__(f"{name} was found. {crash}", crash.cause)
        else:
            super().__init__(NO_CALL_RAN.format(name, crash), Cause.UNSETTLED)


def find_match(subject: Subject, plans: Sequence[Plan], pins: Pins) -> Match | None:
    """`plans` are all for one function. None if that gives new weights, and no gradient."""
    name, furthest = plans[0].name, NO_CALL
    partial: Match | None = None  # which leaves a question open
    contract: Match | None = None  # an unknown network, which is wrong all the same
    is_unrecognised = False
    for number, shape in enumerate(_shapes(plans, pins)):
        survey = Survey(subject, shape, pins.nets(), pins.loss is not None)
        trials, failure = _trials(survey, plans, has_returned_before=number > 0)
        if not trials:
            furthest = max(furthest, failure, key=lambda each: each.progress)
            if furthest.crash and furthest.crash.is_certain:
                break
            continue
        if all(map(_gives_only_zeros, trials)):
            raise Unusable(STARTER.format(name), Cause.STARTER)
        if _has_no_biases(survey, trials):
            survey = replace(survey, shape=replace(shape, biases=False))
            trials = survey.trials(plans)[0]

        match = best_pair(survey, trials)
        if _gives_weights(survey, match.gradient):
            return None
        if not match.recognised:
            if not is_unrecognised and (
                _contradicts_itself(survey, trials) or (pins.given and match.gradient.trial.is_adapter)
            ):
                contract = match
            is_unrecognised = True
        elif _may_run_by_broadcasting(match, pins):
            question = UNRECOGNISED.format(name) if is_unrecognised else str(NeverRan(name, furthest))
            return partial or replace(match, open_question=question)
        elif match.open_question:
            partial = partial or match  # the cost may have sizes built in that the gradient has not
        else:
            return match
    if partial or contract:
        return partial or contract
    raise Unusable(UNRECOGNISED.format(name), Cause.UNSETTLED) if is_unrecognised else NeverRan(name, furthest)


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


def _may_run_by_broadcasting(match: Match, pins: Pins) -> bool:
    """Some broken code runs only with one output, or on layers of one width, and is even right there."""
    trial, shape = match.gradient.trial, match.survey.shape
    is_for_more = shape.outputs == 1 and Role.OUTPUTS in trial.plan.roles and not trial.convention.binary
    is_for_other_widths = len(shape.hidden or ()) > 1 and trial.plan.layers != 2
    return not pins.shape and (shape.square or is_for_more or is_for_other_widths)


def _gives_weights(survey: Survey, side: Side) -> bool:
    """With inputs of 0, the first layer's weights have no gradient, and a step leaves them nearly as they were."""
    case = survey.cases[0]
    outcome = survey.again(side.trial, X=np.zeros_like(case.X))
    if len(outcome.gradients) <= side.pick:
        return False
    return (constant_factor(side.raw(outcome)[0][:, 1:], case.thetas[0][:, 1:], PLAINLY) or 0) > 1 / 2


def _has_no_biases(survey: Survey, trials: Sequence[Trial]) -> bool:
    """Whether it is an adapter in which the biases change neither the cost nor the weights' gradient."""
    trial = next((each for each in trials if each.is_adapter and each.count("gradient")), None)
    if trial is None:
        return False
    moved = [np.column_stack([theta[:, 0] + 1, theta[:, 1:]]) for theta in survey.cases[0].thetas]
    before, after = trial.outcomes[0], survey.again(trial, thetas=moved)
    pairs = zip(before.gradients[0], after.gradients[0], strict=True) if after.gradients else ()
    return not after.crash and before.costs == after.costs and all(np.array_equal(a[:, 1:], b[:, 1:]) for a, b in pairs)


def _contradicts_itself(survey: Survey, trials: Sequence[Trial]) -> bool:
    """Whether in every form that runs, its gradient is no positive multiple of the slope of the cost beside it."""

    def factor(trial: Trial) -> float | None:
        def cost(thetas: list[Array]) -> float:
            return next(iter(survey.again(trial, thetas=thetas).costs), np.nan)

        if trial.count("cost") != 1 or trial.count("gradient") != 1 or trial.updated:
            return None
        return slope_factor(cost, survey.cases[0].thetas, trial.outcomes[0].gradients[0])

    is_known_signature = trials[0].is_adapter or (trials[0].plan.takes_lambda and trials[0].plan.certain)
    return is_known_signature and all((each := factor(trial)) is not None and each <= 0 for trial in trials)
