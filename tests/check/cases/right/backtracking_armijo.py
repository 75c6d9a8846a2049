import numpy as np

np.random.seed(30)
X = np.random.randn(30, 3)
y = np.sign(X @ [1, -1, 0.5] + 0.8 * np.random.randn(30))


def f(w):
    return np.logaddexp(0, -y * (X @ w)).mean() + 0.05 * w @ w


w = np.zeros(3)
for k in range(40):
    g = -(y / (1 + np.exp(y * (X @ w)))) @ X / 30 + 0.1 * w
    if np.linalg.norm(g) < 1e-4:
        break
    t, f0 = 8.0, f(w)
    while f(w - t * g) > f0 - 0.3 * t * g @ g:
        t *= 0.5
    w = w - t * g
    print(k, f0, t)
