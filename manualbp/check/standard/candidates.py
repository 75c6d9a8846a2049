"""The functions that may be a course's backprop or its cost, with their plans, likeliest first."""

from dataclasses import replace
from itertools import product

from manualbp.check.calls.conventions import COURSES, NG, Convention
from manualbp.check.calls.guesser import plans_for
from manualbp.check.calls.plans import Plan
from manualbp.check.calls.roles import FROM_FORWARD, HOLD_WEIGHTS, OF_A_TRAINING, Role, Slot, slot_of
from manualbp.check.calls.routines import Routine, Routines

MAX_CANDIDATES = 8


def course_plans(found: Routines) -> list[Plan]:
    gradients = {each: plans for each in found.wanted if (plans := _plans(found, each, "gradient"))}
    ranks = {each: _rank(found, each, gradients) for each in gradients}
    order = sorted(ranks, key=ranks.__getitem__)[:MAX_CANDIDATES]
    tiers = sorted(set(ranks.values()))
    plans = [replace(plan, rank=tiers.index(ranks[each])) for each in order for plan in gradients[each]]
    costs = [each for each in found.every if each.says_cost or _only_returns_a_cost(each)]
    owners = {each.owner for each in order}
    plans += [plan for each in costs if each.owner in ("", *owners) for plan in _plans(found, each, "cost")]
    named = [each.name for each in costs if each.says_cost and Role.Y in each.named_roles]
    return [replace(plan, costs=named) for plan in plans]


def _only_returns_a_cost(routine: Routine) -> bool:
    return routine.returns_cost and not routine.says_gradient and not routine.has_other_job


def _rank(found: Routines, routine: Routine, gradients: dict[Routine, list[Plan]]) -> tuple[bool, ...]:
    """What the file's own training uses comes first, and then the most complete."""
    plans, callers = gradients[routine], found.callers(routine)
    is_part = any(each in gradients and gradients[each][0].certain for each in callers)
    has_user = any(not each.has_other_job or each not in gradients for each in callers)
    return (
        routine.name != "adapter",
        not any(plan.certain for plan in plans),
        routine.has_other_job,
        is_part and not any(Role.LAMBDA in plan.roles for plan in plans),
        not (has_user or routine.name in found.code.script_reads),
        not any(plan.takes_lambda for plan in plans),
        is_part,
        not (len(routine.returns) > 1 and routine.returns_cost),
    )


def _plans(found: Routines, routine: Routine, part: str) -> list[Plan]:
    is_certain = routine.says_cost if part == "cost" else routine.says_gradient or found.is_named
    if part == "gradient" and not is_certain and routine.says_cost and len(routine.returns) == 1:
        return []  # it is tried as the cost
    plans: list[Plan] = []
    for by_name, course in product((True, False), COURSES):
        for plan in plans_for(found, routine, course, by_name=by_name):
            is_the_exercise = part == "gradient" and _is_ngs(plan) and len(routine.parameters) == 7
            plan = replace(plan, part=part, certain=is_certain or is_the_exercise)
            # Names are set aside only where they lead to no call at all, or where the signature is Ng's whole one.
            is_worth_it = by_name or _is_ngs(plan) or not any(map(_is_named, plans))
            if is_worth_it and _fits(plan, course) and not _forces_weights(plan) and plan not in plans:
                plans.append(plan)
    return sorted(plans, key=lambda plan: not plan.certain)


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


def _fits(plan: Plan, course: Convention) -> bool:
    """A course's function is handed all that it needs, and nothing that the checker would have to make up."""
    roles = plan.call.roles
    if plan.constructor and plan.constructor.roles & {Role.NUMBER, Role.X, Role.Y}:
        return False
    if roles & OF_A_TRAINING or roles >= HOLD_WEIGHTS or (plan.forward and roles.isdisjoint(FROM_FORWARD)):
        return False
    name = plan.call.name if plan.part == "gradient" else ""  # a lone cost follows its gradient's convention
    has_labels = Role.PAIRS in plan.roles or roles & {Role.Y, Role.CACHE}
    return bool(has_labels and course.fits(name, plan.roles, bool(plan.constructor)) and plan.forms())
