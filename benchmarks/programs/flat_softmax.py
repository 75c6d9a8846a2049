"""A flat script: one ReLU layer and a softmax, on three blobs."""

import numpy as np

np.random.seed(0)
lr = 0.3
labels = np.arange(18) % 3
X = np.random.randn(3, 4)[labels] + 0.6 * np.random.randn(18, 4)
Y = np.eye(3)[labels]
m = len(X)

W1 = 0.5 * np.random.randn(4, 5)
b1 = np.zeros(5)
W2 = 0.5 * np.random.randn(5, 3)
b2 = np.zeros(3)

for epoch in range(100):
    # One step
    z1 = X @ W1 + b1
    a1 = np.maximum(0, z1)
    z2 = a1 @ W2 + b2
    e = np.exp(z2 - z2.max(axis=1, keepdims=True))
    probs = e / e.sum(axis=1, keepdims=True)
    loss = -np.sum(Y * np.log(probs)) / m
    if epoch % 20 == 0:
        print(f"epoch {epoch}: loss {loss:.4f}")

    # Backward pass
    dz2 = (probs - Y) / m
    dW2 = a1.T @ dz2
    db2 = dz2.sum(axis=0)
    dz1 = (dz2 @ W2.T) * (z1 > 0)
    dW1 = X.T @ dz1
    db1 = dz1.sum(axis=0)

    # Update
    W2 -= lr * dW2
    b2 -= lr * db2
    W1 -= lr * dW1
    b1 -= lr * db1
