"""Find the function that is the backprop, and sizes at which its numbers make sense."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, product

import numpy as np

from manualbp.check.call.advice import NOT_FOUND, OWN_RULE, SHOW_ADAPTER, STARTER, UNRECOGNISED
from manualbp.check.call.conventions import CONVENTIONS
from manualbp.check.call.finding import COST
from manualbp.check.call.invoke import Outcome
from manualbp.check.call.observing import flat
from manualbp.check.call.pairing import Match, is_adapter, pair
from manualbp.check.call.plans import Plan
from manualbp.check.call.sizes import guessed_shapes
from manualbp.check.call.subjects import Subject
from manualbp.check.call.survey import Survey, Trial
from manualbp.check.failure import Cause, Unusable
from manualbp.mistakes.diagnosis import diagnose
from manualbp.mistakes.locate import constant_factor
from manualbp.mistakes.recipe import gradients
from manualbp.verify.pins import Pins


def best_match(subject: Subject, pins: Pins) -> Match:
    first_failure, passed_over = None, ""
    candidates = [plan for plan in subject.plans if plan.part == "gradient"]
    for name, group in groupby(candidates, key=lambda plan: plan.name):
        plans = list(group)
        try:
            return replace(_match_function(subject, plans, pins), passed_over=passed_over)
        except _OwnRule as failure:
            first_failure, passed_over = first_failure or Unusable(f"{name} was found. {failure}"), name
        except _Failed as failure:
            reason = Unusable(f"{name} was found. {failure}", Cause.STARTER if str(failure) == STARTER else Cause.OTHER)
            # Judging a lesser function in its place could pass a file whose real backprop is broken.
            if plans[0].certain:
                raise reason from None
            first_failure = first_failure or (reason if failure.ran or COST.search(name) else None)
    costs = dict.fromkeys(plan.name for plan in subject.plans if plan.part == "cost")
    beside = f", only the cost {', '.join(costs)}" if costs else ""
    raise first_failure or Unusable(f"{NOT_FOUND}{beside}. {SHOW_ADAPTER}", Cause.NOT_FOUND)


class _Failed(Exception):
    def __init__(self, reason: str, *, ran: bool) -> None:
        super().__init__(reason)
        self.ran = ran


class _OwnRule(_Failed):
    """The update is no plain step down the gradient, so the function that it calls is judged in its place."""


def _match_function(subject: Subject, plans: list[Plan], pins: Pins) -> Match:
    depths = list(dict.fromkeys(depth for plan in plans for depth in ([plan.layers] if plan.layers else [2, 3, 4])))
    numbers = sorted({n for plan in plans for n in plan.numbers})
    shapes = [pins.shape] if pins.shape else guessed_shapes(depths, numbers)
    furthest, unrecognised, without_cost = Outcome(progress=-2), None, None
    for shape in shapes:
        survey = Survey(subject, shape, pins.nets(), pins.loss is not None)
        trials, failure = survey.trials([plan for plan in plans if plan.takes(shape.sizes(0))])
        if not trials:
            furthest = max(furthest, failure, key=lambda each: each.progress)
            if furthest.final:
                break
            continue
        if not any(g.any() for trial in trials for o in trial.outcomes for each in o.gradients for g in each):
            raise _Failed(STARTER, ran=True)
        match = pair(survey, trials)
        _refuse_own_update_rule(survey, match, trials)
        if not match.recognised:
            unrecognised = unrecognised or match
            continue
        # Broadcasting lets some broken code run with one output, or on square layers, and even be right there.
        plan = match.gradient.trial.plan
        meant_for_more = shape.outputs == 1 and "outputs" in plan.roles and not CONVENTIONS[plan.convention].binary
        if shape.square or (meant_for_more and not pins.shape):
            doubt = f"{plan.name} was found. {UNRECOGNISED if unrecognised else furthest.error}"
            return without_cost or replace(match, doubt=doubt)
        if not match.doubt:
            return match
        without_cost = without_cost or match  # the cost may have sizes built in that the gradient has not
    if without_cost:
        return without_cost
    if unrecognised and pins.given and is_adapter(unrecognised.gradient.trial):
        return unrecognised
    raise _Failed(UNRECOGNISED if unrecognised else furthest.error, ran=bool(unrecognised))


def _refuse_own_update_rule(survey: Survey, match: Match, trials: Sequence[Trial]) -> None:
    """Momentum, RMSprop, Adam and clipping all change the length of each weight's first step, and never its sign."""
    updates = [trial for trial in trials if trial.updated]
    for trial, (_, passes) in product(updates, survey.passes):
        got, true = [flat(o.gradients[0]) for o in trial.outcomes], [flat(gradients(p)) for p in passes]
        if (flat(got) * flat(true) > 0)[np.abs(flat(true)) > 1e-9].all():
            seen = [survey.seen(match.gradient, each) for net, each in survey.passes if net == match.net]
            if any(diagnose("gradient", each).data_term is not None for each in seen):
                return
            # A plain factor may also be a step size that was left out, so nothing else is judged in its place.
            layers = zip(trial.outcomes[0].gradients[0], gradients(passes[0]), strict=True)
            only_scaled = all(constant_factor(a[:, 1:], b[:, 1:], 1e-4) for a, b in layers)
            raise (_Failed if only_scaled else _OwnRule)(OWN_RULE, ran=True)
