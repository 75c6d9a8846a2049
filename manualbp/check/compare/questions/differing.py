"""Question 1, for steps that follow no loss: which one was meant, and whether they prove a fault."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.blame import departures
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import Answer, Fault, Obstacle
from manualbp.check.compare.losses import ABSOLUTE, ENTROPY, OWN, SQUARES, Key
from manualbp.check.compare.questions import other_rules
from manualbp.check.compare.questions.doubts import doubts
from manualbp.check.compare.questions.evidence import (
    FEW,
    TOO_FEW_TO_BE_CHANCE,
    WITNESSES,
    Evidence,
    Followed,
)
from manualbp.check.compare.questions.own_loss import is_a_loss_of_the_pass
from manualbp.check.compare.replayed import Replayed
from manualbp.check.compare.rules import value_of
from manualbp.check.compare.tolerances import PLAINLY, ROUNDING, is_same, is_steady, likeness
from manualbp.check.record.tape import DECIDED
from manualbp.mistakes.families.handling import WRONG_UPDATE
from manualbp.mistakes.families.output import MISSING_OUTPUT_DERIVATIVE

NEARLY = "Its step is the gradient to three digits but not to six. Look for rounding, or a typed-out constant like e."
ONCE = "One step differs from the gradient, and one is too few to be sure."
UNPROVED = "Its step is the gradient of no standard loss, and of no number that it computes on the same forward pass."


def likeliest_first(evidence: Evidence) -> list[Key]:
    """The loss that the last layer follows, and then most others. A standard one has outputs, to name a mistake by."""
    twins = {evidence.standard_twin(key) for key in evidence.keys if key[0] == OWN}

    def promise(key: Key) -> tuple[float, ...]:
        tried = list(evidence.compared(key, [each for each in evidence.steps if key in each.losses][:WITNESSES]))
        if not tried:
            return (-1,)
        aligned = np.mean([_share_aligned(each) for each in tried])
        nearness = -np.mean([min(array.like.error for array in each.arrays.values()) for each in tried])
        starts_there = all(max(each.arrays, key=lambda group: group.height) in each.aligned for each in tried)
        met = (each.losses for each in evidence.steps if ("squares", key[1]) in each.losses)
        return (
            key[0] == OWN or all(key in each for each in met),  # the outputs of a tanh are now and then all positive
            starts_there,
            float(aligned),
            all(not each.forward.isdisjoint(a.weights.nodes) for each in tried for a in each.replayed.arrays.values()),
            is_steady([each.rate for each in tried]),
            key in twins and tried[0].loss.family != ABSOLUTE,  # which is more often a metric
            is_a_loss_of_the_pass(tried[0]),
            key[0] != OWN,
            key[0] == "squares" and _applies_a_slope(tried[0], tried[0].loss.node),
            float(nearness),
        )

    return sorted(evidence.keys, key=promise, reverse=True)


def _share_aligned(comparison: Comparison) -> float:
    """Two losses may be seen in different steps, and inputs of 0 leave an array out of one."""
    return len(comparison.aligned) / max(sum(each.like.count > 1 for each in comparison.arrays.values()), 1)


def _applies_a_slope(comparison: Comparison, node: int) -> bool:
    """Whether the errors are at once multiplied by something of the network's. Cross-entropy needs no such factor."""
    step, nodes = comparison.step, comparison.tape.nodes
    products = (index for index in step.readers[node] if nodes[index].name == "multiply")
    return any(
        all(map(step.is_live, nodes[index].operands))
        or (any(each.size == 1 for each in nodes[index].operands) and _applies_a_slope(comparison, index))  # past a 2
        for index in products
    )


def departure(evidence: Evidence, agreeing: list[Comparison], tried: Iterator[list[Comparison]]) -> Followed:
    """Steps that follow no loss are a fault only with a sign that the loss they depart from was the one meant."""
    reported = {twin for key in evidence.keys if key[0] == OWN and (twin := evidence.standard_twin(key))}
    obstacles: list[Answer] = []
    likeliest = next(tried)
    for differing in chain([likeliest], tried):
        excuses = {each: other_rules.excuse(each) for each in differing}
        plain = [each for each in differing if not excuses[each]]
        witnesses = [each for each in plain if each.departing]
        if agreeing and not plain and {group for each in differing for group in each.arrays} <= _shown(agreeing):
            return Followed(agreeing)
        obstacles += filter(None, excuses.values())
        is_standard = differing[0].loss.key in reported and differing[0].loss.family in (SQUARES, ENTROPY)
        is_reported = is_standard or is_a_loss_of_the_pass(differing[0])
        if len(witnesses) >= WITNESSES or (witnesses and agreeing):
            found = departures.in_the_passes(witnesses, differing)
            is_meant = is_reported or _is_partly_followed(witnesses) or bool(agreeing)
        elif len(plain) >= TOO_FEW_TO_BE_CHANCE and all(each.agrees for each in plain):
            found, is_meant = departures.in_the_length(plain), is_reported
        else:
            reason = ONCE if witnesses else UNPROVED if all(each.agrees for each in plain) else NEARLY
            obstacles.append(Obstacle(reason, differing[0].step.updates[0].node))
            if witnesses and len(differing) == 1:  # a number that is printed only once says nothing of the rest
                continue
            break
        if isinstance(found, Obstacle):
            obstacles.append(found)
            break
        is_named = found[0].mistake and witnesses[1:]
        if not is_named and (doubt := next(doubts(evidence, differing, agreeing), "")):
            obstacles.append(Obstacle(doubt, differing[0].step.updates[0].node))
            break
        is_wrong = _is_named(found) or all(map(_stands_still, evidence.steps))
        if not (is_reported or is_wrong) and all(map(_is_some_gradient, (witnesses or plain)[:WITNESSES])):
            break
        if is_meant or is_wrong or _is_wrong_for_any_loss(witnesses):
            return Followed(agreeing, witnesses or plain, list(found))
    return Followed(agreeing, likeliest, obstacles[:1] or [Obstacle(UNPROVED, likeliest[0].step.updates[0].node)])


def _is_named(found: list[Fault]) -> bool:
    """By a mistake that no one would mean. With δ = h − y and no slope, an output of exp has Poisson's loss."""
    return any(fault.mistake not in ("", WRONG_UPDATE.id, MISSING_OUTPUT_DERIVATIVE.id) for fault in found)


def _is_some_gradient(comparison: Comparison) -> bool:
    """Whether the step may follow a loss that we do not know. Its derivative by the weights is then symmetric.

    That says nothing where a pass is held constant.
    """
    if comparison.loss.targets and comparison.loss.targets.are_held:
        return True
    step, random = comparison.step, np.random.default_rng(0)
    arrays = [each for each in comparison.replayed.arrays.values() if each.rule.input]
    ends = [each.rule.formula if each.rule.is_linear else each.rule.input or each.rule.formula for each in arrays]

    rules = (each.rule for each in arrays)  # one that is not linear may still turn its input round, or scale it
    gains = [1 if r.is_linear else likeness(r.fed, value_of(end)).factor for r, end in zip(rules, ends, strict=True)]

    def through_the_step(direction: list[Array]) -> Array:
        parts = zip(ends, gains, direction, strict=True)
        seeds = [(step.tape.operand(end.ids), gain * part[end.entries]) for end, gain, part in parts]
        back = comparison.replay.sweep(seeds, step.passes)
        return np.concatenate(
            [back.at(a.weights) - a.rule.is_linear * p for a, p in zip(arrays, direction, strict=True)]
        )

    u, v = ([random.normal(size=each.weights.size) for each in arrays] for _ in range(2))
    return bool(arrays) and is_same(np.concatenate(v) @ through_the_step(u), np.concatenate(u) @ through_the_step(v))


def _stands_still(step: Replayed) -> bool:
    """Whether the errors go into a step of 0, and no comparison has let them pass."""
    if step.targets is None or step.step.marks(DECIDED) or any(each.rule.fed.any() for each in step.arrays.values()):
        return False
    return not is_same(step.replay.at(step.targets.outputs), step.targets.values)


def _is_wrong_for_any_loss(witnesses: list[Comparison]) -> bool:
    return len(witnesses) >= WITNESSES and all(map(_departs_from_its_own_delta, witnesses[:WITNESSES]))


def _departs_from_its_own_delta(comparison: Comparison) -> bool:
    """Whatever the loss, the δ that gives the last layer's step settles the step of every layer below."""
    step, tape, replay, arrays = comparison.step, comparison.tape, comparison.replay, comparison.replayed.arrays
    top = max(arrays, key=lambda group: group.height)
    readers = [i for node in arrays[top].weights.nodes for i in step.readers[node] if i in comparison.forward]
    if len(readers) != 1 or not tape.nodes[readers[0]].arguments or arrays[top].weights.size < 2:
        return False
    z, below = tape.whole(readers[0]), tape.ancestors(set(readers), step.window.start) & comparison.forward
    if any(set(step.parameters) & set(tape.nodes[i].reads) - _biases(comparison) for i in comparison.forward - below):
        return False  # another way leads from the weights to the outputs
    results = []
    for index in (each for each in step.passes - comparison.forward if tape.nodes[each].shape == z.shape):
        adjoint = replay.sweep([(z, replay.value(index))], below)
        likes = {group: likeness(each.rule.fed, adjoint.at(each.weights)) for group, each in arrays.items()}
        if likes[top].is_exact:
            results.append(any(like.error > PLAINLY for group, like in likes.items() if 0 < group.level < top.level))
    return bool(results) and all(results)


def _biases(comparison: Comparison) -> set[int]:
    return {node for group, each in comparison.replayed.arrays.items() if group.is_bias for node in each.weights.nodes}


def _shown(comparisons: list[Comparison]) -> set[object]:
    return {group for each in comparisons for group in each.arrays}


def _is_partly_followed(witnesses: list[Comparison]) -> bool:
    """Whether one array points exactly along the gradient in several steps, or a single number at a steady rate."""
    counts = Counter(group for each in witnesses for group in each.aligned)
    singles = (group for group, array in witnesses[0].arrays.items() if array.like.count == 1) if witnesses else ()
    rates = ([each.arrays[group].like.factor for each in witnesses if group in each.arrays] for group in singles)
    return max(counts.values(), default=0) >= WITNESSES or any(all(e) and is_steady(e, ROUNDING) for e in rates)


def first_few(comparisons: Iterator[Comparison]) -> list[Comparison]:
    """Up to the few that plainly differ."""
    found: list[Comparison] = []
    for each in comparisons:
        found.append(each)
        if sum(bool(each.departing) for each in found) >= FEW and not other_rules.excuse(each):
            break
    return found
