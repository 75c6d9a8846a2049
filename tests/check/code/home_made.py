import numpy as np


class Brain:
    def __init__(self, n_inputs, n_hidden, n_outputs):
        rng = np.random.default_rng()
        self.w1, self.b1 = rng.normal(size=(n_inputs, n_hidden)), np.zeros(n_hidden)
        self.w2, self.b2 = rng.normal(size=(n_hidden, n_outputs)), np.zeros(n_outputs)

    def train_step(self, X, y, learning_rate):
        hidden = np.tanh(X @ self.w1 + self.b1)
        out = hidden @ self.w2 + self.b2
        d2 = (out - y) / len(X)
        d1 = d2 @ self.w2.T * (1 - hidden**2)
        self.w2 -= learning_rate * hidden.T @ d2
        self.b2 -= learning_rate * d2.sum(axis=0)
        self.w1 -= learning_rate * X.T @ d1
        self.b1 -= learning_rate * d1.sum(axis=0)
