"""An update rule as a black box: what it is fed, and the step that it gives for any multiple of that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.replay import SUMS, entrywise_value
from manualbp.check.compare.terms import SPLIT, Source, Term
from manualbp.check.compare.tolerances import is_same

TINY, HUGE = 1e-30, 1e30  # gradients that are far from any ε, and from any bound of a clip
ON_TOP = {Source.WEIGHTS, Source.NOISE}  # a term that is made of these is added whatever the gradient

Reading = Callable[[Term], Array | None]  # gives a term another value, or None to leave it alone


def as_it_is(term: Term) -> None:
    return None


@np.errstate(all="ignore")
def value_of(term: Term, reading: Reading = as_it_is, *, with_weights: bool = False) -> Array:
    """Unless `reading` says otherwise, the state is 0, and there is no noise."""
    if (given := reading(term)) is not None:
        return given
    if term.values is not None:
        return np.zeros(len(term.ids)) if term.source == Source.STATE else term.values
    parts = []
    for each in term.terms:
        is_on_top = term.operation in SUMS and not each.gateways and Source.STATE not in each.sources
        is_left_out = is_on_top and each.sources & ({Source.NOISE} if with_weights else ON_TOP)
        parts.append(np.zeros(len(each.ids)) if is_left_out else value_of(each, reading, with_weights=with_weights))
    if term.operation != SPLIT:
        values = entrywise_value(term.operation, parts)
        is_of_state = Source.STATE in term.sources and not term.gateways  # which may not start at 0, if it divides
        return np.where(np.isinf(values), 0, values) if is_of_state else values
    values = np.zeros(len(term.ids))
    for each, part in zip(term.terms, parts, strict=True):
        values[np.searchsorted(term.entries, each.entries)] = part
    return values


@dataclass(frozen=True, eq=False)
class Rule:
    formula: Term  # of the new weights
    weights: Array

    @property
    def input(self) -> Term | None:
        """The furthest term through which all that the rule reads of the passes goes."""
        return self.formula.gateways[-1] if self.formula.gateways else None

    @cached_property
    def _real_input(self) -> Array:
        return value_of(self.input) if self.input else np.zeros(len(self.weights))

    def step(self, scale: float, reading: Reading = as_it_is, term: Term | None = None) -> Array:
        """The step, without weight decay, if the input were `scale` times as large. `term` stops short of the step."""

        def scaled(each: Term) -> Array | None:
            if each is not self.input:
                return reading(each)
            has_state = reading is not as_it_is and Source.STATE in each.sources
            return scale * self._real_input + (value_of(each, reading) - self._real_input if has_state else 0)

        return value_of(term or self.formula, scaled)

    @np.errstate(all="ignore")
    def slope(self, term: Term, scale: float) -> Array | None:
        """The term's value for the real input, by the straight line that it follows near `scale`, if there is one."""
        once, twice = ((self.step(s, term=term) - self.step(-s, term=term)) / (2 * s) for s in (scale, 2 * scale))
        return once if once.any() and is_same(twice, once) else None

    @cached_property
    def is_linear(self) -> bool:
        return self.slope(self.formula, 1) is not None and self.slope(self.formula, HUGE) is not None

    @cached_property
    def fed(self) -> Array:
        """What should be the gradient times minus the rate. A linear rule's step is that, and so is Adam's near 0."""
        for term in self.formula.gateways:
            if (slope := self.slope(term, 1 if self.is_linear else TINY)) is not None:
                is_turned = term is not self.formula and np.nansum(slope * self.step(1)) < 0
                return -slope if is_turned else slope
        return self._real_input

    @cached_property
    def kind(self) -> tuple[bool, ...]:
        """The rates of two arrays can be compared if their rules are of one kind."""
        has_rate = self.is_linear or self.slope(self.formula, TINY) is not None
        return self.is_linear, has_rate, Source.STATE in self.formula.sources

    @cached_property
    def has_rate_of_zero(self) -> bool:
        return bool(self._real_input.any()) and not (self.step(1).any() or self.step(HUGE).any())

    @cached_property
    def decay(self) -> Array:
        """What comes on top of `fed`, in the same units. Decay that is kept apart from Adam is left out."""
        for term in self.formula.gateways:
            if (slope := self.slope(term, 1)) is not None and self.slope(term, HUGE) is not None:
                on_top = value_of(term, with_weights=True) - value_of(term)
                if term is self.formula:
                    on_top = on_top - self.weights
                    return np.where(np.abs(on_top) > 8 * np.spacing(np.abs(self.weights) + np.abs(slope)), on_top, 0)
                return np.asarray(on_top * (self.fed @ slope) / (slope @ slope))
        return np.zeros(len(self.weights))

    @cached_property
    def fixed(self) -> Array:
        """The steps of the entries that are stepped by a constant, as after `if g > 5: g = 5`. The others are 0."""
        is_fixed = np.zeros(len(self.weights), bool)
        for term in self.formula.walk():
            for part in term.terms if term.operation == SPLIT else ():
                is_fixed[part.entries] |= part.sources == {Source.CONSTANT}
        steps = np.nan_to_num(self.step(1))
        is_a_bound = np.abs(steps) == np.abs(steps).max() if not self.read(Source.SHARED) else False
        return np.where(is_fixed & (is_a_bound | (self.fed == 0)), steps, 0)

    def read(self, source: Source) -> list[Term]:
        return [term for term in self.formula.walk() if term.source == source]

    @cached_property
    def above(self) -> list[Term]:
        """The terms of the rule itself: those that are made of its input or its state."""
        below = set(self.input.walk()) if self.input else set()
        return [term for term in self.formula.walk() if term not in below and term.terms]
