"""A training's first two steps, which are at the program's own weights, beside JAX's gradient."""

from dataclasses import replace

from manualbp.check.compare.comparison import Comparison, compare_as_it_is
from manualbp.check.compare.losses import Loss
from manualbp.check.compare.replay import Broken
from manualbp.check.compare.replayed import replayed
from manualbp.check.compare.steps import Step, Training
from manualbp.check.record import chains
from manualbp.check.record.tape import CONSTANT, Operand, Tape


def early_step(training: Training, later: Comparison, skips: int) -> Comparison | None:
    """The first or the second step, at the program's own weights, beside the loss that a later one was held to."""
    step = training.steps[1] if skips else _first_step(training, later)
    if not step.parameters or step.is_redrawn:
        return None
    try:
        ready = replayed(step, later.replayed.recorded)
        alike = [key for key, loss in ready.losses.items() if _may_stand_for(loss, later)]
        key = next((key for key in [later.loss.key, *alike] if key in ready.losses), None)
        return compare_as_it_is(ready, ready.losses[key]) if key else None
    except Broken:
        return None


def _may_stand_for(loss: Loss, later: Comparison) -> bool:
    """The program's own losses are summed, so a step may end with a term of the sum, the sum, or its mean."""
    nodes = later.tape.nodes
    ends = {nodes[index].site for index in (loss.node, *nodes[loss.node].reads)}
    is_shared = any(nodes[index].site in ends for index in later.forward - later.step.passes)
    return loss.key[0] == later.loss.key[0] and (is_shared or not loss.is_own)


def _first_step(training: Training, later: Comparison) -> Step:
    tape, first = later.tape, training.steps[0]
    sites = {tape.nodes[index].site for index in later.forward - set(later.step.parameters)}
    forward = [index for index in range(training.span.start, first.updates[-1].node) if tape.nodes[index].site in sites]
    read = {each for index in forward for each in tape.nodes[index].reads} - set(forward)
    updates = [replace(each, old=each.old or _first_weights(tape, each.node, read)) for each in first.updates]
    weights = {node for each in updates if each.old for node in each.old.nodes} - first.results
    moving = first.moving | tape.descendants(weights, range(min(weights, default=0), first.end))
    after = range(first.updates[-1].result + 1, first.end)  # its results are not redrawn, so the next pass follows on
    end = next((index for index in after if not first.results.isdisjoint(tape.nodes[index].reads)), first.end)
    return Step(tape, updates, end, moving, (), frozenset(weights))


def _first_weights(tape: Tape, update: int, read: set[int]) -> Operand | None:
    found = next((each for each in chains.carried(tape, update) if read.issuperset(each.nodes)), None)
    return None if found is None or any(tape.nodes[node].name == CONSTANT for node in found.nodes) else found
