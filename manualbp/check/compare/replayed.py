"""One step, made ready for the questions: the rule of each array, and the losses that it may follow."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import or_

import numpy as np

from manualbp.check.compare.groups import Group, groups
from manualbp.check.compare.ids import by_owner, operand_ids
from manualbp.check.compare.losses import Key, Loss, Targets, own_losses, standard_losses
from manualbp.check.compare.replay import SUMS, Broken, Replay
from manualbp.check.compare.rules import Rule
from manualbp.check.compare.steps import Step
from manualbp.check.compare.terms import Reader
from manualbp.check.record.tape import LOST, REDRAWN, Ids, Operand


@dataclass(frozen=True, eq=False)
class Stepped:
    """An array, or as much of it as one line steps."""

    weights: Operand  # flat, as the forward pass reads them
    updates: tuple[int, ...]  # the nodes of its new values
    rule: Rule
    reader: Reader


@dataclass(frozen=True, eq=False)
class Replayed:
    step: Step
    recorded: Replay
    replay: Replay  # the same, unless the step is computed again
    reads_rules: bool = True  # without, each array's step is taken as a whole

    @cached_property
    def without_epsilons(self) -> "Replayed | None":
        replay = Replay(self.step.tape, self.step.live | self.step.passes, has_epsilons=False)
        rules = {self.step.tape.owner(int(term.ids[0])) for each in self.arrays.values() for term in each.rule.above}
        has_any = any(map(replay.epsilons, self.step.live - rules))
        return replace(self, replay=replay) if has_any else None

    @cached_property
    def losses(self) -> dict[Key, Loss]:
        """The program's own come first."""
        standard = list(standard_losses(self.step, self.replay))
        own = own_losses(self.step, {self.step.tape.nodes[loss.node].size for loss in standard})
        return {loss.key: loss for loss in [*own, *standard]}

    @cached_property
    def targets(self) -> Targets | None:
        """The likeliest."""
        return next((loss.targets for loss in self.losses.values() if loss.targets), None)

    @cached_property
    def arrays(self) -> dict[Group, Stepped]:
        step, tape = self.step, self.step.tape
        parts = list(_parts(step))
        updates = [tape.operand(new).nodes for _, _, new in parts]
        served, found = _served(step, updates), {}
        for (group, old, new), nodes in zip(parts, updates, strict=True):
            weights = tape.operand(_as_read(step, old, new))
            values = self.replay.at(weights)
            arrays = reduce(or_, (served[node] for node in nodes))
            reader = Reader(step, self.replay, values, partial(_serves_only, step, served, 2 ** len(parts) - 1, arrays))
            if not reader.term(new, entries := np.arange(len(new))).gateways:
                reader = replace(reader, is_fed_constants=True, _known={})
            formula = reader.term(new, entries) if self.reads_rules else reader.bare_step(new, entries)
            found[group] = Stepped(weights, nodes, Rule(formula, values), reader)
        return found


def replayed(step: Step, recorded: Replay) -> Replayed:
    """Raises Broken if the tape is not true to the run. A step in float32 is computed again in float64."""
    nodes = step.tape.nodes
    is_narrow = any(nodes[index].dtype != "d" for index in step.passes)
    needed = (index for index in step.passes if is_narrow or not nodes[index].arguments)
    recorded.confirm([index for index in needed if nodes[index].name != LOST])
    return Replayed(step, recorded, Replay(step.tape, step.live | step.passes) if is_narrow else recorded)


def _parts(step: Step) -> Iterator[tuple[Group, Ids, Ids]]:
    """Each group's ids before the step and after it."""
    tape = step.tape
    old = np.concatenate([tape.ids(node) for node in step.parameters])
    new, sites = np.full(len(old), -1), np.full(len(old), -1)
    places = {node: np.searchsorted(old, tape.ids(node)) for node in step.parameters}  # of a node's entries, in `old`
    for update in step.updates:
        if update.old is not None:
            at = places[update.result] = np.full(update.old.size, -1)
            for owner, where, entries in by_owner(tape, update.old.ids.ravel()):
                at[where] = places[owner][entries] if owner in places else -1
            if (ids := _before_projection(step, update.node)) is not None:
                if ids.size != at.size:
                    raise Broken(update.node, "its update mixes parts of an array in a way that cannot be followed")
                new[at[at >= 0]], sites[at[at >= 0]] = ids[at >= 0], tape.nodes[update.node].site
    for group, entries in groups(step).items():
        for site in np.unique(sites[entries][sites[entries] >= 0]).tolist():
            stepped = entries[sites[entries] == site]
            yield replace(group, update=site), old[stepped], new[stepped]


def _before_projection(step: Step, update: int) -> Ids | None:
    """The new weights, before any rounding, clip or bound on their norm. None if the update is nothing else."""
    tape, node = step.tape, step.tape.nodes[update]
    if node.name in SUMS or (node.name in ("multiply", "divide") and any(map(step.is_data, node.operands))):
        return tape.ids(update)
    kept = next(each for each in node.operands if each.size == node.size and not step.is_data(each))
    if len(kept.nodes) != 1 or kept.nodes[0] in (*step.results, *step.parameters):
        return None
    return _before_projection(step, kept.nodes[0]) if tape.nodes[kept.nodes[0]].size == node.size else kept.ids.ravel()


def _as_read(step: Step, old: Ids, new: Ids) -> Ids:
    """Weights that were clipped or rounded since the last update count from there on."""
    tape, read = step.tape, new.copy()
    for owner, where, entries in by_owner(tape, new):
        read[where] = operand_ids(tape.nodes[owner], tape.nodes[owner].operands[0], entries)
    nodes = tape.operand(read).nodes
    return read if all(node in step.live and tape.nodes[node].site in step.forward_sites for node in nodes) else old


def _served(step: Step, updates: list[tuple[int, ...]]) -> dict[int, int]:
    """For each node, a bit for each array whose update it feeds."""
    served: dict[int, int] = defaultdict(int)
    for number, nodes in enumerate(updates):
        for update in nodes:
            served[update] |= 1 << number
    for index in sorted(step.passes, reverse=True):
        node = step.tape.nodes[index]
        if node.name == REDRAWN and index in step.results:  # between two updates of one array, as in AdamW
            served[index - 1] |= served[index]
        for operand in node.operands:
            if node.size > 1 or operand.size == 1:  # or a norm would tie all arrays together
                for read in operand.nodes:
                    served[read] |= served[index]
    return served


def _serves_only(step: Step, served: dict[int, int], every: int, arrays: int, node: int) -> bool:
    """Whether the node can be part of those arrays' rule. The forward pass and the errors, h − y, never are."""
    made = step.tape.nodes[node]
    is_shared = any(served[read] & ~arrays or served[read] == every for read in made.reads)
    is_error = made.name in SUMS and is_shared and node in step.meetings
    is_of_this_step = node in step.passes or node in step.live or (node > step.start and node in step.moving)
    return is_of_this_step and not (is_error or made.site in step.forward_sites or served[node] & ~arrays)
