"""Train a network on the verified gradient."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from manualbp.arrays import Array, real_number, require_finite, whole_number
from manualbp.backprop import evaluate
from manualbp.data import Data, check_data, check_lambda
from manualbp.history import Epoch, Fit
from manualbp.monitor import Monitor, Stopping
from manualbp.network import Network, unroll, with_weights
from manualbp.optimizers import Adam, Sgd, lbfgs
from manualbp.terminal import progress as progress_bar

DEFAULT_RATES = {"sgd": 0.1, "adam": 0.01}


class Diverged(ValueError):
    pass


def train(
    net: Network,
    X: ArrayLike,
    Y: ArrayLike,
    lam: float = 0.0,
    sample_weight: ArrayLike | None = None,
    *,
    method: str = "adam",
    learning_rate: float | None = None,
    momentum: float = 0.0,
    batch_size: int | None = None,
    max_epochs: int = 200,
    cost_threshold: float | None = None,
    gradient_threshold: float | None = None,
    validation: tuple[ArrayLike, ...] | None = None,
    patience: int = 10,
    restarts: int = 1,
    seed: int | np.random.Generator | None = None,
    callback: Callable[[Epoch], object] | None = None,
    progress: bool = True,
) -> Fit:
    """Minimise the cost from `net`, and return `.network`, `.history` and `.stop_reason`. No argument is changed.

    method: "adam", "sgd" (with `momentum`) or "lbfgs". `learning_rate` defaults to 0.01 for Adam and 0.1 for SGD.
    batch_size: None for the whole set. Batches are shuffled from `seed`, and λ means the same at every size.
    validation: (X, Y), or (X, Y, sample_weight). Stops after `patience` epochs with no gain, and keeps the best.
    restarts: how many starts to keep the best of. The first is `net`, and the others are drawn from `seed`.
    callback: called with an Epoch after each one; returning True stops. So does Ctrl-C, keeping what has been learned.
    """
    data, lam = finite_data(net, X, Y, sample_weight), check_lambda(lam)
    rule = update_rule(method, learning_rate, momentum, batch_size)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback is {callback!r:.40}; expected a function of one argument, the epoch.")
    rules = Stopping(
        whole_number(max_epochs, "max_epochs"),
        None if cost_threshold is None else real_number(cost_threshold, "cost_threshold"),
        None if gradient_threshold is None else real_number(gradient_threshold, "gradient_threshold"),
        None if validation is None else _validation_data(net, validation),
        whole_number(patience, "patience"),
        callback,
    )

    def score(fit: Fit) -> float:
        """Taken afresh, since a start that is already at the minimum ends with no epoch in its history."""
        judged_on = (data, lam) if rules.validation is None else (rules.validation, 0.0)
        J, _ = evaluate(fit.network, *judged_on, gradient=False)
        return J if math.isfinite(J) else math.inf

    rng, best, failure = np.random.default_rng(seed), None, None
    with progress_bar(whole_number(restarts, "restarts") * max_epochs, "epoch", show=progress) as bar:

        def tick(cost: float) -> None:
            bar.set_postfix_str(f"cost {cost:.5g}", refresh=False)
            bar.update()

        for start in range(1, restarts + 1):
            monitor = Monitor(rules, net, start, tick)
            try:
                if start > 1:
                    dtype = net.thetas[0].dtype
                    monitor.latest = Network.random(net.sizes, net.hidden, net.output, net.loss, seed=rng, dtype=dtype)
                if rule is None:
                    _run_lbfgs(monitor, data, lam)
                else:
                    descend(monitor, data, lam, rule, batch_size, rng)
            except KeyboardInterrupt:
                monitor.reason = "interrupted"
            except Diverged as error:
                failure = error
                continue
            best = monitor.fit() if best is None else min(best, monitor.fit(), key=score)
            if monitor.reason in ("interrupted", "callback"):
                return replace(best, stop_reason=monitor.reason)
            bar.update(start * max_epochs - bar.n)
    if best is None:
        raise ValueError(str(failure))
    return best


def descend(
    monitor: Monitor, data: Data, lam: float, rule: Sgd | Adam, batch_size: int | None, rng: np.random.Generator
) -> None:
    """Step from `monitor.latest` until the monitor says stop."""
    net, theta, n, m = monitor.latest, unroll(monitor.latest.thetas), len(data), data.m
    J, gradients = _first_evaluation(net, data, lam)
    harmless = J + evaluate(with_weights(net, 0 * theta), data, 0, gradient=False)[0]
    whole = batch_size is None or batch_size >= n
    gradient, epochs_lost = unroll(gradients), 0
    while True:
        for rows in [None] if whole else np.split(rng.permutation(n), range(batch_size or n, n, batch_size or n)):
            if rows is not None:
                # A batch gets its share of m and of λ, so λ/m stays the whole set's, and the gradient is unbiased.
                share = len(rows) / n
                gradient = np.concatenate(evaluate(net, data[rows], lam * share, m=m * share)[1], axis=None)
            with np.errstate(all="ignore"):
                theta, rule = rule.step(theta, gradient.astype(theta.dtype, copy=False))
            net = with_weights(net, theta)
            monitor.latest, monitor.rule = net, rule
        J, gradients = evaluate(net, data, lam)
        gradient = unroll(gradients)
        # An overshoot may pass. Divergence is a cost that explodes, or that ends after ten epochs far above the start.
        epochs_lost = epochs_lost + 1 if J > 10 * harmless else 0
        exploded = not (J <= 1e9 * harmless and np.isfinite(theta).all())
        stops = exploded or monitor.stops_after(net, J, gradients)
        if exploded or (stops and epochs_lost >= 10):
            raise Diverged(
                f"Training diverged: the cost reached {J:.3g} with a learning rate of {rule.learning_rate:g}. "
                f"Try learning_rate={rule.learning_rate / 10:g}, and scale X and Y to about 1."
            )
        if stops:
            return


def _run_lbfgs(monitor: Monitor, data: Data, lam: float) -> None:
    net = monitor.latest
    last = (net, *_first_evaluation(net, data, lam))

    def objective(theta: Array) -> tuple[float, Array]:
        nonlocal last
        trial = with_weights(net, theta.astype(net.thetas[0].dtype))
        last = (trial, *evaluate(trial, data, lam))
        return last[1], unroll(last[2]).astype(np.float64, copy=False)

    converged = lbfgs(objective, unroll(net.thetas), monitor.rules.max_epochs, lambda: monitor.stops_after(*last))
    monitor.reason = monitor.reason or ("converged" if converged else "stalled")


def _first_evaluation(net: Network, data: Data, lam: float) -> tuple[float, list[Array]]:
    J, gradients = evaluate(net, data, lam)
    if not (math.isfinite(J) and np.isfinite(unroll(gradients)).all()):
        raise ValueError("The cost or its gradient is not finite at the start. Scale X, Y and the weights to about 1.")
    return J, gradients


def update_rule(method: str, learning_rate: float | None, momentum: float, batch_size: int | None) -> Sgd | Adam | None:
    """The rule that these options ask for, or None for L-BFGS. An option that would have no effect is refused."""
    if method not in ("sgd", "adam", "lbfgs"):
        raise ValueError(f"method is {method!r:.40}, an unknown method; expected 'sgd', 'adam' or 'lbfgs'.")
    if not 0 <= real_number(momentum, "momentum") < 1:
        raise ValueError(f"momentum is {momentum}; expected at least 0 and less than 1.")
    if momentum and method != "sgd":
        raise ValueError(f"momentum is for method='sgd', and the method is {method!r}. Leave it out, or use SGD.")
    if method == "lbfgs":
        if learning_rate is not None or batch_size is not None:
            raise ValueError("L-BFGS sizes its own steps, on the whole set. Leave out learning_rate and batch_size.")
        return None
    if batch_size is not None:
        whole_number(batch_size, "batch_size")
    rate = DEFAULT_RATES[method] if learning_rate is None else real_number(learning_rate, "learning_rate")
    if rate <= 0:
        raise ValueError(f"learning_rate is {rate}; expected a number above 0.")
    return Sgd(rate, float(momentum)) if method == "sgd" else Adam(rate)


def finite_data(net: Network, X: ArrayLike, Y: ArrayLike, sample_weight: ArrayLike | None = None) -> Data:
    data = check_data(net, X, Y, sample_weight)
    require_finite(data.X, "X")
    return data


def _validation_data(net: Network, validation: tuple[ArrayLike, ...]) -> Data:
    if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
        raise TypeError(f"validation is {validation!r:.40}; expected a pair (X, Y) that is held out of training.")
    try:
        return finite_data(net, *validation)
    except (ValueError, TypeError) as error:
        raise type(error)(f"In the validation set, {error}") from None
