"""A network's first pass, which is on the program's own weights: its layers, and how their units respond."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import NOWHERE
from manualbp.check.compare.replay import Broken, Replay
from manualbp.check.compare.steps import Training
from manualbp.check.record.tape import PRODUCTS, Frame, Operand, Tape

FLAT = 1e-3  # a slope
MOST, NEARLY_ALL = 0.8, 0.95  # of a layer's units
MAX_LAYERS = 6  # that are measured. A recurrent network has one for each time step


@dataclass(frozen=True, eq=False)
class Layer:
    products: set[int]  # of its weights with what it is given
    outputs: set[int]  # that the next layer reads, or that meet the targets
    nodes: set[int]  # from the one to the other

    def slopes(self, replay: Replay) -> Array:
        """The size of each unit's slope. The signs are random, since a normalised layer's outputs have a fixed sum."""
        tape, random = replay.tape, np.random.default_rng(0)
        seeds = [(tape.whole(node), random.choice([-1.0, 1.0], tape.nodes[node].size)) for node in self.outputs]
        try:
            return np.abs(replay.sweep(seeds, self.nodes, self.products).joined(self.products))
        except Broken:
            return np.array([1.0, 2.0])  # which are neither flat nor those of a line

    def flat_share(self, replay: Replay) -> float:
        return float(np.mean(~(self.slopes(replay) > FLAT)))  # a slope is NaN where its exponential overflows


@dataclass(frozen=True)
class Flat:
    layer: int  # counted from 1
    frame: Frame  # that calls its activation
    share: float
    is_dead: bool  # as a ReLU is. Otherwise it is saturated

    def __str__(self) -> str:
        state = "dead" if self.is_dead else "saturated"
        return f"{self.share:.0%} of the units of layer {self.layer} are {state} from the start."


@dataclass(frozen=True, eq=False)
class Start:
    fit: Comparison  # a later step, at well-scaled random weights
    weights: list[Operand]  # with the biases
    layers: list[Layer]

    @classmethod
    def of(cls, training: Training, fit: Comparison) -> "Start":
        tape, updates = fit.tape, training.steps[0].updates
        sites = {tape.nodes[index].site for index in fit.forward} - tape.updates
        feeding = tape.ancestors({update.node for update in updates}, since=training.span.start)
        first = min((index for index in feeding if tape.nodes[index].site in sites), default=0)
        weights = []
        for update in (update for update in updates if not update.old):
            old = tape.whole(update.node)
            while old.nodes[0] >= first and (
                kept := [o for o in tape.nodes[old.nodes[0]].operands if o.size == old.size]
            ):
                old = min(kept, key=lambda each: each.nodes)
            weights.append(old)
        return cls(fit, weights, layers_of(fit, {node for each in weights for node in each.nodes}, feeding))

    @property
    def replay(self) -> Replay:
        return self.fit.replayed.recorded

    def equal_weights(self) -> int | None:
        """Where the first weights are made, if those of each layer are all the same number."""
        tape, by_site = self.fit.tape, defaultdict(list)
        multiplied = {read for layer in self.layers for index in layer.products for read in tape.nodes[index].reads}
        starts = [each for each in self.weights if each.nodes[0] in multiplied]
        for start in starts:
            by_site[tape.nodes[start.nodes[0]].site].append(self.replay.at(start).ravel())
        arrays = [
            array for each in by_site.values() for array in (each if each[0].size > 1 else [np.concatenate(each)])
        ]
        if len(self.layers) < 2 or not any(array.size > 1 for array in arrays) or any(np.ptp(each) for each in arrays):
            return None
        return min(start.nodes[0] for start in starts)

    def flat_layer(self, *, with_output: bool) -> Flat | None:
        """The first whose units hardly respond. Saturated ones all would at a small z, and half of dead ones."""
        tape, random = self.fit.tape, np.random.default_rng(0)
        for number, layer in enumerate(self.layers[: None if with_output else -1][:MAX_LAYERS], start=1):
            if (share := layer.flat_share(self.replay)) >= MOST:
                later = next(iter(redrawn_layers(self.fit)[number - 1 :]), layer)  # whose biases are small too
                spread = len(later.products) ** -0.5
                z = {each: random.normal(0, spread, tape.nodes[each].size) for each in later.products}
                is_dead = later.flat_share(Replay(tape, later.nodes, z)) > 1 - MOST
                if share >= NEARLY_ALL or not is_dead:
                    return Flat(number, _parting(tape, min(layer.products), min(layer.outputs)), share, is_dead)
        return None


def _parting(tape: Tape, first: int, second: int) -> Frame:
    """The outermost call that leads to the second node and not to the first."""
    shared, stack = tape.sites[tape.nodes[first].site], tape.sites[tape.nodes[second].site]
    return next((frame for frame in stack if frame not in shared), stack[-1] if stack else NOWHERE)


def redrawn_layers(fit: Comparison) -> list[Layer]:
    return layers_of(fit, set(fit.step.parameters), fit.step.passes)


def layers_of(fit: Comparison, weights: set[int], passes: set[int]) -> list[Layer]:
    """Of a pass that runs the same code as `fit`'s."""
    tape, targets = fit.tape, fit.replayed.targets
    sites = {tape.nodes[index].site for index in fit.forward} - tape.updates
    live = tape.descendants(weights, sorted(passes)) - weights
    forward = sorted(index for index in live if tape.nodes[index].site in sites)
    levels, products = dict[int, int](), defaultdict[int, set[int]](set)
    for index in forward:
        reads = tape.nodes[index].reads
        is_product = tape.nodes[index].name in PRODUCTS and not weights.isdisjoint(reads)
        levels[index] = max(levels.get(read, 0) for read in reads) + is_product
        products[levels[index] if is_product else 0].add(index)
    meeting_sites = {tape.nodes[index].site for index in targets.nodes} if targets else set()
    meetings = {index for index in live if tape.nodes[index].site in meeting_sites}
    found = []
    for level in range(1, max(levels.values(), default=0) + 1):
        readers = products[level + 1] or meetings or products[level]
        outputs = {read for index in readers for read in tape.nodes[index].reads if levels.get(read) == level}
        nodes = tape.ancestors(outputs or products[level], since=min(products[level]))
        nodes = {index for index in nodes if levels.get(index) == level}
        found.append(Layer(products[level] & nodes, outputs or products[level], nodes))
    return found
