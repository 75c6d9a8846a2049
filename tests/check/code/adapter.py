import numpy as np


def f(thetas, X, Y, lam):
    m, a = len(X), [X]
    for theta in thetas:
        a.append(1 / (1 + np.exp(-(a[-1] @ theta[:, 1:].T + theta[:, 0]))))
    h = a[-1]
    cost = -np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h)) / m
    cost += lam / (2 * m) * sum(np.sum(theta[:, 1:] ** 2) for theta in thetas)
    delta, gradients = h - Y, []
    for l in reversed(range(len(thetas))):
        W = thetas[l][:, 1:]
        gradients.insert(0, np.column_stack([delta.sum(axis=0), delta.T @ a[l] + lam * W]) / m)
        if l:
            delta = delta @ W * a[l] * (1 - a[l])
    return cost, gradients
