import numpy as np

rng = np.random.default_rng(5)


def feat(x):
    return np.stack([np.ones_like(x), x, np.tanh(x)], 1)


d, mu, sd = rng.normal(0, 0.1, 3), 0.0, 1.0
for it in range(150):
    z = rng.normal(size=12)
    fake = mu + sd * z
    real = rng.normal(1.5, 0.5, 12)
    Dr, Df = feat(real) @ d, feat(fake) @ d
    d_loss = 0.5 * np.mean((Dr - 1) ** 2) + 0.5 * np.mean(Df**2)
    g_loss = 0.5 * np.mean((Df - 1) ** 2)
    gd = ((Dr - 1) @ feat(real) + Df @ feat(fake)) / 12
    gx = (Df - 1) * (d[1] + d[2] / np.cosh(fake) ** 2) / 12
    d -= 0.05 * gd
    mu -= 0.05 * gx.sum()
    sd -= 0.05 * gx @ z
    if it % 30 == 0:
        print(d_loss, g_loss)
