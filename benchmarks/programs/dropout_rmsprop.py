"""Inverted dropout, trained by RMSProp, with a held-out accuracy."""

import numpy as np

rng = np.random.default_rng(12)
features = rng.normal(size=(24, 3))
answers = (features[:, :1] + features[:, 1:2] * features[:, 2:] > 0).astype(float)
X, y, X_test, y_test = features[:16], answers[:16], features[16:], answers[16:]
keep_prob, alpha, rho, epsilon = 0.75, 0.01, 0.9, 1e-8

W1, b1 = rng.normal(0, 0.7, (3, 6)), np.full(6, 0.1)
W2, b2 = rng.normal(0, 0.7, (6, 1)), np.zeros(1)
params = [W1, b1, W2, b2]
squares = [np.zeros_like(p) for p in params]

for epoch in range(90):
    # One step
    z = X @ W1 + b1
    mask = rng.random(z.shape) < keep_prob
    h = np.maximum(z, 0) * mask / keep_prob
    out = 1 / (1 + np.exp(-(h @ W2 + b2)))
    loss = -np.mean(y * np.log(out + 1e-12) + (1 - y) * np.log(1 - out + 1e-12))

    # Backward pass
    d_out = (out - y) / len(y)
    d_h = d_out @ W2.T
    d_z = d_h * mask / keep_prob * (z > 0)
    grads = [X.T @ d_z, d_z.sum(axis=0), h.T @ d_out, d_out.sum(axis=0)]

    # Update
    for i in range(len(params)):
        squares[i] = rho * squares[i] + (1 - rho) * grads[i] * grads[i]
        params[i] -= alpha * grads[i] / np.sqrt(squares[i] + epsilon)

    if epoch % 30 == 0:
        guesses = np.maximum(X_test @ W1 + b1, 0) @ W2 + b2 > 0
        print("loss", loss, "test accuracy", np.mean(guesses == y_test))
