import numpy as np

np.random.seed(0)
X = (np.random.rand(14, 6) < 0.5) * 1.0
y = 1 + X[:, 0] * X[:, 1] * 2 - X[:, 2]
w0, w, V = 0.0, np.zeros(6), np.random.normal(0, 0.2, (6, 2))
for ep in range(15):
    se = []
    for x, t in zip(X, y):
        s = x @ V
        e = w0 + w @ x + 0.5 * np.sum(s**2 - (x**2) @ (V**2)) - t
        se.append(e**2)
        w0 -= 0.05 * e
        for i in np.nonzero(x)[0]:
            w[i] -= 0.05 * e * x[i]
            for f in range(2):
                V[i, f] -= 0.05 * e * (x[i] * s[f] - V[i, f] * x[i] ** 2)
    print("rmse", np.sqrt(np.mean(se)))
