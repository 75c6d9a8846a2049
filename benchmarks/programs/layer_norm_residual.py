"""A residual block with layer normalisation, its gradient clipped by norm."""

import numpy as np


def layer_norm(x, gain, shift):
    sigma = np.sqrt(x.var(axis=-1, keepdims=True) + 1e-5)
    unit = (x - x.mean(axis=-1, keepdims=True)) / sigma
    return gain * unit + shift, unit, sigma


def layer_norm_backward(dy, gain, unit, sigma):
    # Backward
    du = dy * gain
    dx = (du - du.mean(axis=-1, keepdims=True) - unit * (du * unit).mean(axis=-1, keepdims=True)) / sigma
    return dx, (dy * unit).sum(axis=0), dy.sum(axis=0)


rng = np.random.default_rng(14)
X = rng.normal(size=(10, 3))
Y = np.column_stack([X[:, 0] * X[:, 1], np.abs(X[:, 2])])
lr, max_norm = 0.1, 1.0
W_in, W_mid, W_out = (rng.normal(0, 0.5, shape) for shape in [(3, 4), (4, 4), (4, 2)])
g, s = np.ones(4), np.zeros(4)

for iteration in range(80):
    # One step
    stream = X @ W_in
    normed, u, sd = layer_norm(stream, g, s)
    branch = np.tanh(normed @ W_mid)
    merged = stream + branch
    out = merged @ W_out
    loss = ((out - Y) ** 2).mean()

    # Backward pass
    d_out = 2 * (out - Y) / Y.size
    d_merged = d_out @ W_out.T
    d_branch = d_merged * (1 - branch**2)
    d_stream, d_g, d_s = layer_norm_backward(d_branch @ W_mid.T, g, u, sd)
    d_stream += d_merged
    grads = [X.T @ d_stream, normed.T @ d_branch, merged.T @ d_out, d_g, d_s]

    # Update
    norm = np.sqrt(sum(np.sum(grad**2) for grad in grads))
    scale = min(1.0, max_norm / (norm + 1e-6))
    for weight, grad in zip([W_in, W_mid, W_out, g, s], grads):
        weight -= lr * scale * grad

    if iteration % 20 == 0:
        print(iteration, round(float(loss), 4))
