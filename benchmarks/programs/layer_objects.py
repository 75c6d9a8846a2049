"""Layers as objects, each with its own forward and backward."""

import numpy as np

rng = np.random.default_rng(4)


class Linear:
    def __init__(self, n_in, n_out):
        self.W = rng.normal(size=(n_in, n_out)) / np.sqrt(n_in)
        self.b = np.zeros(n_out)

    def forward(self, x):
        self.x = x
        return x @ self.W + self.b

    def backward(self, grad):
        # Backward
        self.dW = self.x.T @ grad
        self.db = np.sum(grad, axis=0)
        return grad @ self.W.T

    def step(self, learning_rate):
        # Update
        self.W -= learning_rate * self.dW
        self.b -= learning_rate * self.db


class LeakyReLU:
    def forward(self, x):
        self.x = x
        return np.where(x > 0, x, 0.1 * x)

    def backward(self, grad):
        # Backward
        return grad * np.where(self.x > 0, 1.0, 0.1)


class Sigmoid:
    def forward(self, x):
        self.out = 1 / (1 + np.exp(-x))
        return self.out

    def backward(self, grad):
        # Backward
        return grad * self.out * (1 - self.out)


class SquaredError:
    def forward(self, prediction, target):
        self.prediction, self.target = prediction, target
        return 0.5 * np.sum((prediction - target) ** 2) / len(target)

    def backward(self):
        # Backward
        return (self.prediction - self.target) / len(self.target)


X = rng.normal(size=(14, 3))
T = np.stack([X[:, 0] > X[:, 1], X[:, 2] > 0], axis=1).astype(float)
layers = [Linear(3, 5), LeakyReLU(), Linear(5, 2), Sigmoid()]
criterion = SquaredError()
learning_rate = 0.7

for epoch in range(100):
    # One step
    out = X
    for layer in layers:
        out = layer.forward(out)
    loss = criterion.forward(out, T)

    # Backward pass
    grad = criterion.backward()
    for layer in reversed(layers):
        grad = layer.backward(grad)

    for layer in layers:
        if isinstance(layer, Linear):
            layer.step(learning_rate)
    if epoch % 25 == 0:
        print(epoch, loss)
