"""What the user has said about the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from manualbp.activations import ELEMENTWISE
from manualbp.network import Network, theta_shapes
from manualbp.verify.case import Case
from manualbp.verify.probes import MAX_WEIGHTS, Net, Shape

COMMON = ["sigmoid", "relu", "tanh"]
HIDDEN = [*COMMON, *(name for name in ELEMENTWISE if name not in (*COMMON, "linear"))]  # in the order of trying
OUTPUTS = [
    ("sigmoid", "cross_entropy"),
    ("softmax", "cross_entropy"),
    *((output, "squared_error") for output in ("sigmoid", "linear", "tanh")),
]


@dataclass(frozen=True)
class Pins:
    hidden: Any = None
    output: Any = None
    loss: str | None = None
    sizes: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if self.sizes is not None and sum(a * b for a, b in theta_shapes(self.sizes)) > MAX_WEIGHTS:
            raise ValueError(f"These sizes are over the limit of {MAX_WEIGHTS:,} weights. Check a smaller network.")
        net = Network.random(self.sizes or [1, 1, 2], **vars(self.over(Net())))
        Case(net.thetas, [[0] * net.sizes[0]], [0], 0, net.hidden, net.output, net.loss)  # type: ignore[arg-type]

    @property
    def given(self) -> bool:
        return any(pin is not None for pin in (self.hidden, self.output, self.loss))

    @property
    def shape(self) -> Shape | None:
        if self.sizes is None:
            return None
        return Shape((len(self.sizes) - 1,), self.sizes[0], tuple(self.sizes[1:-1]), self.sizes[-1])

    def over(self, net: Net) -> Net:
        """`net` with the pins put in, and the rest changed only where it would not go with them."""
        output, loss = self.output or net.output, self.loss or net.loss
        if output != "sigmoid" and (output == "softmax") != (loss == "cross_entropy"):
            if self.loss is None:
                loss = "cross_entropy" if output == "softmax" else "squared_error"
            elif self.output is None:
                output = "sigmoid"
        return Net(self.hidden or net.hidden, output, loss)

    def nets(self) -> list[Net]:
        """The pinned networks first. The others show how to call code that computes something else."""
        known = [Net(hidden, *output) for hidden in HIDDEN for output in OUTPUTS]
        return list({str(net): net for net in [*map(self.over, known), *known]}.values())
