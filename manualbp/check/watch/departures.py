"""Where a step that does not follow the gradient leaves it, and by which mistake."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from manualbp.check.report.place import Place
from manualbp.check.watch import blame
from manualbp.check.watch.evidence import Fit, likeness
from manualbp.check.watch.fault import Fault, Values, own_frames, place, variable
from manualbp.check.watch.faults import rates, update_of
from manualbp.check.watch.groups import Group
from manualbp.check.watch.naming import name_of
from manualbp.check.watch.obstacles import Obstacle
from manualbp.check.watch.steps import meeting
from manualbp.check.watch.tape import PRODUCTS, Frame

LEFT_OUT = {"hidden-derivative-missing", "missing-output-derivative"}  # the fault is a factor that is not there
HANDED_THE_WRONG_VALUE = {"derivative-of-activation", "derivative-formula-on-z", "derivative-from-wrong-layer"}
IN_THE_SLOPE = {"", "wrong-activation-derivative", "softmax-diagonal-only", *HANDED_THE_WRONG_VALUE}


@dataclass(frozen=True, eq=False)
class _Search:
    """The backward pass of one step, beside JAX's."""

    fit: Fit
    other: Fit | None = None  # another step, in which a right value has the same factor

    @cached_property
    def carrying(self) -> set[int]:
        """What is computed from the error at the output."""
        step = self.fit.seen.step
        every = [self.fit.loss, *self.fit.seen.losses.values()]
        starts = next((loss.meetings for loss in every if loss.meetings), frozenset())
        if not starts:
            return step.passes - self.fit.forward
        return step.tape.descendants(set(starts), sorted(step.passes))

    @property
    def outputs(self) -> list[int]:
        return [loss.seeds[0][0].size for loss in self.fit.seen.losses.values()]

    @cached_property
    def truths(self) -> blame.Truths:
        fit, step = self.fit, self.fit.seen.step
        every = list(blame.truths(fit.seen.replay, fit.forward, fit.adjoint, set(step.parameters)))
        every += [blame.Truth(fit.gradient[at], 0, not group.is_bias) for group, at in fit.seen.groups.items()]
        return blame.Truths(every, blame.likely_factors(rates([fit]), self.outputs), fit.tolerance)

    @cached_property
    def matches(self) -> dict[int, blame.Match]:
        """With one example, many an array is right up to some factor. So the factor must be likely, or steady."""
        nodes, found = self.fit.seen.step.tape.nodes, blame.matched(self.fit.seen.replay, self.carrying, self.truths)
        if self.other is None:
            return found
        mine, others = rates([self.fit, self.other])
        is_steady = abs(mine - others) < 0.01 * abs(mine)  # or the fault is in the rate itself
        likely = self.truths.factors if is_steady else blame.likely_factors([], self.outputs)
        known: dict[int, list[float]] = defaultdict(lambda: list(likely))
        for index, match in _Search(self.other).matches.items():
            known[nodes[index].site].append(abs(match.factor))
        within = 10 * self.fit.tolerance
        return {i: m for i, m in found.items() if np.isclose(abs(m.factor), known[nodes[i].site], within, 0).any()}

    def updates(self, group: Group) -> set[int]:
        """Those that step the group's wrong entries, or all of its entries if none is wrong."""
        fit, moved = self.fit, self.fit.seen.moved
        entries = fit.seen.groups[group]
        miss = np.abs(moved.fresh[entries] + fit.rate(group) * fit.gradient[entries])
        is_chosen = np.zeros(len(moved.fresh), bool)
        is_chosen[entries[miss >= fit.plainly * miss.max()]] = True
        return {node for node, stepped in moved.entries.items() if is_chosen[stepped].any()}

    def trail(self, group: Group) -> blame.Trail:
        step, moved = self.fit.seen.step, self.fit.seen.moved
        updates = self.updates(group)
        is_plain = not moved.has_state and not moved.normalised.any() and not self.fit.decay.any()
        ends = {read for node in updates for read in (step.tape.nodes[node].reads if is_plain else moved.ends[node])}
        backward = step.tape.ancestors(ends, since=step.window.start) & self.carrying
        return blame.trail(self.fit.seen.replay, backward - {update.node for update in step.updates}, self.matches)

    def stack(self, node: int) -> list[Frame]:
        return own_frames(self.fit.seen.step.tape, node, self.fit.forward & self.fit.seen.step.passes - self.carrying)

    def at(self, node: int | None, message: str) -> list[Place]:
        return [] if node is None else [place(frame, message) for frame in self.stack(node)[:1]]

    def name(self, group: Group) -> str:
        return variable(self.stack(update_of(self.fit, group)), "this array")


def in_the_passes(witnesses: list[Fit], fits: list[Fit]) -> list[Fault] | Obstacle:
    """The first fault on the way back, and those of the others that show by themselves."""
    counts = Counter(group for each in witnesses for group in each.departing)
    wrong = sorted((g for g in counts if counts[g] > 1), key=lambda g: (g.level, not g.is_bias), reverse=True)
    if not wrong:
        return Obstacle(
            "Its steps differ from the gradient in no one array twice.", witnesses[0].seen.step.updates[0].node
        )
    search = _Search(*sorted(witnesses[:4], key=lambda each: -sum(each.arrays[g].count for g in each.departing))[:2])
    turned = [g for g in wrong if any(g in each.arrays and each.arrays[g].error > each.plainly for each in witnesses)]
    unsteady = [g for g in wrong if g not in turned and not _has_steady_factor(fits, g)]
    found: list[Fault] = []
    for group in (group for group in wrong if group in search.fit.arrays):
        is_turned = group in turned + unsteady
        fault = _in_the_direction(search, fits, group) if is_turned else _in_the_factor(search, fits, group, wrong)
        if isinstance(fault, Obstacle):
            return fault
        if not found or (fault.mistake and fault.mistake not in [each.mistake for each in found]):
            found.append(replace(fault, groups=frozenset(wrong)))
        if len(found) == 3:
            break
    if (early := _early_read(search, search.fit.seen.step.passes)) and early.mistake not in [f.mistake for f in found]:
        found.append(early)
    return found or Obstacle("Its steps differ from the gradient in no one array twice.")


def in_the_length(fits: list[Fit]) -> Fault | None:
    """For a step whose direction is right and whose length depends on the weights."""
    top = max(fits[0].arrays, key=lambda group: (group.level, not group.is_bias))
    if not (mistake := name_of(fits, top)):
        return None
    fault = _in_the_direction(_Search(*fits[:2]), fits, top, mistake)
    return None if isinstance(fault, Obstacle) else replace(fault, groups=frozenset(fits[0].seen.groups))


def _has_steady_factor(fits: list[Fit], group: Group) -> bool:
    """An array of one entry always points along its gradient. It is only scaled if the factor is always the same."""
    ratios = [each.arrays[group].factor / (abs(each.rate(group)) or 1) for each in fits if group in each.arrays]
    return bool(np.allclose(ratios, ratios[0], rtol=1e-3, atol=0))


def _early_read(search: _Search, among: set[int]) -> Fault | None:
    step, tape = search.fit.seen.step, search.fit.seen.step.tape
    updates = {update.result: update.node for update in step.updates}
    feeding = tape.ancestors(set().union(*search.fit.seen.moved.ends.values()), since=step.window.start)
    for index in sorted(among & feeding):
        if read := next((read for read in tape.nodes[index].reads if read in updates), None):
            stack, reading = search.stack(updates[read]), search.stack(index)
            name = variable(stack, "the weights")
            # The order is settled in the function in which the two calls part.
            parting = ((a, b) for a, b in zip(stack[::-1], reading[::-1], strict=False) if a != b)
            stepping, reader = next(parting, (stack[0], reading[0]))
            there = "line" if stepping.label == reader.label else f"{stepping.label}, line"
            found = [place(reader, f"This reads {name} after {there} {stepping.line} has stepped it.")]
            found += [place(frame, f"This steps {name} too soon.") for frame in (stepping, stack[0])]
            found += search.at(index, f"This is where the stepped {name} is read.")
            return Fault("weights-updated-early", found)
    return None


def _in_the_direction(search: _Search, fits: list[Fit], group: Group, mistake: str = "") -> Fault | Obstacle:
    fit, tape = search.fit, search.fit.seen.step.tape
    trail, update = search.trail(group), update_of(search.fit, group)
    wrong, right = trail.first_wrong, trail.last_right
    values = _values(search, group, trail)
    if wrong is not None and (early := _early_read(search, tape.ancestors({wrong}, since=fit.seen.step.window.start))):
        return replace(early, values=values)
    is_finished = right is not None and trail.matches[right].truth.is_of_weights and not group.is_bias
    if (
        is_finished
        and wrong is not None
        and tape.nodes[wrong].name not in ("sum", "mean", "add", "subtract", *PRODUCTS)
    ):
        return Obstacle("Its gradient is right up to here, and then goes into a rule that cannot be followed.", wrong)
    mistake = mistake or _plain_mistake(fits, group) or name_of(fits, group)
    if mistake == "wrong-update" or (wrong is None and right is None):
        return Fault(
            mistake, search.at(update, f"This steps {search.name(group)} by what is not its gradient."), values=values
        )
    last = search.at(right, "This is the last value that is right. What should be done to it next is missing.")
    if wrong is None or mistake in LEFT_OUT:
        first = search.at(wrong if wrong is not None else update, "This takes it as it is.")
        return Fault(mistake, last + first, values=values)
    found = search.at(wrong, "Here the backward pass first differs from JAX's.")
    if mistake in IN_THE_SLOPE or mistake == "derivative-of-gradient":
        found = _slope_places(search, wrong, mistake) + found
    stack = search.stack(wrong)
    uses = fit.seen.step.passes if mistake == "derivative-of-gradient" else search.matches
    elsewhere = (search.stack(index) for index in {tape.nodes[index].site: index for index in uses}.values())
    if len(found) == 1 and stack[1:] and any(each[0] == stack[0] and each[1:2] != stack[1:2] for each in elsewhere):
        found.insert(0, place(stack[1], f"This hands {stack[0].function} the wrong value."))
    found += [place(frame, "It is called from here.") for frame in stack[1:2]]
    return Fault(mistake, found, values=values)


def _slope_places(search: _Search, product: int, mistake: str) -> list[Place]:
    """Where the error is multiplied by a slope that was computed elsewhere: the helper, or the line that calls it."""
    fit, tape = search.fit, search.fit.seen.step.tape
    slopes = [n for n in tape.nodes[product].reads if n in fit.seen.step.passes - search.carrying - fit.forward]
    if tape.nodes[product].name != "multiply" or len(slopes) != 1:
        return []
    stack = search.stack(slopes[0])
    callers = [frame for frame in stack if frame.function == search.stack(product)[0].function]
    helper = [place(stack[0], "This is not the slope of the layer's activation at its z.")]
    # A line that calls whichever slope its layer has is right for the others, so there the helper is the odd one.
    called = {inner.start for site in tape.sites for outer, inner in pairwise(site) if outer in callers[:1]}
    is_shared = len(called) > 1
    if mistake in HANDED_THE_WRONG_VALUE and callers and callers[0] != stack[0] and not is_shared:
        return [place(callers[0], f"This hands {stack[0].function} the wrong value."), *helper]
    return helper


def _plain_mistake(fits: list[Fit], group: Group) -> str:
    """Those that show in the step alone."""
    pairs = [(each, each.seen.groups[group]) for each in fits[:3] if group in each.arrays]
    steps = [(each, each.seen.moved.fresh[at], each.gradient[at]) for each, at in pairs]
    if group.is_bias and all(
        len(own) > 1 and np.ptp(own) <= 1e-9 * np.abs(f.seen.moved.fresh).max() for f, own, _ in steps
    ):
        is_absent = all(not own.any() and abs(true.sum()) > 1e-9 * np.abs(true).max() for _, own, true in steps)
        return "bias-gradient-zero" if is_absent else "bias-gradient-summed"
    for other in fits[0].seen.groups:
        borrowed = [(own, each.gradient[each.seen.groups.get(other, [])]) for each, own, _ in steps]
        if other != group and all(
            len(a) == len(b) > 1 and b.any() and likeness(a, b).error < 1e-6 for a, b in borrowed
        ):
            return "wrong-update"
    return ""


def _in_the_factor(search: _Search, fits: list[Fit], group: Group, wrong: list[Group]) -> Fault:
    fit, tape = search.fit, search.fit.seen.step.tape
    factor, rate, name = fit.arrays[group].factor, fit.rate(group), search.name(group)
    at_update = search.at(update_of(fit, group), f"This steps {name}.")
    if rate < 0:
        error = next((i for i in sorted(search.carrying) if meeting(tape.nodes[i], fit.seen.step.moving)), None)
        found = search.at(error, "With the error this way round, the update has the wrong sign.") + at_update
        return Fault("sign-flipped", found, reason="Its step goes up the gradient of its loss, and not down it.")
    trail = search.trail(group)
    if not factor:
        mistake = _plain_mistake(fits, group) or "wrong-update"
        ends = max(fit.seen.moved.ends[update_of(fit, group)], default=None)
        found = search.at(trail.first_wrong or ends, f"This makes the step of {name} zero, and its gradient is not.")
        return Fault(mistake, found + at_update)
    # The first value with a factor that no right array's values have.
    right = [each for each in fit.arrays if each not in wrong]
    usual = np.array([match.factor for each in right for match in search.trail(each).matches.values()])
    odd = next((i for i, match in trail.matches.items() if not np.isclose(match.factor, usual, rtol=1e-4).any()), None)
    if factor < 0:
        is_in_update = odd is None or search.stack(odd)[0] == search.stack(update_of(fit, group))[0]
        found = search.at(update_of(fit, group) if odd is None else odd, f"This sends {name} uphill.") + at_update
        return Fault("wrong-update" if is_in_update else "sign-flipped", found)
    ratio = factor / rate
    odd = odd or max(fit.seen.moved.ends[update_of(fit, group)], default=None)
    found = (
        search.at(odd, f"From here, {name} moves {ratio:.4g} times as fast as the last layer's weights.") + at_update
    )
    factors = ", ".join(dict.fromkeys(f"{like.factor / rate:.4g}" for like in fit.arrays.values()))
    is_only_scaled = all(like.error <= fit.plainly and like.factor > 0 for like in fit.arrays.values())
    fault = Fault(_scale_mistake(fit, group, ratio), found)
    if is_only_scaled:
        return replace(fault, reason=f"Each array's step points the right way, but by different factors: {factors}.")
    return fault


def _scale_mistake(fit: Fit, group: Group, ratio: float) -> str:
    tape = fit.seen.step.tape
    sizes = {length for node in fit.forward for length in tape.nodes[node].shape if length > 1}
    if group.is_bias and any(np.isclose(ratio, [m, 1 / m], rtol=1e-6).any() for m in sizes):
        return "bias-scaled-differently"
    below = max(each.level for each in fit.arrays) - group.level
    return "averaged-per-layer" if below and any(np.isclose(ratio, m**-below, rtol=1e-6, atol=0) for m in sizes) else ""


def _values(search: _Search, group: Group, trail: blame.Trail) -> Values:
    """Their first wrong value beside the true one that is most like it, or else the step beside the gradient."""
    fit, wrong, right = search.fit, trail.first_wrong, trail.last_right
    if wrong is not None and right is not None and (theirs := fit.seen.replay.value(wrong)).size > 1:
        taken = {match.truth.values.tobytes() for match in trail.matches.values()}
        alike = [t.values for t in search.truths.every if t.values.size == theirs.size and t.values.any()]
        alike = [each for each in alike if each.tobytes() not in taken]
        if alike and not np.isclose(trail.matches[right].factor, 0):
            factor = trail.matches[right].factor
            true = min(
                (factor * each for each in alike),
                key=lambda each: np.linalg.norm(theirs / np.linalg.norm(theirs) - each / np.linalg.norm(each)),
            )
            return Values(variable(search.stack(wrong), "its value"), theirs, true)
    entries = fit.seen.groups[group]
    true = -abs(fit.rate(group)) * fit.gradient[entries]
    return Values(f"the step of {search.name(group)}", fit.seen.moved.fresh[entries], true)
