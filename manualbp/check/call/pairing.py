"""Of the forms in which a function ran, choose one, with its cost and the network that the two mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from manualbp.check.call.advice import SHOW_ADAPTER
from manualbp.check.call.conventions import ADAPTER
from manualbp.check.call.observing import FOREIGN
from manualbp.check.call.survey import Scale, Side, Survey, Trial
from manualbp.verify.probes import Net, Shape

Option = tuple[tuple[int, ...], Side, Side | None, Net]  # its rank, the gradient, the cost and the network


@dataclass(frozen=True, eq=False)
class Match:
    gradient: Side
    cost: Side | None
    net: Net
    shape: Shape
    recognised: bool
    doubt: str = ""
    passed_over: str = ""  # a function with an update rule of its own


def is_adapter(trial: Trial) -> bool:
    return (trial.form.weights, trial.form.examples) == ADAPTER and len(trial.plan.call.roles) == 4


def pair(survey: Survey, trials: list[Trial]) -> Match:
    """The cost fixes the network if it can, since a wrong output δ is the right one for another loss."""
    trials = sorted(trials, key=lambda trial: not is_adapter(trial))
    costs, doubt = [trial for trial in trials if trial.count("cost")], ""
    if not costs:
        costs, doubt = _separate_costs(survey, trials)
    by_cost = list(_by_cost(survey, trials, costs))
    rank, gradient, cost, net = min(by_cost or _by_gradient(survey, trials, costs), key=lambda option: option[0])
    if costs and not cost:
        doubt = f"{costs[0].plan.name} looks like the cost, but could not be called as the backprop was. {SHOW_ADAPTER}"
    weights = gradient.trial.form.weights
    if gradient.trial.one_at_a_time and any(t.form.weights == weights and not t.one_at_a_time for t in trials):
        doubt = f"It is right for one example at a time. It also runs on a batch, and there it is not. {SHOW_ADAPTER}"
    if cost and cost.scale != gradient.scale and not _scales_may_differ(gradient, cost, net):
        by_course = [trial for trial in trials if trial.convention.fixes_scale and trial.form == gradient.trial.form]
        if 0 < len(by_course) < len(trials):  # the two disagree, and a course can say which is right
            return pair(survey, by_course)
        gradient = replace(gradient, scale=cost.scale)
    return Match(gradient, cost, net, survey.shape, bool(by_cost) or not rank[0], doubt)


def _by_cost(survey: Survey, trials: Sequence[Trial], costs: Sequence[Trial]) -> Iterator[Option]:
    # A cost that forgets to average is right on one example, so it is read that way only if no batch makes sense.
    for candidates in _batches_first(costs):
        cost_distance, options = survey.nearest("cost", candidates)
        if cost_distance < FOREIGN:
            break
    else:
        return
    for net in {str(net): net for _, net in options}.values():
        sides = [side for side, each in options if each == net]
        for group in _batches_first([trial for trial in trials if any(_together(trial, s.trial) for s in sides)]):
            distance, gradients = survey.nearest("gradient", group, net)
            for gradient, _ in gradients:
                cost = min((s for s in sides if _together(gradient.trial, s.trial)), key=lambda s: _apart(gradient, s))
                rank = (distance == FOREIGN, gradient.trial.one_at_a_time, distance, *_apart(gradient, cost))
                yield rank, gradient, cost, net


def _by_gradient(survey: Survey, trials: Sequence[Trial], costs: Sequence[Trial]) -> Iterator[Option]:
    for group in _batches_first(trials):
        distance, gradients = survey.nearest("gradient", group)
        for gradient, net in gradients:
            trial = gradient.trial
            alike = [cost for cost in costs if _together(trial, cost) and cost.form.examples == trial.form.examples]
            cost = Side("cost", alike[0], 0, gradient.scale) if alike else None
            yield (distance == FOREIGN, trial.one_at_a_time, bool(costs) and not alike), gradient, cost, net


def _batches_first(trials: Sequence[Trial]) -> list[list[Trial]]:
    return [[trial for trial in trials if trial.one_at_a_time == single] for single in (False, True)]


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
    single = cost.trial.one_at_a_time or gradient.trial.one_at_a_time
    only_summed = single and replace(gradient.scale, summed=False) == replace(cost.scale, summed=False)
    return gradient.free_step or (home_made and (squares or only_summed))
