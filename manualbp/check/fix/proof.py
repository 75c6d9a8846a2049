"""What an edited program must show, besides being `correct`. Nothing is fixed by training less, or something else."""

import ast
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from manualbp.check.compare.comparison import Comparison, compare
from manualbp.check.compare.groups import UNREAD
from manualbp.check.compare.questions.update import FROM_THE_START
from manualbp.check.compare.replay import SUMS, Broken, Replay
from manualbp.check.compare.replayed import replayed
from manualbp.check.compare.rules import Rule
from manualbp.check.compare.steps import trainings
from manualbp.check.compare.terms import Source as Origin
from manualbp.check.compare.terms import Term
from manualbp.check.compare.tolerances import ROUNDING, is_same, is_steady
from manualbp.check.compare.verdict import Verdict
from manualbp.check.fix.budget import Attempt
from manualbp.check.fix.edits import Edit, Source
from manualbp.check.fix.kinds import OF_THE_FORWARD_PASS
from manualbp.check.fix.suspects import label_of, step_to_mend
from manualbp.check.record.tape import RANDOM, Tape
from manualbp.mistakes.families.handling import GRADIENTS_NOT_RESET, WRONG_UPDATE


def follows_a_loss(tape: Tape, before: Verdict | None) -> bool:
    """Whether the first and the last step of each training do, up to the one that was wrong. That is quickly told."""
    replay, count = Replay(tape), before.training.number + 1 if before else None
    redrawn = [[step for step in training.steps if step.is_redrawn] for training in trainings(tape)[:count]]
    try:
        steps = [replayed(step, replay) for each in redrawn if len(each) > 1 for step in (each[0], each[-1])]
        return bool(steps) and all(
            not any(each.rule.fed.any() for each in step.arrays.values())
            or any(compare(step, loss).agrees for loss in step.losses.values())
            for step in steps
        )
    except Broken:
        return False


def trains_no_less(before: Verdict | None, after: list[Verdict], *, is_of_forward: bool) -> bool:
    """The same arrays are trained, by rules with no less state, with the same forward pass, targets and choices."""
    if before is None:
        return not any(each.choices for each in after)
    return any(
        _trained(before) <= _trained(each)
        and (_trained(before) < _trained(each) or not _leaves_an_array_out(before))
        and len(each.choices) <= len(before.choices)
        and (each.own_loss is not None or not _reports_a_loss(before))
        and _keeps_its_states(before, each)
        and (each.has_penalty or _decays(before) or not _decays(each))
        and (is_of_forward or _settled_loss(before) in ("", each.family) or each.steps[0].loss.is_own)
        and (is_of_forward or _keeps_the_forward_pass(before, each))
        and (is_of_forward or _has_the_same_targets(before, each) or _has_the_same_loss(before, each))
        for each in after
    )


def cancels_an_edit(edit: Edit, attempt: Attempt) -> bool:
    """Whether it divides by a name that an earlier edit has put in, or puts in one that such an edit divides by."""

    def brought(each: Edit) -> tuple[set[str], set[str]]:
        divisors = set(re.findall(r"/ \(*([A-Za-z_][\w.]*)", each.gist))
        return divisors, set(re.findall(r"[A-Za-z][\w.]*", each.gist)) - divisors

    below, above = brought(edit)
    return any(below & its_above or above & its_below for its_below, its_above in map(brought, attempt.edits))


def is_switched_off(edit: Edit, before: Verdict, after: list[Verdict]) -> bool:
    """Whether the line, or its branch, gave the updates something and no longer does. That mends no gradient."""
    source = Source(edit.label, before.steps[0].tape.sources.get(edit.label, ""))
    if edit.column >= 0 and any(isinstance(each, ast.If) for each in source.statements_on(edit.line)):
        return not before.steps[0].step.kind <= {line for each in after for s in each.steps for line in s.step.kind}
    now = [_counts(edit, step) for verdict in after for step in verdict.steps]
    return edit.column >= 0 and _counts(edit, before.steps[0]) is True and False in now and True not in now


def _sites_of(edit: Edit, tape: Tape) -> set[int]:
    """Those whose innermost line is the edit's."""
    return {i for i, site in enumerate(tape.sites) if site and (site[-1].label, site[-1].line) == edit.spot[:2]}


def _counts(edit: Edit, comparison: Comparison) -> bool | None:
    """Whether an update reads what the line computes, and no part of that is 0. None if it computes nothing."""
    step, tape, replay = comparison.step, comparison.tape, comparison.replay
    sites = _sites_of(edit, tape)
    span = range(step.start, step.updates[-1].node + 1)
    made = [index for index in span if tape.nodes[index].site in sites and tape.nodes[index].operands]
    if not made:
        return None
    feeding = tape.ancestors({update.node for update in step.updates}, step.window.start)
    results = (index for index in made if index in feeding and tape.nodes[index].site == tape.nodes[made[-1]].site)
    return any(replay.value(index).any() and replay.at(tape.nodes[index].operands[-1]).any() for index in results)


def rates(verdicts: list[Verdict]) -> list[list[float]]:
    """Of each training's steps, unless a norm scales them."""
    scaled = [any(step.norms(group) for step in each.steps for group in step.arrays) for each in verdicts]
    return [
        [step.rate for step in each.steps] for each, is_scaled in zip(verdicts, scaled, strict=True) if not is_scaled
    ]


def makes_the_same_arrays(crashed: Tape, after: Tape) -> bool:
    """A shape error is not mended by another network. An array may be turned round, and keeps its size."""
    old, new = ([node.size for node in tape.nodes if node.name == RANDOM] for tape in (crashed, after))
    return old == new[: len(old)]


def _keeps_the_forward_pass(before: Verdict, after: Verdict) -> bool:
    """It may now be read further by the backward pass, or less far, so any operation of the new run will do."""
    old, new = before.steps[0].tape, after.steps[0].tape
    sites = {old.nodes[index].site for each in before.steps for index in each.network}
    if _leaves_an_array_out(before) and (errors := before.steps[0].errors):  # its update passes for a part of it
        sites = {site for site in sites if site < old.nodes[errors.nodes[0]].site}
    return _code_at(old, sites) <= _code_at(new, range(len(new.sites)))


def _code_at(tape: Tape, sites: Iterable[int]) -> set[str]:
    """Each expression, and each call that leads to one, with what it hands on."""
    sources = {label: Source(label, text) for label, text in tape.texts.items()}
    frames = {(each.label, each.span) for site in sites for each in tape.sites[site] if each.label in sources}
    return {sources[label].between(*span) for label, span in frames if 0 < span[1] <= len(sources[label].lines)}


def _settled_loss(verdict: Verdict) -> str:
    """The standard loss that its last layer follows already. To turn that into another would cancel a slip below."""
    step = verdict.steps[0]
    is_followed = not step.agrees and max(step.arrays, key=lambda group: group.height, default=None) in step.aligned
    return verdict.family if is_followed and is_steady([each.rate for each in verdict.steps]) else ""


def _reports_a_loss(verdict: Verdict) -> bool:
    return verdict.own_loss is not None or any(fault.meant or fault.where == "cost" for fault in verdict.faults)


def _leaves_an_array_out(verdict: Verdict) -> bool:
    return any(fault.mistake == WRONG_UPDATE.id and not fault.groups for fault in verdict.faults)


def _trained(verdict: Verdict) -> Counter[bool]:
    """How many arrays of weights, and of biases. A slip may have made one grow, or have left a layer out."""
    groups = {replace(group, update=0) for each in verdict.steps for group in each.arrays}
    return Counter(group.is_bias for group in groups if group.reader != UNREAD.reader)


def _decays(verdict: Verdict) -> bool:
    """A stray term can be turned into a decay that nobody asked for."""
    return any(array.decay.any() for each in verdict.steps for array in each.arrays.values())


def _keeps_its_states(before: Verdict, after: Verdict) -> bool:
    old, new = _states(before), _states(after)
    return _never_clears(before) or (min(old) <= min(new) and _has_momentum(before) <= max(new))


def _states(verdict: Verdict) -> list[int]:
    """For each array's rule, how many have an effect on its step. An edit can cancel one: v += g - v."""
    rules = [each.rule for step in verdict.steps for each in step.replayed.arrays.values()]
    return [sum(_has_an_effect(rule, state) for state in rule.read(Origin.STATE)) for rule in rules] or [0]


def _has_an_effect(rule: Rule, state: Term) -> bool:
    return not is_same(rule.step(1, lambda term: np.ones(len(term.ids)) if term is state else None), rule.step(1))


def _has_momentum(verdict: Verdict) -> bool:
    """Whether something that an earlier step has left is added to this one's gradient."""
    step, nodes = verdict.steps[0].step, verdict.steps[0].tape.nodes
    sums = (nodes[index] for index in step.passes - verdict.steps[0].forward if nodes[index].name in SUMS)
    added = (
        each for node in sums if node.site not in step.tape.updates for each in node.operands if each.size == node.size
    )
    return any(read in step.moving - step.live - step.passes for each in added for read in each.nodes)


def _never_clears(verdict: Verdict) -> bool:
    """Such sums are no state to keep."""
    return any(fault.mistake == GRADIENTS_NOT_RESET.id for fault in verdict.faults)


def _has_the_same_loss(before: Verdict, after: Verdict) -> bool:
    """By its first value, where the weights are still the same."""
    firsts = []
    for verdict in (before, after):
        meant = step_to_mend(verdict).loss
        loss = meant.node if meant.is_own else verdict.own_loss
        if loss is None:
            return False
        nodes = verdict.steps[0].tape.nodes
        firsts.append(next(each.value for each in nodes if each.site == nodes[loss].site))
    old, new = firsts
    return old is not None and new is not None and old.shape == new.shape and is_same(new, old)


def keeps_the_data(edit: Edit, after: Verdict) -> bool:
    """An edit may slice or sum only what is computed from the weights. Dropping a feature mends no shape."""
    step, tape = after.steps[0].step, after.steps[0].tape
    sites = _sites_of(edit, tape)
    made = [index for index, node in enumerate(tape.nodes) if node.site in sites and index >= step.window.start]
    data = (each for index in made for each in tape.nodes[index].operands if step.is_data_array(each))
    is_whole = all(each.size >= tape.nodes[each.nodes[0]].size for each in data)
    is_summed = any(tape.nodes[index].name in ("sum", "mean") and index not in step.moving for index in made)
    return is_whole and not is_summed and not step.live.isdisjoint(made)


def _has_the_same_targets(before: Verdict, after: Verdict) -> bool:
    old, new = ([each.replayed.targets for each in verdict.steps] for verdict in (before, after))
    pairs = ((a.values, b.values) for a in old for b in new if a and b)
    if before.faults[0].in_shapes:  # each output met them all, of which only the first is kept
        return any(np.isin(a, b).all() for a, b in pairs)
    return any(np.array_equal(a, b) for a, b in pairs)


def is_progress(before: Verdict | None, after: Verdict, edit: Edit, *, mends_a_part: bool) -> bool:
    """Whether less is wrong, on the way to the same loss. No worse will do if it was seen to mend a part, or a name."""
    if any(fault.reason == FROM_THE_START for fault in after.faults):
        return False
    if before is None or after.training.number > before.training.number:
        return True
    is_the_same_aim = _has_the_same_targets(before, after) or _has_the_same_loss(before, after)
    if edit.kinds not in OF_THE_FORWARD_PASS and not (is_the_same_aim and _settled_loss(before) in ("", after.family)):
        return False
    old, new = amiss(before), amiss(after)
    if _leaves_an_array_out(before) and _leaves_an_array_out(after):
        return new < old or _trained(before) < _trained(after)
    were, are = ({fault.mistake for fault in verdict.faults} - {""} for verdict in (before, after))
    is_undone = edit.mistake in were - are or are < were
    was_here, is_here = (edit.spot[:2] in _first_lines(verdict) for verdict in (before, after))
    # Under Adam or RMSprop the screen sees only the order of a step's entries, which many an idle edit improves.
    is_linear = all(array.rule.is_linear for array in before.steps[0].replayed.arrays.values())
    is_nearer = (mends_a_part and is_linear) or (was_here and not is_here and were == are != set())
    return new < old or (new == old and (is_undone or is_nearer) and before.faults[0].where != "cost")


def _first_lines(verdict: Verdict) -> set[tuple[str, int]]:
    return {(label_of(place), place.line) for fault in verdict.faults for place in fault.places[:1]}


def amiss(verdict: Verdict) -> tuple[int, bool]:
    """An array counts once each for its size, its direction and its shape. Then comes the cost."""
    missing = [(each, group) for each in verdict.steps[:2] for group, miss in each.misses.items() if miss > ROUNDING]
    wrong = {(group, False) for _, group in missing}
    wrong |= {(group, True) for each, group in missing if not each.arrays[group].like.is_exact}
    return len(wrong) + sum(fault.in_shapes for fault in verdict.faults), any(
        fault.where == "cost" for fault in verdict.faults
    )
