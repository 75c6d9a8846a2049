"""The functions and methods of loaded code, with what their names suggest. Names order the tries, and exclude none."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import Any

from manualbp.check.calls.plans import Call
from manualbp.check.calls.roles import Role, Signature, assignments, mentions, slot_of
from manualbp.check.failure import Unusable
from manualbp.check.source.code import Code, Facts, facts, is_users_function, returned_names
from manualbp.check.source.definitions import Deferred

GRADIENT = "grad back bp update nabla adapter"
RETURNED_GRADIENT = "grad delta nabla dw dtheta"
COST = "cost loss entropy j"
FORWARD = "forw feed"
OTHER_JOB = "check numer approx finite plot predict descent init"


@dataclass(frozen=True, eq=False)
class Routine:
    name: str
    function: Any
    owner: str = ""  # the class, if it is a method

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())[bool(self.owner) :]

    @cached_property
    def returns(self) -> list[str]:
        return returned_names(self.function)

    @cached_property
    def facts(self) -> Facts:
        return facts(self.function)

    @property
    def named_roles(self) -> set[Role]:
        return {slot.role for each in self.parameters if (slot := slot_of(each.name))}

    @property
    def returns_cost(self) -> bool:
        return any(mentions(name, COST) for name in self.returns)

    @property
    def has_other_job(self) -> bool:
        return mentions(self.name, OTHER_JOB)

    @property
    def says_gradient(self) -> bool:
        is_returned = any(mentions(name, RETURNED_GRADIENT) for name in self.returns)
        return (mentions(self.name, GRADIENT) or is_returned) and not self.has_other_job

    @property
    def says_cost(self) -> bool:
        is_derivative = self.says_gradient or mentions(self.name, "prime deriv")
        return mentions(self.name, COST) and not is_derivative and not self.has_other_job

    @property
    def says_forward(self) -> bool:
        return mentions(self.name, FORWARD) and not self.says_gradient

    def calls(
        self, signatures: Sequence[Signature], results: Sequence[str] = (), *, by_name: bool = True
    ) -> list[Call]:
        found = assignments(self.parameters, signatures, results, by_name=by_name)
        return [Call(self.name, slots, self.returns) for slots in found]


@dataclass(frozen=True, eq=False)
class Routines:
    code: Code
    namespace: dict[str, Any]
    every: list[Routine]  # the last defined first, since that is the more finished. Imported ones are included
    wanted: list[Routine]  # those that may be judged
    is_named: bool  # the user has named the very function

    @cached_property
    def offers_outputs(self) -> bool:
        return any(each.named_roles & {Role.OUTPUTS, Role.SIZES} for each in self.every)

    def beside(self, routine: Routine) -> list[Routine]:
        """The others of its class, and the plain functions."""
        return [each for each in self.every if each.owner in (routine.owner, "") and each is not routine]

    def constructor(self, owner: str) -> Routine:
        found = next((each for each in self.every if (each.owner, each.name) == (owner, "__init__")), None)
        return Routine(owner, found.function if found else lambda self: None, owner)

    def callers(self, routine: Routine) -> list[Routine]:
        return [each for each in self.every if each is not routine and routine.name in each.facts.names]


def routines(code: Code, target: str | None) -> Routines:
    """`target` names a function, a class or Class.method. Without one, all that the file defines is wanted."""
    namespace = code.namespace()
    if target:
        return _for_target(code, namespace, target)
    own = list(dict.fromkeys(reversed(code.own)))
    for name in own:
        if mentions(name, f"{GRADIENT} {COST}") and not mentions(name, OTHER_JOB):
            _insist_on(namespace.get(name))
    every = _every(namespace, own)
    wanted = [each for each in every if (each.owner or each.name) in own and each.name != "__init__"]
    return Routines(code, namespace, every, wanted, False)


def _for_target(code: Code, namespace: dict[str, Any], target: str) -> Routines:
    name, _, method = target.partition(".")
    if not callable(namespace.get(name)):
        defined = [each for each in dict.fromkeys(code.own) if callable(namespace.get(each))]
        raise Unusable(f"It defines no function or class called {name}. It has: {', '.join(defined) or 'none'}.")
    _insist_on(namespace[name])
    every, is_function = _every(namespace, [name]), not inspect.isclass(namespace[name])
    if is_function and not _is_routine(namespace[name]):
        every.insert(0, Routine(name, namespace[name]))  # a partial, or another object that can be called
    its_own = [each for each in every if (each.owner or each.name) == name and each.name != "__init__"]
    wanted = [each for each in its_own if method in ("", each.name)]
    return Routines(code, namespace, every, wanted, is_function or bool(method))


def _insist_on(value: Any) -> None:
    """If its definition failed, raise the reason: an earlier version must not be judged in its place."""
    if isinstance(value, Deferred):
        value.loaded()


def _every(namespace: dict[str, Any], first: list[str]) -> list[Routine]:
    names = dict.fromkeys([*first, *reversed(namespace)])
    return [each for name in names for each in _in(name, namespace.get(name))]


def _in(name: str, value: Any) -> Iterator[Routine]:
    if _is_routine(value):
        yield Routine(name, value)
    elif type(value) is not Deferred and inspect.isclass(value):
        methods = {key: each for base in value.__mro__[::-1] for key, each in vars(base).items() if _is_routine(each)}
        yield from (Routine(key, methods[key], name) for key in reversed(methods))


def _is_routine(value: Any) -> bool:
    if type(value) is FunctionType:
        return is_users_function(inspect.unwrap(value))  # it may wrap a built-in, as a notebook's `open` does
    return type(value).__name__ == "OctaveFunction"
