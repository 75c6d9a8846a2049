"""The losses that a step may descend: the program's own, and the standard ones where its output meets its targets.

These are guesses. A wrong one fails to match, and that proves nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.replay import Replay
from manualbp.check.compare.steps import Step, meeting
from manualbp.check.compare.terms import Kind, constant, shown_numbers, terms
from manualbp.check.record.tape import CONSTANT, Operand
from manualbp.verify import operations

MAX_OTHERS = 6  # of a program's own numbers that look like no loss


@dataclass(frozen=True, eq=False)
class Loss:
    key: tuple[object, ...]  # is the same in every step
    kind: Kind
    seeds: list[tuple[Operand, Array]]  # its derivative by the values that it is made of
    node: int  # where it is computed, or where the output meets the targets
    is_own: bool = False
    penalties: frozenset[int] = frozenset()  # its terms that are made of the weights alone
    has_root: bool = False
    meetings: frozenset[int] = frozenset()


def own_losses(step: Step) -> list[Loss]:
    """The program's own numbers that depend on this step's weights, the likeliest losses first."""
    tape, found = step.tape, []
    for site, nodes in shown_numbers(tape, step.live, step.passes, step.moving).items():
        made_of = terms(tape, nodes, step.live, set(step.parameters), step.moving)
        if made_of.kinds and (made_of.kind != Kind.OTHER or tape.nodes[nodes[0]].size == 1):
            seeds = [(tape.whole(node), np.ones(tape.nodes[node].size)) for node in nodes]
            penalties = frozenset(made_of.penalties)
            found.append(Loss(("own", site), made_of.kind, seeds, nodes[-1], True, penalties, made_of.has_root))
    others = [loss for loss in found if loss.kind not in (Kind.SQUARES, Kind.ENTROPY)]
    return [loss for loss in found if loss not in others] + others[-MAX_OTHERS:]


def standard_losses(step: Step, replay: Replay) -> list[Loss]:
    found = []
    for key, nodes in _meetings(step):
        h, y = _outputs_and_targets(step, replay, nodes)
        for name, kind, slope in _slopes(replay.at(h), y):
            found.append(Loss((name, key), kind, [(h, slope)], nodes[0], meetings=frozenset(nodes)))
    return found


def _meetings(step: Step) -> Iterator[tuple[object, list[int]]]:
    """A literal is seldom a target: 1 − a is no meeting, though p[label] −= 1 is. So literals come last."""
    tape, by_site = step.tape, _meetings_by_site(step)
    fixed = _fixed_literals(step, set(by_site))
    with_data = [site for site in by_site if site not in fixed]
    with_literal = [site for site in by_site if site in fixed and not _is_part_of_a_formula(step, by_site[site][0])]
    if len(with_data) > 1:
        yield "all", [index for site in with_data for index in by_site[site]]
    sites = with_data + with_literal[::-1][:3]
    if not sites:  # one example, whose target is the literal 1
        sites = [site for site in list(by_site)[:4] if tape.nodes[by_site[site][0]].name == "subtract"]
    for site in sites:
        yield site, by_site[site]


def _meetings_by_site(step: Step) -> dict[int, list[int]]:
    """Where data meet a value that is made of this step's weights, and of no earlier ones."""
    by_site = defaultdict(list)
    for index in sorted(step.passes & step.live):
        pair = meeting(step.tape.nodes[index], step.moving)
        if pair and step.moving.intersection(pair[0].nodes) <= step.live:
            by_site[step.tape.nodes[index].site].append(index)
    return by_site


def _fixed_literals(step: Step, sites: set[int]) -> set[int]:
    """The sites at which the data are always the literal 0, or always 1, in this step and in those near it."""
    tape, literals = step.tape, defaultdict(set)
    reach = 6 * len(step.window)
    for index in range(max(step.window.start - reach, 0), min(step.end + reach, len(tape.nodes))):
        node = tape.nodes[index]
        if node.site in sites and (pair := meeting(node, step.moving)):
            is_literal = pair[1].shape == () and tape.nodes[pair[1].nodes[0]].name == CONSTANT
            literals[node.site].add(constant(tape, pair[1]) if is_literal else None)
    return {site for site, values in literals.items() if values in ({0}, {1})}


def _is_part_of_a_formula(step: Step, index: int) -> bool:
    """1 − a, or 1 / (1 + e)."""
    tape, node = step.tape, step.tape.nodes[index]
    is_sum = all(tape.nodes[read].name == "add" for read in node.operands[1].nodes)
    return step.is_data(node.operands[0]) and (node.name == "subtract" or is_sum)


def _outputs_and_targets(step: Step, replay: Replay, nodes: list[int]) -> tuple[Operand, Array]:
    tape, ids, targets = step.tape, [], []
    for index in nodes:
        node = tape.nodes[index]
        output, data = meeting(node, step.moving) or node.operands
        ids.append(np.broadcast_to(output.ids, node.shape).ravel())
        values = replay.spread(node, data)
        targets.append(np.abs(values) if node.name == "divide" else values)
    distinct, first = np.unique(np.concatenate(ids), return_index=True)
    h, y = tape.operand(distinct), np.concatenate(targets)[first]
    every = np.concatenate([tape.ids(node) for node in h.nodes])
    if len(every) > len(distinct) and (y == 1).all():  # p[label] −= 1: the other outputs' targets are 0
        return tape.operand(every), np.isin(every, distinct).astype(float)
    return h, y


@np.errstate(all="ignore")
def _slopes(h: Array, y: Array) -> Iterator[tuple[str, Kind, Array]]:
    """JAX's derivative, by h, of each standard loss that makes sense of these outputs."""
    yield "squares", Kind.SQUARES, operations.loss_slope("squares", h, y)
    if ((h > 0) & (h <= 1)).all():
        yield "categorical", Kind.ENTROPY, operations.loss_slope("categorical", h, y)
        yield "binary", Kind.ENTROPY, operations.loss_slope("binary", h, y)
