import numpy as np

np.random.seed(0)
x = np.random.rand(30, 1) * 2
y = x + x * np.random.randn(30, 1) * 0.3
taus = np.array([0.1, 0.5, 0.9])
W, b, U, c = np.random.randn(1, 5), np.zeros(5), np.random.randn(5, 3) * 0.2, np.zeros(3)
for it in range(120):
    z = x * W + b
    h = np.log1p(np.exp(z))
    e = y - (h @ U + c)
    loss = np.maximum(taus * e, (taus - 1) * e).mean()
    d = ((e < 0) - taus) / e.size
    dz = d @ U.T / (1 + np.exp(-z))
    grads = [x.T @ dz, dz.sum(0), h.T @ d, d.sum(0)]
    W, b, U, c = [p - 0.1 * g for p, g in zip((W, b, U, c), grads)]
    if it % 30 == 0:
        print(loss, "coverage", (e < 0).mean(0))
