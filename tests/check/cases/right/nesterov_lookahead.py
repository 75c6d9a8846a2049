import numpy as np

rng = np.random.default_rng(2)
X = rng.normal(size=(30, 3))
y = np.sin(X[:, 0]) + X[:, 1] * 0.5


def loss_and_grad(W, a):
    h = np.tanh(X @ W)
    r = h @ a - y
    L = r @ r / (2 * len(y))
    gW, ga = X.T @ (np.outer(r, a) * (1 - h * h)) / len(y), h.T @ r / len(y)
    return L, gW, ga


W, a = rng.normal(size=(3, 5)) * 0.5, rng.normal(size=5) * 0.5
vW, va = 0, 0
for t in range(120):
    L, gW, ga = loss_and_grad(W - 0.9 * vW, a - 0.9 * va)
    vW = 0.9 * vW + 0.05 * gW
    va = 0.9 * va + 0.05 * ga
    W, a = W - vW, a - va
    if t % 30 == 0:
        print(t, L)
