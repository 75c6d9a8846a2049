"""A lesson: a case, what to show of it, and the two ways of showing it."""

import operator
from dataclasses import dataclass, replace
from pathlib import Path

from numpy.typing import ArrayLike

from manualbp.activations import Activation
from manualbp.network import Network
from manualbp.teach.autodiff import autodiff, three_gradients
from manualbp.teach.chain import chain, check_weight
from manualbp.teach.example import EXAMPLE, example_for
from manualbp.teach.notation import Step
from manualbp.teach.numbers import Numbers, Weight
from manualbp.teach.replay import Replay, look_up, replay
from manualbp.teach.text import as_text
from manualbp.teach.walk import walk
from manualbp.terminal import printable
from manualbp.verify.case import Case
from manualbp.verify.files import read_cases

MAX_UNITS, MAX_LAYERS, MAX_EXAMPLES = 16, 8, 200
MAX_SHARES = 25_000  # weights × examples: the page holds a line for each
WORKED = 4  # with more examples than this, the text works through one


@dataclass(frozen=True, eq=False, repr=False)
class Lesson:
    """Prints as text, and shows as the page in Jupyter."""

    _numbers: Numbers
    _title: str
    _weight: Weight | None
    _replay: Replay | None
    _example: int | None  # from 0

    def __repr__(self) -> str:
        n, m = self._numbers, len(self._numbers.case.X)
        asked = [chain(n, self._weight)] if self._weight else []
        if self._replay:
            asked = [*(replace(step, title=f"{step.title}, without the mistake") for step in asked), self._replay.step]
        heading = self._title
        shown = range(m) if self._example is None and m <= WORKED else [self._first_example()]
        if len(shown) < m:
            heading += f"\nExample {shown[0] + 1} of {m} is worked through. Choose another with --example."
        return printable(f"{heading}\n\n{as_text(asked or self._steps(), shown)}")

    def html(self) -> str:
        """One self-contained page."""
        from manualbp.teach.page import page

        return page(self._numbers, self._steps(), self._title, self._weight, self._replay, self._first_example())

    def _repr_html_(self) -> str:
        """In a frame, so that its styles and keys keep to itself."""
        content = self.html().replace("&", "&amp;").replace('"', "&quot;")
        style = "width: 100%; height: 760px; border: 0"
        return f'<iframe title="manualbp" sandbox="allow-scripts" style="{style}" srcdoc="{content}"></iframe>'

    def _steps(self) -> list[Step]:
        return [*walk(self._numbers), autodiff(self._numbers), three_gradients(self._numbers)]

    def _first_example(self) -> int:
        if self._example is not None:
            return self._example
        return self._replay.example if self._replay else 0


def explain(
    net: Network | None = None,
    X: ArrayLike | None = None,
    Y: ArrayLike | None = None,
    lam: float = 0.0,
    sample_weight: ArrayLike | None = None,
    *,
    weight: Weight | None = None,
    mistake: str | None = None,
    example: int | None = None,
) -> Lesson:
    """Walk through backprop on these numbers, beside JAX. With no network, it uses a small example.

    `weight` is (layer, unit, input), each from 1, where input 0 is the bias: it shows that weight's chain rule.
    `mistake` is an id from the catalogue, to replay. `example`, from 1, is the one to work through.
    """
    if net is None and X is None and Y is None:
        return lesson(replace(EXAMPLE, lam=lam) if lam else None, "", weight, mistake, example)
    if not isinstance(net, Network) or X is None or Y is None:
        raise TypeError("explain takes a Network, X and Y; or none of them, for the built-in example.")
    if any(isinstance(unit, Activation) for unit in net.activations):
        raise ValueError("JAX cannot differentiate an activation of your own, so explain takes only the built-in ones.")
    case = Case(net.thetas, X, Y, lam, net.hidden, net.output, net.loss, sample_weight)  # type: ignore[arg-type]
    return lesson(case, "", weight, mistake, example)


def explain_file(path: Path | None, weight: Weight | None, mistake: str | None, example: int | None) -> Lesson:
    if path is None:
        return lesson(None, "", weight, mistake, example)
    (case, fields), *others = read_cases(path)
    if others:
        raise ValueError(f"{path} holds {len(others) + 1} cases, and explain takes one. Put it in a file of its own.")
    title = f"{path.name} ({fields['name']:.100})" if isinstance(fields.get("name"), str) else path.name
    return lesson(case, title, weight, mistake, example)


def lesson(case: Case | None, source: str, weight: Weight | None, mistake: str | None, example: int | None) -> Lesson:
    known = None if mistake is None else look_up(mistake)
    if case is None:
        case = example_for(mistake)
    _check_size(case)
    if example is not None and not 1 <= operator.index(example) <= len(case.X):
        raise ValueError(f"There is no example {example}. They run from 1 to {len(case.X)}.")
    n = Numbers.of(replace(case, dtype="float64"))
    if weight is not None:
        check_weight(n, weight)
    title = f"Backprop by hand, beside JAX: {source or '-'.join(map(str, case.sizes))}"
    return Lesson(n, title, weight, replay(n, known) if known else None, example and example - 1)


def _check_size(case: Case) -> None:
    m, weights = len(case.X), sum(theta.size for theta in case.thetas)
    for found, limit, what in [
        (max(case.sizes), MAX_UNITS, "units in a layer"),
        (len(case.thetas), MAX_LAYERS, "layers"),
        (m, MAX_EXAMPLES, "examples"),
        (m * weights, MAX_SHARES, "weights × examples"),
    ]:
        if found > limit:
            raise ValueError(
                f"The case is too large to draw: it has {found:,} {what}, and the limit is {limit:,}. "
                "To compare it with JAX, use manualbp verify FILE."
            )
