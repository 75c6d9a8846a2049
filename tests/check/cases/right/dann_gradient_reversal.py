import numpy as np

rng = np.random.RandomState(3)
n = 60
y = rng.randint(0, 2, n)
source = rng.randn(n, 3) + np.outer(2 * y - 1, [1.5, 0, 0])
target = rng.randn(n, 3) + np.outer(rng.choice([-1, 1], n), [1.5, 0, 0]) + [0, 2, 0]
X = np.vstack([source, target])
domain = np.r_[np.zeros(n), np.ones(n)]


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def reverse_gradient(g, lam):
    return -lam * g


Wf, bf = rng.randn(3, 8) * 0.4, np.zeros(8)
wy, wd = rng.randn(8) * 0.3, rng.randn(8) * 0.3
for epoch in range(300):
    lam = 2 / (1 + np.exp(-10 * epoch / 300)) - 1
    F = np.tanh(X @ Wf + bf)
    py, pd = sigmoid(F[:n] @ wy), sigmoid(F @ wd)
    label_loss = -np.mean(y * np.log(py) + (1 - y) * np.log(1 - py))
    domain_loss = -np.mean(domain * np.log(pd) + (1 - domain) * np.log(1 - pd))
    dy, dd = (py - y) / n, (pd - domain) / (2 * n)
    gwy, gwd = F[:n].T @ dy, F.T @ dd
    dF = reverse_gradient(np.outer(dd, wd), lam)
    dF[:n] += np.outer(dy, wy)
    dZ = dF * (1 - F ** 2)
    Wf -= 0.2 * X.T @ dZ
    bf -= 0.2 * dZ.sum(0)
    wy -= 0.2 * gwy
    wd -= 0.2 * gwd
    if epoch % 50 == 0:
        print("label %.4f domain %.4f" % (label_loss, domain_loss))
