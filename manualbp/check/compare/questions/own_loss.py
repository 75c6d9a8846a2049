"""Tell one of the program's own numbers for a loss, by its slopes alone."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.losses import Targets, losses_at, targets_in
from manualbp.check.compare.steps import meeting
from manualbp.check.compare.tolerances import ALIKE, likeness


def is_a_loss_of_the_pass(own: Comparison) -> bool:
    """Whether it is a squared error or a cross-entropy of the very values that the backward pass reads."""
    step = own.step
    if not own.loss.is_own or (own.forward & step.passes) <= set(step.parameters):
        return False
    squared = (each for each in squared_errors(own) if step.passes.isdisjoint(each.nodes))
    return is_a_cross_entropy(own) or any(each.outputs.size > 1 for each in squared)


def has_more_outputs(own: Comparison, targets: Targets) -> bool:
    """Whether it is made of these outputs and of others from the same line, as when a loop skips a time."""
    nodes, outputs = own.tape.nodes, set(targets.outputs.nodes)
    sites = {nodes[index].site for index in outputs}
    return outputs <= own.forward and any(nodes[index].site in sites for index in own.forward - outputs)


def is_a_cross_entropy(own: Comparison) -> bool:
    pulls = by_log_probabilities(own)
    is_one_way = pulls.any() and ((pulls >= 0).all() or (pulls <= 0).all())
    return bool(is_one_way) and len(set(pulls.round(12))) <= 2  # an entropy weighs each logarithm by its probability


def by_log_probabilities(own: Comparison) -> Array:
    """The number's slope by each logarithm of a probability that it is made of."""
    nodes = _log_probabilities(own)
    return own.adjoint.joined(nodes) if nodes else np.zeros(0)


def is_of_log_probabilities(own: Comparison) -> bool:
    """Whether the weights reach it through nothing else but a penalty. An entropy or a divergence is only a term."""
    besides = own.replay.sweep(own.loss.seeds, own.forward - own.penalties, stops=_log_probabilities(own))
    return not besides.joined(own.step.parameters).any()


def _log_probabilities(own: Comparison) -> list[int]:
    return [i for i in own.forward if own.tape.nodes[i].name == "log" and own.replay.value(i).max() < 0]


def squared_errors(own: Comparison) -> Iterator[Targets]:
    """The outputs and the targets of which the number is the squared error. A loop meets them one at a time."""
    by_site = defaultdict(list)
    for index in sorted(own.forward):
        if own.tape.nodes[index].name == "subtract" and meeting(own.tape.nodes[index], own.step.moving):
            by_site[own.tape.nodes[index].site].append(index)
    for nodes in by_site.values():
        targets = targets_in(own.step, own.replay, nodes)
        squares = next(losses_at(targets, own.replay)).seeds[0][1]
        if likeness(own.adjoint.at(targets.outputs), squares).error <= ALIKE:
            yield targets
