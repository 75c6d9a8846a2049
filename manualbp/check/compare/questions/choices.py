"""Steps that follow none of the losses as they stand, and are right.

A loss may be printed in parts, and may hold another forward pass constant. And there are two choices that are no slips,
if each is written as a setting of its own: a rate for each layer, and a window that truncates backprop through time.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product, tee

import numpy as np

from manualbp.check.compare.comparison import Comparison, compare, compare_arrays
from manualbp.check.compare.fault import frames, place, places
from manualbp.check.compare.groups import Group
from manualbp.check.compare.ids import Sums
from manualbp.check.compare.losses import OWN, Loss
from manualbp.check.compare.questions.written import literals, settings
from manualbp.check.compare.terms import Source
from manualbp.check.compare.tolerances import ROUNDING, is_same, is_steady
from manualbp.check.record.tape import CONSTANT, Operand, Tape
from manualbp.check.report.place import Place

MAX_TIMES = 100  # of a sequence in which a window is looked for
Explained = tuple[list[Comparison], list[Place]]  # the steps, and a warning of the choice


def explain(steps: Iterator[Comparison], own: Iterator[list[Comparison]]) -> Explained | None:
    """`steps` are beside the likeliest loss, and `own` has each beside all its own numbers. Most fail at the first."""
    (for_rates, for_a_window), (for_a_sum, for_a_pass) = tee(steps), tee(own)
    return (
        _rates_of_their_own(for_rates) or _sum_of_its_numbers(for_a_sum) or _held(for_a_pass) or _window(for_a_window)
    )


def _held(steps: Iterator[list[Comparison]]) -> Explained | None:
    """As an advantage is, or an old policy, or a teacher's outputs."""
    found, warning = [], []
    for parts in filter(None, steps):
        tried = ((_holding(each, nodes), nodes) for each in parts for nodes in _passes_without_a_backward(each))
        step, nodes = next(((step, nodes) for step, nodes in tried if step.agrees), (None, set[int]()))
        if step is None:
            return None
        found.append(step)
        warning = [place(frames(step.tape, min(nodes))[-1], "A forward pass from here was taken to be held constant.")]
    return (found, warning) if found else None


def _passes_without_a_backward(comparison: Comparison) -> Iterator[set[int]]:
    """Where several passes start from the same weights: the nodes of each whose inner values nothing else reads."""
    step, tape, parameters = comparison.step, comparison.tape, set(comparison.step.parameters)
    live = sorted(index for index in step.live - parameters if index < step.updates[-1].node)
    starts = defaultdict(set)  # by site
    for index in comparison.forward - parameters:
        if step.live.intersection(tape.nodes[index].reads) <= parameters:
            starts[tape.nodes[index].site].add(index)
    read = {site: parameters & {r for each in nodes for r in tape.nodes[each].reads} for site, nodes in starts.items()}
    for site in (site for site in starts if any(read[site] & read[other] for other in starts if other != site)):
        others = tape.descendants(set().union(*(starts[other] for other in starts if other != site)), live)
        nodes = tape.descendants(starts[site], live) - others
        handed = {index: nodes.intersection(tape.nodes[index].reads) for index in others}
        results = {node for index in comparison.forward & others for node in handed[index]}
        if all(each <= results for each in handed.values()):
            yield nodes


def _holding(comparison: Comparison, nodes: set[int]) -> Comparison:
    adjoint = comparison.replay.sweep(comparison.loss.seeds, comparison.forward, stops=nodes)
    return replace(comparison, arrays=compare_arrays(comparison.replayed, adjoint, adjoint))


def _sum_of_its_numbers(steps: Iterator[list[Comparison]]) -> Explained | None:
    found = []
    for parts in filter(None, steps):
        gradients = np.transpose([each.gradient for each in parts])
        fed = np.concatenate([each.rule.fed for each in parts[0].replayed.arrays.values()])
        if len(parts) < 2 or len(fed) < 3 * len(parts) or not (np.isfinite(gradients).all() and np.isfinite(fed).all()):
            return None
        shares = np.linalg.lstsq(gradients, -fed)[0]
        seeds = [(at, share * v) for each, share in zip(parts, shares, strict=True) for at, v in each.loss.seeds]
        found.append(compare(parts[0].replayed, Loss((OWN, "sum"), seeds, parts[-1].loss.node)))
        if not found[-1].agrees:
            return None
    return (found, []) if found else None


def _rates_of_their_own(comparisons: Iterator[Comparison]) -> Explained | None:
    steps = []
    for each in comparisons:
        if any(array.like.error > ROUNDING or array.like.factor * each.rate <= 0 for array in each.arrays.values()):
            return None
        steps.append(each)
    first = max(steps, key=lambda each: len(each.arrays))
    usual = next(group for group, array in first.arrays.items() if array.like.factor == first.rate)
    for group in first.departing:
        both = (each.arrays for each in steps if group in each.arrays and usual in each.arrays)
        ratios = [each[group].like.factor / each[usual].like.factor for each in both]
        shared = _factors(first, group) & _factors(first, usual)  # one rate may happen to equal Adam's 1 − β
        mine, theirs = (_settings(first, each) | ({1.0} & _constants(first, each) - shared) for each in (group, usual))
        pairs = (pair for pair in product(mine, theirs) if not shared.issuperset(pair))
        if not (is_steady(ratios) or first.arrays[group].like.count > 1):
            return None
        if not any(b and is_same(a / b, first.arrays[group].like.factor / first.rate) for a, b in pairs):
            return None
    if not first.departing:
        return None
    update = first.replayed.arrays[first.departing[0]].updates[0]
    return steps, places(first.tape, update, "Its layers have different rates. That was taken for a choice.")


def _factors(comparison: Comparison, group: Group) -> set[float]:
    """The single numbers in an array's rule, and those that they were computed from."""
    tape = comparison.tape
    singles = (node for node in _numbers(comparison, group) if tape.nodes[node].size == 1)
    return {abs(comparison.replay.value(node).item()) for node in singles} | _constants(comparison, group)


def _constants(comparison: Comparison, group: Group) -> set[float]:
    return {abs(comparison.replay.at(each).item()) for each in _operands(comparison, group)}


def _operands(comparison: Comparison, group: Group) -> list[Operand]:
    """The single numbers that an array's rule or its line reads. In `rate * X.T @ d` the rule holds no rate."""
    step, tape, array = comparison.step, comparison.tape, comparison.replayed.arrays[group]
    in_the_rule = (each.ids for each in array.rule.read(Source.CONSTANT))
    line = frames(tape, array.updates[0])
    nodes = (index for index in tape.ancestors({array.updates[0]}, step.start) if frames(tape, index) == line)
    on_the_line = [each for index in nodes for each in tape.nodes[index].operands if each.size == 1]
    return [tape.operand(int(ids[0])) for ids in in_the_rule if not np.ptp(ids)] + [*filter(step.is_data, on_the_line)]


def _numbers(comparison: Comparison, group: Group) -> set[int]:
    return comparison.tape.ancestors({each.nodes[0] for each in _operands(comparison, group)})


def _settings(comparison: Comparison, group: Group) -> set[float]:
    """The factors that are written out, or are given a name and made of nothing else. A count of examples is none."""
    tape, replay = comparison.tape, comparison.replay
    written = literals(tape)
    counts = {length for node in comparison.forward for length in tape.nodes[node].shape if length > 1}
    line = " ".join(frame.code for frame in frames(tape, comparison.replayed.arrays[group].updates[0])[:1])
    found = set(map(float, re.findall(r"[-+]=? *(\d+\.?\d*|\.\d+) *\*", line)))  # as in W -= 2 * dW
    found |= {value for value in _constants(comparison, group) & written if not value.is_integer()}
    for index in _numbers(comparison, group):
        node = tape.nodes[index]
        if node.size != 1 or not (value := abs(replay.value(index).item())):
            continue
        made_of = {abs(replay.value(each)[0]) for each in tape.ancestors({index}) if not tape.nodes[each].operands}
        if node.name == CONSTANT:
            is_setting = value in written and not value.is_integer()
        else:
            is_setting = made_of <= written - counts and _has_a_line_of_its_own(tape, index, comparison.step.kind)
        found |= {value} if is_setting else set()
    return found


def _has_a_line_of_its_own(tape: Tape, node: int, training: frozenset[tuple[str, int]]) -> bool:
    return all((frame.label, frame.line) not in training for frame in frames(tape, node)[:1])


def _window(steps: Iterator[Comparison]) -> Explained | None:
    """Each error is sent back through so many times, and no further. A window of 3 may mean 3 or 4."""
    first = next(steps)
    written = settings(first.tape)
    for site, times in _recurrences(first).items():
        for length in (each for each in range(1, len(times)) if each in written or each - 1 in written):
            if _truncated(first, times, length).agrees:
                found = [_truncated(each, _recurrences(each).get(site, []), length) for each in (first, *steps)]
                message = f"Errors go back through {length} steps of time only. That was taken for a choice."
                return (found, places(first.tape, times[0], message)) if all(each.agrees for each in found) else None
    return None


def _recurrences(comparison: Comparison) -> dict[int, list[int]]:
    """By site, the states of a recurrent network: each is read together with weights, and leads to the next."""
    tape, parameters, by_site = comparison.tape, set(comparison.step.parameters), defaultdict(list)
    for index in sorted(comparison.forward - parameters):
        by_site[tape.nodes[index].site].append(index)
    return {
        site: nodes
        for site, nodes in by_site.items()
        if 2 < len(nodes) <= MAX_TIMES
        and any(
            nodes[1] in tape.nodes[each].reads and not parameters.isdisjoint(tape.nodes[each].reads)
            for each in tape.ancestors({nodes[2]}, since=nodes[1])
        )
    }


def _truncated(comparison: Comparison, times: list[int], length: int) -> Comparison:
    tape, replay, forward = comparison.tape, comparison.replay, comparison.forward
    total = Sums(tape)
    # What each state gets from the loss directly, and not through later states.
    direct = replay.sweep(comparison.loss.seeds, forward, stops=set(times))
    parts = [direct]
    for time, state in enumerate(times):
        oldest = times[time - length] if time >= length else -1
        stops = {each for each in tape.descendants(set(times[:1]), sorted(forward)) if each <= oldest}
        parts.append(replay.sweep([(tape.whole(state), direct.of(state))], forward, stops))
    for part, node in product(parts, comparison.step.parameters):
        total.of(node)[:] += part.of(node)
    return replace(comparison, arrays=compare_arrays(comparison.replayed, total, total))
