"""Functions that pass dicts about, with one example in each column."""

import numpy as np


def initialize(n_x, n_h, n_y):
    return {
        "W1": np.random.randn(n_h, n_x) * 0.6,
        "b1": np.zeros((n_h, 1)),
        "W2": np.random.randn(n_y, n_h) * 0.6,
        "b2": np.zeros((n_y, 1)),
    }


def forward(X, params):
    Z1 = np.dot(params["W1"], X) + params["b1"]
    A1 = np.tanh(Z1)
    Z2 = np.dot(params["W2"], A1) + params["b2"]
    A2 = 1 / (1 + np.exp(-Z2))
    return A2, {"Z1": Z1, "A1": A1, "Z2": Z2, "A2": A2}


def compute_cost(A2, Y):
    return float(-np.mean(Y * np.log(A2) + (1 - Y) * np.log(1 - A2)))


def backward(params, cache, X, Y):
    # Backward pass
    m = X.shape[1]
    dZ2 = cache["A2"] - Y
    dW2 = 1 / m * np.dot(dZ2, cache["A1"].T)
    db2 = 1 / m * np.sum(dZ2, axis=1, keepdims=True)
    dZ1 = np.dot(params["W2"].T, dZ2) * (1 - np.power(cache["A1"], 2))
    dW1 = 1 / m * np.dot(dZ1, X.T)
    db1 = 1 / m * np.sum(dZ1, axis=1, keepdims=True)
    return {"dW1": dW1, "db1": db1, "dW2": dW2, "db2": db2}


def update(params, grads, learning_rate):
    # Update
    W1 = params["W1"] - learning_rate * grads["dW1"]
    b1 = params["b1"] - learning_rate * grads["db1"]
    W2 = params["W2"] - learning_rate * grads["dW2"]
    b2 = params["b2"] - learning_rate * grads["db2"]
    return {"W1": W1, "b1": b1, "W2": W2, "b2": b2}


def model(X, Y, n_h, iterations=150, learning_rate=0.8):
    params = initialize(X.shape[0], n_h, Y.shape[0])
    for i in range(iterations):
        # One step
        A2, cache = forward(X, params)
        cost = compute_cost(A2, Y)
        grads = backward(params, cache, X, Y)
        params = update(params, grads, learning_rate)
        if i % 50 == 0:
            print("Cost after iteration", i, cost)
    return params


np.random.seed(1)
points = np.random.randn(2, 20)
classes = (points[:1] * points[1:] > 0).astype(float)
trained = model(points, classes, 4)
