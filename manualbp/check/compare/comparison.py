"""One step beside JAX's gradient of one loss: which arrays are fed that gradient, and at what rate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.groups import Group
from manualbp.check.compare.ids import Sums
from manualbp.check.compare.losses import Loss, Targets
from manualbp.check.compare.replay import Replay
from manualbp.check.compare.replayed import Replayed, Stepped
from manualbp.check.compare.rules import value_of
from manualbp.check.compare.steps import Step
from manualbp.check.compare.terms import Source, Term
from manualbp.check.compare.tolerances import NOISE, PLAINLY, ROUNDING, Likeness, is_same, likeness
from manualbp.check.record.tape import Tape


@dataclass(frozen=True, eq=False)
class Compared:
    """One array."""

    fed: Array  # to its rule
    decay: Array  # which comes on top
    gradient: Array  # of the loss without its penalty
    penalty: Array  # the gradient of that
    like: Likeness  # of what is fed to minus the gradient, so its factor is the rate


@dataclass(frozen=True, eq=False)
class Comparison:
    replayed: Replayed
    loss: Loss
    forward: set[int]  # all that leads from the weights to the loss
    penalties: set[int]  # the numbers among those that are made of the weights alone
    arrays: dict[Group, Compared]  # without those whose gradient and step are both 0, or whose rate is

    @property
    def step(self) -> Step:
        return self.replayed.step

    @property
    def tape(self) -> Tape:
        return self.step.tape

    @property
    def replay(self) -> Replay:
        return self.replayed.replay

    @cached_property
    def adjoint(self) -> Sums:
        return self.replay.sweep(self.loss.seeds, self.forward - self.penalties)

    @property
    def errors(self) -> Targets | None:
        """Where the backward pass starts. A division of the forward pass, as in a sigmoid, is not it."""
        targets = self.loss.targets or self.replayed.targets
        is_forward = targets and self.tape.nodes[targets.nodes[0]].name == "divide" and targets.nodes[0] in self.forward
        return None if is_forward else targets

    @cached_property
    def network(self) -> set[int]:
        """The forward pass that the backward pass reads, without the loss and the errors that it starts from."""
        step, errors = self.step, self.errors
        after = step.tape.descendants(set(errors.nodes), sorted(step.passes)) if errors else set()
        return (self.forward & step.passes) - after - set(step.parameters)

    @property
    def gradient(self) -> Array:
        """Of all the arrays in a row, without the penalty."""
        parts = [
            self.arrays[g].gradient if g in self.arrays else 0 * a.rule.weights for g, a in self.replayed.arrays.items()
        ]
        return np.concatenate(parts)

    @cached_property
    def is_finite(self) -> bool:
        """Whether JAX's gradient is. A step that is not finite beside one that is, differs from it."""
        return all(np.isfinite(each.gradient).all() for each in self.arrays.values())

    def gradient_nodes(self, group: Group) -> set[int]:
        """Those of the backward pass that an array's rule is fed."""
        term = self.replayed.arrays[group].rule.input
        nodes = {node for ids in (term.ids, *term.addends) for node in self.tape.operand(ids).nodes} if term else set()
        backward = (nodes & self.step.passes) - self.forward  # the loss may come from a forward pass of its own
        return {node for node in backward if self.tape.nodes[node].site not in self.step.forward_sites}

    def norms(self, group: Group) -> list[Term]:
        """The factors in an array's rule that are computed from its gradient, as in clipping by norm."""
        rule = self.replayed.arrays[group].rule
        shared = rule.read(Source.SHARED)
        inputs = self.gradient_nodes(group) if shared else set()
        since = min(inputs, default=len(self.tape.nodes))
        return [each for each in shared if inputs & self.tape.ancestors({self.tape.owner(int(each.ids[0]))}, since)]

    @cached_property
    def _kinds(self) -> dict[Group, object]:
        return {
            group: (self.replayed.arrays[group].rule.kind, frozenset(value_of(each)[0] for each in self.norms(group)))
            for group in self.arrays
        }

    def _most_trusted(self, groups: list[Group]) -> float:
        def merit(group: Group) -> tuple[object, ...]:
            like = self.arrays[group].like
            votes = (
                sum(is_same(self.arrays[each].like.factor, like.factor) for each in groups) if like.count == 1 else 0
            )
            is_along = like.error <= PLAINLY and like.factor != 0
            return is_along, like.count > 1, like.factor > 0, votes, not group.is_bias, group

        return self.arrays[max(groups, key=merit)].like.factor

    @cached_property
    def rate(self) -> float:
        """That of the last layer which follows the gradient, or of most single numbers. Negative if the step climbs."""
        return self._most_trusted(list(self.arrays))

    def rate_for(self, group: Group) -> float:
        """The rate that this array should have, by the others that go by the same kind of rule."""
        return self._rates[self._kinds[group]]

    @cached_property
    def _rates(self) -> dict[object, float]:
        peers = {kind: [each for each in self.arrays if self._kinds[each] == kind] for kind in self._kinds.values()}
        return {kind: float(np.copysign(self._most_trusted(each), self.rate)) for kind, each in peers.items()}

    @cached_property
    def misses(self) -> dict[Group, float]:
        rates = {group: self.rate_for(group) for group in self.arrays}
        return {
            group: max(each.like.error, abs(each.like.factor / rates[group] - 1)) if rates[group] else 1.0
            for group, each in self.arrays.items()
        }

    @property
    def agrees(self) -> bool:
        return self.is_finite and bool(self.arrays) and max(self.misses.values()) <= ROUNDING

    @cached_property
    def departing(self) -> list[Group]:
        return [group for group, miss in self.misses.items() if miss > PLAINLY] if self.is_finite else []

    @property
    def aligned(self) -> list[Group]:
        """The arrays that point along the gradient, where that cannot be chance."""
        return [group for group, each in self.arrays.items() if each.like.is_exact and each.like.count > 1]

    def is_proved(self, group: Group) -> bool:
        """A single number always points along its gradient, so it needs the rate of another array."""
        like, others = self.arrays[group].like, (each for key, each in self.arrays.items() if key != group)
        return like.count > 1 or any(is_same(like.factor, each.like.factor) for each in others)


def compare(replayed: Replayed, loss: Loss) -> Comparison:
    """As it ran or, if that does not agree, with every ε left out. Raises Broken if the loss cannot be followed."""
    found = compare_as_it_is(replayed, loss)
    without = None if found.agrees else without_epsilons(found)
    return without if without and sum(without.misses.values()) < sum(found.misses.values()) else found


def without_epsilons(comparison: Comparison) -> Comparison | None:
    """None if it has no ε, or needs one to stay finite."""
    other, key = comparison.replayed.without_epsilons, comparison.loss.key
    found = compare_as_it_is(other, other.losses[key]) if other and key in other.losses else None
    return found if found and found.is_finite else None


def compare_as_it_is(replayed: Replayed, loss: Loss) -> Comparison:
    step, replay = replayed.step, replayed.replay
    forward = (
        step.tape.ancestors({node for each, _ in loss.seeds for node in each.nodes}, step.window.start) & step.live
    )
    replayed.recorded.confirm(forward)
    penalties = penalties_in(step, forward)
    whole = replay.sweep(loss.seeds, forward)
    without_penalty = replay.sweep(loss.seeds, forward - penalties) if penalties else whole
    return Comparison(replayed, loss, forward, penalties, compare_arrays(replayed, without_penalty, whole))


def penalties_in(step: Step, forward: set[int]) -> set[int]:
    nodes, parameters = step.tape.nodes, set(step.parameters)
    of_data = {i for i in forward - parameters if i in step.passes or any(map(step.is_data_array, nodes[i].operands))}
    of_weights = forward - parameters - step.tape.descendants(of_data, sorted(forward))
    return {index for index in of_weights if nodes[index].size == 1} if of_data else set()


@np.errstate(all="ignore")
def compare_arrays(replayed: Replayed, without_penalty: Sums, whole: Sums) -> dict[Group, Compared]:
    arrays = {group: each for group, each in replayed.arrays.items() if not each.rule.has_rate_of_zero}
    gradients = {group: without_penalty.at(each.weights) for group, each in arrays.items()}
    largest = max((np.abs(each).max() for each in gradients.values()), default=0)
    found = {}
    for group, each in arrays.items():
        peers = (other.rule.fed for other in arrays.values() if other.rule.kind == each.rule.kind)
        floors = NOISE * max(np.abs(np.nan_to_num(fed, posinf=0, neginf=0)).max() for fed in peers), NOISE * largest
        penalty = whole.at(each.weights) - gradients[group]
        found[group] = _compared(each, gradients[group], np.where(np.abs(penalty) <= floors[1], 0, penalty), floors)
    return {group: each for group, each in found.items() if each.like.count}


def _compared(array: Stepped, gradient: Array, penalty: Array, floors: tuple[float, float]) -> Compared:
    fed, decay, weights = array.rule.fed, array.rule.decay, array.rule.weights
    is_clipped = array.rule.fixed != 0
    if is_clipped.any():  # those entries show only their signs
        fed = np.where(is_clipped, 0, fed)
        along = np.sign(fed @ gradient) or -1
        gradient = np.where(along * array.rule.fixed * gradient > 0, 0, gradient)
    found = Compared(fed, decay, gradient, penalty, likeness(fed, -gradient, floors))
    if found.like.error <= ROUNDING or not np.isfinite([fed, decay, gradient]).all():
        return found
    if (like := likeness(fed + decay, -(gradient + penalty), floors)).is_exact:
        return Compared(fed + decay, 0 * decay, gradient + penalty, 0 * penalty, like)
    if found.like.count > 3 and gradient.any():  # the decay may be inside a sum over the examples
        inside = weights * np.linalg.lstsq(np.column_stack([gradient / np.abs(gradient).max(), weights]), fed)[0][1]
        if (like := likeness(fed - inside, -gradient, floors)).is_exact:
            return Compared(fed - inside, decay + inside, gradient, penalty, like)
    return found
