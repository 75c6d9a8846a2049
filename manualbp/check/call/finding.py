"""Find the functions that may be a backprop or its cost, and plan the calls, likeliest first."""

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from types import FunctionType
from typing import Any

from manualbp.check.call.conventions import CONVENTIONS
from manualbp.check.call.plans import Call, Plan
from manualbp.check.call.roles import WEIGHTS, Roles, assign, role_of
from manualbp.check.failure import Unusable
from manualbp.check.source.code import Code, Facts, facts, is_users_function, returned_names
from manualbp.check.source.definitions import Deferred

GRADIENT = re.compile(r"grad|back|bprop|^bp|jac|update|nabla|deriv", re.I)
COST = re.compile(r"cost|loss|^j$|_j$|entropy|objective", re.I)
FORWARD = re.compile(r"forw|fwd|feed|^propag|^fp", re.I)
STEPS = re.compile(r"train|learn|step", re.I)
RETURNED_GRADIENT = re.compile(r"grad|delta|nabla|^d_?(w|theta|\d|$)", re.I)
TAKEN_GRADIENT = re.compile(r"(grad|nabla).*|d_?[wb]\d*", re.I)  # a parameter, of a function that only applies one
OTHER_JOB = re.compile(
    r"check|numer|num_?grad|approx|finite|test|plot|display|show|draw|visual|predict|accura|evaluat|load|save|dropout"
    r"|descent|optimi|minimi|init|^main$|^fit|^sgd$|adam|momentum|rms|^__",
    re.I,
)
MAX_CANDIDATES = 12


def find_plans(code: Code, target: str | None) -> list[Plan]:
    """`target` names a function, a class or Class.method. Without one, all that the file defines is looked at."""
    namespace = code.namespace()
    wanted, _, method = (target or "").partition(".")
    if target and not callable(namespace.get(wanted)):
        defined = [name for name in dict.fromkeys(code.own) if callable(namespace.get(name))]
        raise Unusable(f"It defines no function or class called {wanted}. It has: {', '.join(defined) or 'none'}.")
    names = [wanted] if target else list(dict.fromkeys(reversed(code.own)))  # a later definition is the more finished
    for name in names:
        broken = isinstance(namespace.get(name), Deferred)
        if broken and (target or ((GRADIENT.search(name) or COST.search(name)) and not OTHER_JOB.search(name))):
            namespace[name].__name__  # noqa: B018 - raises its reason: an earlier version must not be judged for it
    functions = {name: value for name, value in namespace.items() if _is_routine(value)}
    if target and not inspect.isclass(namespace[wanted]):
        functions[wanted] = namespace[wanted]
    plans: list[Plan] = []
    for name in names:
        if name in functions:
            plans += _plans(code, namespace, functions, name, None, "gradient", named=bool(target))
        elif type(namespace.get(name)) is not Deferred and inspect.isclass(namespace.get(name)):
            plans += _class_plans(code, namespace, name, method)
    for name in reversed(functions):
        plans += _plans(code, namespace, functions, name, None, "cost", named=False)
    classes = [value for value in map(namespace.get, [*code.own, *names]) if type(value) is type]
    routines = [*functions.items(), *(item for cls in classes for item in vars(cls).items() if _is_routine(item[1]))]
    costs = [
        name
        for name, routine in routines
        if _expected(name, [], "cost", False) and "Y" in [role_of(p.name) for p in _parameters(routine)]
    ]
    return [replace(plan, costs=costs) for plan in _ranked(plans, namespace, functions)]


def _is_routine(value: Any) -> bool:
    if type(value) is FunctionType:
        return is_users_function(inspect.unwrap(value))  # it may wrap a built-in, as a notebook's `open` does
    return type(value).__name__ == "OctaveFunction"


def _class_plans(code: Code, namespace: dict[str, Any], name: str, method: str) -> Iterator[Plan]:
    cls = namespace[name]
    methods = {n: f for base in reversed(cls.__mro__) for n, f in vars(base).items() if _is_routine(f)}
    parameters = _parameters(methods["__init__"])[1:] if "__init__" in methods else []
    for roles in islice(assign(parameters, "constructor"), 3):
        for each in reversed(methods):
            for part in ("gradient", "cost") if method in ("", each) else ("cost",):
                named = part == "gradient" and each == method
                yield from _plans(code, namespace, methods, each, Call(name, roles, []), part, named=named)
        for each, function in namespace.items():  # a cost that is a plain function of the class's outputs
            if _is_routine(function) and each not in methods:
                routines = methods | {each: function}
                yield from _plans(code, namespace, routines, each, Call(name, roles, []), "cost", named=False)


def _plans(
    code: Code,
    namespace: dict[str, Any],
    routines: Mapping[str, Any],
    name: str,
    constructor: Call | None,
    part: str,
    *,
    named: bool,
) -> Iterator[Plan]:
    function, returns = routines[name], returned_names(routines[name])
    certain = named or _expected(name, returns, part, bool(constructor))
    if certain is None or any(TAKEN_GRADIENT.fullmatch(p.name) for p in _parameters(function)):
        return
    kind, skip = ("method", 1) if constructor else ("function", 0)
    own_skip = skip if namespace.get(name) is not function else 0
    if constructor and "thetas" in [role_of(p.name) for p in _parameters(function)]:
        kind = "function"
    forwards: list[Call | None] = [
        Call(other, roles, returned_names(routines[other]))
        for other in reversed(list(routines))
        if other != name and FORWARD.search(other) and not (GRADIENT.search(other) or OTHER_JOB.search(other))
        for roles in islice(assign(_parameters(routines[other])[skip:], "forward"), 1)
        if "X" in roles.values()
        and (constructor or _has_weights([*roles.values(), *map(role_of, facts(routines[other]).globals)]))
    ]
    helpers = {n for call in forwards if call for n in facts(routines[call.name]).names - {call.name}}
    for forward in [None, *[call for call in forwards if call and call.name not in helpers][:3]]:
        for roles in islice(assign(_parameters(function)[own_skip:], kind, forward.returns if forward else None), 8):
            uses_forward = any(role in ("h", "cache") or role.startswith("forward:") for role in roles.values())
            if (forward and not (uses_forward or constructor)) or (own_skip < skip and not uses_forward):
                continue
            known = facts(function, forward and routines[forward.name], constructor and namespace[constructor.name])
            sizes = sorted(n for n in known.numbers if 2 <= n <= 100_000)
            octave = type(function).__name__ == "OctaveFunction"
            plan = Plan(part, "", Call(name, roles, returns), forward, constructor, {}, sizes, certain, octave, [])
            plan = replace(plan, globals=_globals(plan, known, code, namespace))
            takes_labels = {"Y", "cache"} & set(roles.values())
            if plan.roles & {"pairs", "X and Y"} or ({"X", "Y"} <= plan.roles and takes_labels):
                known_as = name if part == "gradient" else ""  # a lone cost follows its gradient's convention
                fitting = (replace(plan, convention=n) for n, c in CONVENTIONS.items() if c.fits(known_as, plan.roles))
                yield from (each for each in fitting if each.forms())


def _expected(name: str, returns: list[str], part: str, is_method: bool) -> bool | None:
    """True if the names say that it gives this part, False if it only may, and None if it is not worth a call."""
    if OTHER_JOB.search(name):
        return None
    says_gradient = bool(GRADIENT.search(name) or any(map(RETURNED_GRADIENT.search, returns)))
    if part == "cost":
        gives_cost = COST.search(name) or any(map(COST.search, returns))
        return None if says_gradient or not gives_cost or re.search("prime|delta", name) else bool(COST.search(name))
    if says_gradient and not re.search("(cost|loss)_?deriv", name):
        return True
    only_weights = bool(returns) and all(WEIGHTS.fullmatch(role_of(each)) for each in returns)
    if FORWARD.search(name) or only_weights or (COST.search(name) and len(returns) == 1):
        return None
    return None if is_method and not (STEPS.search(name) or COST.search(name)) else False


def _globals(plan: Plan, known: Facts, code: Code, namespace: dict[str, Any]) -> Roles:
    """Sizes that the script would have read off its data, and a λ or weights that are kept in globals."""
    found, needs_weights = {}, not (plan.constructor or _has_weights(plan.roles))
    for name in sorted(known.globals):
        role, unset = role_of(name), name in code.script_names and name not in namespace
        role = "m" if re.fullmatch(r"n_\w*samples", name) else role
        if role in ("m", "inputs", "outputs") and unset:
            found[name] = role
        elif role == "lam" and not plan.takes_lambda and (unset or type(namespace.get(name)) in (int, float)):
            found[name] = "lam?"
        elif needs_weights and _has_weights([role]) and name in code.script_names and not callable(namespace.get(name)):
            found[name] = role
    return found


def _has_weights(roles: Iterable[str]) -> bool:
    return any(map(WEIGHTS.fullmatch, roles))


def _parameters(function: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _ranked(plans: list[Plan], namespace: dict[str, Any], functions: Mapping[str, Any]) -> list[Plan]:
    """The most complete first: it takes λ, no other candidate calls it, and it returns the cost as well."""
    candidates = {plan.name: plan for plan in plans if plan.part == "gradient"}
    with_lambda = {plan.name for plan in plans if plan.takes_lambda}

    def routine(plan: Plan) -> Any:
        return getattr(namespace[plan.constructor.name], plan.call.name) if plan.constructor else functions[plan.name]

    called = {name for p in candidates.values() if p.certain for name in facts(routine(p)).names - {p.call.name}}

    def rank(name: str) -> tuple[bool, ...]:
        plan = candidates[name]
        both = len(plan.call.returns) > 1 and any(map(COST.search, plan.call.returns))
        return not plan.certain, name not in with_lambda, plan.call.name in called, not both

    order = sorted(candidates, key=rank)[:MAX_CANDIDATES]
    gradients = [plan for name in order for plan in plans if plan.part == "gradient" and plan.name == name]
    return gradients + [plan for plan in plans if plan.part == "cost"]
