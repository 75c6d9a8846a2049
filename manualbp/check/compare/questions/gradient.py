"""Question 1: is each array's update fed the gradient of one objective, at the weights of the forward pass?"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from manualbp.check.compare.blame import departures
from manualbp.check.compare.comparison import Comparison, compare
from manualbp.check.compare.fault import Answer, Fault, Obstacle, lost_trace
from manualbp.check.compare.groups import UNREAD
from manualbp.check.compare.losses import ENTROPY, OWN, SQUARES, Key
from manualbp.check.compare.questions import choices, other_rules
from manualbp.check.compare.questions.own_loss import is_a_loss_of_the_pass
from manualbp.check.compare.replay import Broken
from manualbp.check.compare.replayed import Replayed
from manualbp.check.compare.tolerances import ALIKE, PLAINLY, ROUNDING, Likeness, is_same, is_steady, likeness
from manualbp.check.report.place import Place

WITNESSES = 2  # steps
FEW = 4  # steps, which are enough to find the line
TOO_FEW_TO_BE_CHANCE = 5  # rates that only fall, or only rise

NO_LOSS = "No loss was found in its training: no number is made of its outputs, and they meet no target."
NO_EVIDENCE = "These weights had a gradient of 0 in every step that was watched, so nothing was shown of them."
NEARLY = "Its step is the gradient to three digits but not to six. Look for rounding, or a typed-out constant like e."
ONCE = "One step differs from the gradient, and one is too few to be sure."
OUTVOTED = "Some steps differ from the gradient, though most that run the same lines agree with it."
SPARSE = "It steps a few rows at a time, and its steps could not be told apart well enough to be judged."
UNPROVED = "Its step is the gradient of no standard loss, and of no number that it computes on the same forward pass."


@dataclass(eq=False)
class Evidence:
    """The steps of one training, each compared with each loss when that is first needed."""

    steps: list[Replayed]
    broken: Broken | None = None  # why a loss could not be followed
    _known: dict[tuple[Replayed, Key], Comparison | None] = field(default_factory=dict)

    @cached_property
    def keys(self) -> list[Key]:
        return sorted(dict.fromkeys(key for each in self.steps for key in each.losses), key=lambda key: key[0] != OWN)

    def compared(self, key: Key, steps: list[Replayed] | None = None) -> Iterator[Comparison]:
        """Without the steps that have no such loss, or show nothing. A guessed loss that is flat is a bad guess."""
        for step in self.steps if steps is None else steps:
            if (step, key) not in self._known:
                self._known[step, key] = None
                try:
                    self._known[step, key] = compare(step, step.losses[key]) if key in step.losses else None
                except Broken as error:
                    self.broken = error
            if (found := self._known[step, key]) and found.arrays and (key[0] == OWN or found.gradient.any()):
                yield found

    def standard_twin(self, own: Key) -> Key | None:
        """The standard loss that has the same gradient as one of the program's own numbers. Of several, the nearest."""
        errors: dict[Key, float] = {}
        steps = [each for each in self.steps if own in each.losses][:WITNESSES]
        for key in (key for key in self.keys if key[0] != OWN):
            pairs = ((a, b) for step in steps for a in self.compared(own, [step]) for b in self.compared(key, [step]))
            likes = [_likeness_of_losses(a, b) for a, b in pairs]
            if likes and all(like.error <= ALIKE and like.factor for like in likes):
                is_single = any(map(_is_single, self.compared(key, steps[:1])))
                if not is_single or is_steady([like.factor for like in likes], ALIKE):
                    errors[key] = max(ROUNDING, *(like.error for like in likes))
            if errors.get(key) == ROUNDING:
                break
        return min(errors, key=errors.__getitem__, default=None)


def _likeness_of_losses(own: Comparison, standard: Comparison) -> Likeness:
    """By their slopes at the outputs too, if they share those. Where units are alike, so are many gradients."""
    [(outputs, slope)] = standard.loss.seeds
    at_the_outputs = likeness(own.adjoint.at(outputs), slope) if own.forward.issuperset(outputs.nodes) else None
    like = likeness(own.gradient, standard.gradient)
    return at_the_outputs if at_the_outputs and at_the_outputs.error > 10 * ALIKE else like


@dataclass(frozen=True, eq=False)
class Followed:
    agreeing: list[Comparison]  # one for each step that follows a loss
    differing: list[Comparison] = field(default_factory=list)  # the others, beside the loss that was likeliest meant
    answers: list[Answer] = field(default_factory=list)
    choices: list[Place] = field(default_factory=list)


def follow(evidence: Evidence) -> Followed:
    agreeing, rest = list[Comparison](), evidence.steps
    for key in evidence.keys:
        # Steps of one kind have one objective. A number from a pass of its own may be that by chance.
        own = [each for each in agreeing if each.loss.is_own and each.network]
        bound, taken = {each.step.kind for each in own}, {each.loss.key for each in own}
        found = _agreeing(evidence, key, [e for e in rest if e.step.kind not in bound or taken.isdisjoint(e.losses)])
        agreeing += found
        # A loss that is printed only now and then speaks for the other steps of its kind.
        rest = [each for each in rest if not any(_speaks_for(one, each) for one in found)]
    rest = [each for each in rest if not _shows_nothing(each)]
    if not rest:
        return Followed(agreeing, answers=list(_lacking_evidence(evidence, agreeing)))
    keys = list(dict.fromkeys(each.loss.key for each in agreeing)) or _likeliest_first(evidence)
    likeliest = next((key for key in keys if any(evidence.compared(key, rest))), None)
    if likeliest and (explained := choices.explain(evidence.compared(likeliest, rest), _own(evidence, rest))):
        return Followed(agreeing + explained[0], choices=explained[1])
    tried = (found for key in keys if (found := _first_few(evidence.compared(key, rest))))
    if likeliest is None:
        broken = evidence.broken
        obstacle = lost_trace(broken.node, str(broken)) if broken else Obstacle(NO_LOSS, rest[0].step.updates[0].node)
        return Followed(agreeing, answers=[obstacle])
    return _departure(evidence, agreeing, tried)


def _own(evidence: Evidence, steps: list[Replayed]) -> Iterator[list[Comparison]]:
    """Each step beside each of its own numbers."""
    for step in steps:
        yield [each for key in step.losses if key[0] == OWN for each in evidence.compared(key, [step])]


def _first_few(comparisons: Iterator[Comparison]) -> list[Comparison]:
    """Up to the few that plainly differ."""
    found: list[Comparison] = []
    for each in comparisons:
        found.append(each)
        if sum(bool(each.departing) for each in found) >= FEW and not other_rules.excuse(each):
            break
    return found


def _agreeing(evidence: Evidence, key: Key, steps: list[Replayed]) -> list[Comparison]:
    """A kind of step whose first few differ is tried no further."""
    found, misses = [], Counter[object]()
    for step in steps:
        for each in evidence.compared(key, [step]) if misses[step.step.kind] < WITNESSES else ():
            found += [each] if each.agrees else []
            misses[step.step.kind] += not found
    if len(found) < len(steps) and any(misses.values()) and found and _is_single(found[0]):
        found = [each for each in evidence.compared(key, steps) if each.agrees]
    return [] if found and is_erratic(found) else found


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


def _is_single(comparison: Comparison) -> bool:
    targets = comparison.replayed.targets
    return targets is not None and targets.outputs.size == 1


def is_erratic(comparisons: list[Comparison]) -> bool:
    """With one output and one example, any error at the output changes only the length of the step.

    So there the rate must be steady, or follow a schedule: it must not jump about with the random weights.
    """
    unclipped = [each for each in comparisons if not any(map(each.norms, each.arrays))]
    rates = np.array([each.rate for each in unclipped if _is_single(each) and not other_rules.sampling(each.step)])
    changes = np.array([b - a for a, b in pairwise(rates) if not is_same(b, a, PLAINLY)])
    if not changes.size:
        return len(rates) == 1
    turns = np.count_nonzero(np.diff(np.sign(changes)))
    is_schedule = len(rates) >= TOO_FEW_TO_BE_CHANCE * (1 + turns) and turns <= (2 * len(changes) > len(rates))
    is_weighted = all(sum(is_same(a, b, PLAINLY) for a in rates) > 1 for b in rates)  # as the classes may be
    return not (is_schedule or is_weighted)


def _lacking_evidence(evidence: Evidence, agreeing: list[Comparison]) -> Iterator[Obstacle]:
    for step in evidence.steps:
        for group, array in step.arrays.items():
            shown = [each for each in agreeing if group in each.arrays]
            rates = [each.arrays[group].like.factor for each in shown]
            is_proved = any(each.is_proved(group) for each in shown) or is_steady(rates)
            is_needed = shown or not (group.is_bias or group.level == UNREAD.level or array.rule.has_rate_of_zero)
            if not agreeing or (is_needed and not is_proved):
                yield Obstacle(NO_EVIDENCE, array.updates[0])
                return


def _likeliest_first(evidence: Evidence) -> list[Key]:
    """The loss that the last layer follows, and then most others. A standard one has outputs, to name a mistake by."""
    twins = {evidence.standard_twin(key) for key in evidence.keys if key[0] == OWN}

    def promise(key: Key) -> tuple[float, ...]:
        tried = list(evidence.compared(key, [each for each in evidence.steps if key in each.losses][:WITNESSES]))
        if not tried:
            return (-1,)
        aligned = np.mean([len(each.aligned) for each in tried])
        nearness = -np.mean([min(array.like.error for array in each.arrays.values()) for each in tried])
        starts_there = all(max(each.arrays, key=lambda group: group.height) in each.aligned for each in tried)
        return (
            starts_there,
            float(aligned),
            all(not each.forward.isdisjoint(a.weights.nodes) for each in tried for a in each.replayed.arrays.values()),
            is_steady([each.rate for each in tried]),
            key in twins,
            is_a_loss_of_the_pass(tried[0]),
            key[0] != OWN,
            key[0] == "squares" and _applies_a_slope(tried[0]),
            float(nearness),
        )

    return sorted(evidence.keys, key=promise, reverse=True)


def _applies_a_slope(comparison: Comparison) -> bool:
    """Whether the errors are at once multiplied by something of the network's. Cross-entropy needs no such factor."""
    step, nodes = comparison.step, comparison.tape.nodes
    readers = (nodes[index] for index in step.readers[comparison.loss.node])
    return any(node.name == "multiply" and all(map(step.is_live, node.operands)) for node in readers)


def _departure(evidence: Evidence, agreeing: list[Comparison], tried: Iterator[list[Comparison]]) -> Followed:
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
            obstacles.append(Obstacle(ONCE if witnesses else NEARLY, differing[0].step.updates[0].node))
            if witnesses and len(differing) == 1:  # a number that is printed only once says nothing of the rest
                continue
            break
        if isinstance(found, Obstacle):
            obstacles.append(found)
            break
        if (doubt := _doubt_of_the_cut(differing, agreeing)) and not any(fault.mistake for fault in found):
            obstacles.append(Obstacle(doubt, differing[0].step.updates[0].node))
            break
        if is_meant or _is_wrong_for_any_loss(witnesses, found):
            return Followed(agreeing, witnesses or plain, list(found))
    return Followed(agreeing, likeliest, obstacles[:1] or [Obstacle(UNPROVED, likeliest[0].step.updates[0].node)])


def _doubt_of_the_cut(differing: list[Comparison], agreeing: list[Comparison]) -> str:
    """Why these steps may differ only since we have cut them wrongly, if there is a reason."""
    if any(each.step.is_sparse for each in differing):
        return SPARSE
    right, wrong = (Counter(map(_lines_and_shapes, each)) for each in (agreeing, differing))
    return OUTVOTED if all(right[each] > count for each, count in wrong.items()) else ""


def _lines_and_shapes(comparison: Comparison) -> object:
    return comparison.step.kind, frozenset(comparison.tape.nodes[index].shape for index in comparison.step.passes)


def _is_wrong_for_any_loss(witnesses: list[Comparison], found: list[Fault]) -> bool:
    if any(fault.mistake for fault in found) or departures.starts_right(witnesses):
        return True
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
            results.append(any(like.error > PLAINLY for group, like in likes.items() if group.level < top.level))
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
