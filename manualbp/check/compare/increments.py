"""Take a step's updates apart: new value = old value + what is fresh + decay + an optimizer's state.

An update is followed back through its sums and its constant factors, which is exact. What remains at the ends is told
apart by where it comes from, so momentum needs no rule. Roots and clips are looked past, to what they are fed.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.replay import Broken, Replay, Sums, by_owner, operand_ids
from manualbp.check.compare.steps import Step, Update, meeting
from manualbp.check.record.tape import RANDOM, Ids, Node, Operand

SIGNS = {"add": (1, 1), "subtract": (1, -1), "negative": (-1,), "positive": (1,)}
CLIPS = {"clip", "minimum", "maximum"}
ROOTS = {"sqrt", "linalg.norm", "absolute", "fabs", "std", "hypot"}


@dataclass(frozen=True, eq=False)
class Increments:
    """The arrays have an entry for each entry of the step's parameters, in a row."""

    weights: Array
    fresh: Array
    decay: Array
    stepped: Array  # of bool
    normalised: Array  # of bool: a root sets the length of its step, so `fresh` is what that rule is fed
    ends: dict[int, set[int]]  # for each update, the nodes that its fresh part consists of
    entries: dict[int, Ids]  # and the entries that it steps
    looked_past: set[int]
    has_state: bool
    never_cleared: int | None  # a sum that goes on from the last step's


@dataclass(frozen=True, eq=False)
class _Term:
    """`factor` times the numbers with these `ids` goes into the parameters whose ids are `targets`."""

    targets: Ids
    ids: Ids
    factor: Array
    fed: frozenset[int] = frozenset()  # nodes that feed a root which this term has passed
    is_normalised: bool = False


def increments(step: Step, replay: Replay) -> Increments:
    tape = step.tape
    walk = _Walk(step, replay, Sums(tape), Sums(tape), Sums(tape), Sums(tape))
    for update in step.updates:
        if update.old is not None:
            walk.follow(update, update.old)
    ids = np.concatenate([tape.ids(node) for node in step.parameters])
    unscaled = [node for node, state, factor in walk.continued if np.isclose(walk.state[state], factor, rtol=1e-9)]
    return Increments(
        np.concatenate([replay.value(node) for node in step.parameters]),
        walk.fresh.joined(step.parameters),
        walk.decay.joined(step.parameters),
        walk.stepped.joined(step.parameters) > 0,
        walk.normalised.joined(step.parameters) > 0,
        walk.ends,
        {node: _places(ids, targets) for node, targets in walk.targets.items()},
        walk.looked_past,
        bool(walk.state),
        min(unscaled, default=None),
    )


def _places(ids: Ids, wanted: Ids) -> Ids:
    places = np.minimum(np.searchsorted(ids, wanted), len(ids) - 1)
    return np.asarray(places[ids[places] == wanted])


@dataclass(eq=False)
class _Walk:
    step: Step
    replay: Replay
    fresh: Sums
    decay: Sums
    stepped: Sums
    normalised: Sums
    ends: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    targets: dict[int, Ids] = field(default_factory=dict)  # by update
    looked_past: set[int] = field(default_factory=set)
    state: dict[int, float] = field(default_factory=lambda: defaultdict(float))  # the factor of each old node
    continued: list[tuple[int, int, float]] = field(default_factory=list)  # a sum, its old self, and its factor
    _origins: dict[int, Ids] = field(default_factory=dict)  # for a parameter that is stepped twice in one step

    def follow(self, update: Update, old: Operand) -> None:
        tape = self.step.tape
        targets = self._origin(old.ids.ravel())
        self._origins[update.result] = self.targets[update.node] = targets
        ones = np.ones(len(targets))
        self.stepped.add_at(targets, ones)
        self.decay.add_at(targets, -self.replay.at(tape.operand(targets)))  # the old value itself is no decay
        waiting = [_Term(targets, tape.ids(update.node), ones)]
        while waiting:
            whole = waiting.pop()
            for index, where, entries in by_owner(tape, whole.ids):
                term = replace(whole, targets=whole.targets[where], ids=whole.ids[where], factor=whole.factor[where])
                if index in term.fed:
                    term = replace(term, factor=np.sign(term.factor), fed=frozenset(), is_normalised=True)
                    self.normalised.add_at(term.targets, np.ones(len(entries)))
                further = list(self._parts(index, entries, term))
                waiting += further
                if not further:
                    self._end(update, index, entries, term)

    def _origin(self, ids: Ids) -> Ids:
        origins = ids.astype(np.int64)
        for node, where, entries in by_owner(self.step.tape, ids):
            if node in self._origins:
                origins[where] = self._origins[node][entries]
        return origins

    def _parts(self, index: int, entries: Ids, term: _Term) -> Iterator[_Term]:
        step, node = self.step, self.step.tape.nodes[index]
        if index not in step.passes or node.arguments:
            return

        def part(operand: Operand, factor: Array | int = 1) -> _Term:
            return replace(term, ids=operand_ids(node, operand, entries), factor=term.factor * factor)

        live = [operand for operand in node.operands if step.is_live(operand)]
        if node.name in SIGNS and not meeting(node, step.moving):
            self._note_sum(index, node, term)
            yield from map(part, node.operands, SIGNS[node.name])
        elif node.name in ("multiply", "divide"):
            orders = [node.operands, node.operands[::-1]] if node.name == "multiply" else [node.operands]
            for one, other in orders:
                if step.is_live(one) and other.size > one.size and not (step.is_live(other) or step.is_data(other)):
                    return  # it is the old value that is scaled, as in conjugate gradients
                if step.is_live(one) and not step.is_live(other):
                    with np.errstate(all="ignore"):
                        scale = self.replay.spread(node, other)[entries]
                        yield part(one, scale if node.name == "multiply" else 1 / scale)
                    return
                if step.is_live(one) and (fed := self._feeding_a_root(one, other)):
                    yield replace(part(one, np.sign(self.replay.spread(node, other)[entries])), fed=fed)
                    return
        elif is_clip(step, self.replay, node):
            self.looked_past.add(index)
            yield part(live[0])
        elif node.name == "sign" and live[0].nodes[0] not in step.parameters:
            yield replace(part(live[0]), fed=frozenset(live[0].nodes))

    def _note_sum(self, index: int, node: Node, term: _Term) -> None:
        tape = self.step.tape
        for read in node.operands[0].nodes if node.name != "negative" else ():
            is_old = read in self.step.moving and read not in self.step.passes and read not in self.step.live
            if is_old and tape.nodes[read].site == node.site and node.site not in tape.updates:
                self.continued.append((index, read, float(term.factor[0])))

    def _feeding_a_root(self, value: Operand, scale: Operand) -> frozenset[int]:
        """If `scale` is made of roots of what `value` is made of, as in Adam or a clip by norm: what feeds both."""
        tape, step = self.step.tape, self.step
        roots, waiting = set(), [node for node in scale.nodes if node in step.passes]
        while waiting:
            index = waiting.pop()
            node = tape.nodes[index]
            if node.name in ROOTS or (node.name == "power" and (abs(self.replay.at(node.operands[1])) == 0.5).all()):
                roots.add(index)
            elif node.name in ("add", "multiply", "divide", "max", "sum", "mean", *CLIPS) and len(waiting) < 50:
                waiting += [read for read in node.reads if read in step.passes]
            else:
                return frozenset()
        if not roots:
            return frozenset()
        summands = set(self._summands(value))
        return frozenset(summands & tape.ancestors(roots, since=min(summands)))

    def _summands(self, operand: Operand) -> Iterator[int]:
        waiting = list(operand.nodes)
        for _ in range(20):
            if waiting and (index := waiting.pop(0)) in self.step.passes:
                yield index
                node = self.step.tape.nodes[index]
                live = [each for each in node.operands if self.step.is_live(each)]
                is_sum = node.name in SIGNS and not meeting(node, self.step.moving)
                if is_sum or (node.name in ("multiply", "divide", *CLIPS) and len(live) == 1):
                    waiting += [read for each in live for read in each.nodes]

    def _end(self, update: Update, index: int, entries: Ids, term: _Term) -> None:
        step, node = self.step, self.step.tape.nodes[index]
        if index in step.moving and index not in step.passes:
            self.state[index] += float(term.factor[0])
            return
        if index not in step.moving and _is_noise(step, index):
            return
        is_sign = node.name == "sign"  # of a weight: an L1 penalty's slope
        ids = operand_ids(node, node.operands[0], entries) if is_sign else term.ids
        if np.array_equal(self._origin(ids), term.targets):
            values = self.replay.value(index)[entries] if is_sign else self.replay.at(step.tape.operand(term.targets))
            self.decay.add_at(term.targets, term.factor * values)
            return
        if term.fed:
            raise Broken(update.node, "its update follows a rule that cannot be taken apart")
        self.ends[update.node].add(index)
        self.fresh.add_at(term.targets, term.factor * self.replay.value(index)[entries])


def _is_noise(step: Step, index: int) -> bool:
    made_now = step.tape.ancestors({index}, since=step.window.start) if index > step.window.start else ()
    return any(step.tape.nodes[node].name == RANDOM for node in made_now)


def is_clip(step: Step, replay: Replay, node: Node) -> bool:
    """A bound of 0 makes a ReLU, which is part of the network."""
    bounds = [operand for operand in node.operands if not step.is_live(operand)]
    return node.name in CLIPS and len(bounds) == len(node.operands) - 1 and all(replay.at(b).all() for b in bounds)
