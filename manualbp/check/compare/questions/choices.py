"""Steps that follow none of the losses as they stand, and are right.

A loss may be printed in parts. And there are two choices that are no slips, if each is written as a setting of its own:
a rate for each layer, and a window that truncates backprop through time.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np

from manualbp.check.compare.comparison import Comparison, compare, compare_arrays
from manualbp.check.compare.fault import frames, places
from manualbp.check.compare.groups import Group
from manualbp.check.compare.ids import Sums
from manualbp.check.compare.losses import OWN, Loss
from manualbp.check.compare.questions.written import literals
from manualbp.check.compare.terms import Source
from manualbp.check.compare.tolerances import ROUNDING, is_same, is_steady
from manualbp.check.record.tape import CONSTANT, Tape
from manualbp.check.report.place import Place

MAX_TIMES = 100  # of a sequence in which a window is looked for
Explained = tuple[list[Comparison], list[Place]]  # the steps, and a warning of the choice


def explain(tried: list[list[Comparison]]) -> Explained | None:
    """`tried` holds the steps beside each loss, the likeliest first."""
    return _rates_of_their_own(tried[0]) or _sum_of_its_numbers(tried) or _window(tried[0])


def _sum_of_its_numbers(tried: list[list[Comparison]]) -> Explained | None:
    own = [each for steps in tried for each in steps if each.loss.is_own and each.is_finite]
    found = []
    for step in dict.fromkeys(each.step for each in own):
        parts = [each for each in own if each.step is step]
        arrays = parts[0].replayed.arrays.values()
        gradients = [np.concatenate([each.adjoint.at(array.weights) for array in arrays]) for each in parts]
        shares = np.linalg.lstsq(np.transpose(gradients), -np.concatenate([each.rule.fed for each in arrays]))[0]
        seeds = [(at, share * v) for each, share in zip(parts, shares, strict=True) for at, v in each.loss.seeds]
        found.append(compare(parts[0].replayed, Loss((OWN, "sum"), seeds, parts[-1].loss.node)))
        if len(parts) < 2 or len(gradients[0]) < 3 * len(parts) or not found[-1].agrees:
            return None
    return (found, []) if found else None


def _rates_of_their_own(steps: list[Comparison]) -> Explained | None:
    if any(
        array.like.error > ROUNDING or array.like.factor * each.rate <= 0
        for each in steps
        for array in each.arrays.values()
    ):
        return None
    first = max(steps, key=lambda each: len(each.arrays))
    usual = next(group for group, array in first.arrays.items() if array.like.factor == first.rate)
    for group in first.departing:
        ratios = [each.arrays[group].like.factor / each.rate_for(group) for each in steps if group in each.arrays]
        mine, theirs = _settings(first, group), _settings(first, usual)
        pairs = product(mine - _factors(first, usual), theirs - _factors(first, group))
        if not (is_steady(ratios) or first.arrays[group].like.count > 1):
            return None
        if not any(is_same(a / b, first.arrays[group].like.factor / first.rate) for a, b in pairs):
            return None
    if not first.departing:
        return None
    update = first.replayed.arrays[first.departing[0]].updates[0]
    return steps, places(first.tape, update, "Its layers have different rates. That was taken for a choice.")


def _factors(comparison: Comparison, group: Group) -> set[float]:
    """The single numbers in an array's rule, and those that they were computed from."""
    tape = comparison.tape
    return {
        abs(comparison.replay.value(node).item()) for node in _numbers(comparison, group) if tape.nodes[node].size == 1
    }


def _numbers(comparison: Comparison, group: Group) -> set[int]:
    constants = comparison.replayed.arrays[group].rule.read(Source.CONSTANT)
    nodes = {comparison.tape.owner(int(each.ids[0])) for each in constants if (each.ids == each.ids[0]).all()}
    return comparison.tape.ancestors(nodes)


def _settings(comparison: Comparison, group: Group) -> set[float]:
    """The factors that are written out, or are given a name and made of nothing else. A count of examples is none."""
    tape, replay = comparison.tape, comparison.replay
    written = literals(tape)
    counts = {length for node in comparison.forward for length in tape.nodes[node].shape if length > 1}
    found = set()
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


def _window(steps: list[Comparison]) -> Explained | None:
    """Each error is sent back through so many times, and no further."""
    first = steps[0]
    for site, times in _recurrences(first).items():
        for length in sorted(each for each in range(1, len(times)) if {each, each - 1} - {0, 1} & literals(first.tape)):
            found = []
            for each in steps:
                found.append(_truncated(each, _recurrences(each).get(site, []), length))
                if not found[-1].agrees:
                    break
            else:
                message = f"Errors go back through {length} steps of time only. That was taken for a choice."
                return found, places(first.tape, times[0], message)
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
