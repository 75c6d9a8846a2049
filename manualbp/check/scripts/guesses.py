"""The scripts to try on code that has none: its own training entries first, and then functions that give a gradient."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from manualbp.check.calls.arguments import Inputs, values_for
from manualbp.check.calls.conventions import ANY_FUNCTION, ANY_METHOD
from manualbp.check.calls.executor import Executor
from manualbp.check.calls.guesser import forward_calls, plans_for, with_facts
from manualbp.check.calls.plans import Call, Plan
from manualbp.check.calls.results import leaves
from manualbp.check.calls.roles import FROM_FORWARD, HOLD_WEIGHTS, Role, mentions
from manualbp.check.calls.routines import Routine, Routines
from manualbp.check.scripts.script import Script

# Every size differs, also from the 11 examples, so a call in the wrong layout cannot run.
INPUTS, HIDDEN, OUTPUTS = 6, (9, 7, 5), 3
MAX_ENTRIES = 8


def entries(found: Routines, judged: str, *, trains: bool) -> list[Routine]:
    """What nothing else calls comes first. Beside a function that is `judged`, only what may train is of interest."""
    gradients = {judged, *(each.name for each in found.every if each.says_gradient)}

    def is_named(routine: Routine) -> bool:
        return mentions(routine.name, "train fit learn step descent sgd") if trains else routine.says_gradient

    wanted = [each for each in found.wanted if each.name != judged]
    wanted = [each for each in wanted if not judged or is_named(each) or gradients & each.facts.names]
    wanted.sort(key=lambda each: (not is_named(each), bool(found.callers(each)), each.has_other_job))
    return [each for each in wanted if _plans(found, each)][:MAX_ENTRIES]


def scripts(found: Routines, routine: Routine, *, trains: bool) -> Iterator[Script]:
    """Likeliest first."""
    updates = [None] if trains else [*_updates(found, routine), None]
    plans = _plans(found, routine)
    sized = [(number, plan, sizes) for plan in plans for number, sizes in enumerate(_sizes(found, routine, plan))]
    for _, plan, sizes in sorted(sized, key=lambda each: each[0]):
        costs = list(_costs(found, routine, plan))
        for update, form in product(updates, plan.forms()):
            yield Script(plan, form, sizes, trains or bool(update), update=update, costs=costs)


def _plans(found: Routines, routine: Routine) -> list[Plan]:
    """By the names if those give the data a place, and otherwise by position. Those that make up least come first."""

    def rank(plan: Plan) -> tuple[int, ...]:
        call, constructor = plan.call, plan.constructor or plan.call
        return bool(plan.forward), call.unknowns, Role.OUTPUTS not in constructor.roles, constructor.unknowns

    convention = ANY_METHOD if routine.owner else ANY_FUNCTION
    by_name, by_position = (plans_for(found, routine, convention, by_name=each) for each in (True, False))
    return sorted(list(by_name) or by_position, key=rank)


def _updates(found: Routines, routine: Routine) -> Iterator[Call]:
    for other in found.beside(routine):
        if other.owner == routine.owner and mentions(other.name, "update step apply"):
            allowed = {Role.GRADIENTS, Role.RATE, Role.WEIGHTS}
            yield from (call for call in other.calls([()]) if call.roles <= allowed)


def _costs(found: Routines, routine: Routine, plan: Plan) -> Iterator[Plan]:
    """Only where the names say which argument is which. With the two swapped, a right loss would look miswritten."""
    for other in (each for each in found.beside(routine) if each.says_cost):
        forward = plan.forward or next(iter(forward_calls(found, routine)), None)
        has_output = any(mentions(each.name, "out") for each in other.parameters)  # elsewhere that may be a size
        [call] = other.calls([(Role.OUTPUT,) if has_output else ()])
        needs_forward = bool(call.roles & FROM_FORWARD) or Role.X not in call.roles
        if not call.unknowns and (forward or not needs_forward):
            cost = with_facts(found, other, Plan(call, forward if needs_forward else None, plan.constructor))
            yield replace(cost, globals={k: slot for k, slot in cost.globals.items() if slot.role not in HOLD_WEIGHTS})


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
    """The numbers of inputs and outputs, from the weights that the code makes, or else from the numbers in it."""
    held: list[object] = [found.namespace.get(name) for name in sorted(routine.facts.globals)]
    if plan.constructor:
        with suppress(Exception):
            inputs = Inputs.drawn(np.random.default_rng(0), (INPUTS, *HIDDEN, OUTPUTS), 1, 0)
            executor = Executor(found.namespace, values_for(plan, plan.forms()[0], inputs), OUTPUTS)
            held = [vars(executor.call(plan.constructor))]
    arrays = [each for each in held if isinstance(each, np.ndarray | dict | list)]
    shapes = [leaf.array.shape for leaf in leaves(arrays) if leaf.array.ndim == 2 and not mentions(leaf.path, "b bias")]
    if shapes:
        return [(n - bias, K) for bias in (0, 1) for n in shapes[0] for K in shapes[-1] if n > bias]
    numbers = sorted((n for n in routine.facts.numbers if 1 < n <= 4096), reverse=True)
    return [(n, K) for n in numbers[:2] for K in (*sorted(numbers, key=lambda K: K != 10)[:2], 1)]
