"""The scripts to try on code that has none: its own training entries first, and then functions that give a gradient."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from manualbp.check.scripts.script import Script
from manualbp.check.source.code import Code, facts
from manualbp.check.standard.arguments import Inputs, called, values_for
from manualbp.check.standard.candidates import forward_calls, global_slots
from manualbp.check.standard.conventions import LAYER_SIZES
from manualbp.check.standard.forms import Examples, Form, Weights
from manualbp.check.standard.plans import Call, Plan
from manualbp.check.standard.results import leaves
from manualbp.check.standard.roles import FROM_FORWARD, HOLD_WEIGHTS, Role, mentions
from manualbp.check.standard.routines import Routine, Routines

R = Role
DATA = (R.X, R.Y)
TWO_LAYERS = (R.MATRIX, R.BIAS, R.MATRIX, R.BIAS)
WEIGHTS_AS = [(R.WEIGHTS,), (R.MATRIX, R.MATRIX), TWO_LAYERS, (R.WEIGHTS, R.BIASES)]
METHODS = [DATA, (R.PAIRS,), (*DATA, R.OUTPUT), (R.Y,), ()]
FUNCTIONS = [
    DATA,
    *((*DATA, *weights) for weights in WEIGHTS_AS),
    *((*weights, *DATA) for weights in WEIGHTS_AS),
    (R.WEIGHTS, *LAYER_SIZES, *DATA, R.MAYBE_LAMBDA),
    (*DATA, R.WEIGHTS, R.CACHE),
]
CONSTRUCTORS = [(R.INPUTS, R.HIDDEN, R.HIDDEN, R.OUTPUTS), LAYER_SIZES, (R.SIZES,), (R.INPUTS, R.HIDDEN), DATA, ()]

WEIGHTS = [
    Weights("attributes"),
    *(
        Weights(container, bias, transposed, keys=keys)
        for bias, transposed in [("column", False), ("vector", True), ("row", True), ("vector", False)]
        for container, keys in [("dict", "Wb"), ("dict", "wb"), ("arguments", "Wb")]
    ),
    *(Weights(c, bias, t) for bias in ("first", "absent") for t in (False, True) for c in ("list", "arguments")),
    Weights("vector"),
]
EXAMPLES = [
    Examples("rows", "one-hot", "row"),
    Examples("columns", "one-hot", "column"),
    Examples("rows", "from 0"),
    Examples("columns", "from 0"),
    Examples("rows", "from 1"),
    Examples("a vector", "one-hot", "row"),
    Examples("a column", "one-hot", "column"),
    Examples("a row", "one-hot", "row"),
    Examples("a vector", "from 0"),
]
# Every size differs, also from the 11 examples, so a call in the wrong layout cannot run.
INPUTS, HIDDEN, OUTPUTS = 6, (9, 7, 5), 3
MAX_ENTRIES = 8


def entries(found: Routines, calling: str, *, trains: bool) -> list[Routine]:
    """What nothing else calls comes first."""

    def rank(routine: Routine) -> tuple[bool, ...]:
        is_named = mentions(routine.name, "train fit learn step descent sgd") if trains else routine.says_gradient
        return not is_named, bool(found.callers(routine)), routine.has_other_job

    wanted = [each for each in found.wanted if not calling or (calling in each.facts.names and calling != each.name)]
    return sorted((each for each in wanted if any(_calls(found, each))), key=rank)[:MAX_ENTRIES]


def scripts(code: Code, found: Routines, routine: Routine, *, trains: bool) -> Iterator[Script]:
    """Likeliest first."""
    plans = [replace(plan, globals=global_slots(code, found, routine, plan)) for plan in _calls(found, routine)]
    updates = [None] if trains else [*_updates(found, routine), None]
    sized = [(number, plan, sizes) for plan in plans for number, sizes in enumerate(_sizes(found, routine, plan))]
    for _, plan, sizes in sorted(sized, key=lambda each: each[0]):
        costs = list(_costs(code, found, routine, plan))
        for update, form in product(updates, forms(plan)):
            yield Script(plan, form, sizes, trains or bool(update), update=update, costs=costs)


def forms(plan: Plan) -> list[Form]:
    examples = [each for each in EXAMPLES if each.one_at_a_time or Role.PAIRS not in plan.roles]
    return [Form(weights, each) for each in examples for weights in filter(plan.holds, WEIGHTS)]


def _calls(found: Routines, routine: Routine) -> Iterator[Plan]:
    """By the names if those give the data a place, and otherwise by position."""
    for by_name in (True, False):
        signatures = METHODS if routine.owner else FUNCTIONS
        plans = [
            Plan(call, forward, constructor)
            for constructor in _constructors(found, routine)
            for forward in [None, *forward_calls(found, routine)]
            for call in routine.calls(signatures, forward.returns if forward else (), by_name=by_name)
            if Role.GRADIENTS not in call.roles and (forward or call.roles.isdisjoint(FROM_FORWARD))
        ]
        plans = [plan for plan in plans if Role.PAIRS in plan.roles or {Role.X, Role.Y} <= plan.roles]
        if plans:
            yield from sorted(plans, key=lambda plan: (bool(plan.forward), _unknowns(plan.call)))
            return


def _unknowns(call: Call) -> int:
    return sum(slot.role == Role.NUMBER for slot in call.slots.values())


def _constructors(found: Routines, routine: Routine) -> list[Call | None]:
    if not routine.owner:
        return [None]
    calls = found.constructor(routine.owner).calls(CONSTRUCTORS)
    return [*sorted(calls, key=lambda call: (Role.OUTPUTS not in call.roles, _unknowns(call)))]


def _updates(found: Routines, routine: Routine) -> Iterator[Call]:
    for other in found.beside(routine):
        if other.owner == routine.owner and mentions(other.name, "update step apply"):
            allowed = {Role.GRADIENTS, Role.RATE, Role.WEIGHTS}
            yield from (call for call in other.calls([()]) if call.roles <= allowed)


def _costs(code: Code, found: Routines, routine: Routine, plan: Plan) -> Iterator[Plan]:
    """Only where the names say which argument is which. With the two swapped, a right loss would look miswritten."""
    for other in (each for each in found.beside(routine) if each.says_cost):
        forward = plan.forward or next(iter(forward_calls(found, routine)), None)
        [call] = other.calls([()])
        needs_forward = bool(call.roles & FROM_FORWARD) or Role.X not in call.roles
        if Role.NUMBER not in call.roles and (forward or not needs_forward):
            cost = Plan(call, forward if needs_forward else None, part="cost")
            slots = global_slots(code, found, other, replace(cost, constructor=plan.constructor))
            yield replace(cost, globals={name: slot for name, slot in slots.items() if slot.role not in HOLD_WEIGHTS})


def _sizes(found: Routines, routine: Routine, plan: Plan) -> list[tuple[int, ...]]:
    """Free sizes, and then those that the code may have built in."""
    free_depths = [2, 3, 4] if Role.WEIGHTS in plan.roles else [2]
    depths = [plan.layers] if plan.layers else free_depths
    ends = [(INPUTS, OUTPUTS)]
    if plan.roles.isdisjoint({Role.OUTPUTS, Role.SIZES}):
        ends += [(INPUTS, 1), *_built_in_ends(found, routine, plan)]
    elif plan.roles.isdisjoint({Role.INPUTS, Role.SIZES}):
        ends += [(n, OUTPUTS) for n, _ in _built_in_ends(found, routine, plan)]
    built_in = sorted(n for n in routine.facts.numbers if 10 < n <= 1000)[-1:] if Role.HIDDEN in plan.roles else []
    hidden = [HIDDEN, *((width,) * 3 for width in built_in)]
    return [(n, *each[: depth - 1], K) for each in hidden for n, K in dict.fromkeys(ends) for depth in depths]


def _built_in_ends(found: Routines, routine: Routine, plan: Plan) -> list[tuple[int, int]]:
    known = facts(routine.function)
    held: list[object] = [found.namespace.get(name) for name in sorted(known.globals)]
    if plan.constructor:
        with suppress(Exception):
            thetas = [np.ones((units, n + 1)) for n, units in zip((INPUTS, *HIDDEN), (*HIDDEN, OUTPUTS), strict=True)]
            values = values_for(plan, forms(plan)[0], Inputs(thetas, np.ones((1, INPUTS)), np.ones((1, OUTPUTS)), 0))
            held = [vars(called(found.namespace[plan.constructor.name], plan.constructor, values))]
    arrays = [each for each in held if isinstance(each, np.ndarray | dict | list)]
    shapes = [leaf.array.shape for leaf in leaves(arrays) if leaf.array.ndim == 2 and not mentions(leaf.path, "b bias")]
    if shapes:
        return [(n - bias, K) for bias in (0, 1) for n in shapes[0] for K in shapes[-1] if n > bias]
    numbers = sorted((n for n in known.numbers if 1 < n <= 4096), reverse=True)
    return [(n, K) for n in numbers[:2] for K in (*sorted(numbers, key=lambda K: K != 10)[:2], 1)]
