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
from manualbp.optimizers import Adam, Sgd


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
    rule: Sgd | Adam | None = None  # as it stands at `latest`
    _rows: list[tuple[float, ...]] = field(default_factory=list)  # cost, gradient norm and maybe validation cost
    _best: Epoch | None = None  # on the validation set
    _rule_at_best: Sgd | Adam | None = None
    _lowest_held_out: float = math.inf

    def stops_after(self, net: Network, cost: float, gradients: list[Array]) -> bool:
        """Record an epoch."""
        rules, self.latest = self.rules, net
        norm = math.sqrt(sum(float(np.einsum("ij,ij->", g, g, dtype=np.float64)) for g in gradients))
        held_out = None if rules.validation is None else evaluate(net, rules.validation, 0, gradient=False)[0]
        self._rows.append((cost, norm) if held_out is None else (cost, norm, held_out))
        epoch = Epoch(len(self._rows), self.start, net, cost, tuple(gradients), held_out)
        if held_out is not None and held_out < self._lowest_held_out:
            self._best, self._rule_at_best, self._lowest_held_out = epoch, self.rule, held_out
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

    def fit(self) -> Fit:
        history = History(*(tuple(row[i] for row in self._rows if i < len(row)) for i in range(3)))
        if self._best:
            return Fit(self._best.network, history, self.reason, self._rule_at_best)
        return Fit(self.latest, history, self.reason, self.rule)
