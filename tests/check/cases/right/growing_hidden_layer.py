import numpy as np

rng = np.random.default_rng(42)
X = np.c_[np.linspace(-2, 2, 50), np.ones(50)]
y = np.cos(2 * X[:, 0])
W, v = np.empty((2, 0)), np.empty(0)
for stage in range(6):
    W = np.hstack([W, rng.normal(0, 1.5, (2, 1))])
    v = np.append(v, 0.0)
    for _ in range(120):
        h = np.tanh(X @ W)
        r = h @ v - y
        gW = X.T @ (np.outer(r, v) * (1 - h**2)) / 50
        v = v - 0.2 * r @ h / 50
        W = W - 0.4 * gW
    print(len(v), "units, mse", np.mean(r**2))
