# Nickel & Kiela style embedding of a binary tree
import numpy as np

rng = np.random.default_rng(2)
n = 15
edges = [(i, (i - 1) // 2) for i in range(1, n)]
edges += [(j, i) for i, j in edges]
strangers = {i: [j for j in range(n) if j != i and (i, j) not in edges] for i in range(n)}
E = rng.uniform(-0.1, 0.1, (n, 2))


def distance(u, V):
    a, b = 1 - u @ u, 1 - (V * V).sum(1, keepdims=True)
    sq = ((u - V) ** 2).sum(1, keepdims=True)
    x = 1 + 2 * sq / (a * b)
    c = 4 / (a * b * np.sqrt(x * x - 1))
    return np.arccosh(x[:, 0]), c * (u - V + sq * u / a), c * (V - u + sq * V / b)


total = 0.0
for step in range(1, 1201):
    i, j = edges[rng.integers(len(edges))]
    idx = np.r_[j, rng.choice(strangers[i], 4, replace=False)]
    d, du, dV = distance(E[i], E[idx])
    Z = np.exp(-d).sum()
    total += d[0] + np.log(Z)
    dd = -np.exp(-d) / Z
    dd[0] += 1
    G = np.zeros_like(E)
    G[i] = dd @ du
    G[idx] += dd[:, None] * dV
    E -= 0.1 * (1 - (E * E).sum(1, keepdims=True)) ** 2 / 4 * G
    E /= np.maximum(1, np.linalg.norm(E, axis=1, keepdims=True) / (1 - 1e-5))
    if step % 200 == 0:
        print(step, total / 200)
        total = 0.0
