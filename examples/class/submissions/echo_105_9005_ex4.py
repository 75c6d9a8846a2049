import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def my_backprop(layers, X, Y, lam):
    m, a = len(X), [X]
    for W, b in layers:
        a.append(sigmoid(a[-1] @ W + b))
    cost = -np.sum(Y * np.log(a[-1]) + (1 - Y) * np.log(1 - a[-1])) / m
    cost += lam / (2 * m) * sum(np.sum(W**2) for W, _ in layers)
    delta, slopes = (a[-1] - Y) / m, []
    for (W, _), below in zip(layers[::-1], a[-2::-1], strict=True):
        slopes.insert(0, (below.T @ delta + lam / m * W, delta.sum(axis=0)))
        delta = delta @ W.T * below * (1 - below)
    return cost, slopes
