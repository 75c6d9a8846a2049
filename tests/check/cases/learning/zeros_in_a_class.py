import numpy as np


class Net:
    def __init__(self, sizes):
        self.W = [np.zeros((sizes[l + 1], sizes[l])) for l in range(2)]
        self.b = [np.zeros((b, 1)) for b in sizes[1:]]

    def step(self, X, Y, lr):
        A1 = np.tanh(self.W[0] @ X + self.b[0])
        A2 = 1 / (1 + np.exp(-(self.W[1] @ A1 + self.b[1])))
        d2 = (A2 - Y) / X.shape[1]
        d1 = self.W[1].T @ d2 * (1 - A1**2)
        for l, (d, a) in enumerate([(d1, X), (d2, A1)]):
            self.W[l] = self.W[l] - lr * d @ a.T
            self.b[l] = self.b[l] - lr * d.sum(axis=1, keepdims=True)
        return -np.mean(Y * np.log(A2) + (1 - Y) * np.log(1 - A2))


np.random.seed(0)
X = np.random.randn(2, 100)
Y = (X[:1] * X[1:] > 0) * 1.0
net = Net([2, 6, 1])
for i in range(1000):
    c = net.step(X, Y, 1.0)
print(c)
