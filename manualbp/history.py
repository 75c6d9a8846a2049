"""What training reports: each epoch as it ends, the learning curves, and the result."""

from dataclasses import dataclass, field
from typing import Any

from manualbp.arrays import Array
from manualbp.display import counted, table
from manualbp.network import Network
from manualbp.optimizers import Adam, Sgd


@dataclass(frozen=True, eq=False)
class Epoch:
    """What a callback is given. The cost and the gradients are those of the whole training set."""

    number: int  # from 1, in each start
    start: int  # from 1, up to `restarts`
    network: Network
    cost: float
    gradients: tuple[Array, ...]
    validation_cost: float | None


@dataclass(frozen=True, repr=False)
class History:
    """One value after each epoch. The validation cost has no penalty, and is empty without a validation set."""

    cost: tuple[float, ...]
    gradient_norm: tuple[float, ...]
    validation_cost: tuple[float, ...]

    def __len__(self) -> int:
        return len(self.cost)

    def __repr__(self) -> str:
        return f"<History of {counted(len(self), 'epoch')}" + (
            f", ending at cost {self.cost[-1]:.6g}>" if self.cost else ">"
        )

    def plot(self, ax: Any = None) -> Any:
        """Draw the learning curves on matplotlib axes, new ones by default, and return the axes."""
        try:
            from matplotlib import pyplot, ticker
        except ImportError:
            raise ImportError("history.plot() needs matplotlib: pip install matplotlib") from None
        ax = ax or pyplot.subplots()[1]
        epochs, marker = range(1, len(self) + 1), "." if len(self) < 30 else None
        ax.plot(epochs, self.cost, marker=marker, label="training")
        if self.validation_cost:
            ax.plot(epochs, self.validation_cost, "--", marker=marker, label="validation (no penalty)")
        ax.set(xlabel="epoch", ylabel="cost", yscale="log" if min(self.cost, default=0) > 0 else "linear")
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
        ax.legend()
        return ax


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    network: Network
    history: History
    stop_reason: str  # the name of the argument that stopped it, or "converged", "stalled" or "interrupted"
    _rule: Sgd | Adam | None = field(default=None, repr=False)  # as it stood at `network`, to carry on from there

    def __repr__(self) -> str:
        ending = f", last cost {self.history.cost[-1]:.6g}" if self.history else ""
        return f"<{self._title()}{ending}>"

    def _repr_html_(self) -> str:
        """A few epochs along the way, and the one whose network was kept."""
        history, last = self.history, len(self.history) - 1
        curves = {"cost": history.cost, "gradient norm": history.gradient_norm}
        kept = last
        if history.validation_cost:
            curves["validation cost"] = history.validation_cost
            kept = min(range(len(history)), key=history.validation_cost.__getitem__)
        shown = sorted({kept, *(last * quarter // 4 for quarter in range(5))}) if history else []
        rows = [
            (f"{i + 1} (best)" if i == kept != last else i + 1, *(curve[i] for curve in curves.values())) for i in shown
        ]
        return table(self._title(), ["epoch", *curves], rows)

    def _title(self) -> str:
        sizes = "-".join(map(str, self.network.sizes))
        return f"Fit of {sizes}: {counted(len(self.history), 'epoch')}, stop_reason {self.stop_reason!r}"
