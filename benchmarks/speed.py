"""Time cost and gradient beside scikit-learn, JAX, PyTorch and the matrix products alone, interleaved in one run.

    pip install ".[sklearn]" torch && python benchmarks/speed.py

Every library gets sigmoid units, cross-entropy and λ = 1, and its data in its own form, before the clock starts.
On a busy machine, hold it to one core and count only its own time: taskset -c 0 python benchmarks/speed.py --cpu-time
To time only some rows, name their sizes and m: python benchmarks/speed.py --rows 2-4-2:4 784-256-128-10:128
"""

import argparse
import re
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from sklearn.neural_network import MLPClassifier

import manualbp as mb
from manualbp.arrays import Array

LAM = 1.0
SHAPES = [
    ([64, 32, 10], 1_797),
    ([400, 25, 10], 5_000),
    ([784, 256, 128, 10], 128),
    ([784, 256, 128, 10], 10_000),
    ([20, 64, 64, 64, 64, 3], 50_000),
]
TINY = ([2, 4, 2], 4)  # reported, and left out of the mean

Clock = Callable[[], float]
# A run returns the cost, the gradients of W as (units, inputs), and those of b. Generators put them in that form
# when the answers are compared, and not while the clock runs.
Run = Callable[[], Any]


def ours(net: mb.Network, X: Array, Y: Array) -> Run:
    def run() -> Any:
        J, gradients = mb.cost_and_gradient(net, X, Y, LAM)
        return J, (g[:, 1:] for g in gradients), (g[:, 0] for g in gradients)

    return run


def with_sklearn(net: mb.Network, X: Array, Y: Array) -> Run:
    mlp = MLPClassifier(net.sizes[1:-1], activation="logistic", alpha=LAM)
    mlp.coefs_, mlp.intercepts_ = [t[:, 1:].T.copy() for t in net.thetas], [t[:, 0].copy() for t in net.thetas]
    mlp.n_layers_, mlp.out_activation_ = len(net.sizes), "logistic"
    empty = [None] * len(net.thetas)
    buffers = [X, *empty], list(empty), list(map(np.empty_like, mlp.coefs_)), list(map(np.empty_like, mlp.intercepts_))

    def run() -> Any:
        J, dW, db = mlp._backprop(X, Y, None, *buffers)
        return J, (d.T for d in dW), db

    return run


def with_jax(net: mb.Network, X: Array, Y: Array) -> Run:
    def cost(W: list[Any], b: list[Any], a: Any, y: Any) -> Any:
        for W_l, b_l in zip(W, b, strict=True):
            z = a @ W_l + b_l
            a = jax.nn.sigmoid(z)
        return ((jax.nn.softplus(z) - y * z).sum() + LAM / 2 * sum((W_l**2).sum() for W_l in W)) / len(y)

    W, b = [jnp.array(t[:, 1:].T) for t in net.thetas], [jnp.array(t[:, 0]) for t in net.thetas]
    compiled, x, y = jax.jit(jax.value_and_grad(cost, argnums=(0, 1))), jnp.array(X), jnp.array(Y)

    def run() -> Any:
        J, (dW, db) = jax.block_until_ready(compiled(W, b, x, y))
        return J, (d.T for d in dW), db

    return run


def with_torch(net: mb.Network, X: Array, Y: Array) -> Run:
    W = [torch.tensor(t[:, 1:], requires_grad=True) for t in net.thetas]
    b = [torch.tensor(t[:, 0], requires_grad=True) for t in net.thetas]
    x, y = torch.tensor(X), torch.tensor(Y)

    def run() -> Any:
        z = torch.nn.functional.linear(x, W[0], b[0])
        for W_l, b_l in zip(W[1:], b[1:], strict=True):
            z = torch.nn.functional.linear(torch.sigmoid(z), W_l, b_l)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(z, y, reduction="sum")
        J = (loss + LAM / 2 * sum(W_l.square().sum() for W_l in W)) / len(y)
        gradients = torch.autograd.grad(J, W + b)
        return J.detach(), gradients[: len(W)], gradients[len(W) :]

    return run


def products_alone(net: mb.Network, X: Array, Y: Array) -> Run:
    """The matrix products of one pass, on whole arrays and into ready buffers. It computes no gradient."""
    W = [t[:, 1:].copy() for t in net.thetas]
    a = [X.T, *(np.ones((n, len(X)), X.dtype) for n in net.sizes[1:])]
    delta, Delta = [np.ones_like(a_l) for a_l in a[1:]], [np.empty_like(W_l) for W_l in W]

    def run() -> None:
        for l in range(len(W)):
            np.matmul(W[l], a[l], out=a[l + 1])
        for l in reversed(range(len(W))):
            np.matmul(delta[l], a[l].T, out=Delta[l])
            if l:
                np.matmul(W[l].T, delta[l], out=delta[l - 1])

    return run


RIVALS = {"scikit-learn": with_sklearn, "JAX": with_jax, "PyTorch": with_torch, "products": products_alone}


def flat(result: Any) -> Array:
    J, dW, db = result
    return np.concatenate([np.asarray(part) for part in (J, *dW, *db)], axis=None)


def seconds(run: Run, clock: Clock) -> float:
    time.sleep(0.15)  # the last library's threads spin for a while after their work
    run()
    times, end = [], time.perf_counter() + 0.15
    while len(times) < 2 or time.perf_counter() < end:
        start = clock()
        run()
        times.append(clock() - start)
    return statistics.median(times)


def measure(sizes: list[int], m: int, dtype: str, rounds: int, clock: Clock) -> dict[str, float]:
    rng = np.random.default_rng(0)
    net = mb.Network.random(sizes, seed=0, dtype=dtype)
    X, Y = rng.random((m, sizes[0])).astype(dtype), np.eye(sizes[-1], dtype=dtype)[rng.integers(sizes[-1], size=m)]
    runs = {name: make(net, X, Y) for name, make in ({"manualbp": ours} | RIVALS).items()}
    for name in ("scikit-learn", "JAX", "PyTorch"):
        tolerance = 1e-10 if dtype == "float64" else 1e-3
        np.testing.assert_allclose(
            flat(runs[name]()), flat(runs["manualbp"]()), tolerance, tolerance / 100, err_msg=name
        )
    times = [{name: seconds(run, clock) for name, run in runs.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in times) for name in runs}


def row(text: str) -> tuple[list[int], int]:
    if not re.fullmatch(r"[1-9]\d*(-[1-9]\d*)+:[1-9]\d*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a row; expected the sizes and m, such as 2-4-2:4")
    sizes, m = text.split(":")
    return [int(n) for n in sizes.split("-")], int(m)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=row, nargs="+", metavar="SIZES:M", help="time these in place of the usual six")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cpu-time", action="store_true", help="time by the process's CPU time, not by the wall")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    exp = np.lib.introspect.opt_func_info("^exp$", "float64").get("exp", {}).get("dd", {}).get("current", "baseline")
    print(f"NumPy {np.__version__}, whose float64 exp is built for {exp}")
    jax.config.update("jax_enable_x64", True)
    for dtype in ("float64", "float32"):
        print(f"\n| {dtype} | m | manualbp | {' | '.join(RIVALS)} |\n|{'---|' * (3 + len(RIVALS))}")
        ratios = []
        for sizes, m in arguments.rows or [*SHAPES, TINY]:
            times = measure(sizes, m, dtype, arguments.rounds, clock)
            ratios.append([times[name] / times["manualbp"] for name in RIVALS])
            cells = " | ".join(f"{ratio:.2f}×" for ratio in ratios[-1])
            print(f"| {'-'.join(map(str, sizes))} | {m:,} | {times['manualbp'] * 1e3:.3g} ms | {cells} |", flush=True)
        if not arguments.rows:
            means = [statistics.geometric_mean(column) for column in zip(*ratios[:-1], strict=True)]
            print(f"| geometric mean of the first five | | | {' | '.join(f'**{mean:.2f}×**' for mean in means)} |")


if __name__ == "__main__":
    main()
