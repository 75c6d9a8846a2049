"""Regression with a velocity for each array."""

import numpy as np

np.random.seed(10)
x = np.random.uniform(-2, 2, (15, 2))
y = np.sin(x[:, :1]) + 0.5 * x[:, 1:]
lr = 0.03
mu = 0.9

w1, b1 = np.random.randn(2, 5) * 0.7, np.zeros(5)
w2, b2 = np.random.randn(5, 1) * 0.7, np.zeros(1)
vw1, vb1, vw2, vb2 = np.zeros_like(w1), np.zeros_like(b1), np.zeros_like(w2), np.zeros_like(b2)

for it in range(120):
    # One step
    h = np.tanh(x @ w1 + b1)
    y_hat = h @ w2 + b2
    mse = np.square(y_hat - y).mean()
    if it % 30 == 0:
        print(it, mse)

    # Backward pass
    g_out = 2.0 * (y_hat - y)
    gw2 = h.T @ g_out / len(x)
    gb2 = g_out.mean(axis=0)
    g_h = g_out @ w2.T * (1 - h**2)
    gw1 = x.T @ g_h / len(x)
    gb1 = g_h.mean(axis=0)

    # Update
    vw1 = mu * vw1 - lr * gw1
    vb1 = mu * vb1 - lr * gb1
    vw2 = mu * vw2 - lr * gw2
    vb2 = mu * vb2 - lr * gb2
    w1 += vw1
    b1 += vb1
    w2 += vw2
    b2 += vb2
