"""A difference from the gradient that is no named mistake convicts only in a plain training.

That has one objective and free weights, and is cut into steps beyond doubt. Elsewhere the difference may be meant.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.groups import Group
from manualbp.check.compare.losses import OWN
from manualbp.check.compare.questions.evidence import WITNESSES, Evidence
from manualbp.check.compare.questions.other_rules import SPARSE
from manualbp.check.compare.replay import SUMS
from manualbp.check.compare.tolerances import ALIKE, is_same, likeness
from manualbp.check.record import chains
from manualbp.check.record.tape import DECIDED, RANDOM

OUTVOTED = "Some steps differ from the gradient, though most that run the same lines agree with it."
PLAYERS = "Its arrays follow different losses in one step, as two players do. Step them one after the other."
CONSTRAINED = "It holds its weights to a length, and its step differs from the gradient. That may be meant."
RANKED = "It chooses entries of its step by their size, which changes the gradient on purpose."
EXPLORES = "It adds noise to its own units, as a policy does, so its rule need be the gradient of nothing."


def doubts(evidence: Evidence, differing: list[Comparison], agreeing: list[Comparison]) -> Iterator[str]:
    sizes = {(each.step.kind, len(each.step.parameters)) for each in (*differing, *agreeing)}
    if len(sizes) > len(dict(sizes)):
        yield SPARSE
    right, wrong = (Counter(map(_lines_and_shapes, each)) for each in (agreeing, differing))
    if all(right[each] > count for each, count in wrong.items()):
        yield OUTVOTED
    witnesses = [each for each in differing if each.departing][:WITNESSES]
    if witnesses and all(_mixes_its_losses(evidence, each) for each in witnesses):
        yield PLAYERS
    for reason, sign in {CONSTRAINED: _is_constrained, RANKED: _ranks_its_step, EXPLORES: _explores}.items():
        if witnesses and all(map(sign, witnesses)):
            yield reason


def _lines_and_shapes(comparison: Comparison) -> object:
    return comparison.step.kind, frozenset(comparison.tape.nodes[index].shape for index in comparison.step.passes)


def _mixes_its_losses(evidence: Evidence, comparison: Comparison) -> bool:
    """Whether the program computes several losses, and each array follows a mix of its own."""
    losses: list[Comparison] = []
    for key in (key for key in comparison.replayed.losses if key[0] == OWN):
        for each in evidence.compared(key, [comparison.replayed]):
            if each.is_finite and all(likeness(each.gradient, other.gradient).error > ALIKE for other in losses):
                losses.append(each)
    mixes = {group: _followed(losses, group, array.fed) for group, array in comparison.arrays.items()}
    followed = {each for group, mix in mixes.items() for each in mix if comparison.arrays[group].fed.size > len(losses)}
    # A single number follows any loss, so it must share its rate with another.
    departing = set(comparison.departing)
    for each in (each for each in losses if len(departing) > 1 and departing <= each.arrays.keys()):
        followed |= {each} if replace(each, arrays={group: each.arrays[group] for group in departing}).agrees else set()
    return all(mixes.values()) and len(followed) > 1


def _followed(losses: list[Comparison], group: Group, fed: Array) -> set[Comparison]:
    """The losses of whose gradients this is a mix. None of them, if it is no mix."""
    parts = [each for each in losses if group in each.arrays and each.arrays[group].gradient.any()]
    if not parts or not np.isfinite(fed).all():
        return set()
    gradients = np.transpose([each.arrays[group].gradient for each in parts])
    terms = (gradients * np.linalg.lstsq(gradients, fed)[0]).T
    needed = {each for each, term in zip(parts, terms, strict=True) if not is_same(fed - term, fed)}
    return needed if is_same(terms.sum(axis=0), fed) else set()


def _is_constrained(comparison: Comparison) -> bool:
    """Whether an array that departs is scaled by its own norm after its update."""
    step, tape = comparison.step, comparison.tape
    scaled = set[int]()
    for index in step.window:
        node = tape.nodes[index]
        if node.name in ("multiply", "divide") and index not in comparison.forward:
            array, factor = node.operands[:2]
            scaled.update(array.nodes if chains.is_norm(tape, array, factor) else ())
    results = {update.node: update.result for update in step.updates}
    arrays = (comparison.replayed.arrays[group] for group in comparison.departing)
    return any(node in scaled or results.get(node) in scaled for each in arrays for node in each.updates)


def _ranks_its_step(comparison: Comparison) -> bool:
    """Whether the sizes of the entries of a value in an array's rule decide something."""
    step, tape = comparison.step, comparison.tape
    terms = (term for each in comparison.replayed.arrays.values() for term in each.rule.formula.walk() if term.gateways)
    in_a_rule = {node for term in terms for node in tape.operand(term.ids).nodes} - comparison.forward
    deciding = (tape.nodes[read] for i in step.window if tape.nodes[i].name == DECIDED for read in tape.nodes[i].reads)
    return any(node.name == "absolute" and node.size > 1 and in_a_rule.issuperset(node.reads) for node in deciding)


def _explores(comparison: Comparison) -> bool:
    """Whether no array follows the loss, and the forward pass adds a fresh draw, perhaps scaled, to its units."""
    step, tape, noise = comparison.step, comparison.tape, set[int]()
    for index in () if comparison.aligned else step.window:
        node = tape.nodes[index]
        if node.name == RANDOM or (node.name == "multiply" and not noise.isdisjoint(node.reads)):
            noise.add(index)
    sums = (set(tape.nodes[index].reads) for index in comparison.network if tape.nodes[index].name in SUMS)
    return any(reads & noise and step.live & reads - noise - set(step.parameters) for reads in sums)
