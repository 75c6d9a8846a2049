import copy
import math

import numpy as np

np.random.seed(0)
X = np.random.uniform(-1, 1, (22, 2))
Y = np.sin(3 * X[:, :1]) * X[:, 1:]
model = {"W": [np.random.randn(2, 7), np.random.randn(7, 1) * 0.3], "b": [np.zeros(7), np.zeros(1)]}


def run(m, x):
    h = np.tanh(x @ m["W"][0] + m["b"][0])
    return h, h @ m["W"][1] + m["b"][1]


snapshots = []
for t in range(90):
    lr = 0.1 * (math.cos(math.pi * (t % 30) / 30) + 1)
    h, out = run(model, X)
    d = [None, (out - Y) / len(X)]
    d[0] = d[1] @ model["W"][1].T * (1 - h**2)
    for k, a in enumerate((X, h)):
        model["W"][k] -= lr * a.T @ d[k]
        model["b"][k] -= lr * d[k].sum(0)
    if t % 30 == 29:
        snapshots.append(copy.deepcopy(model))
        ens = np.mean([run(s, X)[1] for s in snapshots], axis=0)
        print("ensemble of", len(snapshots), "mse", np.mean((ens - Y) ** 2))
