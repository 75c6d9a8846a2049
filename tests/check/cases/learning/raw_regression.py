import numpy as np

rng = np.random.default_rng(0)
X = np.column_stack([rng.uniform(500, 4000, 100), rng.integers(1, 6, 100)])
y = X[:, :1] * 0.001 + X[:, 1:] * 0.5
W1, b1, W2, b2 = rng.normal(0, 0.5, (2, 8)), np.zeros(8), rng.normal(0, 0.5, (8, 1)), np.zeros(1)
alpha = 0.01
for i in range(1000):
    z = X @ W1 + b1
    h = np.where(z > 0, z, 0.1 * z)
    d = (h @ W2 + b2 - y) / 100
    dh = d @ W2.T * np.where(z > 0, 1, 0.1)
    W2 -= alpha * h.T @ d
    b2 -= alpha * d.sum(0)
    W1 -= alpha * X.T @ dh
    b1 -= alpha * dh.sum(0)
print(np.mean((100 * d) ** 2))
