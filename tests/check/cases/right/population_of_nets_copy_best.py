import copy

import numpy as np

rng = np.random.default_rng(35)
X = rng.normal(size=(30, 2))
y = np.tanh(X[:, 0] * 2) - X[:, 1]
pop = [dict(W=rng.normal(size=(2, 4)), v=rng.normal(size=4), lr=lr) for lr in (0.01, 0.05, 0.15)]
for generation in range(4):
    for n in pop:
        for _ in range(12):
            h = np.tanh(X[:20] @ n["W"])
            e = h @ n["v"] - y[:20]
            n["train"] = np.mean(e**2)
            n["W"] -= n["lr"] * X[:20].T @ (np.outer(e, n["v"]) * (1 - h * h)) / 10
            n["v"] -= n["lr"] * e @ h / 10
        n["val"] = np.mean(abs(np.tanh(X[20:] @ n["W"]) @ n["v"] - y[20:]))
    pop.sort(key=lambda n: n["val"])
    pop[-1] = copy.deepcopy(pop[0])
    pop[-1]["lr"] *= rng.choice([0.8, 1.2])
    print(pop[0]["train"], pop[0]["val"])
