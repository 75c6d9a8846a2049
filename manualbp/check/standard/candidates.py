"""The functions that may be a course's backprop or its cost, and the calls to try, likeliest first."""

from collections.abc import Iterator
from dataclasses import replace
from inspect import Parameter
from itertools import product

from manualbp.check.source.code import Code, facts
from manualbp.check.standard.conventions import CONVENTIONS, LAYER_SIZES, NG, Convention
from manualbp.check.standard.plans import Call, Plan
from manualbp.check.standard.roles import FROM_FORWARD, HOLD_WEIGHTS, Role, Slot, Slots, assignments, mentions, slot_of
from manualbp.check.standard.routines import COST, Routine, Routines

CONSTRUCTORS = [LAYER_SIZES, (Role.SIZES,)]
FORWARDS = [(Role.X, Role.WEIGHTS), (Role.WEIGHTS, Role.X)]
NO_COURSES = {Role.EPOCHS, Role.GRADIENTS, Role.NUMBER}  # of a function that trains, or that only applies a gradient
MAX_CANDIDATES, MAX_FORWARDS = 8, 3
MAX_CLASSES, MAX_SIZE = 100, 100_000


def find_plans(code: Code, found: Routines) -> list[Plan]:
    gradients = {each: plans for each in found.wanted if (plans := _plans(code, found, each, "gradient"))}
    ranks = {each: _rank(found, each, gradients) for each in gradients}
    order = sorted(ranks, key=ranks.__getitem__)[:MAX_CANDIDATES]
    tiers = sorted(set(ranks.values()))
    plans = [replace(plan, rank=tiers.index(ranks[each])) for each in order for plan in gradients[each]]
    costs = [each for each in found.every if each.says_cost or _only_returns_a_cost(each)]
    owners = {each.owner for each in order}
    plans += [plan for each in costs if each.owner in ("", *owners) for plan in _plans(code, found, each, "cost")]
    takes_labels = [each for each in costs if any(slot_of(p.name) == Slot(Role.Y) for p in each.parameters)]
    return [replace(plan, costs=[each.name for each in takes_labels if each.says_cost]) for plan in plans]


def _only_returns_a_cost(routine: Routine) -> bool:
    is_returned = any(mentions(name, COST) for name in routine.returns)
    return is_returned and not routine.says_gradient and not routine.has_other_job


def _rank(found: Routines, routine: Routine, gradients: dict[Routine, list[Plan]]) -> tuple[bool, ...]:
    """What the file's own training uses comes first, and then the most complete."""
    plans, callers = gradients[routine], found.callers(routine)
    is_part = any(each in gradients and gradients[each][0].certain for each in callers)
    is_used = routine.name in found.script_reads or any(
        not each.has_other_job or each not in gradients for each in callers
    )
    gives_both = len(routine.returns) > 1 and any(mentions(name, COST) for name in routine.returns)
    return (
        routine.name != "adapter",
        not any(plan.certain for plan in plans),
        routine.has_other_job,
        is_part and not any(Role.LAMBDA in plan.roles for plan in plans),
        not is_used,
        not any(plan.takes_lambda for plan in plans),
        is_part,
        not gives_both,
    )


def _plans(code: Code, found: Routines, routine: Routine, part: str) -> list[Plan]:
    is_certain = routine.says_cost if part == "cost" else routine.says_gradient or found.is_named
    if part == "gradient" and not is_certain and routine.says_cost and len(routine.returns) == 1:
        return []  # it is tried as the cost
    plans: list[Plan] = []
    for by_name, convention in product((True, False), CONVENTIONS.values()):
        for plan in _calls(found, routine, convention, by_name=by_name):
            is_the_exercise = part == "gradient" and _is_ngs(plan) and len(routine.parameters) == 7
            plan = _with_facts(code, found, routine, plan)
            plan = replace(plan, part=part, convention=convention.name, certain=is_certain or is_the_exercise)
            # Names are set aside only where they lead to no call at all, or where the signature is Ng's whole one.
            is_worth_it = by_name or _is_ngs(plan) or not any(map(_is_named, plans))
            if _is_whole(plan, convention) and is_worth_it and not _forces_weights(plan) and plan not in plans:
                plans.append(plan)
    return sorted(plans, key=lambda plan: not plan.certain)


def _with_facts(code: Code, found: Routines, routine: Routine, plan: Plan) -> Plan:
    """With the globals that the code reads, and the numbers in it that may be sizes."""
    known = facts(routine.function, *_functions(found, plan))
    # A class that is told its sizes has none built in, but for the number of classes.
    is_sized = plan.constructor and plan.constructor.roles & {Role.SIZES, Role.INPUTS, Role.HIDDEN}
    global_values = [found.namespace.get(name) for name in known.globals]
    return replace(
        plan,
        globals=global_slots(code, found, routine, plan),
        numbers=sorted(n for n in known.numbers if 2 <= n <= (MAX_CLASSES if is_sized else MAX_SIZE)),
        counts=sorted({n for n in global_values if type(n) is int and n > 1}),
        octave=type(routine.function).__name__ == "OctaveFunction",
    )


def _is_ngs(plan: Plan) -> bool:
    """All seven parameters of the exercise, in their order."""
    roles = [Role.MAYBE_LAMBDA if slot.role == Role.LAMBDA else slot.role for slot in plan.call.slots.values()]
    return tuple(roles) == NG.signatures[0]


def _is_named(plan: Plan) -> bool:
    return any(slot_of(name) == Slot(Role.Y) == slot for name, slot in plan.call.slots.items())


def _forces_weights(plan: Plan) -> bool:
    """An object keeps its own weights. A method is handed others only if it asks for them, by name or as Ng does."""
    handed = [name for name, slot in plan.call.slots.items() if slot.role in HOLD_WEIGHTS]
    return bool(plan.constructor and handed) and not any(map(slot_of, handed)) and not _is_ngs(plan)


def _is_whole(plan: Plan, convention: Convention) -> bool:
    has_data = Role.PAIRS in plan.roles or ({Role.X, Role.Y} <= plan.roles and plan.call.roles & {Role.Y, Role.CACHE})
    name = plan.call.name if plan.part == "gradient" else ""  # a lone cost follows its gradient's convention
    fits = convention.fits(name, plan.roles, bool(plan.constructor))
    has_weights_twice = plan.call.roles >= HOLD_WEIGHTS
    return bool(has_data and not has_weights_twice and fits and plan.forms()) and plan.call.roles.isdisjoint(NO_COURSES)


def _functions(found: Routines, plan: Plan) -> list[object]:
    forward = [each.function for each in found.every if plan.forward and each.name == plan.forward.name]
    return [*forward, plan.constructor and found.namespace[plan.constructor.name]]


def _calls(found: Routines, routine: Routine, convention: Convention, *, by_name: bool) -> Iterator[Plan]:
    constructors: list[Call | None] = [None]
    if routine.owner:
        every = found.constructor(routine.owner).calls(CONSTRUCTORS)
        constructors = [call for call in every if call.roles.isdisjoint({Role.NUMBER, Role.X, Role.Y})]
    for constructor, forward in product(constructors, [None, *forward_calls(found, routine)]):
        for call in routine.calls(convention.signatures, forward.returns if forward else (), by_name=by_name):
            if bool(forward) == bool(call.roles & FROM_FORWARD):
                yield Plan(_with_lambda(call), forward, constructor)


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
    able = [each for each in others if calls[each] and calls[each][0].roles.isdisjoint({*NO_COURSES, *FROM_FORWARD})]
    able = [each for each in able if each.says_forward] or [e for e in able if Role.Y not in calls[e][0].roles]
    outermost = [
        each for each in able if not any(each.name in other.facts.names for other in able if other is not each)
    ]
    return [call for each in outermost for call in calls[each]][:MAX_FORWARDS]


def global_slots(code: Code, found: Routines, routine: Routine, plan: Plan) -> Slots:
    """Sizes that the script would have read off its data, and a λ or weights that are kept in globals."""
    slots, weights = {}, []
    for name in sorted(facts(routine.function, *_functions(found, plan)).globals):
        slot, value = slot_of(name), found.namespace.get(name)
        is_unset = name in code.script_names and name not in found.namespace
        if slot is None:
            continue
        if slot.role in (Role.COUNT, Role.INPUTS, Role.OUTPUTS) and is_unset:
            slots[name] = slot
        elif slot.role == Role.LAMBDA and not plan.takes_lambda and (is_unset or type(value) in (int, float)):
            slots[name] = Slot(Role.MAYBE_LAMBDA)
        elif slot.role in (*HOLD_WEIGHTS, Role.BIAS, Role.BIASES) and name in code.script_names and not callable(value):
            weights.append(name)
    if not plan.constructor and plan.roles.isdisjoint(HOLD_WEIGHTS):
        parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in weights]
        slots |= next(assignments(parameters, [()], by_name=True))
    return slots
