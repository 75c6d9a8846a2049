"""A plan: which functions to call, in which convention, and what each parameter is for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from manualbp.check.calls.conventions import CONVENTIONS
from manualbp.check.calls.forms import Form, Weights
from manualbp.check.calls.roles import HOLD_WEIGHTS, Role, Slot, Slots


@dataclass(frozen=True)
class Call:
    name: str
    slots: Slots
    returns: list[str] = field(default_factory=list)

    @property
    def roles(self) -> set[Role]:
        return {slot.role for slot in self.slots.values()}

    @property
    def unknowns(self) -> int:
        return sum(slot.role == Role.NUMBER for slot in self.slots.values())


@dataclass(frozen=True)
class Plan:
    call: Call
    forward: Call | None = None  # is run first
    constructor: Call | None = None  # if the calls are methods
    convention: str = ""
    part: str = "gradient"  # or "cost": what it is expected to give
    globals: Slots = field(default_factory=dict)  # which the script would have set
    numbers: list[int] = field(default_factory=list)  # that the code mentions
    counts: list[int] = field(default_factory=list)  # those of them that it reads from globals
    certain: bool = False  # the names say that this is the backprop, or its cost, so no other is judged in its place
    rank: int = 0  # plans of one rank are equally likely to be meant
    offers_outputs: bool = False  # some function of the code takes the number of outputs, so it may be more than one
    octave: bool = False
    costs: list[str] = field(default_factory=list)  # functions that look like a cost, whether they can be called or not

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        def slots(listed: dict[str, Any]) -> Slots:
            return {name: Slot(Role(role), number) for name, (role, number) in listed.items()}

        calls: dict[str, Any] = {
            key: Call(fields[key]["name"], slots(fields[key]["slots"]), fields[key]["returns"])
            for key in ("call", "forward", "constructor")
            if fields[key]
        }
        return replace(cls(**fields | calls), globals=slots(fields["globals"]))

    @property
    def name(self) -> str:
        return f"{self.constructor.name}.{self.call.name}" if self.constructor else self.call.name

    @property
    def calls(self) -> list[Call]:
        return [call for call in (self.constructor, self.forward, self.call) if call]

    @property
    def slots(self) -> set[Slot]:
        return {slot for each in [self.globals, *(call.slots for call in self.calls)] for slot in each.values()}

    @property
    def roles(self) -> set[Role]:
        return {slot.role for slot in self.slots}

    @property
    def takes_lambda(self) -> bool:
        return bool(self.roles & {Role.LAMBDA, Role.MAYBE_LAMBDA})

    @property
    def may_be_for_one_output(self) -> bool:
        """It is handed its weights, and is not told how many outputs they have."""
        return bool(self.roles & HOLD_WEIGHTS) and self.roles.isdisjoint({Role.OUTPUTS, Role.SIZES})

    @property
    def layers(self) -> int | None:
        """How many, if the parameters say."""
        matrices, hidden = (sum(slot.role == role for slot in self.slots) for role in (Role.MATRIX, Role.HIDDEN))
        return matrices or (hidden + 1 if hidden else None)

    def takes(self, sizes: Sequence[int]) -> bool:
        """Whether it may be given a network of these sizes. One hidden size can stand for several equal layers."""
        is_repeated = self.layers == 2 and Role.MATRIX not in self.roles and len(set(sizes[1:-1])) == 1
        return self.layers in (None, len(sizes) - 1) or is_repeated

    def forms(self) -> list[Form]:
        convention = CONVENTIONS[self.convention]
        examples = [e for e in convention.examples if not (self.octave and (e.matrix or e.label_shape == "vector"))]
        examples = [each for each in examples if each.one_at_a_time or Role.PAIRS not in self.roles]
        return [Form(weights, each) for weights in filter(self.holds, convention.weights) for each in examples]

    def holds(self, weights: Weights) -> bool:
        """Whether its parameters can take weights in this form."""
        has_biases = bool(self.roles & {Role.BIASES, Role.BIAS})
        if has_biases or Role.MATRIX in self.roles:
            return weights.container == "arguments" and weights.apart == has_biases
        if Role.WEIGHTS in self.roles:
            return weights.container in (("column", "list") if self.octave else ("vector", "column", "list", "dict"))
        return weights.container == "attributes"
