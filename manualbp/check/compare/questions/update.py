"""Question 2: does the rule turn the gradient into a sound step? It is probed with gradients of our choosing."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import Answer, Fault, Obstacle, frames, places, variable
from manualbp.check.compare.groups import Group
from manualbp.check.compare.questions.other_rules import STRAY_TERM, remembering_factor
from manualbp.check.compare.questions.unstepped import first_value
from manualbp.check.compare.replay import CLIPS, Replay
from manualbp.check.compare.rules import HUGE, TINY, Reading, Rule
from manualbp.check.compare.states import States
from manualbp.check.compare.steps import Training
from manualbp.check.compare.terms import Source, Term
from manualbp.check.compare.tolerances import PLAINLY, ROUNDING, is_same, likeness
from manualbp.check.record.tape import DECIDED, REDRAWN

PROBED_STEPS = 2  # of each kind, and then its last
HISTORIES = (1, 2)  # steps that lie behind a probed one
LEAP = 10  # a first step that is so many times the second was divided by a bare ε
UNSOUND = "Its gradient is right, and its update does not turn that into a sound step."
FROM_THE_START = "Its first step is always infinite, or NaN."
NOT_FINITE = "From here the step of {} is NaN or infinite, for a finite gradient."
NOT_OPPOSITE = "From here the opposite gradient does not give {} the opposite step."

Probe = Callable[[float], Array]  # the step for a multiple of the gradient


def in_the_update(agreeing: list[Comparison]) -> Iterator[Answer]:
    """Under a line search or conjugate gradients, only the gradient that is fed is judged."""
    for each in agreeing:
        states = (
            _node(each, term) for array in each.replayed.arrays.values() for term in array.rule.read(Source.STATE)
        )
        if old := next((node for node in states if each.tape.nodes[node].site in each.tape.updates), None):
            yield Obstacle("Its update reads the weights of an earlier step, and so cannot be told from decay.", old)
            return
    yield from _scaled_by_anothers_state(agreeing[-1])
    yield from _spoilt_by_a_state(agreeing[-1])
    steps = sorted((each for each in agreeing if remembering_factor(each) is None), key=lambda each: each.step.end)
    for number, now in enumerate(steps):
        is_last = all(each.step.kind != now.step.kind for each in steps[number + 1 :])
        if is_last or sum(each.step.kind == now.step.kind for each in steps[:number]) < PROBED_STEPS:
            yield from (answer for group in now.arrays for answer in _in_one_step(now, group))
    pairs = [(a, b) for a, b in pairwise(steps) if not a.step.results.isdisjoint(b.step.parameters)]
    for group in dict.fromkeys(group for each in steps for group in each.arrays):
        with_state = [(a, b) for a, b in pairs if group in a.arrays and group in b.arrays and _has_state(b, group)]
        for before, now in dict.fromkeys([*with_state[:PROBED_STEPS], *with_state[-1:]]):
            yield from _in_the_states(before, now, group)


def in_the_first_step(training: Training, later: Comparison) -> Iterator[Fault]:
    """It is on the program's own weights. But what is 0 there and not by chance, as `epoch` or a bias is, always is."""
    tape, replay, updates = later.tape, later.replayed.recorded, {update.node for update in training.steps[0].updates}
    if all(np.isfinite(replay.value(update)).all() for update in updates):
        return
    sites = {tape.nodes[index].site for index in later.step.passes - later.forward}
    for index in sorted(tape.ancestors(updates, since=training.span.start)):
        node = tape.nodes[index]
        is_by_a_setting = node.name == "divide" and tape.by_chance.isdisjoint(node.operands[1].nodes)
        if is_by_a_setting and node.site in sites and not replay.at(node.operands[1]).any():
            yield Fault("", places(tape, index, "In the first step this divides by 0."), reason=FROM_THE_START)
            return


def _scaled_by_anothers_state(comparison: Comparison) -> Iterator[Answer]:
    """The velocity of an array with one entry would pass for a factor that all share."""
    rules = {group: each.rule for group, each in comparison.replayed.arrays.items() if group in comparison.arrays}
    states = {_node(comparison, term) for rule in rules.values() for term in rule.read(Source.STATE)}
    for group, rule in rules.items():
        for factor in (each for each in rule.read(Source.SHARED) if _node(comparison, each) in states):
            reading = next(each for each in rule.formula.walk() if factor in each.terms)
            yield _unsound(comparison, group, reading, "This scales the step of {} by the state of another array.")


def _spoilt_by_a_state(comparison: Comparison) -> Iterator[Obstacle]:
    """The probes start from states of their own, and would not see it."""
    for array in comparison.replayed.arrays.values():
        states = (comparison.tape.operand(each.ids) for each in array.rule.read(Source.STATE))
        spoilt = {node for each in states if np.isnan(comparison.replay.at(each)).any() for node in each.nodes}
        if spoilt and not _is_our_nan(comparison, spoilt):
            yield Obstacle("Its update reads a state that earlier steps have made NaN.", array.updates[0])


def _is_our_nan(comparison: Comparison, spoilt: set[int]) -> bool:
    """An average of squares that was at first taken for weights has been redrawn, and may have no root."""
    tape, replay = comparison.tape, comparison.replayed.recorded
    first = next((node for node in sorted(tape.ancestors(spoilt)) if np.isnan(replay.value(node)).any()), None)
    behind = [] if first is None else [tape.nodes[node] for node in tape.ancestors({first})]
    return any(node.name == REDRAWN and node.site not in tape.updates for node in behind)


def _has_state(comparison: Comparison, group: Group) -> bool:
    return Source.STATE in comparison.replayed.arrays[group].rule.formula.sources


def _flaw(step: Probe) -> tuple[str, float] | None:
    """What is unsound about these steps, and the multiple of the gradient at which that shows."""
    if not np.isfinite([step(1), step(-1)]).all():
        return NOT_FINITE, 1
    if not is_same(-step(-1), step(1), PLAINLY):
        return NOT_OPPOSITE, 1
    for scale in (TINY, HUGE):
        once, twice = (step(s) - step(-s) for s in (scale, 2 * scale))
        if not (is_same(twice, once, PLAINLY) or is_same(twice, 2 * once, PLAINLY)):
            growth = f"{likeness(twice, once).factor:.3g}"
            return f"Twice the gradient gives {{}} {growth} times the step. A sound rule gives 1 or 2.", scale
    return None


def _in_one_step(comparison: Comparison, group: Group) -> Iterator[Answer]:
    """From a state of 0."""
    rule = comparison.replayed.arrays[group].rule
    fed, telling = rule.fed, _telling(rule.fed)

    def step(scale: float, term: Term | None = None) -> Array:
        values = rule.step(scale, _with_norms(comparison, group, scale), term)
        return values[telling] if len(values) == len(telling) else values

    def birth(is_bad: Callable[[Term], bool]) -> Term:
        """The innermost term of which that holds."""
        return next((term for term in reversed(rule.above) if term.gateways and is_bad(term)), rule.formula)

    message, scale = _flaw(step) or ("", 1)
    if message == NOT_FINITE and rule.read(Source.STATE) and not _starts_at_zero(comparison, rule):
        return  # so this state is one that it never has
    if message == NOT_FINITE:
        term = birth(lambda term: not np.isfinite([step(1, term), step(-1, term)]).all())
        yield _unsound(comparison, group, _odd_state(rule, 1, under=term) or term, message)
    elif message == NOT_OPPOSITE or not (step(1) * fed[telling] > 0).all():
        term = birth(
            lambda term: term in rule.formula.gateways and not is_same(-step(-1, term), step(1, term), PLAINLY)
        )
        yield _unsound(comparison, group, term, NOT_OPPOSITE)
    elif message and (length := _sized_by_the_loss(comparison, group)) is not None:
        yield Obstacle("It sets the length of its step by its loss, which cannot be probed.", length)
    elif message:
        yield _unsound(comparison, group, _odd_state(rule, scale) or rule.formula, message)
    elif np.isnan(rule.step(0)).all() and _starts_at_zero(comparison, rule):
        term = birth(lambda term: bool(np.isnan(rule.step(0, term=term)).all()))
        if (fed == 0).any():
            yield _unsound(comparison, group, term, "This is 0 / 0 where the gradient of {} is 0. It needs an ε.")
        else:  # Adamax was published without one
            yield Obstacle("This would be 0 / 0 if a first gradient were 0. Give it an ε.", _node(comparison, term))


def _sized_by_the_loss(comparison: Comparison, group: Group) -> int | None:
    """A norm in the rule that is made of the errors too, and not only by way of the gradients, as Polyak's is."""
    tape, errors = comparison.tape, comparison.errors
    gradients = {node for each in comparison.replayed.arrays for node in comparison.gradient_nodes(each)}
    besides = tape.descendants(set(errors.nodes), sorted(comparison.step.passes - gradients)) if errors else set()
    return next((node for term in comparison.norms(group) if (node := _node(comparison, term)) in besides), None)


def _starts_at_zero(comparison: Comparison, rule: Rule) -> bool:
    """Whether it has a state, and that does. One that starts above 0 keeps a division safe."""
    firsts = [first_value(comparison.tape, _node(comparison, term)) for term in rule.read(Source.STATE)]
    return bool(firsts) and not any(comparison.replay.value(each).any() for each in firsts)


def _telling(values: Array) -> Array:
    return np.asarray(np.abs(values) > ROUNDING * np.abs(values).max())


def _odd_state(rule: Rule, scale: float, under: Term | None = None) -> Term | None:
    """Of a rule that divides by the root of an average, that average, if it is not one of squares."""
    elsewhere = {*rule.above} - {*under.walk()} if under else set()
    for term in reversed([each for each in (under or rule.formula).walk() if each in rule.above and each.gateways]):
        is_an_average = any(Source.STATE in each.sources and not each.gateways for each in term.terms)
        once, twice, opposite = (rule.step(each, term=term) for each in (1, 2, -1))
        is_of_squares = is_same(twice, 4 * once) and is_same(opposite, np.abs(once))
        is_elsewhere_too = any(term in each.terms for each in elsewhere)  # as Adam's m
        if is_an_average and not (is_of_squares or is_elsewhere_too) and (under or rule.slope(term, scale) is None):
            return term
    return None


def _with_norms(comparison: Comparison, group: Group, scale: float) -> Reading:
    """The norms that the rule divides by, if every array's gradient were `scale` times as large."""
    tape, norms = comparison.tape, comparison.norms(group)
    nodes = {node for each in comparison.replayed.arrays if norms for node in comparison.gradient_nodes(each)}
    after = tape.descendants(nodes, sorted(comparison.step.passes)) if nodes else set()
    replay = Replay(tape, after, {node: scale * comparison.replay.value(node) for node in nodes})
    values = {term: replay.at(tape.operand(term.ids)) for term in norms}
    return values.get


def _in_the_states(before: Comparison, now: Comparison, group: Group) -> Iterator[Answer]:
    """The state that the first step leaves goes into the second."""
    earlier, rule = before.replayed.arrays[group].rule, now.replayed.arrays[group].rule
    states = States.between(before.replayed.arrays[group], now.replayed.arrays[group])
    own = {term.ids.tobytes() for term in earlier.formula.walk()}
    for term, state in states.rules.items() if states.is_aligned else ():
        is_of_its_own = all(each.ids.tobytes() in own for each in state.read(Source.PASSES))
        if len(term.ids) == len(rule.weights) and not (is_of_its_own or likeness(state.fed, earlier.fed).is_exact):
            reading = next(each for each in rule.formula.walk() if term in each.terms)
            yield _unsound(now, group, reading, "This steps {} by a state that is not made of its own gradients.")
            return
        if state.formula.terms and Source.WEIGHTS in state.formula.sources and not state.input:
            reason = "Its update keeps a state that is made of the weights, and of no gradient."
            yield Obstacle(reason, _node(now, term))

    if states.can_be_repeated:
        yield from _in_a_row(now, group, states, _telling(earlier.fed) & _telling(rule.fed))


def _in_a_row(now: Comparison, group: Group, states: States, telling: Array) -> Iterator[Answer]:
    """With a few steps of the same gradient behind it."""
    rule = now.replayed.arrays[group].rule

    def step(without: Term | None, count: int, scale: float) -> Array:
        history = states.after([scale] * count)
        values = rule.step(scale, lambda term: np.zeros(len(term.ids)) if term is without else history(term))
        return np.asarray(values[telling])

    def left(term: Term, scale: float) -> Array:
        return rule.step(0, states.after([scale]), term)

    def flaw(without: Term | None) -> tuple[str, float] | None:
        return next(filter(None, (_flaw(partial(step, without, count)) for count in HISTORIES)), None)

    of_states = [each for each in rule.formula.walk() if Source.STATE in each.sources and not each.gateways]
    if found := flaw(None):
        at_fault = (each for each in sorted(of_states, key=lambda each: not each.terms) if not flaw(each))
        yield _unsound(now, group, next(at_fault, rule.formula), found[0])
        return
    is_normalised = is_same(step(None, 1, 2 * HUGE), step(None, 1, HUGE), PLAINLY)
    is_a_leap = np.abs(step(None, 0, 1)).max(initial=0) > LEAP * np.abs(step(None, 1, 1)).max(initial=0)
    if is_normalised and rule.is_linear and is_a_leap and _starts_at_zero(now, rule):
        of_squares = (e for e in reversed(of_states) if is_same(left(e, 1), left(e, -1)))
        late = next((each for each in of_squares if each.terms), rule.formula)
        yield _unsound(now, group, late, "This reads an average that lacks this step's gradient, and at first is 0.")
    for term in states.rules:
        yield from _in_the_pull(now, group, states, term)


def _in_the_pull(now: Comparison, group: Group, states: States, term: Term) -> Iterator[Answer]:
    """What is left of one gradient in a state, step after step. A sum of squares only damps, so it may keep all."""
    first, second, third = (states.value(term, [1, *[0] * n]) - states.value(term, [0] * (n + 1)) for n in range(3))
    kept, again = (each[_telling(first)] for each in (second / first, third / second))
    if not kept.size or not is_same(again, kept, PLAINLY):
        return  # it is gone, or another state feeds it
    if is_same(kept, 1) and is_same(states.value(term, [-TINY]), -states.value(term, [TINY])):
        found = places(now.tape, _node(now, term), "This adds to a sum that still holds the last step's gradient.")
        yield Fault(
            "gradients-not-reset", found, frozenset(now.arrays), "Its steps hold the gradients of earlier ones."
        )
    elif np.abs(kept).max() > 1 + PLAINLY:
        yield _unsound(now, group, term, "Here an old gradient's pull on {} grows, where it should die away.")
    elif Source.WEIGHTS in states.rules[term].formula.sources and not is_same(kept, kept[0], PLAINLY):
        yield _unsound(now, group, term, "Here the weights themselves scale what {} keeps of its old gradients.")


def _node(comparison: Comparison, term: Term) -> int:
    return comparison.tape.owner(int(term.ids[0]))


def _unsound(comparison: Comparison, group: Group, term: Term, message: str) -> Answer:
    tape, array = comparison.tape, comparison.replayed.arrays[group]
    in_the_rule = {_node(comparison, each) for each in array.rule.formula.walk() if each.gateways} - comparison.forward
    for mark in comparison.step.marks(DECIDED):
        if not in_the_rule.isdisjoint(tape.nodes[mark].reads):
            return Obstacle("Its update branches on the gradient's values, so it cannot be probed with others.", mark)
    for each in array.rule.formula.walk() if message == NOT_OPPOSITE else ():
        if each.operation in CLIPS and Source.WEIGHTS in each.sources:
            return Obstacle("It bounds the weights within its update, which cannot be probed.", _node(comparison, each))
    on_top = np.nan_to_num(array.rule.step(0))
    is_of_one_sign = len(on_top) > 1 and not np.ptp(np.sign(array.rule.weights))  # then an L1 penalty looks constant
    may_be_a_penalty = np.ptp(on_top) or (on_top.any() and (is_of_one_sign or comparison.arrays[group].penalty.any()))
    if message == NOT_OPPOSITE and may_be_a_penalty:  # or it is a slip
        return Obstacle(STRAY_TERM, _node(comparison, term))
    name = variable(frames(tape, array.updates[0]), "the weights")
    found = places(tape, _node(comparison, term), message.replace("{}", name))
    return Fault("", found + places(tape, array.updates[0], f"This steps {name}."), frozenset([group]), UNSOUND)
