"""Whether numbers are those of a network, although they may be spoiled. This shows how code is meant to be called.

It knows no mistake by name. It asks only for a likeness that cannot be chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from manualbp.arrays import Array
from manualbp.backprop import Trace, backprop
from manualbp.check.compare.tolerances import PLAINLY
from manualbp.mistakes.diagnosis import CLOSE
from manualbp.mistakes.locate import constant_factor
from manualbp.network import Network
from manualbp.verify.case import Case
from manualbp.verify.probes import Net, Shape, probe

ALIKE, OTHERS = 4, 2  # probes of one size, on which a wrong divisor is a constant factor, and probes of other sizes


class Distance(IntEnum):
    SAME = 0
    SCALED = 1
    SPOILED = 2  # in another order, with the examples weighted, or with only a part of it right
    FOREIGN = 3


def probes(shape: Shape, net: Net) -> list[Case]:
    sized = [probe(shape, net, number, seed=1) for number in range(1 + OTHERS)]
    return sized + [probe(shape, net, 0, seed=seed) for seed in range(2, 1 + ALIKE)]


@dataclass(frozen=True, eq=False)
class Standard:
    """What the library gives on a case, at λ = 0."""

    case: Case
    net: Net  # which takes the place of the case's own

    @cached_property
    def _trace(self) -> Trace:
        return backprop(Network(self.case.thetas, **vars(self.net)), self.case.X, self.case.Y)

    @property
    def gradients(self) -> Sequence[Array]:
        return self._trace.gradients

    @cached_property
    def each_example(self) -> Array:
        """The output layer's gradient: a column for each example."""
        return np.asarray(self._trace.example_gradients[-1]).reshape(len(self.case.X), -1).T

    @cached_property
    @np.errstate(all="ignore")
    def costs(self) -> Array:
        """The cost; then, for sigmoid outputs, that with its second term left out, and with that term subtracted."""
        cost, case = float(self._trace.cost), self.case
        if self.net.loss != "cross_entropy" or self.net.output == "softmax":
            return np.full(3, cost)
        first = float(-(case.Y * np.log(self._trace.layers[-1].a)).sum() / len(case.X))
        return np.array([cost, first, 2 * first - cost])


@np.errstate(all="ignore")
def distance(part: str, got: Sequence[Sequence[Array]], standards: Sequence[Standard]) -> Distance:
    return _of_cost([float(each[0]) for each in got], standards) if part == "cost" else _of_gradient(got, standards)


def _of_cost(got: Sequence[float], standards: Sequence[Standard]) -> Distance:
    ratios = np.array([cost / standard.costs for cost, standard in zip(got, standards, strict=True)])
    if (np.abs(ratios[:, 0] - 1) <= CLOSE).all():  # one number has less to show than a gradient
        return Distance.SAME
    alike = ratios[[0, *range(1 + OTHERS, len(got))]]
    is_constant = (np.abs(alike / alike[0] - 1) <= CLOSE).all(axis=0)
    if is_constant[0]:
        return Distance.SCALED
    return Distance.SPOILED if is_constant.any() else Distance.FOREIGN


def _of_gradient(got: Sequence[Sequence[Array]], standards: Sequence[Standard]) -> Distance:
    """By the output layer, which a mistake on the way back leaves alone."""
    pairs = list(zip(got[: 1 + OTHERS], standards, strict=False))
    if all(_misses(each[-1], standard.gradients[-1]) <= PLAINLY for each, standard in pairs):
        return Distance.SAME
    if all(_is_multiple(each[-1][:, 1:], standard.gradients[-1][:, 1:]) for each, standard in pairs):
        return Distance.SCALED
    for is_like in (_in_another_order, _with_weighted_examples, _in_the_biases, _in_the_first_layer):
        if all(is_like(each, standard) for each, standard in pairs):
            return Distance.SPOILED
    return Distance.FOREIGN


def _misses(got: Array, wanted: Array) -> float:
    return float(np.abs(got - wanted).max() / np.abs(got).max())


def _is_multiple(got: Array, wanted: Array) -> bool:
    return got.size > 1 and bool(constant_factor(got, wanted, PLAINLY))


def _in_another_order(got: Sequence[Array], standard: Standard) -> bool:
    mine, true = (np.sort(np.abs(each), axis=None) for each in (got[-1], standard.gradients[-1]))
    return _is_multiple(mine, true)


def _with_weighted_examples(got: Sequence[Array], standard: Standard) -> bool:
    mine, columns = got[-1].ravel(), standard.each_example
    if not np.isfinite(mine).all() or columns.shape[0] < columns.shape[1] + 3:
        return False
    return _misses(mine, columns @ np.linalg.lstsq(columns, mine)[0]) <= CLOSE


def _in_the_biases(got: Sequence[Array], standard: Standard) -> bool:
    """Only the output δ is in these, whatever the layer's input is taken to be."""
    return _misses(got[-1][:, 0], standard.gradients[-1][:, 0]) <= CLOSE


def _in_the_first_layer(got: Sequence[Array], standard: Standard) -> bool:
    return _is_multiple(got[0][:, 1:], standard.gradients[0][:, 1:])
