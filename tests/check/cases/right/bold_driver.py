import numpy as np

np.random.seed(30)
X = np.random.randn(15, 2)
y = np.tanh(X @ [1.0, -0.5])


def loss(w):
    return np.sum((np.tanh(X @ w) - y) ** 2)


w, lr = np.random.randn(2), 0.05
for i in range(40):
    o = np.tanh(X @ w)
    g = 2 * X.T @ ((o - y) * (1 - o * o))
    trial = w - lr * g
    if loss(trial) < loss(w):
        w, lr = trial, lr * 1.2
    else:
        lr /= 2
    print(i, loss(w))
