"""Tell one of the program's own numbers for a loss, by its slopes alone."""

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
    pulls = by_log_probabilities(own)
    is_one_way = pulls.any() and ((pulls >= 0).all() or (pulls <= 0).all())
    is_by_labels = len(set(pulls.round(12))) <= 2  # an entropy weighs each logarithm by its own probability
    squared = (squared_error_in(own, index) for index in own.forward - step.passes)
    return bool(is_one_way and is_by_labels) or any(each and each.outputs.size > 1 for each in squared)


def by_log_probabilities(own: Comparison) -> Array:
    """The number's slope by each logarithm of a probability that it is made of."""
    nodes = [i for i in own.forward if own.tape.nodes[i].name == "log" and own.replay.value(i).max() < 0]
    return own.adjoint.joined(nodes) if nodes else np.zeros(0)


def squared_error_in(own: Comparison, index: int) -> Targets | None:
    """The outputs and the targets that meet in this node, if the number is their squared error."""
    if own.tape.nodes[index].name != "subtract" or not meeting(own.tape.nodes[index], own.step.moving):
        return None
    targets = targets_in(own.step, own.replay, [index])
    squares = next(losses_at(targets, own.replay)).seeds[0][1]
    return targets if likeness(own.adjoint.at(targets.outputs), squares).error <= ALIKE else None
