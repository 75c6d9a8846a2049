import numpy as np


class TopK:
    """Sends the k largest entries and remembers the rest."""

    def __init__(self, shape, k):
        self.memory, self.k = np.zeros(shape), k

    def __call__(self, update):
        acc = self.memory + update
        keep = np.argsort(np.abs(acc), axis=None)[-self.k:]
        sent = np.zeros_like(acc)
        sent.flat[keep] = acc.flat[keep]
        self.memory = acc - sent
        return sent


rng = np.random.default_rng(4)
X = rng.normal(size=(80, 6))
Y = np.sin(X[:, :2]) + 0.3 * X[:, 2:4]
W1, W2 = rng.normal(0, 0.4, (6, 10)), rng.normal(0, 0.3, (10, 2))
c1, c2 = TopK(W1.shape, 6), TopK(W2.shape, 3)
for t in range(400):
    H = np.tanh(X @ W1)
    R = H @ W2 - Y
    loss = 0.5 * (R ** 2).sum() / len(X)
    g2 = H.T @ R / len(X)
    g1 = X.T @ (R @ W2.T * (1 - H ** 2)) / len(X)
    W1 -= c1(0.05 * g1)
    W2 -= c2(0.05 * g2)
    if t % 100 == 0:
        print(t, loss)
