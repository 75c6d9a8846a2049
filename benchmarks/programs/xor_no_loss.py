"""XOR with sigmoids. It prints its answers, and never computes a loss."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def sigmoid_derivative(a):
    # Backward, from the activation
    return a * (1 - a)


np.random.seed(3)
X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
y = np.array([[0], [1], [1], [0]])
rate = 0.9

w_hidden = np.random.uniform(-1, 1, (2, 4))
b_hidden = np.random.uniform(-1, 1, (1, 4))
w_out = np.random.uniform(-1, 1, (4, 1))
b_out = np.random.uniform(-1, 1, (1, 1))

for _ in range(1000):
    # One step
    hidden = sigmoid(np.dot(X, w_hidden) + b_hidden)
    out = sigmoid(np.dot(hidden, w_out) + b_out)

    # Backward pass
    error = y - out
    d_out = error * sigmoid_derivative(out)
    d_hidden = d_out.dot(w_out.T) * sigmoid_derivative(hidden)

    # Update
    w_out += hidden.T.dot(d_out) * rate
    b_out += np.sum(d_out, axis=0, keepdims=True) * rate
    w_hidden += X.T.dot(d_hidden) * rate
    b_hidden += np.sum(d_hidden, axis=0, keepdims=True) * rate

print(out.round(2))
