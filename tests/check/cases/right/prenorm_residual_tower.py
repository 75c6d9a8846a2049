import numpy as np

rng = np.random.default_rng(21)
X = rng.normal(size=(60, 6))
Y = np.roll(X, 1, axis=1) * 0.5 + np.abs(X) * 0.5
blocks = [(rng.normal(0, 0.4, (6, 12)), rng.normal(0, 0.05, (12, 6))) for _ in range(3)]
for it in range(200):
    x, saved = X, []
    for up, down in blocks:
        sd = np.sqrt(x.var(1, keepdims=True) + 1e-5)
        n = (x - x.mean(1, keepdims=True)) / sd
        h = np.maximum(n @ up, 0)
        saved.append((sd, n, h))
        x = x + h @ down
    g = (x - Y) / 60
    for (up, down), (sd, n, h) in zip(reversed(blocks), reversed(saved)):
        dz = g @ down.T * (h > 0)
        dn = dz @ up.T
        down -= 0.08 * h.T @ g
        up -= 0.08 * n.T @ dz
        g = g + (dn - dn.mean(1, keepdims=True) - n * (dn * n).mean(1, keepdims=True)) / sd
    if it % 40 == 0:
        print(((x - Y) ** 2).mean())
