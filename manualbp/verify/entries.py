"""Put every public function of the pass beside the oracle, on one case."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from manualbp.arrays import Array
from manualbp.backprop import backprop, cost, cost_and_gradient, predict
from manualbp.blocks import threads_wanted
from manualbp.verify.bound import tolerances
from manualbp.verify.case import Case
from manualbp.verify.compare import Entry, worst_entries, worst_entry
from manualbp.verify.oracle import Values, oracle

TRACED_ROWS = 12  # the gradients of every example would take m times the memory of the weights


def library_entries(case: Case, exact: Values, tolerance: Values) -> list[Entry]:
    """The worst entry of the cost, the gradients, z, a and δ, by each way that the library has of computing them."""
    net, arguments = case.network, (case.X, case.Y, case.lam, case.sample_weight)
    trace = backprop(net, *arguments)
    costs, gradients = {"backprop()": trace.cost}, {"backprop()": trace.gradients}
    with _enough_threads(case):
        source = "cost_and_gradient()"
        costs[source], gradients[source] = cost_and_gradient(net, *arguments)
        if (labels := class_numbers(case)) is not None:
            source = "cost_and_gradient() on class numbers"
            costs[source], gradients[source] = cost_and_gradient(net, case.X, labels, case.lam, case.sample_weight)
        entries = [worst_entry("cost()", cost(net, *arguments), exact.cost, tolerance.cost)]
    entries += [worst_entry(f"{source}: cost", J, exact.cost, tolerance.cost) for source, J in costs.items()]
    stopped_early = [predict(net, case.X, layer=l) for l in range(1, len(net.thetas))]
    for source, name, got in [
        *((source, "gradients", each) for source, each in gradients.items()),
        ("predict()", "a", [*stopped_early, predict(net, case.X)]),
        *(("backprop()", name, [getattr(layer, name) for layer in trace.layers]) for name in ("z", "a", "delta")),
    ]:
        entries += worst_entries(f"{source}: {name}", got, getattr(exact, name), getattr(tolerance, name))
    return entries


def example_entries(case: Case) -> list[Entry]:
    """The worst entry of one example's own gradients, by the weights and by its input.

    The oracle is given that example alone, with no penalty, behind a layer that copies x. That layer's δ is ∂loss/∂x.
    """
    weights = case.sample_weight
    rows = np.arange(len(case.X)) if weights is None else np.flatnonzero(weights)
    rows = rows[:TRACED_ROWS]
    trace = backprop(case.network, case.X[rows], case.Y[rows], case.lam, None if weights is None else weights[rows])

    n, row = case.sizes[0], rows[-1]
    thetas, hidden = [np.eye(n, n + 1, k=1), *case.thetas], ["linear", *case.network.activations[:-1]]
    alone = Case(thetas, case.X[[row]], case.Y[[row]], 0, hidden, case.output, case.loss, dtype=case.dtype)
    exact = oracle(alone)
    tolerance = tolerances(alone, exact)
    source, by_weights = f"backprop(), example {row}", [each[-1] for each in trace.example_gradients]
    return [
        worst_entry(f"{source}: input_gradient", trace.input_gradient[-1], exact.delta[0][0], tolerance.delta[0][0]),
        *worst_entries(f"{source}: example_gradients", by_weights, exact.gradients[1:], tolerance.gradients[1:]),
    ]


def class_numbers(case: Case) -> Array | None:
    """Y as class numbers, if its rows are one-hot. The library is given these too, and the oracle only the rows."""
    ones = case.Y == 1
    is_one_hot = case.sizes[-1] > 1 and (ones | (case.Y == 0)).all() and (ones.sum(axis=1) == 1).all()
    return np.asarray(ones.argmax(axis=1)) if is_one_hot else None


def _enough_threads(case: Case) -> AbstractContextManager[Any]:
    """The pass takes its threads from BLAS. A large case gets all that it wants, however many cores there are."""
    wanted = threads_wanted(case.network, len(case.X))
    return threadpool_limits(wanted, "blas") if wanted > 1 else nullcontext()
