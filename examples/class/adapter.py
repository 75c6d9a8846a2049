"""The assignment asks for cost_and_slopes(layers, X, Y, lam), where layers is a list of (W, b) and z = a @ W + b."""

import numpy as np
import submission


def adapter(thetas, X, Y, lam):
    layers = [(theta[:, 1:].T, theta[:, 0]) for theta in thetas]
    cost, slopes = submission.cost_and_slopes(layers, X, Y, lam)
    return cost, [np.column_stack([db, dW.T]) for dW, db in slopes]
