"""Where a step that does not follow the gradient leaves it, and by which mistake."""

from collections import Counter
from collections.abc import Set
from dataclasses import replace
from itertools import pairwise

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.blame import trail as blame
from manualbp.check.compare.blame.backward import Backward
from manualbp.check.compare.blame.naming import name_by_step, name_of
from manualbp.check.compare.blame.scaling import in_the_factor
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import Fault, Obstacle, Values, place, variable
from manualbp.check.compare.groups import Group
from manualbp.check.compare.questions.evidence import is_single
from manualbp.check.compare.replay import SUMS
from manualbp.check.compare.steps import meeting
from manualbp.check.compare.tolerances import PLAINLY, is_same, is_steady
from manualbp.check.record.tape import PRODUCTS, Frame
from manualbp.check.report.place import Place

LEFT_OUT = {"hidden-derivative-missing", "missing-output-derivative"}  # the fault is a factor that is not there
HANDED_THE_WRONG_VALUE = {"derivative-of-activation", "derivative-formula-on-z", "derivative-from-wrong-layer"}
IN_THE_SLOPE = {
    "",
    "wrong-activation-derivative",
    "softmax-diagonal-only",
    "derivative-of-gradient",
    *HANDED_THE_WRONG_VALUE,
}
SUMMING = ("sum", "mean", "add", "subtract", *PRODUCTS)
NEVER_TWICE = "Its steps differ from the gradient in no one array twice."
UNKNOWN_RULE = "Its gradient is right up to here, and then goes into a rule that cannot be followed."
TAKES_IT = "This takes it as it is."
MAX_FAULTS = 3


def in_the_passes(witnesses: list[Comparison], fits: list[Comparison]) -> list[Fault] | Obstacle:
    """The first fault on the way back, and those of the others that show by themselves."""
    wrong = _wrong_twice(witnesses)
    if not wrong:
        return Obstacle(NEVER_TWICE, witnesses[0].step.updates[0].node)
    if right := _steadier_than_the_rate(fits):
        return in_the_length(fits, right)
    backward = Backward(*sorted(witnesses[:4], key=_departing_entries, reverse=True)[:2])
    found: dict[str, Fault] = {}  # by mistake
    for group in wrong:
        if group not in backward.fit.arrays or len(found) == MAX_FAULTS:
            continue
        if _is_only_scaled(witnesses, fits, group):
            fault: Fault | Obstacle = in_the_factor(backward, fits, group, wrong)
        else:
            fault = _in_the_direction(backward, fits, group)
        if isinstance(fault, Obstacle):
            return fault
        if fault.mistake or not found:  # a later one with no name may only follow from the first
            found.setdefault(fault.mistake, replace(fault, groups=frozenset(wrong)))
    if early := _early_read(backward, backward.fit.step.passes):
        found.setdefault(early.mistake, early)
    return list(found.values()) or Obstacle(NEVER_TWICE)


def in_the_length(fits: list[Comparison], right: Set[Group] = frozenset()) -> list[Fault] | Obstacle:
    """For steps that point the right way, with a length that depends on the weights in all arrays but the `right`."""
    wrong = frozenset(fits[0].arrays.keys() - right)
    fault = _in_the_direction(Backward(*fits[:2]), fits, max(wrong, key=lambda group: group.height))
    return fault if isinstance(fault, Obstacle) else [replace(fault, groups=wrong)]


def _steadier_than_the_rate(fits: list[Comparison]) -> set[Group]:
    """With one output and one example, a wrong δ passes for a rate. Then the arrays that keep theirs are right."""
    if not all(map(is_single, fits)) or is_steady([each.rate for each in fits]):
        return set()
    likes = {group: [each.arrays[group].like for each in fits if group in each.arrays] for group in fits[0].arrays}
    exact = {group: each for group, each in likes.items() if len(each) == len(fits) and all(e.is_exact for e in each)}
    return {group for group, each in exact.items() if is_steady([like.factor for like in each])} & {*fits[0].departing}


def _wrong_twice(witnesses: list[Comparison]) -> list[Group]:
    """From the output down, and in each layer the weights before the biases."""
    counts = Counter(group for each in witnesses for group in each.departing)
    wrong = [group for group, count in counts.items() if count >= min(2, len(witnesses))]
    return sorted(wrong, key=lambda group: group.height, reverse=True)


def _departing_entries(fit: Comparison) -> int:
    return sum(fit.arrays[group].like.count for group in fit.departing)


def _is_only_scaled(witnesses: list[Comparison], fits: list[Comparison], group: Group) -> bool:
    if any(each.arrays[group].like.error > PLAINLY for each in witnesses if group in each.arrays):
        return False
    # An array of one entry always points along its gradient, so its factor must be the same in every step too.
    ratios = [
        each.arrays[group].like.factor / (abs(each.rate_for(group)) or 1) for each in fits if group in each.arrays
    ]
    return bool(np.allclose(ratios, ratios[0], rtol=1e-3, atol=0))


def _early_read(backward: Backward, among: set[int]) -> Fault | None:
    """The first of these nodes that reads a weight which this same step has updated."""
    step = backward.fit.step
    inputs = (each.rule.input for each in backward.fit.replayed.arrays.values())
    ends = {node for term in inputs if term for node in step.tape.operand(term.ids).nodes}
    updates = {update.result: update.node for update in step.updates}
    feeding = step.tape.ancestors(ends, since=step.window.start)
    for node in sorted(among & feeding):
        for read in step.tape.nodes[node].reads:
            if read in updates:
                return Fault("weights-updated-early", _early_places(backward, updates[read], node))
    return None


def _early_places(backward: Backward, update: int, read: int) -> list[Place]:
    stepping, reading = (_without_comprehensions(backward.stack(each)) for each in (update, read))
    name = variable(stepping, "the weights")
    # The order is settled in the function in which the two calls part.
    parting = ((a, b) for a, b in zip(stepping[::-1], reading[::-1], strict=False) if a != b)
    stepper, reader = next(parting, (stepping[0], reading[0]))
    there = "line" if stepper.label == reader.label else f"{stepper.label}, line"
    return [
        place(reader, f"This reads {name} after {there} {stepper.line} has stepped it."),
        place(stepper, f"This steps {name} too soon."),
        place(stepping[0], f"This steps {name} too soon."),
        *backward.at(read, f"This is where the stepped {name} is read."),
    ]


def _without_comprehensions(stack: list[Frame]) -> list[Frame]:
    """A comprehension runs as a function of its own, which its first line calls."""
    callers = {outer for inner, outer in pairwise(stack) if inner.start == outer.line and inner.label == outer.label}
    return [frame for frame in stack if frame not in callers]


def _in_the_direction(backward: Backward, fits: list[Comparison], group: Group) -> Fault | Obstacle:
    fit = backward.fit
    if not np.isfinite(fit.arrays[group].fed).all():
        made_of = fit.tape.ancestors(set(fit.replayed.arrays[group].updates), fit.step.start)
        born = next((index for index in sorted(made_of) if not np.isfinite(fit.replay.value(index)).all()), None)
        if born is not None:
            return Fault("", backward.at(born, "This is infinite or NaN, and JAX's gradient is not."))
    trail = backward.trail(group)
    wrong, right = trail.first_wrong, trail.last_right
    values = _values(backward, group, trail)
    if wrong is not None:
        before = backward.tape.ancestors({wrong}, since=backward.fit.step.window.start)
        if early := _early_read(backward, before):
            return replace(early, values=values)
        is_finished = right is not None and trail.matches[right].truth.is_of_weights and not group.is_bias
        if is_finished and backward.tape.nodes[wrong].name not in SUMMING:
            return Obstacle(UNKNOWN_RULE, wrong)

    mistake = name_by_step(fits, group) or name_of(fits, group)
    if mistake == "wrong-update" or (right is None and (wrong is None or not (mistake or _reads_targets(backward)))):
        found = [] if mistake else _without_the_error(backward, group)
        if mistake == "missing-output-derivative" and fit.errors:
            found = backward.at(fit.errors.nodes[0], "The output's slope is never applied to this error.")
        found += backward.at_update(group, f"This steps {backward.name(group)} by what is not its gradient.")
    elif wrong is None or mistake in LEFT_OUT:
        last = _before_the_rate(backward, trail, right)
        found = backward.at(last, "This is the last value that is right. What should be done to it next is missing.")
        taken = backward.at(backward.taker(group) if wrong is None else wrong, TAKES_IT)
        found = taken + found if wrong is None and backward.serves_a_right_array(right) else found + taken
    else:
        found = _wrong_value_places(backward, wrong, mistake)
        if (
            right is not None
            and trail.matches[right].truth.is_a_part
            and not mistake
            and _goes_on_alone(backward, right)
        ):
            found = backward.at(right, "This is only a part of the gradient here. A term is missing.") + found
    return Fault(mistake, found, values=values)


def _before_the_rate(backward: Backward, trail: blame.Trail, right: int | None) -> int | None:
    """A right value stays right when an update's line scales it."""
    tape = backward.tape
    updating = {tape.sites[site][-1:] for site in tape.updates}
    while right is not None and tape.sites[tape.nodes[right].site][-1:] in updating:
        earlier = max(tape.ancestors({right}, backward.fit.step.start) & trail.matches.keys() - {right}, default=None)
        if earlier is None:
            break
        right = earlier
    return right


def _goes_on_alone(backward: Backward, part: int) -> bool:
    """Whether nothing is ever added to it."""
    return all(backward.tape.nodes[each].name not in SUMS for each in backward.fit.step.readers[part])


def _reads_targets(backward: Backward) -> bool:
    """Whether the outputs meet data, which no single literal is, in the backward pass."""
    fit = backward.fit
    pairs = (meeting(fit.tape.nodes[index], fit.step.moving) for index in fit.step.meetings if index not in fit.network)
    return any(pair and (pair[1].size > 1 or not fit.loss.is_own) for pair in pairs)


def _without_the_error(backward: Backward, group: Group) -> list[Place]:
    """For a step that owes nothing to the error: the first line after the forward pass that goes into it."""
    fit, tape = backward.fit, backward.tape
    since = max(fit.forward & fit.step.passes - set(fit.step.parameters), default=fit.step.start) + 1
    made_of = tape.ancestors(backward.ends(group), since) - fit.forward
    stacks = [backward.stack(index) for index in sorted(made_of) if index >= since and tape.nodes[index].operands]
    if not stacks:
        return []
    later = {stack[0].function for stack in stacks if stack[0].function != stacks[0][0].function}
    caller = next((frame for frame in stacks[0][1:2] if frame.function in later), None)  # of a slope, which is right
    return [place(caller or stacks[0][0], "This is not the gradient.")]


def _wrong_value_places(backward: Backward, wrong: int, mistake: str) -> list[Place]:
    own = backward.at(wrong, "Here the backward pass first differs from JAX's.")
    slope = _slope_places(backward, wrong, mistake) if mistake in IN_THE_SLOPE else []
    own = backward.at(_stray_term(backward, wrong), "This is added to the errors, and is made of none.") + own
    frame, *callers = backward.stack(wrong)
    if not callers:
        return slope + own
    if not slope and _serves_others(backward, wrong, mistake):
        return [place(callers[0], f"This hands {frame.function} the wrong value."), *own]
    return [*slope, *own, place(callers[0], "It is called from here.")]


def _stray_term(backward: Backward, wrong: int) -> int | None:
    """A value of the backward pass that stands among the errors, in a sum or in one array, and holds no error.

    If it is made of one such value from a line above, as `dvar` may be, then that.
    """
    fit, node = backward.fit, backward.tape.nodes[wrong]
    together = [node.reads] if node.name == "add" else [each.nodes for each in node.operands]
    among = (read for reads in together if not backward.carrying.isdisjoint(reads) for read in reads)
    without_errors = fit.step.passes - fit.forward - backward.carrying
    stray = next((read for read in among if read in without_errors), None)
    if stray is None:
        return None
    made_of = backward.tape.ancestors({stray}, fit.step.start) & without_errors
    lines = {backward.stack(index)[-1]: index for index in sorted(made_of)}
    del lines[backward.stack(stray)[-1]]
    return lines.popitem()[1] if len(lines) == 1 else stray


def _serves_others(backward: Backward, node: int, mistake: str) -> bool:
    """Whether the node's line does right when another line calls it."""
    stack = backward.stack(node)
    uses = backward.fit.step.passes if mistake == "derivative-of-gradient" else backward.matches
    one_by_site = {backward.tape.nodes[use].site: use for use in uses}
    others = map(backward.stack, one_by_site.values())
    return any(other[0] == stack[0] and other[1:2] != stack[1:2] for other in others)


def _slope_places(backward: Backward, product: int, mistake: str) -> list[Place]:
    """Where the error is multiplied by a slope that was computed elsewhere: the helper, or the line that calls it."""
    fit, tape = backward.fit, backward.fit.tape
    slopes = [n for n in tape.nodes[product].reads if n in fit.step.passes - backward.carrying - fit.forward]
    if tape.nodes[product].name != "multiply" or len(slopes) != 1:
        return []
    stack = backward.stack(slopes[0])
    callers = [frame for frame in stack if frame.function == backward.stack(product)[0].function]
    certainty = "is not" if mistake else "may not be"
    helper = [place(stack[0], f"This {certainty} the slope of the layer's activation at its z.")]
    # A line that calls whichever slope its layer has is right for the others, so there the helper is the odd one.
    called = {inner.start for site in tape.sites for outer, inner in pairwise(site) if outer in callers[:1]}
    is_shared = len(called) > 1
    if not callers or callers[0] == stack[0] or is_shared:
        return helper
    if mistake in HANDED_THE_WRONG_VALUE:
        return [place(callers[0], f"This hands {stack[0].function} the wrong value."), *helper]
    if _is_of_a_linear_output(fit, slopes[0]):
        return [place(callers[0], "This applies a slope to an output that has no activation.")]
    return helper


def _is_of_a_linear_output(fit: Comparison, slope: int) -> bool:
    nodes, outputs = fit.tape.nodes, fit.errors.outputs.nodes if fit.errors else ()
    linear = {index for index in outputs if nodes[index].name in ("add", *PRODUCTS) and nodes[index].name != "multiply"}
    computed = fit.tape.ancestors({slope}, fit.step.start) - fit.forward
    return any(not linear.isdisjoint(nodes[index].reads) for index in computed)


def _values(backward: Backward, group: Group, trail: blame.Trail) -> Values | None:
    """Their first wrong value beside the true one that is most like it, or else the step beside the gradient."""
    fit, wrong, right = backward.fit, trail.first_wrong, trail.last_right
    if wrong is not None and right is not None:
        theirs, factor = fit.replay.value(wrong), trail.matches[right].factor
        open_truths = _unmatched(backward, trail, theirs.size)
        if theirs.size > 1 and open_truths and not np.isclose(factor, 0):
            true = min((factor * each for each in open_truths), key=lambda each: _turn(theirs, each))
            return Values(variable(backward.stack(wrong), "its value"), theirs, true)
    true = -abs(fit.rate_for(group)) * fit.arrays[group].gradient
    fed = fit.arrays[group].fed
    return None if is_same(fed, true) else Values(f"the step of {backward.name(group)}", fed, true)


def _unmatched(backward: Backward, trail: blame.Trail, size: int) -> list[Array]:
    """JAX's values of this size that the program has not reached."""
    reached = {match.truth.values.tobytes() for match in trail.matches.values()}
    every = (truth.values for truth in backward.truths.every)
    return [values for values in every if values.size == size and values.any() and values.tobytes() not in reached]


def _turn(a: Array, b: Array) -> float:
    """How far apart two directions are."""
    return float(np.linalg.norm(a / np.linalg.norm(a) - b / np.linalg.norm(b)))
