"""Networks that the checker has no code for. Each is right as it stands, and wrong after one edit, at that line."""

from textwrap import dedent, indent

import pytest

from manualbp.check.record import chains
from submissions import edited, line_of, watched


def program(weights, step, data="X, Y = rng.normal(size=(7, 4)), rng.normal(size=(7, 3))"):
    made = "\n".join(f"{name} = rng.normal(size={shape})" for name, shape in weights.items())
    updates = "\n".join(f"{name} -= 0.01 * d{name}" for name in weights)
    loop = indent(f"{dedent(step).strip()}\n{updates}", "    ")
    return f"import numpy as np\nrng = np.random.default_rng(0)\n{data}\n{made}\nfor epoch in range(1000):\n{loop}\n"


DROPOUT = """
    a = np.tanh(X @ U)
    mask = (rng.random(a.shape) < 0.7) / 0.7
    kept = a * mask
    e = kept @ V - Y
    dV = kept.T @ e
    back = e @ V.T * mask * (1 - a**2)
    dU = X.T @ back
"""
BATCH_NORM = """
    z = X @ U + b
    sigma = np.sqrt(z.var(axis=0) + 1e-5)
    n = (z - z.mean(axis=0)) / sigma
    a = np.tanh(g * n + c)
    e = a @ V - Y
    dV = a.T @ e
    dy = e @ V.T * (1 - a**2)
    dg, dc, dn = (dy * n).sum(0), dy.sum(0), dy * g
    dz = (dn - dn.mean(0) - n * (dn * n).mean(0)) / sigma
    dU, db = X.T @ dz, dz.sum(0)
"""
TIED = """
    a = np.sin(X @ U)
    e = a @ U.T - X
    print(np.sum(e**2))
    dU = X.T @ (e @ U * np.cos(X @ U)) + e.T @ a
"""
CONVOLUTION = """
    z = np.zeros((3, 3))
    for i in range(3):
        for j in range(3):
            z[i, j] = np.sum(X[i : i + 2, j : j + 2] * K)
    a = np.tanh(z)
    e = V @ a.ravel() - Y
    dV = np.outer(e, a)
    dz = (V.T @ e).reshape(3, 3) * (1 - a**2)
    dK = np.zeros((2, 2))
    for i in range(3):
        for j in range(3):
            dK += dz[i, j] * X[i : i + 2, j : j + 2]
"""
RECURRENT = """
    hs = [state]
    for x in X[:3]:
        hs.append(np.tanh(U @ x + R @ hs[-1]))
    e = V @ hs[-1] - Y[0]
    dV, dU, dR, dh = np.outer(e, hs[-1]), np.zeros_like(U), np.zeros_like(R), V.T @ e
    for t in (2, 1, 0):
        dz = dh * (1 - hs[t + 1] ** 2)
        dU += np.outer(dz, X[t])
        dR += np.outer(dz, hs[t])
        dh = R.T @ dz
    state = hs[-1]
"""
ATTENTION = """
    q, k, v = X @ Q, X @ K, X @ V
    s = q @ k.T / np.sqrt(2)
    p = np.exp(s - s.max(axis=1, keepdims=True))
    p /= p.sum(axis=1, keepdims=True)
    e = p @ v - Y
    dp = e @ v.T
    ds = p * (dp - (dp * p).sum(axis=1, keepdims=True)) / np.sqrt(2)
    dQ, dK, dV = X.T @ ds @ k, X.T @ ds.T @ q, X.T @ p.T @ e
"""
RESIDUAL = """
    hs = [X @ U]
    for _ in range(3):
        hs.append(hs[-1] + np.tanh(hs[-1] @ R))
    dh = hs[-1] - Y
    print((dh**2).sum())
    dR = 0
    for h in hs[-2::-1]:
        dz = dh * (1 - np.tanh(h @ R) ** 2)
        dR = dR + h.T @ dz
        dh = dh + dz @ R.T
    dU = X.T @ dh
"""
EMBEDDING = """
    a = np.tanh(E[tokens])
    e = np.einsum("ij,jk->ik", a, V) - Y
    dV, dE = a.T @ e, np.zeros_like(E)
    rows = e @ V.T * (1 - a**2)
    np.add.at(dE, tokens, rows)
"""
DATA = "X, Y = rng.normal(size=(7, 4)), rng.normal(size=(7, 3))"
NETWORKS = {
    "dropout": (program({"U": (4, 5), "V": (5, 3)}, DROPOUT), (" * mask * (1", " * (1")),
    "batch norm": (
        program({"U": (4, 5), "b": 5, "g": 5, "c": 5, "V": (5, 3)}, BATCH_NORM),
        (" - n * (dn * n).mean(0)) / sigma", " + n * (dn * n).mean(0)) / sigma"),
    ),
    "shared weights": (program({"U": (4, 5)}, TIED), (" + e.T @ a", " + 2 * e.T @ a")),
    "convolution": (
        program({"K": (2, 2), "V": (3, 9)}, CONVOLUTION, "X, Y = rng.normal(size=(4, 4)), rng.normal(size=3)"),
        ("dK += dz[i, j]", "dK += dz[j, i]"),
    ),
    "recurrent": (
        program({"U": (5, 4), "R": (5, 5), "V": (3, 5)}, RECURRENT, f"{DATA}\nstate = np.zeros(5)"),
        ("dh = R.T @ dz", "dh = R @ dz"),
    ),
    "attention": (
        program({"Q": (4, 2), "K": (4, 2), "V": (4, 3)}, ATTENTION),
        ("(dp * p).sum(axis=1, keepdims=True)", "(dp * p).sum(axis=0)"),
    ),
    "residual": (program({"U": (4, 3), "R": (3, 3)}, RESIDUAL), ("dh = dh + dz @ R.T", "dh = dh + dz @ R")),
    "embedding": (
        program({"E": (4, 5), "V": (5, 3)}, EMBEDDING, f"{DATA}\ntokens = np.array([0, 1, 1, 3, 2, 0, 1])"),
        ("V.T * (1 - a**2)", "V.T * (1 - a)"),
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_network(name):
    text, edit = NETWORKS[name]
    assert watched(text).verdict == "correct", watched(text)
    report = watched(edited(text, edit))
    assert report.verdict == "wrong", report
    assert line_of(text, edit[0]) in [place.line for place in report.places[:2]], report


PLAIN_RECURRENT = """
import math, random
def matrix(rows, columns):
    return [[random.uniform(-0.1, 0.1) for _ in range(columns)] for _ in range(rows)]
def times(M, v):
    out = [0.0] * len(M)
    for i in range(len(M)):
        for j in range(len(v)):
            out[i] += M[i][j] * v[j]
    return out
n, xs, ys = 4, [0.3, -0.9, 0.6, 0.2], [0.5, -0.2, 0.1, 0.4]
R, (u, v) = matrix(n, n), matrix(2, n)
for epoch in range(500):
    hs, errors = [[0.0] * n], []
    for x, y in zip(xs, ys):
        hs.append([math.tanh(z + w * x) for z, w in zip(times(R, hs[-1]), u)])
        errors.append(times([v], hs[-1])[0] - y)
    print(sum(e * e for e in errors))
    dR, du, dv, later = [[0.0] * n for _ in range(n)], [0.0] * n, [0.0] * n, [0.0] * n
    for t in reversed(range(len(xs))):
        dh = [w * errors[t] + d for w, d in zip(v, later)]
        dz = [d * (1 - h * h) for d, h in zip(dh, hs[t + 1])]
        for i in range(n):
            du[i] += dz[i] * xs[t]
            dv[i] += errors[t] * hs[t + 1][i]
            for j in range(n):
                dR[i][j] += dz[i] * hs[t][j]
        later = times(list(zip(*R)), dz)
    for i in range(n):
        u[i] -= 0.1 * du[i]
        v[i] -= 0.1 * dv[i]
        for j in range(n):
            R[i][j] -= 0.1 * dR[i][j]
"""


def test_an_error_that_goes_back_through_time_in_plain_python_is_no_weight():
    assert watched(PLAIN_RECURRENT).verdict == "correct"
    report = watched(edited(PLAIN_RECURRENT, ("list(zip(*R))", "R")))
    assert (report.verdict, report.places[0].code) == ("wrong", "later = times(R, dz)"), report
    assert "weights-updated-early" not in [mistake.id for mistake in report.mistakes]


def test_a_value_that_is_wrongly_taken_for_a_weight_gives_no_false_verdict(monkeypatch):
    monkeypatch.setattr(chains, "_setting", lambda tape, operand: 1.0)  # every factor looks like a decay
    assert watched(PLAIN_RECURRENT).verdict == "unchecked"


def test_dropout_that_is_not_sent_back_is_named():
    text, edit = NETWORKS["dropout"]
    assert [mistake.id for mistake in watched(edited(text, edit)).mistakes] == ["dropout-not-sent-back"]


def test_a_layer_whose_step_owes_nothing_to_the_layer_above_is_still_judged():
    step = "a = np.tanh(X @ U)\ne = a @ V - Y\nprint(np.sum(e**2))\nback = 1 - a**2\ndV = a.T @ e\ndU = X.T @ back"
    report = watched(text := program({"V": (5, 3), "U": (4, 5)}, step))
    assert (report.verdict, report.places[0].line) == ("wrong", line_of(text, "back = ")), report
