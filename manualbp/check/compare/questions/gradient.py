"""Question 1: is each array's update fed the gradient of one objective, at the weights of the forward pass?"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import takewhile

from manualbp.check.compare.comparison import Comparison, compare
from manualbp.check.compare.fault import Obstacle, lost_trace
from manualbp.check.compare.groups import UNREAD, Group
from manualbp.check.compare.losses import OWN, Key
from manualbp.check.compare.questions import choices, other_rules
from manualbp.check.compare.questions.differing import departure, first_few, likeliest_first
from manualbp.check.compare.questions.evidence import (
    WITNESSES,
    Evidence,
    Followed,
    is_single,
    jumps_about,
)
from manualbp.check.compare.replay import Broken
from manualbp.check.compare.replayed import Replayed
from manualbp.check.compare.tolerances import ROUNDING, is_steady

NO_LOSS = "No loss was found in its training: no number is made of its outputs, and they meet no target."
NO_RATE = "One of its trainings multiplies every step by 0, so nothing was shown there."
NO_EVIDENCE = "These weights had a gradient of 0 in every step that was watched, so nothing was shown of them."


def follow(evidence: Evidence) -> Followed:
    agreeing, rest = list[Comparison](), evidence.steps
    if all(map(_has_a_rate_of_zero, rest)):
        return Followed([], answers=[Obstacle(NO_RATE, rest[0].step.updates[0].node)])
    for key in evidence.keys:
        # Steps of one kind have one objective. A number from a pass of its own may be that by chance.
        own = [each for each in agreeing if each.loss.is_own and each.network]
        bound, taken = {each.step.kind for each in own}, {each.loss.key for each in own}
        found = _agreeing(evidence, key, [e for e in rest if e.step.kind not in bound or taken.isdisjoint(e.losses)])
        found = [] if is_erratic(found) and not _keeps_the_rate(evidence, found, agreeing) else found
        agreeing += found
        # A loss that is printed only now and then speaks for the other steps of its kind.
        rest = [each for each in rest if not any(_speaks_for(one, each) for one in found)]
    rest = [each for each in rest if not _shows_nothing(each)]
    if not rest:
        return Followed(agreeing, answers=list(_lacking_evidence(evidence, agreeing)))
    keys = list(dict.fromkeys(each.loss.key for each in agreeing)) or likeliest_first(evidence)
    likeliest = next((key for key in keys if any(evidence.compared(key, rest))), None)
    if likeliest is None and agreeing and rest[1:] and _is_another_phase(rest, agreeing):
        later = follow(Evidence(rest))
        return replace(later, agreeing=agreeing + later.agreeing)
    if likeliest and (explained := choices.explain(evidence.compared(likeliest, rest), _own(evidence, rest))):
        return Followed(agreeing + explained[0], choices=explained[1])
    tried = (found for key in keys if (found := first_few(evidence.compared(key, rest))))
    if likeliest is None:
        broken, reason = evidence.broken, other_rules.UNFOLLOWED if agreeing else NO_LOSS
        obstacle = lost_trace(broken.node, str(broken)) if broken else Obstacle(reason, rest[0].step.updates[0].node)
        return Followed(agreeing, answers=[obstacle])
    return departure(evidence, agreeing, tried)


def _is_another_phase(steps: list[Replayed], agreeing: list[Comparison]) -> bool:
    """Whether other lines step the weights there, as a second loop does. That has a loss of its own."""
    mine, theirs = ({group.update for each in part for group in each.arrays} for part in (steps, agreeing))
    return mine.isdisjoint(theirs) and any(each.losses for each in steps)


def _own(evidence: Evidence, steps: list[Replayed]) -> Iterator[list[Comparison]]:
    """Each step beside each of its own numbers."""
    for step in steps:
        yield [each for key in step.losses if key[0] == OWN for each in evidence.compared(key, [step])]


def _agreeing(evidence: Evidence, key: Key, steps: list[Replayed]) -> list[Comparison]:
    """A kind of step whose first few differ is tried no further."""
    found, misses = [], Counter[object]()
    for step in steps:
        for each in evidence.compared(key, [step]) if misses[step.step.kind] < WITNESSES else ():
            found += [each] if each.agrees else []
            misses[step.step.kind] += not found
    if len(found) < len(steps) and any(misses.values()) and found and is_single(found[0]):
        found = [each for each in evidence.compared(key, steps) if each.agrees]
    return found


def _keeps_the_rate(evidence: Evidence, found: list[Comparison], agreeing: list[Comparison]) -> bool:
    """One step shows no steady rate by itself. It does if every earlier one follows the same loss at that rate."""
    compared = evidence.compared(found[0].loss.key, [each.replayed for each in agreeing])
    earlier = list(takewhile(lambda each: each.agrees, compared))
    all_follow_it = bool(agreeing) and len(earlier) == len(agreeing)
    return all_follow_it and is_steady([each.rate for each in (*earlier, *found)], ROUNDING)


def _speaks_for(comparison: Comparison, other: Replayed) -> bool:
    is_like_it = other.step.kind == comparison.step.kind and comparison.loss.key not in other.losses
    return other.step is comparison.step or (is_like_it and not _has_a_twin(comparison, other))


def _has_a_twin(comparison: Comparison, other: Replayed) -> bool:
    """Whether the step follows a standard loss too, to which the other can be held."""
    standard = (loss for loss in comparison.replayed.losses.values() if not loss.is_own and loss.key in other.losses)
    return any(compare(comparison.replayed, loss).agrees for loss in standard)


def _shows_nothing(step: Replayed) -> bool:
    """As with an example that a hinge loss lets pass."""
    if any(each.rule.fed.any() and not each.rule.has_rate_of_zero for each in step.arrays.values()):
        return False
    with suppress(Broken):
        return not step.losses or any(not compare(step, loss).arrays for loss in step.losses.values())
    return False


def _has_a_rate_of_zero(step: Replayed) -> bool:
    """It may stand before a sum or a matrix product, where it is no part of a rule."""
    if any(each.rule.fed.any() and not each.rule.has_rate_of_zero for each in step.arrays.values()):
        return False
    tape = step.step.tape
    products = (tape.nodes[index] for index in step.step.passes if tape.nodes[index].name == "multiply")
    factors = (each for node in products for each in node.operands if each.size == 1 and step.step.is_data(each))
    return any(not step.replay.at(each).any() for each in factors)


def is_erratic(comparisons: list[Comparison]) -> bool:
    """With one output and one example, any error at the output changes only the length of the step.

    So there the rate must be steady, or follow a schedule: it must not jump about with the random weights.
    """
    unclipped = [each for each in comparisons if not any(map(each.norms, each.arrays))]
    return jumps_about([each.rate for each in unclipped if is_single(each) and not other_rules.sampling(each.step)])


def _lacking_evidence(evidence: Evidence, agreeing: list[Comparison]) -> Iterator[Obstacle]:
    tape = evidence.steps[0].step.tape

    @cache
    def code(group: Group) -> object:
        """`train([0, 0])` may have a line of its own, beside those that call the same code with other inputs."""
        reader, operand = group.reader
        return group.height, operand, *(tape.sites[site][-1:] for site in (reader, group.update) if site >= 0)

    for step in evidence.steps:
        for group, array in step.arrays.items():
            shown = [(each, other) for each in agreeing for other in each.arrays if code(other) == code(group)]
            rates = [each.arrays[other].like.factor for each, other in shown]
            is_proved = any(each.is_proved(other) for each, other in shown) or is_steady(rates)
            is_needed = shown or not (group.is_bias or group.level == UNREAD.level or array.rule.has_rate_of_zero)
            if not agreeing or (is_needed and not is_proved):
                yield Obstacle(NO_EVIDENCE, array.updates[0])
                return
