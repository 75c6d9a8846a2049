"""Embeddings and one causal head of self-attention, which predict the next token."""

import numpy as np


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


rng = np.random.default_rng(19)
tokens = np.array([0, 2, 1, 2, 3, 0, 1])
inputs, targets = tokens[:-1], tokens[1:]
T = len(inputs)
dim, lr = 3, 0.2
causal = np.tril(np.ones((T, T), dtype=bool))

E = rng.normal(0, 0.8, (4, dim))
P = rng.normal(0, 0.5, (T, dim))
Wq, Wk, Wv = (rng.normal(0, 0.7, (dim, dim)) for _ in range(3))
Wo = rng.normal(0, 0.7, (dim, 4))

for it in range(60):
    # One step
    x = E[inputs] + P
    Q, K, V = x @ Wq, x @ Wk, x @ Wv
    A = softmax(np.where(causal, Q @ K.T / np.sqrt(dim), -1e9))
    mixed = x + A @ V
    probs = softmax(mixed @ Wo)
    loss = -np.mean(np.log(probs[np.arange(T), targets]))
    if it % 15 == 0:
        print(f"iteration {it}, loss {loss:.3f}")

    # Backward pass
    dlogits = (probs - np.eye(4)[targets]) / T
    dWo = mixed.T @ dlogits
    dmixed = dlogits @ Wo.T
    dA = dmixed @ V.T
    dV = A.T @ dmixed
    dscores = A * (dA - np.sum(dA * A, axis=-1, keepdims=True)) / np.sqrt(dim)
    dQ = dscores @ K
    dK = dscores.T @ Q
    dx = dmixed + dQ @ Wq.T + dK @ Wk.T + dV @ Wv.T
    dE = np.zeros_like(E)
    np.add.at(dE, inputs, dx)

    # Update
    Wo -= lr * dWo
    Wq -= lr * (x.T @ dQ)
    Wk -= lr * (x.T @ dK)
    Wv -= lr * (x.T @ dV)
    E -= lr * dE
    P -= lr * dx
