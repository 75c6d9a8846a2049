import numpy as np

rng = np.random.default_rng(185)
W, b, v, c = rng.normal(size=6), rng.normal(size=6), rng.normal(0, 0.2, 6), 0.0
for it in range(251):
    real, z = rng.exponential(size=40) + 0.5, rng.normal(size=40)
    h = np.tanh(np.outer(z, W) + b)
    fake = h @ v + c
    dff, dfr = fake[:, None] - fake, fake[:, None] - real
    kff, kfr = np.exp(-(dff**2) / 2), np.exp(-(dfr**2) / 2)
    mmd = kff.mean() - 2 * kfr.mean() + np.exp(-((real[:, None] - real) ** 2) / 2).mean()
    dx = 2 * ((kfr * dfr).sum(1) - (kff * dff).sum(1)) / 1600
    dz = np.outer(dx, v) * (1 - h * h)
    W -= 0.1 * z @ dz
    b -= 0.1 * dz.sum(0)
    v -= 0.1 * dx @ h
    c -= 0.1 * dx.sum()
    if it % 50 == 0:
        print("MMD^2", mmd)
