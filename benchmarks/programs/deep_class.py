"""A class with any number of layers, kept in lists."""

import numpy as np


class MLP:
    def __init__(self, sizes, rng):
        self.weights = [rng.normal(0, 0.6, (sizes[i], sizes[i + 1])) for i in range(len(sizes) - 1)]
        self.biases = [np.zeros((1, n)) for n in sizes[1:]]

    def forward(self, X):
        self.activations = [X]
        for W, b in zip(self.weights[:-1], self.biases[:-1]):
            self.activations.append(np.tanh(self.activations[-1] @ W + b))
        return self.activations[-1] @ self.weights[-1] + self.biases[-1]

    def backward(self, prediction, target, lr):
        # Backward pass, stepping each layer on the way
        delta = 2 * (prediction - target) / target.size
        for i in range(len(self.weights) - 1, -1, -1):
            grad_W = self.activations[i].T @ delta
            grad_b = delta.sum(axis=0, keepdims=True)
            if i > 0:
                delta = (delta @ self.weights[i].T) * (1 - self.activations[i] ** 2)
            self.weights[i] -= lr * grad_W
            self.biases[i] -= lr * grad_b

    def fit(self, X, y, epochs=120, lr=0.1):
        history = []
        for epoch in range(epochs):
            # One step
            prediction = self.forward(X)
            history.append(np.mean((prediction - y) ** 2))
            self.backward(prediction, y, lr)
        return history


if __name__ == "__main__":
    rng = np.random.default_rng(2)
    inputs = rng.uniform(-1, 1, (16, 3))
    targets = np.column_stack([np.sin(2 * inputs[:, 0]), inputs[:, 1] * inputs[:, 2]])
    losses = MLP([3, 4, 4, 2], rng).fit(inputs, targets)
    print("first", losses[0], "last", losses[-1])
