"""A difference from the gradient that is no named mistake convicts only in a plain training.

That has one objective and free weights, and is cut into steps beyond doubt. Elsewhere the difference may be meant.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.groups import Group
from manualbp.check.compare.losses import OWN
from manualbp.check.compare.questions.evidence import WITNESSES, Evidence
from manualbp.check.compare.questions.other_rules import SPARSE, state_read
from manualbp.check.compare.replay import SUMS
from manualbp.check.compare.steps import Step
from manualbp.check.compare.tolerances import ALIKE, is_same, likeness
from manualbp.check.record import chains
from manualbp.check.record.tape import DECIDED, RANDOM

OUTVOTED = "Some steps differ from the gradient, though most that run the same lines agree with it."
PLAYERS = "Its arrays follow different losses in one step, as two players do. Step them one after the other."
CONSTRAINED = "It holds its weights to a length, and its step differs from the gradient. That may be meant."
CHOSEN = "It chooses entries of its step by their size or by an earlier step, which changes the gradient on purpose."
EXPLORES = "It adds noise to its own units, as a policy does, so its rule need be the gradient of nothing."


def doubts(evidence: Evidence, differing: list[Comparison], agreeing: list[Comparison]) -> Iterator[str]:
    sizes = {(each.step.kind, len(each.step.parameters)) for each in (*differing, *agreeing)}
    if len(sizes) > len(dict(sizes)):
        yield SPARSE
    if _are_outvoted(evidence, differing, agreeing):
        yield OUTVOTED
    witnesses = [each for each in differing if each.departing][:WITNESSES]
    signs: dict[str, Callable[[Comparison], bool]] = {
        PLAYERS: partial(_mixes_its_losses, evidence),
        CONSTRAINED: _is_constrained,
        CHOSEN: _chooses_its_entries,
        EXPLORES: _explores,
    }
    yield from (reason for reason, sign in signs.items() if witnesses and all(map(sign, witnesses)))


def _are_outvoted(evidence: Evidence, differing: list[Comparison], agreeing: list[Comparison]) -> bool:
    """Whether most steps with their lines and shapes follow one loss."""
    every = Counter(_lines_and_shapes(each.step) for each in evidence.steps)
    votes = Counter((_lines_and_shapes(each.step), each.loss.key) for each in agreeing)
    won = {kind for (kind, _), count in votes.items() if 2 * count > every[kind]}
    return won.issuperset(_lines_and_shapes(each.step) for each in differing)


def _lines_and_shapes(step: Step) -> object:
    return step.kind, frozenset(step.tape.nodes[index].shape for index in step.passes)


def _mixes_its_losses(evidence: Evidence, comparison: Comparison) -> bool:
    """Whether the program computes several losses, and each array follows a mix of its own."""
    losses: list[Comparison] = []
    for key in (key for key in comparison.replayed.losses if key[0] == OWN):
        for each in evidence.compared(key, [comparison.replayed]):
            is_new = all(likeness(each.gradient, other.gradient).error > ALIKE for other in losses)
            losses += [each] if each.is_finite and is_new and not _is_left_by_the_backward_pass(each) else []
    mixes = {group: _followed(losses, group, array.fed) for group, array in comparison.arrays.items()}
    followed = {each for group, mix in mixes.items() for each in mix if comparison.arrays[group].fed.size > len(losses)}
    # A single number follows any loss, so it must share its rate with another.
    departing = set(comparison.departing)
    for each in (each for each in losses if len(departing) > 1 and departing <= each.arrays.keys()):
        followed |= {each} if replace(each, arrays={group: each.arrays[group] for group in departing}).agrees else set()
    return all(mixes.values()) and len(followed) > 1


def _is_left_by_the_backward_pass(own: Comparison) -> bool:
    """As a product that is overwritten is, or a velocity. Nobody descends those."""
    besides = {*own.step.parameters, *(own.errors.nodes if own.errors else ())}
    return bool((own.forward & own.step.passes) - own.network - besides)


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


def _chooses_its_entries(comparison: Comparison) -> bool:
    """Whether a value in an array's rule decides something: by its sizes, or beside an earlier one, as in Rprop."""
    step, tape = comparison.step, comparison.tape
    terms = (term for each in comparison.replayed.arrays.values() for term in each.rule.formula.walk() if term.gateways)
    in_a_rule = {node for term in terms for node in tape.operand(term.ids).nodes} - comparison.forward
    deciding = {read for i in step.window if tape.nodes[i].name == DECIDED for read in tape.nodes[i].reads}
    of_a_rule = {i for i in deciding if tape.nodes[i].size > 1 and not in_a_rule.isdisjoint(tape.nodes[i].reads)}
    return any(tape.nodes[index].name == "absolute" for index in of_a_rule) or bool(state_read(comparison, of_a_rule))


def _explores(comparison: Comparison) -> bool:
    """Whether no array follows the loss, and the forward pass adds a fresh draw, perhaps scaled, to its units."""
    step, tape, noise = comparison.step, comparison.tape, set[int]()
    for index in () if comparison.aligned else step.window:
        node = tape.nodes[index]
        if node.name == RANDOM or (node.name == "multiply" and not noise.isdisjoint(node.reads)):
            noise.add(index)
    sums = (set(tape.nodes[index].reads) for index in comparison.network if tape.nodes[index].name in SUMS)
    return any(reads & noise and step.live & reads - noise - set(step.parameters) for reads in sums)
