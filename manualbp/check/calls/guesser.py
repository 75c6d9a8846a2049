"""The ways in which a function may be called in one convention."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from inspect import Parameter
from itertools import product

from manualbp.check.calls.conventions import Convention
from manualbp.check.calls.plans import Call, Plan
from manualbp.check.calls.roles import (
    FROM_FORWARD,
    HOLD_WEIGHTS,
    OF_A_TRAINING,
    Role,
    Slot,
    Slots,
    assignments,
    slot_of,
)
from manualbp.check.calls.routines import Routine, Routines
from manualbp.check.source.code import Facts, facts

FORWARDS = [(Role.X, Role.WEIGHTS), (Role.WEIGHTS, Role.X)]
MAX_FORWARDS = 3
MAX_CLASSES, MAX_SIZE = 100, 100_000


def plans_for(found: Routines, routine: Routine, convention: Convention, *, by_name: bool) -> Iterator[Plan]:
    """Each gives the data a place. Without `by_name`, only the positions of the parameters count."""
    constructors: Sequence[Call | None] = [None]
    if routine.owner:
        constructors = found.constructor(routine.owner).calls(convention.constructors)
    for constructor, forward in product(constructors, [None, *forward_calls(found, routine)]):
        for call in routine.calls(convention.signatures, forward.returns if forward else (), by_name=by_name):
            plan = Plan(_with_lambda(call) if convention.is_course else call, forward, constructor, convention.name)
            has_data = Role.PAIRS in plan.roles or {Role.X, Role.Y} <= plan.roles
            if has_data and Role.GRADIENTS not in call.roles and (forward or call.roles.isdisjoint(FROM_FORWARD)):
                yield with_facts(found, routine, plan)


def _with_lambda(call: Call) -> Call:
    """Ports of Ng's function often call λ `learning_rate`."""
    if call.roles.isdisjoint(HOLD_WEIGHTS) or call.roles & {Role.LAMBDA, Role.MAYBE_LAMBDA}:
        return call
    slots = {name: Slot(Role.MAYBE_LAMBDA) if slot.role == Role.RATE else slot for name, slot in call.slots.items()}
    return replace(call, slots=slots)


def forward_calls(found: Routines, routine: Routine) -> list[Call]:
    """Functions that take X and no labels, and that are no part of another such."""
    signatures = [(Role.X,)] if routine.owner else FORWARDS
    others = [each for each in found.beside(routine) if each.owner == routine.owner and each.name != "__init__"]
    calls = {each: [call for call in each.calls(signatures) if Role.X in call.roles] for each in others}
    able = [each for each in others if calls[each] and calls[each][0].roles.isdisjoint(OF_A_TRAINING | FROM_FORWARD)]
    able = [each for each in able if each.says_forward] or [e for e in able if Role.Y not in calls[e][0].roles]
    outermost = [each for each in able if set(able).isdisjoint(found.callers(each))]
    return [call for each in outermost for call in calls[each]][:MAX_FORWARDS]


def with_facts(found: Routines, routine: Routine, plan: Plan) -> Plan:
    """With the globals that the code reads, and the numbers in it that may be sizes."""
    forward = [each.function for each in found.every if plan.forward and each.name == plan.forward.name]
    known = facts(routine.function, *forward, plan.constructor and found.namespace[plan.constructor.name])
    # A class that is told its sizes has none built in, but for the number of classes.
    is_sized = plan.constructor and plan.constructor.roles & {Role.SIZES, Role.INPUTS, Role.HIDDEN}
    return replace(
        plan,
        globals=_global_slots(found, known, plan),
        numbers=sorted(n for n in known.numbers if 2 <= n <= (MAX_CLASSES if is_sized else MAX_SIZE)),
        counts=sorted({n for n in map(found.namespace.get, known.globals) if type(n) is int and n > 1}),
        offers_outputs=found.offers_outputs,
        octave=type(routine.function).__name__ == "OctaveFunction",
    )


def _global_slots(found: Routines, known: Facts, plan: Plan) -> Slots:
    """Sizes that the script would have read off its data, and a λ or weights that are kept in globals."""
    slots, weights = {}, []
    for name in sorted(known.globals & found.code.script_names | known.globals & found.namespace.keys()):
        slot, value, is_unset = slot_of(name), found.namespace.get(name), name not in found.namespace
        if slot is None or callable(value):
            continue
        if slot.role in (Role.COUNT, Role.INPUTS, Role.OUTPUTS) and is_unset:
            slots[name] = slot
        elif slot.role == Role.LAMBDA and not plan.takes_lambda and (is_unset or type(value) in (int, float)):
            slots[name] = Slot(Role.MAYBE_LAMBDA)
        elif slot.role in (*HOLD_WEIGHTS, Role.BIAS, Role.BIASES) and name in found.code.script_names:
            weights.append(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD))
    if not plan.constructor and plan.roles.isdisjoint(HOLD_WEIGHTS):
        slots |= next(assignments(weights, [()], by_name=True))
    return slots
