"""Choose the function, the form, the sizes and the network that make the most sense of the code's numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, product

import numpy as np

from manualbp.calling import Unusable
from manualbp.calling.conventions import ADAPTER, CONVENTIONS
from manualbp.calling.finding import COST
from manualbp.calling.invoke import Outcome
from manualbp.calling.plans import Plan
from manualbp.check.observing import FOREIGN, flat
from manualbp.check.pins import Pins
from manualbp.check.probes import Net, Shape, guessed_shapes
from manualbp.check.subjects import Subject
from manualbp.check.survey import Scale, Side, Survey, Trial
from manualbp.mistakes.diagnosis import diagnose
from manualbp.mistakes.recipe import gradients

NOT_FOUND = "No backprop was found that can be called"
STARTER = "Its gradient is all zeros, as in the starter code. Write the backward pass first."
SHOW_ADAPTER = """\
Add an adapter to the file, and check FILE:adapter.

def adapter(thetas, X, Y, lam):
    # thetas: a list of (units, inputs + 1) matrices, bias first. X is (m, n), Y is (m, K).
    ...  # hand them to your code, and run it once
    return cost, gradients  # gradients: a list shaped like thetas"""
UNRECOGNISED = (
    "It runs, but its numbers are not those of any network that this checker knows, nor of any known mistake. "
    f"Either the forward pass is wrong, or it was called in the wrong way. To settle it, pin the network with "
    f"--hidden, --output and --loss. {SHOW_ADAPTER}"
)
OWN_RULE = (
    "It moves each weight the right way, but not by the step size times the gradient. That may be a rule of its own, "
    f"such as momentum or Adam, or a mistake. {SHOW_ADAPTER}"
)


@dataclass(frozen=True, eq=False)
class Match:
    gradient: Side
    cost: Side | None
    net: Net
    shape: Shape
    recognised: bool
    doubt: str = ""
    passed_over: str = ""  # a function with an update rule of its own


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
            reason = Unusable(f"{name} was found. {failure}")
            # Judging a lesser function in its place could pass a file whose real backprop is broken.
            if plans[0].certain:
                raise reason from None
            first_failure = first_failure or (reason if failure.ran or COST.search(name) else None)
    costs = dict.fromkeys(plan.name for plan in subject.plans if plan.part == "cost")
    beside = f", only the cost {', '.join(costs)}" if costs else ""
    raise first_failure or Unusable(f"{NOT_FOUND}{beside}. {SHOW_ADAPTER}")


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
        match = _match_trials(survey, trials, pins)
        if _has_own_update_rule(survey, match, trials):
            raise _OwnRule(OWN_RULE, ran=True)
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
    if unrecognised and pins.given and _is_adapter(unrecognised.gradient.trial):
        return unrecognised
    raise _Failed(UNRECOGNISED if unrecognised else furthest.error, ran=bool(unrecognised))


def _has_own_update_rule(survey: Survey, match: Match, trials: Sequence[Trial]) -> bool:
    """Momentum, RMSprop, Adam and clipping all change the length of each weight's first step, and never its sign."""
    updates = [trial for trial in trials if trial.updated]
    for net, passes in survey.passes if updates else ():
        if net == match.net and diagnose("gradient", survey.seen(match.gradient, passes)).data_term is not None:
            return False
    for trial, (_, passes) in product(updates, survey.passes):
        got, true = flat([g for o in trial.outcomes for g in o.gradients[0]]), flat([*chain(*map(gradients, passes))])
        if (got * true > 0)[np.abs(true) > 1e-9].all():
            return True
    return False


def _is_adapter(trial: Trial) -> bool:
    return (trial.form.weights, trial.form.examples) == ADAPTER and len(trial.plan.call.roles) == 4


def _match_trials(survey: Survey, trials: list[Trial], pins: Pins) -> Match:
    """The cost fixes the network if it can, since a wrong output δ is the right one for another loss."""
    trials = sorted(trials, key=lambda trial: not _is_adapter(trial))
    costs, doubt = [trial for trial in trials if trial.count("cost")], ""
    if not costs:
        costs, doubt = _separate_costs(survey, trials)
    cost_distance, cost_options = survey.nearest("cost", costs)
    ranked: list[tuple[tuple[int, ...], Side, Side | None, Net]] = []
    if cost_distance < FOREIGN:
        for net in {str(net): net for _, net in cost_options}.values():
            sides = [side for side, each in cost_options if each == net]
            partners = [trial for trial in trials if any(_together(trial, side.trial) for side in sides)]
            for group in ([t for t in partners if not t.one_at_a_time], [t for t in partners if t.one_at_a_time]):
                gradient_distance, options = survey.nearest("gradient", group, net)
                for gradient, _ in options:
                    cost = min(
                        (s for s in sides if _together(gradient.trial, s.trial)), key=lambda s: _apart(gradient, s)
                    )
                    rank = (gradient_distance == FOREIGN, gradient.trial.one_at_a_time, gradient_distance)
                    ranked.append(((*rank, *_apart(gradient, cost)), gradient, cost, net))
    recognised = bool(ranked)
    for group in () if ranked else ([t for t in trials if not t.one_at_a_time], [t for t in trials if t.one_at_a_time]):
        gradient_distance, options = survey.nearest("gradient", group)
        recognised |= gradient_distance < FOREIGN
        for gradient, net in options:
            alike = [
                t for t in costs if _together(gradient.trial, t) and t.form.examples == gradient.trial.form.examples
            ]
            side = Side("cost", alike[0], 0, gradient.scale) if alike else None
            ranked.append(
                (
                    (gradient_distance == FOREIGN, gradient.trial.one_at_a_time, bool(costs) and not alike),
                    gradient,
                    side,
                    net,
                )
            )
    _, gradient, chosen_cost, net = min(ranked, key=lambda option: option[0])
    if costs and not chosen_cost:
        doubt = f"{costs[0].plan.name} looks like the cost, but could not be called as the backprop was. {SHOW_ADAPTER}"
    if chosen_cost and chosen_cost.scale != gradient.scale and not _scales_may_differ(gradient, chosen_cost, net):
        gradient = replace(gradient, scale=chosen_cost.scale)
    return Match(gradient, chosen_cost, net, survey.shape, recognised, doubt)


def _separate_costs(survey: Survey, trials: Sequence[Trial]) -> tuple[list[Trial], str]:
    """The trials of the functions that may be this gradient's cost, or the reason that there are none."""
    owner = trials[0].plan.constructor
    conventions = {trial.plan.convention for trial in trials}
    plans = [
        plan
        for plan in survey.subject.plans
        if plan.part == "cost"
        and plan.constructor == owner
        and plan.convention in conventions
        and plan.takes(survey.shape.sizes(0))
    ]
    # A regularised cost goes with a regularised gradient, and a plain one with a plain one.
    plans = [p for p in plans if p.certain and p.takes_lambda == trials[0].plan.takes_lambda] or plans
    found, failure = survey.trials(plans)
    if found or not any(plan.certain for plan in plans):
        return found, ""
    return [], f"The gradient is right, but {plans[0].name}, its cost, could not be checked. {failure.error}"


def _together(gradient: Trial, cost: Trial) -> bool:
    """Two functions may take their data differently, but they must read the weights alike."""
    if cost.plan.part == "gradient":
        return cost is gradient
    a, b = gradient.form.weights, cost.form.weights
    return (a.apart, a.transposed, a.order, a.bias == "last") == (b.apart, b.transposed, b.order, b.bias == "last")


def _apart(gradient: Side, cost: Side) -> tuple[int, ...]:
    a, b = gradient.trial, cost.trial
    return gradient.scale != cost.scale, cost.scale != Scale(), a.form != b.form, a.plan.forward != b.plan.forward


def _scales_may_differ(gradient: Side, cost: Side, net: Net) -> bool:
    """Home-made code often steps down a sum of squares, and prints their mean. The step size absorbs the factor.

    And a loss for one example does not say whether a batch is summed or averaged.
    """
    home_made = not gradient.trial.convention.fixes_scale
    squares = gradient.trial.updated and net.loss == "squared_error"
    only_summed = cost.trial.one_at_a_time and replace(gradient.scale, summed=False) == cost.scale
    return gradient.free_step or (home_made and (squares or only_summed))
