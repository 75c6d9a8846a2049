import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def slope(z):
    return sigmoid(z) * (1 - sigmoid(z))


rng = np.random.default_rng(0)
X, Y = rng.normal(size=(7, 4)), np.eye(3)[np.arange(7) % 3]
W1, b1 = rng.normal(size=(4, 5)), np.zeros(5)
W2, b2 = rng.normal(size=(5, 3)), np.zeros(3)
dW1 = np.zeros((4, 5))
for epoch in range(1_000_000):
    z1 = X @ W1 + b1
    a1 = sigmoid(z1)
    z2 = a1 @ W2 + b2
    h = sigmoid(z2)
    loss = np.mean((h - Y) ** 2)
    error = h - Y
    d2 = error * slope(z2)
    back = d2 @ W2.T
    d1 = back * slope(z1)
    dW2 = a1.T @ d2
    db2 = d2.sum(axis=0)
    dW1 = X.T @ d1
    db1 = d1.sum(axis=0)
    W1 -= 0.1 * dW1
    b1 -= 0.1 * db1
    W2 -= 0.1 * dW2
    b2 -= 0.1 * db2
    if epoch % 1000 == 0:
        print(epoch, loss)
