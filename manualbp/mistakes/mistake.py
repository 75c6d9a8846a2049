"""The record of one mistake, and the tools that several families use to make theirs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from manualbp.activations import Unit
from manualbp.arrays import Array
from manualbp.mistakes.recipe import Pass, Step

Variant = dict[str, Step]  # one way to make a mistake: the steps of the recipe that it replaces


@dataclass(frozen=True, eq=False)
class Mistake:
    id: str  # which never changes
    where: Literal["cost", "gradient", "either"]
    what: str
    why: str
    fix: str
    variants: Sequence[Variant] = ()  # none, if it takes more than one pass through a plain network
    layers: Literal["any", "all", "some"] = "any"  # in which it has to be made, to have this name

    @property
    def parts(self) -> tuple[str, ...]:
        return ("cost", "gradient") if self.where == "either" else (self.where,)


def zeroed(theta: Array, *parts: slice | int | tuple[slice, slice | int]) -> Array:
    copy = theta.astype(float)
    for part in parts:
        copy[part] = 0
    return copy


def shifted(values: Array, first: float) -> Array:
    return np.insert(values, 0, first, axis=1)[:, :-1]


def g_prime_at(unit: Unit, z: Array) -> Array:
    return unit.g_prime(z, unit.g(z.astype(float)))


def sent_back(p: Pass, l: int, delta: Array) -> Array:
    return np.asarray(delta @ p.thetas[l + 1][:, 1:])
