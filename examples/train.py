"""A network that learns XOR. Try: manualbp check examples/train.py"""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


rng = np.random.default_rng(0)
X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0], [1], [1], [0]])
W1, b1 = rng.normal(size=(2, 4)), np.zeros(4)
W2, b2 = rng.normal(size=(4, 1)), np.zeros(1)

for _ in range(5000):
    hidden = sigmoid(X @ W1 + b1)
    out = sigmoid(hidden @ W2 + b2)
    loss = np.mean((out - y) ** 2)
    error = (out - y) * out * (1 - out)
    W2 -= hidden.T @ error
    b2 -= error.sum(axis=0)
    hidden_error = error @ W2.T * hidden * (1 - hidden)
    W1 -= X.T @ hidden_error
    b1 -= hidden_error.sum(axis=0)

print(f"loss {loss:.4f}, outputs {out.round().ravel()}")
