"""A script of the very call that was found wrong. Watching it gives the line, and shows if we misread the network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from manualbp.check.record.tape import Tape
from manualbp.check.scripts.runs import tape_of
from manualbp.check.scripts.script import Script
from manualbp.check.standard.plans import Plan
from manualbp.check.standard.roles import Role

TURNS = 5  # two to find the weights, and three to judge


@dataclass(frozen=True)
class SameCall:
    plan: Plan
    form: int  # among the plan's
    costs: Sequence[Plan]
    sizes: Sequence[int]
    m: int
    lam: float

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        costs = [Plan.from_dict(each) for each in fields["costs"]]
        return replace(cls(**fields), plan=Plan.from_dict(fields["plan"]), costs=costs)


def tape_of_call(namespace: dict[str, Any], call: SameCall) -> Tape | None:
    form, trains = call.plan.forms()[call.form], Role.PAIRS in call.plan.roles
    tape = tape_of(namespace, Script(call.plan, form, call.sizes, trains, call.m, call.lam, TURNS, costs=call.costs))
    return tape if isinstance(tape, Tape) else None
