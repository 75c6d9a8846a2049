"""Batch normalisation, with running statistics for the test at the end."""

import numpy as np

np.random.seed(13)
X = np.random.randn(12, 3) * 2 + 1
Y = np.column_stack([np.tanh(X[:, 0] - X[:, 1]), 0.3 * X[:, 2]])
N = X.shape[0]
lr, eps = 0.1, 1e-5

W1 = np.random.randn(3, 4) * 0.5
gamma, beta = np.ones(4), np.zeros(4)
W2, b2 = np.random.randn(4, 2) * 0.5, np.zeros(2)
running_mean, running_var = np.zeros(4), np.ones(4)

for epoch in range(80):
    # One step
    z = X @ W1
    mean, var = z.mean(axis=0), z.var(axis=0)
    running_mean = 0.9 * running_mean + 0.1 * mean
    running_var = 0.9 * running_var + 0.1 * var
    centred = z - mean
    inv_std = 1 / np.sqrt(var + eps)
    z_hat = centred * inv_std
    h = np.tanh(gamma * z_hat + beta)
    pred = h @ W2 + b2
    loss = np.sum((pred - Y) ** 2) / (2 * N)

    # Backward pass
    dpred = (pred - Y) / N
    dW2 = h.T @ dpred
    db2 = dpred.sum(axis=0)
    dbn = dpred @ W2.T * (1 - h**2)
    dgamma = np.sum(dbn * z_hat, axis=0)
    dbeta = np.sum(dbn, axis=0)
    dz_hat = dbn * gamma
    dvar = -0.5 * np.sum(dz_hat * centred, axis=0) * inv_std**3
    dmean = -np.sum(dz_hat, axis=0) * inv_std
    dz = dz_hat * inv_std + 2 * dvar * centred / N + dmean / N
    dW1 = X.T @ dz

    # Update
    for param, grad in [(W1, dW1), (gamma, dgamma), (beta, dbeta), (W2, dW2), (b2, db2)]:
        param -= lr * grad

    if epoch % 20 == 0:
        print(f"loss {loss:.5f}")

normalised = (X @ W1 - running_mean) / np.sqrt(running_var + eps)
print("final", np.mean((np.tanh(gamma * normalised + beta) @ W2 + b2 - Y) ** 2))
