"""Weight decay may come on top of any loss. Where the loss has a penalty, the two must agree."""

from collections.abc import Iterator

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import Answer, Fault, Obstacle, places
from manualbp.check.compare.groups import Group
from manualbp.check.compare.questions.evidence import jumps_about
from manualbp.check.compare.questions.other_rules import STRAY_TERM, unfollowed_rules
from manualbp.check.compare.rules import Rule, value_of
from manualbp.check.compare.terms import Source
from manualbp.check.compare.tolerances import PLAINLY, is_same, is_steady, likeness

FACTORS = {2.0: "penalty-doubled", 0.5: "penalty-halved"}
ABSENT = "has no term for it"


def in_the_penalty(agreeing: list[Comparison]) -> Iterator[Answer]:
    first = agreeing[0]
    if obstacle := next(unfollowed_rules(first), None):
        yield obstacle
        return
    for group in first.arrays:
        if all(_grows(each, group) for each in agreeing if group in each.arrays):
            found = places(first.tape, _decay_node(first, group), "This adds a share of the weights to themselves.")
            yield Fault("penalty-sign", found, reason="Its weight decay makes the weights grow.", in_penalty=True)
            return
    for group in (group for group, array in first.arrays.items() if not array.penalty.any()):
        if all(group in each.arrays and _is_wiped(each, group) for each in agreeing):
            found = places(
                first.tape, first.replayed.arrays[group].updates[0], "This keeps nothing of the old weights."
            )
            yield Fault("wrong-update", found, frozenset([group]), "It replaces an array by its step.")
            return
    for each in agreeing:
        for group in (group for group, array in each.arrays.items() if not array.penalty.any()):
            decay, array = _decay(each, group), each.replayed.arrays[group]
            if np.isfinite(decay).all() and (decay * array.rule.weights > 0).any() and not _grows(each, group):
                yield _no_decay(each, group, decay)
                return
    for group in first.arrays:
        if (factor := _factor_of_the_decay_alone(first, group)) is not None:
            yield Obstacle("Its weight decay is scaled by a number that it computes from its outputs.", factor)
    decayed = [group for group, each in first.arrays.items() if each.decay.any()]
    if decayed and _scales_the_gradient_alone(agreeing, decayed[0]):
        reason = "Its gradient is scaled by a number that it computes from its outputs, and its weight decay is not."
        yield Obstacle(reason, first.replayed.arrays[decayed[0]].updates[0])
    has_momentum = [Source.STATE in each.rule.formula.sources for each in first.replayed.arrays.values()]
    if len(decayed) == 1 and sum(has_momentum) == len(has_momentum) - 1 > 0:
        array = first.replayed.arrays[decayed[0]]
        if Source.STATE not in array.rule.formula.sources:  # then what looks like decay is the velocity's own
            found = places(first.tape, array.updates[0], "The forward pass reads this velocity as if it were weights.")
            yield Fault("wrong-update", found, frozenset(decayed), "It replaces an array by its velocity.")
            return
    penalised = next((each for each in agreeing if any(array.penalty.any() for array in each.arrays.values())), None)
    for group in sorted(penalised.arrays, reverse=True) if penalised else ():
        if penalised and (fault := _in_the_decay(penalised, group)):
            yield fault
            return


def _kept(rule: Rule) -> Array:
    """The part of the new weights that is made of the old ones."""
    return value_of(rule.formula, with_weights=True) - value_of(rule.formula)


def _decay(comparison: Comparison, group: Group) -> Array:
    """What the step holds whatever the gradient."""
    rule, decay = comparison.replayed.arrays[group].rule, comparison.arrays[group].decay
    if not decay.any():  # it may be kept apart from the gradient, as in AdamW
        decay = _kept(rule) - rule.weights
        decay = np.where(np.abs(decay) > 8 * np.spacing(np.abs(rule.weights) + np.abs(rule.step(1))), decay, 0)
    return decay


def _factor_of_the_decay_alone(comparison: Comparison, group: Group) -> int | None:
    """One that is made of the errors. A rate that all of the step shares may be."""
    rule, step = comparison.replayed.arrays[group].rule, comparison.step
    for factor in rule.read(Source.SHARED) if comparison.arrays[group].decay.any() else ():
        node = step.tape.owner(int(factor.ids[0]))
        doubled = {factor: 2 * value_of(factor)}
        if is_same(rule.step(1, doubled.get), rule.step(1)) and comparison.network & step.tape.ancestors(
            {node}, step.start
        ):
            return node
    return None


def _scales_the_gradient_alone(agreeing: list[Comparison], group: Group) -> bool:
    """Then no one loss has both for its slopes. A norm that clips the gradient may."""
    steps = [each for each in agreeing if group in each.arrays and each.replayed.arrays[group].rule.is_linear]
    steps = [each for each in steps if not each.norms(group)]
    decays = [likeness(each.arrays[group].decay, each.replayed.arrays[group].rule.weights).factor for each in steps]
    return is_steady(decays) and jumps_about([each.rate for each in steps])


def _is_wiped(comparison: Comparison, group: Group) -> bool:
    """By what looks like a decay of 100%."""
    rule = comparison.replayed.arrays[group].rule
    return bool(comparison.arrays[group].decay.any()) and is_same(rule.weights - _kept(rule), rule.weights, PLAINLY)


def _grows(comparison: Comparison, group: Group) -> bool:
    """By a share of the weights or of their signs. Another pull away from 0 may be meant, as a barrier's is."""
    decay = _decay(comparison, group)
    weights = comparison.replayed.arrays[group].rule.weights[decay != 0]
    likes = (likeness(decay[decay != 0], each) for each in (weights, np.sign(weights)))
    return bool(decay.any()) and any(like.factor > 0 and like.error <= PLAINLY for like in likes)


def _no_decay(comparison: Comparison, group: Group, term: Array) -> Answer:
    """A pull towards some other point than 0 may be meant. A constant is not."""
    node = _decay_node(comparison, group)
    if not is_same(term, term[0], PLAINLY):
        return Obstacle(STRAY_TERM, node)
    found = places(comparison.tape, node, f"This adds {term[0]:.4g} to every weight, whatever the gradient.")
    return Fault("wrong-update", found, frozenset([group]), "Its step holds a constant besides the gradient.")


def _in_the_decay(comparison: Comparison, group: Group) -> Fault | None:
    array = comparison.arrays[group]
    owed = -array.like.factor * array.penalty
    if not owed.any():
        return None
    like = likeness(array.decay[owed != 0], owed[owed != 0])
    if not any(each.decay.any() for each in comparison.arrays.values()):
        return _fault(comparison, group, "penalty-missing", ABSENT)
    if not like.factor:
        return _fault(comparison, group, "" if group.is_bias else "penalty-skips-layer", ABSENT)
    if like.error > PLAINLY:
        return _fault(comparison, group, "", "has a term that is not its slope")
    if abs(like.factor - 1) <= PLAINLY:
        return None
    mistake = "penalty-sign" if like.factor < 0 else FACTORS.get(round(like.factor, 4), "")
    return _fault(comparison, group, mistake, f"has {like.factor:.4g} times its slope")


def _fault(comparison: Comparison, group: Group, mistake: str, how: str) -> Fault:
    found = places(comparison.tape, _decay_node(comparison, group), f"The loss has a penalty, and this {how}.")
    found += places(comparison.tape, min(comparison.penalties), "This is the loss's penalty.")
    return Fault(mistake, found, reason="Its step does not agree with the penalty in its loss.", in_penalty=True)


def _decay_node(comparison: Comparison, group: Group) -> int:
    """The term of the update that is made of the weights alone, or else the update itself."""
    array = comparison.replayed.arrays[group]
    terms = (
        term for term in array.rule.formula.walk() if term.terms and term.sources == {Source.WEIGHTS, Source.CONSTANT}
    )
    return next((comparison.tape.owner(int(term.ids[-1])) for term in terms), array.updates[0])
