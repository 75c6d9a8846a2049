import numpy as np

rng = np.random.default_rng(21)
X = rng.normal(size=(16, 2))
y = np.tanh(X @ [[1.0], [-2]])
fast = [rng.normal(size=(2, 4)), rng.normal(0, 0.3, (4, 1))]
slow = [p.copy() for p in fast]
for t in range(1, 101):
    z = X @ fast[0]
    h = z / (1 + abs(z))
    e = h @ fast[1] - y
    g = [X.T @ (e @ fast[1].T / (1 + abs(z)) ** 2), h.T @ e]
    for p, d in zip(fast, g):
        p -= 0.02 * d
    if t % 5 == 0:
        for p, s in zip(fast, slow):
            s += 0.5 * (p - s)
            np.copyto(p, s)
        print(t, 0.5 * (e**2).sum())
