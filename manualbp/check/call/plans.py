"""A plan: which functions to call, in which convention, and what each parameter is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from manualbp.check.call.conventions import CONVENTIONS
from manualbp.check.call.forms import Form, Weights
from manualbp.check.call.roles import Roles


@dataclass(frozen=True)
class Call:
    name: str
    roles: Roles
    returns: list[str]


@dataclass(frozen=True)
class Plan:
    part: str  # "gradient" or "cost": what it is expected to give
    convention: str
    call: Call
    forward: Call | None  # is run first
    constructor: Call | None  # if the calls are methods
    globals: Roles  # which the script would have set
    numbers: list[int]  # that the code mentions
    certain: bool  # the names say that this is the backprop, or its cost, so another must not be judged in its place
    octave: bool
    costs: list[str]  # functions that look like a cost, whether they can be called or not

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        calls: dict[str, Any] = {key: fields[key] and Call(**fields[key]) for key in ("call", "forward", "constructor")}
        return cls(**fields | calls)

    @property
    def name(self) -> str:
        return f"{self.constructor.name}.{self.call.name}" if self.constructor else self.call.name

    @property
    def roles(self) -> set[str]:
        calls = [call for call in (self.constructor, self.forward, self.call) if call]
        roles = {role for each in [self.globals, *(call.roles for call in calls)] for role in each.values()}
        return roles | {"self"} if self.constructor else roles

    @property
    def takes_lambda(self) -> bool:
        return bool(self.roles & {"lam", "lam?"})

    @property
    def layers(self) -> int | None:
        """How many, if the parameters say."""
        numbered = {match[1] for role in self.roles if (match := re.fullmatch(r"(?:theta|W)(\d+)", role))}
        calls = [call for call in (self.constructor, self.forward, self.call) if call]
        hidden = max(list(call.roles.values()).count("hidden") for call in calls)
        return len(numbered) or (hidden + 1 if hidden else None)

    def takes(self, sizes: Sequence[int]) -> bool:
        """Whether it may be given a network of these sizes. One hidden size can stand for several equal layers."""
        repeated = self.layers == 2 and "hidden" in self.roles and len(set(sizes[1:-1])) == 1
        return self.layers in (None, len(sizes) - 1) or (repeated and not self.roles & {"theta1", "W1"})

    def forms(self) -> list[Form]:
        convention = CONVENTIONS[self.convention]
        examples = [
            each
            for each in convention.examples
            if not (self.octave and (each.matrix or each.label_shape == "vector"))
            and (each.one_at_a_time or "pairs" not in self.roles)
        ]
        return [Form(weights, each) for weights in filter(self._holds, convention.weights) for each in examples]

    def _holds(self, weights: Weights) -> bool:
        roles = self.roles
        if roles & {"biases", "b1", "theta1", "W1"}:
            return weights.container == "arguments" and weights.apart == bool(roles & {"biases", "b1"})
        if "thetas" in roles:
            return weights.container in (("column", "list") if self.octave else ("vector", "column", "list", "dict"))
        return weights.container == "attributes" and "self" in roles
