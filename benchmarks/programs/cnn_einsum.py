"""Two padded convolutions over a batch, by sliding windows and einsum, then an average pool."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(x):
    padded = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))
    return sliding_window_view(padded, (3, 3), axis=(2, 3))


def conv(x, kernels):
    return np.einsum("nchwij,fcij->nfhw", windows(x), kernels)


def conv_backward(dout, x, kernels):
    # Backward
    dk = np.einsum("nchwij,nfhw->fcij", windows(x), dout)
    flipped = kernels[:, :, ::-1, ::-1]
    dx = conv(dout, flipped.transpose(1, 0, 2, 3))
    return dx, dk


rng = np.random.default_rng(16)
X = rng.normal(size=(6, 1, 4, 4))
y = (X[:, 0, :2].mean(axis=(1, 2)) > 0).astype(float).reshape(-1, 1)
K1, K2 = rng.normal(0, 0.4, (2, 1, 3, 3)), rng.normal(0, 0.4, (2, 2, 3, 3))
W, b = rng.normal(0, 0.8, (2, 1)), np.zeros(1)
lr = 0.3

for epoch in range(30):
    # One step
    a1 = np.maximum(conv(X, K1), 0)
    a2 = np.tanh(conv(a1, K2))
    pooled = a2.mean(axis=(2, 3))
    p = 1 / (1 + np.exp(-(pooled @ W + b)))
    loss = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
    print(f"{loss:.4f}")

    # Backward pass
    dlogit = (p - y) / len(X)
    dpooled = dlogit @ W.T
    dz2 = dpooled[:, :, None, None] / 16 * (1 - a2**2)
    da1, dK2 = conv_backward(dz2, a1, K2)
    _, dK1 = conv_backward(da1 * (a1 > 0), X, K1)

    # Update
    W -= lr * pooled.T @ dlogit
    b -= lr * dlogit.sum(axis=0)
    K2 -= lr * dK2
    K1 -= lr * dK1
