"""Faults that a training can have although its step follows the gradient of some loss."""

from collections.abc import Iterator

import numpy as np

from manualbp.check.watch.evidence import Fit, likeness
from manualbp.check.watch.fault import Fault, places
from manualbp.check.watch.groups import Group
from manualbp.check.watch.losses import Kind

PENALTY_FACTORS = {2.0: "penalty-doubled", 0.5: "penalty-halved"}


def update_of(fit: Fit, group: Group) -> int:
    entries, moved = set(fit.seen.groups[group].tolist()), fit.seen.moved
    return next(node for node, stepped in moved.entries.items() if not entries.isdisjoint(stepped.tolist()))


def shares_the_pass(fit: Fit) -> bool:
    """Whether this loss is computed from the very outputs that the backward pass starts from, or from their equals."""
    return _reads_the_pass(fit) or _repeated_output(fit) is not None


def _repeated_output(fit: Fit) -> int | None:
    replay = fit.seen.replay
    for loss in fit.seen.losses.values():
        if not loss.is_own and (h := replay.at(loss.seeds[0][0])).size > 1:
            alike = (node for node in sorted(fit.forward) if replay.tape.nodes[node].size == h.size)
            return next((node for node in alike if np.allclose(replay.value(node), h, rtol=1e-9, atol=0)), None)
    return None


def _reads_the_pass(fit: Fit) -> bool:
    step = fit.seen.step
    parameters = set(step.parameters)
    readers = {i for i in fit.forward if not parameters.isdisjoint(step.tape.nodes[i].reads)}
    in_penalty = step.tape.ancestors(set(fit.loss.penalties), since=step.window.start)
    return bool(readers - in_penalty) and readers - in_penalty <= step.passes


def other_loss(followed: Fit, held: list[Fit], kind: Kind, own_loss: int | None) -> Fault:
    tape, descends = followed.seen.step.tape, followed.loss.kind
    meant = f"It {'should descend' if own_loss is None else 'reports'} {kind}"
    start = followed.loss.node
    mistake, at = "", start
    if (kind, descends) == (Kind.ENTROPY, Kind.SQUARES):
        mistake = "extra-output-derivative"
        after = (i for i in sorted(followed.seen.step.passes) if start in tape.nodes[i].reads)
        at = next(after, start)
    elif (kind, descends) == (Kind.SQUARES, Kind.ENTROPY):
        mistake = "missing-output-derivative"
    found = places(tape, at, f"From here on, the backward pass is that of {descends}.")
    found += places(tape, own_loss, f"This is {kind}.")
    reason = f"{meant}, and its step is exactly the gradient of {descends}."
    return Fault(mistake, found, frozenset(followed.seen.groups), reason)


def in_the_cost(followed: Fit, own: list[list[Fit]]) -> Iterator[Fault]:
    """The step is right for a standard loss. Is the program's own, of that kind and of the same outputs, miswritten?"""
    tape = followed.seen.step.tape
    if len(followed.loss.meetings) != len({tape.nodes[node].site for node in followed.loss.meetings}):
        return  # a loop over examples, whose printed loss may be of the last one alone
    on_the_pass = [fits for fits in ([each for each in fits if shares_the_pass(each)] for fits in own) if fits]
    for fits in on_the_pass:
        misses = [likeness(each.seen.moved.fresh, each.gradient).error for each in fits if each.is_finite]
        if fits[0].loss.has_root or not misses or min(misses) <= 10 * fits[0].plainly:
            return
    for fits in (fits for fits in on_the_pass if len(fits) > 1):
        kind = followed.loss.kind
        is_one_sided = followed.loss.key[0] == "binary" and _is_like(fits[0], "categorical", followed)
        output = _repeated_output(fits[0]) or 0
        own_part = sorted(node for node in fits[0].forward - fits[0].seen.step.passes if node > output)
        found = places(tape, own_part[0], f"This is not the {kind} that the step descends.")
        found += places(tape, fits[0].loss.node, "The cost ends here.")
        reason = f"Its step is right for {kind}, but its own cost is not that."
        yield Fault("negative-term-missing" if is_one_sided else "", found, reason=reason, where="cost")
        return


def _is_like(own: Fit, name: str, followed: Fit) -> bool:
    standard = own.seen.losses.get((name, *followed.loss.key[1:]))
    if standard is None:
        return False
    [(outputs, slope)] = standard.seeds
    return likeness(own.adjoint.at(outputs), slope).error <= own.plainly


def in_the_sums(fits: list[Fit]) -> Iterator[Fault]:
    sums = [fit.seen.moved.never_cleared for fit in fits]
    if all(node is not None for node in sums):
        found = places(fits[0].seen.step.tape, sums[0], "This adds to a sum that still holds the last step's gradient.")
        reason = "Each step holds the gradients of all the steps before it."
        yield Fault("gradients-not-reset", found, frozenset(fits[0].seen.groups), reason)


def in_the_penalty(fits: list[Fit], own: list[Fit]) -> Iterator[Fault]:
    """Decay may come on top of any loss. Where the loss has a penalty, the two must agree."""
    tape = fits[0].seen.step.tape
    for group in fits[0].seen.groups:
        if all(_grows(fit, group) for fit in fits[:2]):
            found = places(tape, update_of(fits[0], group), "This adds a share of the weights to themselves.")
            yield Fault("penalty-sign", found, reason="Its weight decay makes the weights grow.", in_penalty=True)
            return
    penalised = [fit for fit in own if fit.penalty.any()]
    exact = next((fit for fit in penalised if fit.agrees and fit.arrays), None)
    if exact is None:  # the loss is of other data, so only the penalty's presence can be compared
        if penalised and not any(fit.decay.any() for fit in fits):
            yield _penalty_fault(penalised[0], max(penalised[0].seen.groups), "penalty-missing", "has no term for it")
        return
    for group in sorted(exact.arrays, reverse=True):
        entries = exact.seen.groups[group]
        taken, owed = -exact.decay[entries], exact.rate(group) * exact.penalty[entries]
        is_owed = owed != 0
        like = likeness(taken[is_owed], owed[is_owed]) if is_owed.any() else None
        if like is None or (like.error <= exact.plainly and abs(like.factor - 1) <= exact.plainly):
            continue
        if not like.factor:
            is_anywhere = exact.decay.any()
            name = "penalty-missing" if not is_anywhere else "" if group.is_bias else "penalty-skips-layer"
            yield _penalty_fault(exact, group, name, "has no term for it")
        elif like.error <= exact.plainly:
            name = "penalty-sign" if like.factor < 0 else PENALTY_FACTORS.get(round(like.factor, 4), "")
            yield _penalty_fault(exact, group, name, f"has {like.factor:.4g} times its slope")
        else:
            yield _penalty_fault(exact, group, "", "has a term that is not its slope")
        return


def _grows(fit: Fit, group: Group) -> bool:
    entries, moved = fit.seen.groups.get(group), fit.seen.moved
    if entries is None or moved.has_state or not fit.decay[entries].any():
        return False
    return bool((fit.decay[entries] * moved.weights[entries] >= 0).all())


def _penalty_fault(fit: Fit, group: Group, mistake: str, how: str) -> Fault:
    step, update = fit.seen.step, update_of(fit, group)
    olds = {node for each in step.updates if each.node == update and each.old for node in each.old.nodes}
    after_the_loss = sorted(step.tape.ancestors({update}, since=step.window.start) - fit.forward)
    terms = [
        i for i in after_the_loss if step.tape.nodes[i].name == "multiply" and olds & set(step.tape.nodes[i].reads)
    ]
    found = places(
        step.tape, terms[-1] if terms and fit.decay.any() else update, f"The loss has a penalty, and this {how}."
    )
    found += places(step.tape, min(fit.loss.penalties), "This is the loss's penalty.")
    reason = "Its step does not agree with the penalty in its loss."
    return Fault(mistake, found, reason=reason, in_penalty=True)


def rates(fits: list[Fit]) -> list[float]:
    return [fit.rate(max(fit.arrays)) for fit in fits if fit.arrays]


def is_constant(numbers: list[float]) -> bool:
    return len(numbers) > 2 and bool(numbers[0]) and bool(np.allclose(numbers, numbers[0], rtol=1e-4, atol=0))


def is_erratic(fits: list[Fit]) -> bool:
    """Whether the step's length jumps about with the random weights, as that of no schedule of rates does."""
    is_single = all(loss.seeds[0][0].size == 1 for loss in fits[0].seen.losses.values() if not loss.is_own)
    found = np.array(rates(fits))
    changes = np.diff(found)
    directions = np.sign(changes[np.abs(changes) > 1e-4 * np.abs(found[1:])])
    turns = int(np.count_nonzero(np.diff(directions)))
    return is_single and turns >= 2 and len(set(np.round(np.log(found), 4))) > 3
