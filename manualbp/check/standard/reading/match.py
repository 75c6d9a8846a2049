"""Of the forms in which a function ran, choose one, with its cost and the network that the two mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from manualbp.check.standard.reading.likeness import Distance
from manualbp.check.standard.reading.survey import Scale, Side, Survey, Trial
from manualbp.verify.probes import Net


@dataclass(frozen=True, eq=False)
class Match:
    gradient: Side
    cost: Side | None
    net: Net
    survey: Survey  # at whose sizes it was found
    recognised: bool
    open_question: str = ""  # a reason that it cannot be called correct

    @property
    def sides(self) -> list[Side]:
        return [self.cost, self.gradient] if self.cost else [self.gradient]


@dataclass(frozen=True, eq=False)
class _Option:
    rank: tuple[int, ...]
    gradient: Side
    cost: Side | None
    net: Net


def best_pair(survey: Survey, trials: list[Trial]) -> Match:
    """The cost fixes the network if it can, since a wrong output δ is the right one for another loss."""
    trials = sorted(trials, key=lambda trial: not trial.is_adapter)
    costs, question = [trial for trial in trials if trial.count("cost")], ""
    if not costs:
        costs, question = _separate_costs(survey, trials)
    by_cost = list(_by_cost(survey, trials, costs))
    best = min(by_cost or _by_gradient(survey, trials, costs), key=lambda option: option.rank)
    gradient, cost = best.gradient, best.cost
    if costs and not cost:
        question = f"{costs[0].plan.name} looks like the cost, but could not be called as the backprop was."
    if cost and cost.scale != gradient.scale:
        gradient = replace(gradient, scale=cost.scale)
    return Match(gradient, cost, best.net, survey, bool(by_cost) or best.rank[0] < Distance.FOREIGN, question)


def _by_cost(survey: Survey, trials: Sequence[Trial], costs: Sequence[Trial]) -> Iterator[_Option]:
    cost_distance, options = survey.nearest("cost", costs)
    nets = {str(net): net for _, net in options} if cost_distance < Distance.FOREIGN else {}
    for net in nets.values():
        sides = [side for side, each in options if each == net]
        group = [trial for trial in trials if any(_together(trial, side.trial) for side in sides)]
        distance, gradients = survey.nearest("gradient", group, net)
        if distance == Distance.FOREIGN and len(group) > 1:  # it may be another loss's, which still shows the form
            gradients = survey.nearest("gradient", group)[1]
        for gradient, _ in gradients:
            cost = min((s for s in sides if _together(gradient.trial, s.trial)), key=lambda s: _apart(gradient, s))
            yield _Option((distance, *_apart(gradient, cost)), gradient, cost, net)


def _by_gradient(survey: Survey, trials: Sequence[Trial], costs: Sequence[Trial]) -> Iterator[_Option]:
    distance, gradients = survey.nearest("gradient", trials)
    for gradient, net in gradients:
        trial = gradient.trial
        alike = [cost for cost in costs if _together(trial, cost) and cost.form.examples == trial.form.examples]
        cost = Side("cost", alike[0], 0, gradient.scale) if alike else None
        yield _Option((distance, bool(costs) and not alike), gradient, cost, net)


def _separate_costs(survey: Survey, trials: Sequence[Trial]) -> tuple[list[Trial], str]:
    """The trials of the functions that may be this gradient's cost, or the reason that there are none."""
    own = trials[0].plan
    conventions = {trial.plan.convention for trial in trials}
    plans = [plan for plan in survey.subject.plans if plan.part == "cost" and plan.convention in conventions]
    plans = [plan for plan in plans if plan.constructor == own.constructor and plan.takes(survey.shape.sizes(0))]
    # A regularised cost goes with a regularised gradient, and a plain one with a plain one.
    plans = [plan for plan in plans if plan.certain and plan.takes_lambda == own.takes_lambda] or plans
    found, failure = survey.trials(plans)
    if found or not any(plan.certain for plan in plans):
        return found, ""
    return [], f"The gradient is right, but {plans[0].name}, its cost, could not be checked. {failure.crash}"


def _together(gradient: Trial, cost: Trial) -> bool:
    """Two functions may take their data differently, but they must read the weights alike."""
    if cost.plan.part == "gradient":
        return cost is gradient
    a, b = gradient.form.weights, cost.form.weights
    return (a.apart, a.transposed, a.order, a.bias == "last") == (b.apart, b.transposed, b.order, b.bias == "last")


def _apart(gradient: Side, cost: Side) -> tuple[int, ...]:
    a, b = gradient.trial, cost.trial
    return gradient.scale != cost.scale, cost.scale != Scale(), a.form != b.form, a.plan.forward != b.plan.forward
