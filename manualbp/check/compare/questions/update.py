"""Question 2: does the rule turn the gradient into a sound step? It is probed with gradients of our choosing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import Answer, Fault, Obstacle, frames, places, variable
from manualbp.check.compare.groups import Group
from manualbp.check.compare.ids import by_owner
from manualbp.check.compare.questions.other_rules import remembering_factor
from manualbp.check.compare.replay import Replay
from manualbp.check.compare.rules import HUGE, TINY, Reading, Rule
from manualbp.check.compare.terms import Source, Term
from manualbp.check.compare.tolerances import PLAINLY, ROUNDING, is_same, likeness
from manualbp.check.record.tape import DECIDED

PROBED_STEPS = 2  # of each kind, and then its last
UNSOUND = "Its gradient is right, and its update does not turn that into a sound step."


def in_the_update(agreeing: list[Comparison]) -> Iterator[Answer]:
    """Under a line search or conjugate gradients, only the gradient that is fed is judged."""
    steps = sorted((each for each in agreeing if remembering_factor(each) is None), key=lambda each: each.step.end)
    for number, now in enumerate(steps):
        is_last = all(each.step.kind != now.step.kind for each in steps[number + 1 :])
        if is_last or sum(each.step.kind == now.step.kind for each in steps[:number]) < PROBED_STEPS:
            yield from (answer for group in now.arrays for answer in _in_one_step(now, group))
    pairs = [(a, b) for a, b in pairwise(steps) if not a.step.results.isdisjoint(b.step.parameters)]
    for group in dict.fromkeys(group for each in steps for group in each.arrays):
        with_state = [(a, b) for a, b in pairs if group in a.arrays and group in b.arrays and _states(b, group)]
        for before, now in with_state[:PROBED_STEPS]:
            yield from _in_two_steps(before, now, group)


def _states(comparison: Comparison, group: Group) -> list[Term]:
    return comparison.replayed.arrays[group].rule.read(Source.STATE)


@np.errstate(all="ignore")
def _in_one_step(comparison: Comparison, group: Group) -> Iterator[Answer]:
    rule, fed = comparison.replayed.arrays[group].rule, comparison.arrays[group].fed
    telling = np.abs(fed) > ROUNDING * np.abs(fed).max()

    def step(scale: float, term: Term | None = None) -> Array:
        values = rule.step(scale, _with_norms(comparison, group, scale), term)
        return values[telling] if len(values) == len(telling) else values

    def birth(is_bad: object) -> Term:
        """The innermost term of which that holds."""
        return next((term for term in reversed(rule.above) if term.gateways and is_bad(term)), rule.formula)  # type: ignore[operator]

    if not np.isfinite([step(1), step(-1)]).all():
        term = birth(lambda term: not np.isfinite([step(1, term), step(-1, term)]).all())
        term = _odd_state(rule, 1, under=term) or term
        yield _unsound(comparison, group, term, "From here the step of {} is NaN or infinite, for a finite gradient.")
    elif not is_same(-step(-1), step(1), PLAINLY) or not (step(1) * fed[telling] > 0).all():
        term = birth(
            lambda term: term in rule.formula.gateways and not is_same(-step(-1, term), step(1, term), PLAINLY)
        )
        yield _unsound(comparison, group, term, "From here the opposite gradient does not give {} the opposite step.")
    else:
        for scale in (TINY, HUGE):
            once, twice = (step(s) - step(-s) for s in (scale, 2 * scale))
            if not (is_same(twice, once, PLAINLY) or is_same(twice, 2 * once, PLAINLY)):
                growth = f"{likeness(twice, once).factor:.3g}"
                message = f"Twice the gradient gives {{}} {growth} times the step. A sound rule gives 1 or 2."
                yield _unsound(comparison, group, _odd_state(rule, scale) or rule.formula, message)
                return


def _odd_state(rule: Rule, scale: float, under: Term | None = None) -> Term | None:
    """Of a rule that divides by the root of an average, that average, if it is not one of squares."""
    for term in reversed([each for each in (under or rule.formula).walk() if each in rule.above and each.gateways]):
        is_an_average = any(Source.STATE in each.sources and not each.gateways for each in term.terms)
        once, twice, opposite = (rule.step(each, term=term) for each in (1, 2, -1))
        is_of_squares = is_same(twice, 4 * once) and is_same(opposite, np.abs(once))
        if is_an_average and not is_of_squares and (under or rule.slope(term, scale) is None):
            return term
    return None


def _with_norms(comparison: Comparison, group: Group, scale: float) -> Reading:
    """The norms that the rule divides by, if every array's gradient were `scale` times as large."""
    tape, norms = comparison.tape, comparison.norms(group)
    inputs = [each.rule.input for each in comparison.replayed.arrays.values() if norms and each.rule.input]
    nodes = {node for term in inputs for node in tape.operand(term.ids).nodes}
    after = tape.descendants(nodes, sorted(comparison.step.passes)) if nodes else set()
    replay = Replay(tape, after, {node: scale * comparison.replay.value(node) for node in nodes})
    values = {term: replay.at(tape.operand(term.ids)) for term in norms}
    return values.get


@np.errstate(all="ignore")
def _in_two_steps(before: Comparison, now: Comparison, group: Group) -> Iterator[Answer]:
    """The state that the first step leaves, from a state of 0, goes into the second."""
    earlier, rule = before.replayed.arrays[group], now.replayed.arrays[group].rule
    is_aligned = _entries(before, group) == _entries(now, group)  # an embedding is read at other rows in each step
    reader = earlier.reader if is_aligned else replace(earlier.reader, weights=rule.weights, _known={})
    left = {term: Rule(reader.term(term.ids, term.entries), term.ids) for term in _states(now, group)}
    own = {term.ids.tobytes() for term in earlier.rule.formula.walk()}
    for term, state in left.items() if is_aligned else ():
        reads = {each.ids.tobytes() for each in state.read(Source.PASSES)}
        if (
            len(term.ids) == len(rule.weights)
            and not reads <= own
            and not likeness(state.fed, earlier.rule.fed).is_exact
        ):
            reading = next(each for each in rule.formula.walk() if term in each.terms)
            yield _unsound(now, group, reading, "This steps {} by a state that is not made of its own gradients.")
            return
        if state.formula.terms and Source.WEIGHTS in state.formula.sources and not state.input:
            yield Obstacle(
                "Its update keeps a state that is made of the weights, and of no gradient.", _node(now, term)
            )

    def after(scale: float) -> Reading:
        return lambda term: left[term].step(scale) if term in left else None

    telling = (earlier.rule.fed != 0 if is_aligned else True) & (rule.fed != 0)
    if not np.isfinite(rule.step(TINY, after(1))[telling]).all():
        yield _unsound(now, group, _odd_state(rule, 1) or rule.formula, "From here the step of {} becomes NaN.")
    for term, state in left.items():
        site = now.tape.nodes[now.tape.owner(int(term.ids[0]))].site
        heirs = (each for each in rule.formula.walk() if each.terms and term in set(each.walk()))
        heir = next((each for each in heirs if now.tape.nodes[now.tape.owner(int(each.ids[0]))].site == site), None)
        if heir is None or len(heir.ids) != len(term.ids):
            continue
        pull, old = rule.step(0, after(1), heir) - rule.step(0, after(-1), heir), state.step(1) - state.step(-1)
        kept = likeness(pull, old)
        if kept.is_exact and is_same(kept.factor, 1):
            found = places(now.tape, _node(now, heir), "This adds to a sum that still holds the last step's gradient.")
            yield Fault(
                "gradients-not-reset", found, frozenset(now.arrays), "Its steps hold the gradients of earlier ones."
            )
        elif kept.is_exact and abs(kept.factor) > 1:
            yield _unsound(now, group, heir, "Here an old gradient's pull on {} grows, where it should die away.")


def _entries(comparison: Comparison, group: Group) -> list[list[int]]:
    ids = comparison.replayed.arrays[group].weights.ids.ravel()
    return [np.ravel(entries).tolist() for _, _, entries in by_owner(comparison.tape, ids)]


def _node(comparison: Comparison, term: Term) -> int:
    return comparison.tape.owner(int(term.ids[0]))


def _unsound(comparison: Comparison, group: Group, term: Term, message: str) -> Answer:
    tape, array = comparison.tape, comparison.replayed.arrays[group]
    in_the_rule = {_node(comparison, each) for each in array.rule.formula.walk() if each.gateways} - comparison.forward
    for mark in comparison.step.marks(DECIDED):
        if not in_the_rule.isdisjoint(tape.nodes[mark].reads):
            return Obstacle("Its update branches on the gradient's values, so it cannot be probed with others.", mark)
    name = variable(frames(tape, array.updates[0]), "the weights")
    found = places(tape, _node(comparison, term), message.replace("{}", name))
    return Fault("", found + places(tape, array.updates[0], f"This steps {name}."), frozenset([group]), UNSOUND)
