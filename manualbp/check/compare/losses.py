"""The objectives that a step may follow: the program's own numbers, and standard losses where outputs meet targets.

These are guesses. A wrong one fails to match, and that proves nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.replay import Replay, Seeds, spread
from manualbp.check.compare.steps import Step, meeting
from manualbp.check.record.tape import CONSTANT, LOST, Operand
from manualbp.verify import operations

MAX_OWN, MAX_MEETINGS = 8, 6
SQUARES, ENTROPY, ABSOLUTE = "squared error", "cross-entropy", "absolute error"
FAMILIES = {"squares": SQUARES, "categorical": ENTROPY, "binary": ENTROPY, "absolute": ABSOLUTE}
OWN = "own"
LINEAR = ("negative", "sum", "mean", "multiply", "divide")  # in their first operand

Key = tuple[str, object]  # the name of a standard loss or OWN, and where it is. It is the same in every step


@dataclass(frozen=True, eq=False)
class Targets:
    outputs: Operand  # flat
    values: Array
    nodes: tuple[int, ...]  # in which the two meet
    are_held: bool = False  # they come from another forward pass


@dataclass(frozen=True, eq=False)
class Loss:
    key: Key
    seeds: Seeds
    node: int  # where it is computed, or where the outputs meet the targets
    targets: Targets | None = None  # of a standard loss

    @property
    def is_own(self) -> bool:
        return self.key[0] == OWN

    @property
    def family(self) -> str:
        return FAMILIES.get(self.key[0], "")


def own_losses(step: Step, sizes: set[int]) -> list[Loss]:
    """What it computes from this step's weights and puts to no further use. An array counts if it is of these sizes.

    The outputs themselves, rounded to be printed, are no loss, and nor are their bare errors, however they are summed.
    """
    tape, by_site = step.tape, defaultdict(list)
    shown = _shown(step)
    read = {each for index in shown for each in tape.nodes[index].reads}
    bare = _bare_errors(step)
    for index in (each for each in shown if each not in bare):
        node = tape.nodes[index]
        is_linear = node.size > 1 and node.name in ("round", "subtract") and not set(node.reads).intersection(shown)
        if index not in read and not is_linear and tape.nodes[index].size in (1, *sizes):
            by_site[tape.nodes[index].site].append(index)
    losses = [
        Loss((OWN, site), [(tape.whole(node), np.ones(tape.nodes[node].size)) for node in nodes], nodes[-1])
        for site, nodes in by_site.items()
    ]
    return sorted(losses, key=lambda loss: tape.nodes[loss.node].size > 1)[:MAX_OWN]


def _bare_errors(step: Step) -> set[int]:
    """Outputs minus an array of targets, and all that only scales or sums those. Their slope knows no target."""
    tape, found = step.tape, set[int]()
    for index in sorted(step.live):
        node = tape.nodes[index]
        if node.name == "subtract" and (pair := meeting(node, step.moving)) and pair[1].size > 1:
            found.add(index)
        elif node.name in LINEAR and found.issuperset(node.operands[0].nodes):
            is_whole = node.operands[0].size == tape.nodes[node.operands[0].nodes[0]].size
            found |= {index} if is_whole and all(e.size == 1 and step.is_data(e) for e in node.operands[1:]) else set()
    return found


def _shown(step: Step) -> list[int]:
    """Without the comparisons of a loss with an earlier one."""
    shown, compared = [], set[int]()
    for index in sorted(step.live - step.passes - step.next_pass):
        node = step.tape.nodes[index]
        reads_old = any(read in step.moving and read not in step.live for read in node.reads)
        if (reads_old and node.size == 1 and node.name != "add") or not compared.isdisjoint(node.reads):
            compared.add(index)
        elif node.operands and node.name != LOST:
            shown.append(index)
    return shown


def standard_losses(step: Step, replay: Replay) -> Iterator[Loss]:
    for where, nodes in list(_meetings(step))[:MAX_MEETINGS]:
        yield from losses_at(targets_in(step, replay, nodes), replay, where)
    for where, targets in _held_targets(step, replay):
        yield from losses_at(targets, replay, where)


@np.errstate(all="ignore")
def losses_at(targets: Targets, replay: Replay, where: object = None) -> Iterator[Loss]:
    """Each standard loss that makes sense of these outputs."""
    h = replay.at(targets.outputs)
    for name, family in FAMILIES.items():
        if family != ENTROPY or ((h > 0) & (h <= 1)).all():
            slope = operations.loss_slope(name, h, targets.values)
            yield Loss((name, where), [(targets.outputs, slope)], targets.nodes[0], targets)


def _meetings(step: Step) -> Iterator[tuple[object, list[int]]]:
    """By site. A literal is seldom a target: 1 − a is no meeting, though p[label] −= 1 is. So literals come last."""
    by_site = defaultdict(list)
    for index in step.meetings:
        by_site[step.tape.nodes[index].site].append(index)
    literals = _sites_of_one_literal(step, set(by_site))
    with_data = [site for site in by_site if site not in literals]
    if len(with_data) > 1:
        yield "all", [index for site in with_data for index in by_site[site]]
    last_first = [site for site in reversed(by_site) if site in literals]
    sites = with_data + [site for site in last_first if not _is_part_of_a_formula(step, by_site[site][0])]
    for site in sites or by_site:  # or there is one example, whose target is the literal 1
        yield site, by_site[site]


def _sites_of_one_literal(step: Step, sites: set[int]) -> set[int]:
    """Those at which the data are always the same single number, in this step and in those near it."""
    tape, found = step.tape, defaultdict(set)
    reach = 6 * len(step.window)
    for index in range(max(step.window.start - reach, 0), min(step.end + reach, len(tape.nodes))):
        node = tape.nodes[index]
        if node.site in sites and (pair := meeting(node, step.moving)):
            is_literal = pair[1].shape == () and tape.nodes[pair[1].nodes[0]].name == CONSTANT
            found[node.site].add(pair[1].first if is_literal else None)
    return {site for site, ids in found.items() if len(ids) == 1 and None not in ids}


def _is_part_of_a_formula(step: Step, index: int) -> bool:
    """As 1 − a and 1 / (1 + e) are."""
    return step.is_data(step.tape.nodes[index].operands[0]) and not _is_a_share(step, index)


def _is_a_share(step: Step, index: int) -> bool:
    """−1 / p[label] reads only some entries of p."""
    read = step.tape.nodes[index].operands[1]
    return read.size < sum(step.tape.nodes[node].size for node in read.nodes)


def targets_in(step: Step, replay: Replay, meetings: list[int]) -> Targets:
    tape, ids, values = step.tape, [], []
    for index in meetings:
        node = tape.nodes[index]
        output, data = meeting(node, step.moving) or node.operands
        ids.append(spread(node, output.ids))
        given = spread(node, replay.at(data))
        values.append(given if node.name == "subtract" else np.abs(given))  # −y / h
    distinct, first = np.unique(np.concatenate(ids), return_index=True)
    outputs, y = tape.operand(distinct), np.concatenate(values)[first]
    every = np.concatenate([tape.ids(node) for node in outputs.nodes])
    met = set(meetings)
    are_all_read = all(step.readers[node] - met for node in outputs.nodes)  # and not only q[action]
    if len(every) > len(distinct) and (y == 1).all() and are_all_read:  # p[label] −= 1: the others' targets are 0
        return Targets(tape.operand(every), np.isin(every, distinct).astype(float), tuple(meetings))
    return Targets(outputs, y, tuple(meetings))


def _held_targets(step: Step, replay: Replay) -> Iterator[tuple[object, Targets]]:
    """Targets that come from another forward pass, as in Q-learning, and are held constant."""
    tape, found = step.tape, defaultdict(list)
    for index in sorted(step.passes & step.live):
        node = tape.nodes[index]
        if node.name == "subtract" and all(each.size == node.size and step.is_live(each) for each in node.operands):
            found[node.site].append(index)
    for site, nodes in list(found.items())[:MAX_MEETINGS]:
        sides = [np.concatenate([tape.nodes[index].operands[i].ids.ravel() for index in nodes]) for i in (0, 1)]
        differs = sides[0] != sides[1]
        for i in (0, 1) if differs.any() else ():
            outputs, held = tape.operand(sides[i][differs]), tape.operand(sides[1 - i][differs])
            if _is_another_pass(step, outputs, held):
                yield (site, i), Targets(outputs, replay.at(held), tuple(nodes), are_held=True)


def _is_another_pass(step: Step, outputs: Operand, held: Operand) -> bool:
    """Whether the two have only weights in common, and what made the outputs was done again for the other."""
    nodes = step.tape.nodes
    first, second = (step.tape.ancestors(set(each.nodes), step.window.start) & step.live for each in (outputs, held))
    is_done_again = {nodes[index].name for index in first} <= {nodes[index].name for index in second}
    return is_done_again and any(nodes[index].arguments for index in first) and first & second <= set(step.parameters)
