"""Watch one run of training: keep its history and its best network, and say when it should stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from manualbp.arrays import Array
from manualbp.backprop import evaluate
from manualbp.data import Data
from manualbp.history import Epoch, Fit, History
from manualbp.network import Network


@dataclass(frozen=True, eq=False)
class Stopping:
    max_epochs: int
    cost_threshold: float | None = None
    gradient_threshold: float | None = None
    validation: Data | None = None
    patience: int = 10
    callback: Callable[[Epoch], object] | None = None


@dataclass(eq=False)
class Monitor:
    rules: Stopping
    latest: Network
    start: int = 1
    tick: Callable[[float], None] = lambda cost: None
    reason: str = ""
    _rows: list[tuple[float, ...]] = field(default_factory=list)  # cost, gradient norm and maybe validation cost
    _best: Epoch | None = None  # on the validation set

    def stops_after(self, net: Network, cost: float, gradients: list[Array]) -> bool:
        """Record an epoch."""
        rules, self.latest = self.rules, net
        norm = math.sqrt(sum(float(np.einsum("ij,ij->", g, g, dtype=np.float64)) for g in gradients))
        held_out = None if rules.validation is None else evaluate(net, rules.validation, 0, gradient=False)[0]
        self._rows.append((cost, norm) if held_out is None else (cost, norm, held_out))
        epoch = Epoch(len(self._rows), self.start, net, cost, tuple(gradients), held_out)
        if held_out is not None and held_out < self.score:
            self._best = epoch
        self.tick(cost)
        answer = rules.callback(epoch) if rules.callback else None
        tests = {
            "callback": isinstance(answer, bool | np.bool_) and answer,  # not whatever else a lambda returns
            "cost_threshold": rules.cost_threshold is not None and cost <= rules.cost_threshold,
            "gradient_threshold": rules.gradient_threshold is not None and norm <= rules.gradient_threshold,
            "validation": self._best is not None and epoch.number - self._best.number >= rules.patience,
            "max_epochs": epoch.number >= rules.max_epochs,
        }
        self.reason = next((name for name, met in tests.items() if met), "")
        return bool(self.reason)

    @property
    def score(self) -> float:
        """What restarts are compared by: the best validation cost, or else the last cost."""
        if self.rules.validation is None:
            return self._rows[-1][0] if self._rows else math.inf
        return math.inf if self._best is None or self._best.validation_cost is None else self._best.validation_cost

    def fit(self) -> Fit:
        curves = (tuple(row[i] for row in self._rows if i < len(row)) for i in range(3))
        return Fit(self._best.network if self._best else self.latest, History(*curves), self.reason)
