"""The same assignment, said as a training script. It needs to know no layout but the assignment's own."""

import numpy as np
from submission import cost_and_slopes

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(7, 3)), np.eye(2)[rng.integers(2, size=7)]
layers = [(rng.normal(size=(i, o)), rng.normal(size=o)) for i, o in [(3, 5), (5, 4), (4, 2)]]
for _ in range(100):
    cost, slopes = cost_and_slopes(layers, X, Y, 0.5)
    layers = [(W - 0.1 * dW, b - 0.1 * db) for (W, b), (dW, db) in zip(layers, slopes, strict=True)]
    print(cost)
