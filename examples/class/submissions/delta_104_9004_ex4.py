import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def cost_and_slopes(layers, X, Y, lam):
    m, a = len(X), [X]
    for W, b in layers:
        a.append(sigmoid(a[-1] @ W + b))
    cost = -np.sum(Y * np.log(a[-1]) + (1 - Y) * np.log(1 - a[-1])) / m
    delta, slopes = (a[-1] - Y) / m, []
    for (W, _), below in zip(layers[::-1], a[-2::-1], strict=True):
        slopes.insert(0, (below.T @ delta, delta.sum(axis=0)))
        delta = delta @ W.T * below * (1 - below)
    return cost, slopes
