"""Faults that a training can have although its step follows the gradient of some loss."""

from collections.abc import Iterator

import numpy as np

from manualbp.check.compare.evidence import Fit, likeness
from manualbp.check.compare.fault import Fault, places
from manualbp.check.compare.groups import Group
from manualbp.check.compare.terms import Kind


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


def other_loss(followed: Fit, kind: Kind, own_loss: int | None) -> Fault:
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
    if at != start:
        error = places(tape, start, f"For {kind}, this holds the output's slope already, and that is applied again.")
        # Where a function returns the error, it is meant as the loss's derivative, and the layer after it is right.
        is_a_function_of_its_own = any(each.code.startswith("return") for each in error)
        found = error + found if is_a_function_of_its_own else found + error
    found += places(tape, own_loss, f"This is {kind}.")
    reason = f"{meant}, and its step is exactly the gradient of {descends}."
    return Fault(mistake, found, frozenset(followed.seen.groups), reason)


def in_the_cost(followed: Fit, own: list[list[Fit]]) -> Iterator[Fault]:
    """The step is right for a standard loss. Is the program's own, of that kind and of the same outputs, miswritten?"""
    tape, kind = followed.seen.step.tape, followed.loss.kind
    if len(followed.loss.meetings) != len({tape.nodes[node].site for node in followed.loss.meetings}):
        return  # a loop over examples, whose printed loss may be of the last one alone
    on_the_pass = [list(filter(shares_the_pass, fits)) for fits in own]
    if any(_may_be_followed(fits) for fits in on_the_pass if fits):
        return
    fit = next((fits[0] for fits in on_the_pass if len(fits) > 1), None)
    if fit is None:
        return
    output = _repeated_output(fit) or 0
    start = min(node for node in fit.forward - fit.seen.step.passes if node > output)
    found = places(tape, start, f"This is not the {kind} that the step descends.")
    found += places(tape, fit.loss.node, "The cost ends here.")
    is_one_sided = followed.loss.key[0] == "binary" and _is_like(fit, "categorical", followed)
    reason = f"Its step is right for {kind}, but its own cost is not that."
    yield Fault("negative-term-missing" if is_one_sided else "", found, reason=reason, where="cost")


def _may_be_followed(fits: list[Fit]) -> bool:
    """A root is only a way to show a loss, and a near miss proves nothing."""
    misses = [likeness(each.seen.moved.fresh, each.gradient).error for each in fits if each.is_finite]
    return fits[0].loss.has_root or not misses or min(misses) <= 10 * fits[0].plainly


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
