"""Weight decay may come on top of any loss. Where the loss has a penalty, the two must agree."""

from collections.abc import Iterator

from manualbp.check.compare.evidence import Fit, likeness
from manualbp.check.compare.fault import Fault, places
from manualbp.check.compare.faults import update_of
from manualbp.check.compare.groups import Group

FACTORS = {2.0: "penalty-doubled", 0.5: "penalty-halved"}
ABSENT = "has no term for it"


def in_the_penalty(fits: list[Fit], own: list[Fit]) -> Iterator[Fault]:
    """`fits` are to the loss that the step follows, and `own` to the program's own losses. At most one fault."""
    for group in fits[0].seen.groups:
        if all(_grows(fit, group) for fit in fits[:2]):
            update = update_of(fits[0], group)
            found = places(fits[0].seen.step.tape, update, "This adds a share of the weights to themselves.")
            yield Fault("penalty-sign", found, reason="Its weight decay makes the weights grow.", in_penalty=True)
            return
    penalised = [fit for fit in own if fit.penalty.any()]
    exact = next((fit for fit in penalised if fit.agrees and fit.arrays), None)
    if exact is None:  # the loss is of other data, so only the penalty's presence can be compared
        if penalised and not any(fit.decay.any() for fit in fits):
            yield _fault(penalised[0], max(penalised[0].seen.groups), "penalty-missing", ABSENT)
        return
    for group in sorted(exact.arrays, reverse=True):
        if fault := _in_the_decay(exact, group):
            yield fault
            return


def _in_the_decay(fit: Fit, group: Group) -> Fault | None:
    entries = fit.seen.groups[group]
    taken, owed = -fit.decay[entries], fit.rate(group) * fit.penalty[entries]
    if not owed.any():
        return None
    like = likeness(taken[owed != 0], owed[owed != 0])
    if not like.factor and not fit.decay.any():
        return _fault(fit, group, "penalty-missing", ABSENT)
    if not like.factor:
        return _fault(fit, group, "" if group.is_bias else "penalty-skips-layer", ABSENT)
    if not like.error <= fit.plainly:
        return _fault(fit, group, "", "has a term that is not its slope")
    if abs(like.factor - 1) <= fit.plainly:
        return None
    mistake = "penalty-sign" if like.factor < 0 else FACTORS.get(round(like.factor, 4), "")
    return _fault(fit, group, mistake, f"has {like.factor:.4g} times its slope")


def _grows(fit: Fit, group: Group) -> bool:
    entries, moved = fit.seen.groups.get(group), fit.seen.moved
    if entries is None or moved.has_state or not fit.decay[entries].any():
        return False
    return bool((fit.decay[entries] * moved.weights[entries] >= 0).all())


def _fault(fit: Fit, group: Group, mistake: str, how: str) -> Fault:
    tape, update = fit.seen.step.tape, update_of(fit, group)
    node = _decay_term(fit, update) if fit.decay.any() else update
    found = places(tape, node, f"The loss has a penalty, and this {how}.")
    found += places(tape, min(fit.loss.penalties), "This is the loss's penalty.")
    return Fault(mistake, found, reason="Its step does not agree with the penalty in its loss.", in_penalty=True)


def _decay_term(fit: Fit, update: int) -> int:
    """The last product of the old weights that goes into the update, or else the update itself."""
    step, nodes = fit.seen.step, fit.seen.step.tape.nodes
    old = {node for each in step.updates if each.node == update and each.old for node in each.old.nodes}
    after_the_loss = step.tape.ancestors({update}, since=step.window.start) - fit.forward
    products = [i for i in after_the_loss if nodes[i].name == "multiply" and old.intersection(nodes[i].reads)]
    return max(products, default=update)
