"""Fit a noisy sine with a linear output, and stop when a validation set gains no more."""

import numpy as np

import manualbp as mb

rng = np.random.default_rng(0)
X = rng.uniform(-3, 3, (600, 1))
y = np.sin(2 * X) + rng.normal(scale=0.1, size=X.shape)

net = mb.Network.random([1, 16, 1], hidden="tanh", output="linear", loss="squared_error", seed=0)
fit = mb.train(
    net, X[:400], y[:400], batch_size=32, validation=(X[400:500], y[400:500]), patience=30, max_epochs=1000, seed=0
)

error = np.sqrt(np.mean((mb.predict(fit.network, X[500:]) - y[500:]) ** 2))
print(f"Stopped by {fit.stop_reason} after {len(fit.history)} epochs.")
print(f"Held-out error: {error:.2f}, where the noise is 0.10")
