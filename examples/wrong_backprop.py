"""A backprop with two common mistakes. It still learns. Try: manualbp check examples/wrong_backprop.py"""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_gradient(z):
    return sigmoid(z) * (1 - sigmoid(z))


def nn_cost(params, n_inputs, n_hidden, n_labels, X, y, lam):
    split = n_hidden * (n_inputs + 1)
    theta1 = params[:split].reshape(n_hidden, n_inputs + 1)
    theta2 = params[split:].reshape(n_labels, n_hidden + 1)
    m, Y = len(X), np.eye(n_labels)[y]

    a1 = np.insert(X, 0, 1, axis=1)
    a2 = np.insert(sigmoid(a1 @ theta1.T), 0, 1, axis=1)
    h = sigmoid(a2 @ theta2.T)
    cost = -np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h)) / m
    cost += lam / (2 * m) * (np.sum(theta1[:, 1:] ** 2) + np.sum(theta2[:, 1:] ** 2))

    delta3 = h - Y
    delta2 = delta3 @ theta2[:, 1:] * sigmoid_gradient(a2[:, 1:])
    grad1 = delta2.T @ a1 / m + lam / m * theta1
    grad2 = delta3.T @ a2 / m + lam / m * theta2
    return cost, np.concatenate([grad1.ravel(), grad2.ravel()])
