import numpy as np

rng = np.random.default_rng(17)
X = rng.normal(size=(70, 4))
y = np.sign(X[:, 0] * X[:, 1] + X[:, 2])
rho, lr = 0.05, 0.3


def evaluate(W, v):
    h = np.tanh(X @ W)
    margin = y * (h @ v)
    d = -y / (1 + np.exp(margin)) / len(y)
    return np.logaddexp(0, -margin).mean(), X.T @ (np.outer(d, v) * (1 - h ** 2)), h.T @ d


W = rng.normal(size=(4, 10)) * 0.5
v = rng.normal(size=10) * 0.3
for step in range(250):
    base, gW, gv = evaluate(W, v)
    scale = rho / np.sqrt((gW ** 2).sum() + gv @ gv)
    worst, gW, gv = evaluate(W + scale * gW, v + scale * gv)
    W = W - lr * gW
    v = v - lr * gv
    if step % 50 == 0:
        print("perturbed loss", worst)
