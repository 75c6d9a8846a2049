import numpy as np

np.random.seed(19)
x = np.linspace(-1, 1, 20)
A = np.vander(x, 4)
y = np.cos(2 * x)


def f(w):
    return np.mean((A @ w - y) ** 2)


def df(w):
    return 2 * A.T @ (A @ w - y) / len(y)


w, v = np.random.randn(4), 0
for k in range(80):
    v = 0.9 * v - 0.1 * df(w + 0.9 * v)
    w = w + v
    if k % 20 == 0:
        print(k, f(w))
