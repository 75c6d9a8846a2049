"""An Adam object that steps a dict of parameters, on mini-batches."""

import numpy as np


class Adam:
    def __init__(self, params, lr=0.02, beta1=0.9, beta2=0.999, eps=1e-8):
        self.lr, self.beta1, self.beta2, self.eps = lr, beta1, beta2, eps
        self.m = {key: np.zeros_like(value) for key, value in params.items()}
        self.v = {key: np.zeros_like(value) for key, value in params.items()}
        self.t = 0

    def step(self, params, grads):
        # Update
        self.t += 1
        for key in params:
            self.m[key] = self.beta1 * self.m[key] + (1 - self.beta1) * grads[key]
            self.v[key] = self.beta2 * self.v[key] + (1 - self.beta2) * grads[key] ** 2
            m_hat = self.m[key] / (1 - self.beta1**self.t)
            v_hat = self.v[key] / (1 - self.beta2**self.t)
            params[key] -= self.lr * m_hat / (np.sqrt(v_hat) + self.eps)


def loss_and_grads(p, x, onehot):
    pre = x @ p["W1"] + p["b1"]
    act = np.log1p(np.exp(pre))
    logits = act @ p["W2"] + p["b2"]
    log_probs = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    loss = -(onehot * log_probs).sum(axis=1).mean()

    # Backward pass
    d_logits = (np.exp(log_probs) - onehot) / x.shape[0]
    d_pre = d_logits @ p["W2"].T / (1 + np.exp(-pre))
    g = {}
    g["W1"] = x.T @ d_pre
    g["b1"] = d_pre.sum(0)
    g["W2"] = act.T @ d_logits
    g["b2"] = d_logits.sum(0)

    return loss, g


def main():
    rng = np.random.default_rng(11)
    X = rng.normal(size=(18, 4))
    Y = np.eye(3)[X[:, 1:].argmax(axis=1)]
    model = {"W1": rng.normal(0, 0.5, (4, 5)), "b1": np.zeros(5), "W2": rng.normal(0, 0.5, (5, 3)), "b2": np.zeros(3)}
    optimizer = Adam(model)
    for epoch in range(25):
        for first in range(0, 18, 6):
            # One step
            batch_loss, gradients = loss_and_grads(model, X[first : first + 6], Y[first : first + 6])
            optimizer.step(model, gradients)
        print(f"{epoch:3d} {batch_loss:.4f}")


if __name__ == "__main__":
    main()
