"""Online learning: a step after every example, with vectors and outer products."""

import numpy as np

rng = np.random.RandomState(5)
data = rng.randn(8, 3)
targets = np.column_stack([data[:, 0] > 0, data[:, 1] + data[:, 2] > 0]) * 1.0
eta = 0.4

V = rng.randn(4, 3) * 0.7
c = np.zeros(4)
W = rng.randn(2, 4) * 0.7
d = np.zeros(2)

for epoch in range(20):
    total = 0.0
    for n in rng.permutation(len(data)):
        # One step
        x, t = data[n], targets[n]
        h = np.tanh(V @ x + c)
        o = 1 / (1 + np.exp(-(W @ h + d)))
        error = 0.5 * np.sum((t - o) ** 2)
        total += error

        # Backward pass
        delta_o = (o - t) * o * (1 - o)
        delta_h = (W.T @ delta_o) * (1 - h * h)

        # Update
        W = W - eta * np.outer(delta_o, h)
        d = d - eta * delta_o
        V = V - eta * np.outer(delta_h, x)
        c = c - eta * delta_h

    print("epoch", epoch, "error", total)
