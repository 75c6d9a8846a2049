import numpy as np

rng = np.random.default_rng(10)
X = rng.normal(size=(20, 3))
y = (X[:, 0] + rng.normal(size=20) > 0) * 1.0


def grad(w, A, t):
    return A.T @ (1 / (1 + np.exp(-A @ w)) - t) / len(t)


w = np.zeros(3)
for outer in range(6):
    snapshot = w.copy()
    full = grad(snapshot, X, y)
    for i in rng.permutation(20):
        s = slice(i, i + 1)
        w = w - 0.1 * (grad(w, X[s], y[s]) - grad(snapshot, X[s], y[s]) + full)
    print(np.mean(np.log1p(np.exp(X @ w)) - y * (X @ w)))
