"""The verdict on one training. `correct` takes a match to rounding, and `wrong` takes a witness on two steps."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from manualbp.check.compare import departures, faults, idle, obstacles, penalty
from manualbp.check.compare.evidence import Fit
from manualbp.check.compare.fault import Fault
from manualbp.check.compare.groups import UNREAD, Group
from manualbp.check.compare.hearing import WITNESSES, Hearing, Key, hear, is_own
from manualbp.check.compare.obstacles import Obstacle
from manualbp.check.compare.replay import Replay
from manualbp.check.compare.steps import Training
from manualbp.check.compare.terms import Kind

TRIED_STEPS = 4  # on which a loss that does not hold is compared with the others

NO_LOSS = "No loss was found: it computes none, and its output never meets a target by a subtraction."
NO_EVIDENCE = "These weights had a gradient of 0 in every step that was watched, so nothing was shown of them."
NEARLY = (
    "Its step is the gradient to three digits but not to six, and rounding is not the cause. "
    "Remove any small constant, such as an epsilon or a typed-out e, and check it again."
)
UNPROVED = (
    "Its step is not the gradient of any standard loss, and it computes no loss of its own on the same forward pass. "
    "Compute the loss in the training loop, and check it again."
)


@dataclass(frozen=True, eq=False)
class Ruling:
    training: Training
    fits: list[Fit] = field(default_factory=list)  # to the loss that it was held to
    faults: list[Fault] = field(default_factory=list)  # the first on the way back comes first
    obstacle: Obstacle | None = None
    own_loss: int | None = None  # a node of the program's own loss, if it was held to one of that kind

    @property
    def verdict(self) -> str:
        if self.obstacle:
            return "unchecked"
        return "wrong" if self.faults else "correct"

    @property
    def wrong_groups(self) -> set[Group]:
        return {group for fault in self.faults for group in fault.groups}

    @property
    def has_penalty(self) -> bool:
        return any(fit.penalty.any() for fit in self.fits) or any(fault.in_penalty for fault in self.faults)


def rule_on(training: Training, replay: Replay, pinned: Kind | None) -> Ruling:
    hearing = hear(training, replay, pinned)
    if isinstance(hearing, Obstacle):
        return Ruling(training, obstacle=hearing)
    meant = [key for key in hearing.keys if hearing.is_meant(key)]
    others = [key for key in hearing.keys if key not in meant]
    erratic: list[Key] = []
    for key in filter(hearing.holds, meant + others):
        if not faults.is_erratic(_agreeing(hearing, key)):
            return _on_a_match(hearing, key)
        erratic.append(key)
    if erratic:
        return _on_the_length(hearing, meant) or _on_a_match(hearing, erratic[0])
    return _on_a_difference(hearing, meant)


def _agreeing(hearing: Hearing, key: Key) -> list[Fit]:
    return [each for each in hearing.telling_fits(key) if each.agrees]


def _on_the_length(hearing: Hearing, meant: list[Key]) -> Ruling | None:
    """With one output and one example, any error at the output changes only the length of the step."""
    for key in meant:
        fits = [] if is_own(key) else list(hearing.telling_fits(key))
        if fits and (fault := departures.in_the_length(fits)):
            return Ruling(hearing.training, fits, [fault], own_loss=hearing.own_loss(key))
    return None


def _on_a_match(hearing: Hearing, key: Key) -> Ruling:
    """The step follows this loss. It may yet be the wrong loss, or the fault may lie around the gradient."""
    training, agreeing = hearing.training, _agreeing(hearing, key)
    if obstacle := obstacles.unknown_weight(agreeing[0]) or obstacles.unknown_weight(agreeing[-1]):
        return Ruling(training, obstacle=obstacle)
    if not hearing.is_meant(key):
        return _on_another_loss(hearing, agreeing)
    loss = agreeing[0].loss
    own = hearing.own_fits(loss.kind)
    found = [] if loss.is_own else list(faults.in_the_cost(agreeing[0], own))
    found += faults.in_the_sums(agreeing)
    found += penalty.in_the_penalty(agreeing, [*chain(*own), *hearing.early_fits(loss.kind)])
    found += idle.never_applied(agreeing)
    found += idle.partly_applied(agreeing)
    if not found and (obstacle := _weights_without_evidence(agreeing)):
        return Ruling(training, obstacle=obstacle)
    return Ruling(training, agreeing, found, own_loss=loss.node if loss.is_own else hearing.own_loss(key))


def _on_another_loss(hearing: Hearing, agreeing: list[Fit]) -> Ruling:
    """The step follows one kind of loss, and the program reports another, or --loss names another."""
    kind = hearing.pinned or next(iter(hearing.own_kinds))
    node = None if hearing.pinned else hearing.own_kinds[kind]
    of_that_kind = (list(hearing.fits(key)) for key in hearing.keys if hearing.keys[key] == kind)
    held = next(filter(None, of_that_kind), agreeing)
    return Ruling(hearing.training, held, [faults.other_loss(agreeing[0], kind, node)], own_loss=node)


def _weights_without_evidence(fits: list[Fit]) -> Obstacle | None:
    shown = {group for each in fits for group in each.arrays}
    for each in fits:
        for group in each.seen.groups:
            if group not in shown and not group.is_bias and group != UNREAD:
                return Obstacle(NO_EVIDENCE, faults.update_of(each, group))
    return None


def _on_a_difference(hearing: Hearing, meant: list[Key]) -> Ruling:
    """The step follows no loss. That is a fault only with a sign that the loss it departs from was the one meant."""
    training, first_update = hearing.training, hearing.steps[0].step.updates[0].node
    tried = {key: list(islice(hearing.telling_fits(key), TRIED_STEPS)) for key in meant}
    tried = {key: fits for key, fits in tried.items() if len(fits) >= WITNESSES}
    if not tried:
        return Ruling(training, obstacle=Obstacle(NO_LOSS, first_update))
    is_on_the_pass = any(each.loss.is_own and faults.shares_the_pass(each) for each in chain(*tried.values()))
    doubts: list[Obstacle] = []
    for key in sorted(tried, key=lambda key: _promise(tried[key]), reverse=True):
        fits = list(hearing.telling_fits(key))
        witnesses, excuses = _witnesses(fits)
        doubts += excuses
        if len(witnesses) < WITNESSES:
            if not any(each.departing for each in fits):
                doubts.append(Obstacle(NEARLY, fits[0].seen.step.updates[0].node))
            break
        found = departures.in_the_passes(witnesses, fits)
        if isinstance(found, Obstacle):
            doubts.append(found)
            break
        is_its_own = is_on_the_pass and hearing.keys[key] in hearing.own_kinds
        is_named = any(fault.mistake for fault in found)
        if is_its_own or is_named or _is_partly_followed(witnesses):
            found += [*faults.in_the_sums(fits), *idle.never_applied(fits)]
            return Ruling(training, witnesses, found, own_loss=hearing.own_loss(key))
    return Ruling(training, obstacle=doubts[0] if doubts else Obstacle(UNPROVED, first_update))


def _witnesses(fits: list[Fit]) -> tuple[list[Fit], list[Obstacle]]:
    """The steps that depart from the gradient with no excuse, and the excuses that others have."""
    witnesses, excuses = [], []
    for each in fits:
        if excuse := obstacles.unknown_weight(each) or obstacles.excuse(each):
            excuses.append(excuse)
        elif each.departing:
            witnesses.append(each)
    return witnesses, excuses


def _is_partly_followed(witnesses: list[Fit]) -> bool:
    """Whether one array points exactly along the gradient in several steps."""
    counts = Counter(group for each in witnesses for group in each.aligned)
    return any(count >= WITNESSES for count in counts.values())


def _promise(fits: list[Fit]) -> tuple[float, ...]:
    """The loss that most of the step follows is the likeliest. A standard one has an output, which helps in naming."""
    aligned = np.mean([len(each.aligned) for each in fits])
    is_steady = faults.is_constant(faults.rates(fits))
    nearness = -np.mean([min(like.error for like in each.arrays.values()) for each in fits])
    is_loss = fits[0].loss.kind in (Kind.SQUARES, Kind.ENTROPY)
    return float(aligned), is_loss, is_steady, not fits[0].loss.is_own, float(np.nan_to_num(nearness, nan=-1))
