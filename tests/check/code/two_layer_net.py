import numpy as np


class TwoLayerNet:
    def __init__(self, input_size, hidden_size, output_size, std=1e-4):
        rng = np.random.default_rng()
        self.params = {"W1": std * rng.normal(size=(input_size, hidden_size)), "b1": np.zeros(hidden_size)}
        self.params |= {"W2": std * rng.normal(size=(hidden_size, output_size)), "b2": np.zeros(output_size)}

    def loss(self, X, y=None, reg=0.0):
        W1, b1, W2, b2 = (self.params[name] for name in ("W1", "b1", "W2", "b2"))
        rows = np.arange(len(X))
        hidden = np.maximum(X @ W1 + b1, 0)
        scores = hidden @ W2 + b2
        if y is None:
            return scores
        p = np.exp(scores - scores.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        loss = -np.log(p[rows, y]).mean() + reg * (np.sum(W1**2) + np.sum(W2**2))
        p[rows, y] -= 1
        p /= len(X)
        back = p @ W2.T * (hidden > 0)
        grads = {"W1": X.T @ back + 2 * reg * W1, "W2": hidden.T @ p + 2 * reg * W2}
        return loss, grads | {"b1": back.sum(axis=0), "b2": p.sum(axis=0)}
