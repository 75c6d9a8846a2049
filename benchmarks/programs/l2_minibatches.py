"""Shuffled mini-batches, a shorter one last, with integer labels and an L2 penalty."""

import numpy as np

rng = np.random.default_rng(9)
X = rng.normal(size=(22, 4))
y = np.argmax(X[:, :3], axis=1)
step_size, reg, batch_size = 0.3, 0.05, 8

W1, b1 = rng.normal(0, 0.5, (4, 6)), np.zeros((1, 6))
W2, b2 = rng.normal(0, 0.5, (6, 3)), np.zeros((1, 3))

for epoch in range(25):
    order = rng.permutation(len(X))
    for start in range(0, len(X), batch_size):
        # One step
        rows = order[start : start + batch_size]
        xb, yb = X[rows], y[rows]
        n = xb.shape[0]
        hidden = np.maximum(0, xb.dot(W1) + b1)
        scores = np.exp(hidden.dot(W2) + b2)
        probs = scores / np.sum(scores, axis=1, keepdims=True)
        loss = -np.log(probs[np.arange(n), yb]).mean() + 0.5 * reg * (np.sum(W1 * W1) + np.sum(W2 * W2))

        # Backward pass
        dscores = probs.copy()
        dscores[np.arange(n), yb] -= 1
        dscores /= n
        dW2 = hidden.T.dot(dscores) + reg * W2
        db2 = np.sum(dscores, axis=0, keepdims=True)
        dhidden = dscores.dot(W2.T)
        dhidden[hidden <= 0] = 0
        dW1 = xb.T.dot(dhidden)
        dW1 += reg * W1
        db1 = np.sum(dhidden, axis=0, keepdims=True)

        # Update
        W1 += -step_size * dW1
        b1 += -step_size * db1
        W2 += -step_size * dW2
        b2 += -step_size * db2

    print("epoch", epoch, "loss", loss)
