import numpy as np

rng = np.random.default_rng(9)
X = np.dstack([rng.normal(size=(6, 40)), np.eye(6)[rng.integers(6, size=40)].T, np.ones((6, 40))])
y = (X[..., 0] * X[..., 1]).sum(0) / 2
Wz, Wc, Uc, out = (
    rng.normal(0, 0.5, (3, 4)),
    rng.normal(0, 0.5, (3, 4)),
    rng.normal(0, 0.2, (4, 4)),
    rng.normal(0, 0.5, 4),
)
for it in range(300):
    h, log = np.zeros((40, 4)), []
    for x in X:
        z = 1 / (1 + np.exp(-x @ Wz))
        c = np.tanh(x @ Wc + (z * h) @ Uc)
        log.insert(0, (x, h, z, c))
        h = h + z * (c - h)
    e = h @ out - y
    dh, gz, gc, gu = np.outer(e, out) / 40, 0, 0, 0
    for x, hp, z, c in log:
        da = dh * z * (1 - c * c)
        dzh = da @ Uc.T
        gz = gz + x.T @ ((dh * (c - hp) + dzh * hp) * z * (1 - z))
        gc, gu = gc + x.T @ da, gu + (z * hp).T @ da
        dh = dh * (1 - z) + dzh * z
    Wz, Wc, Uc, out = Wz - 2 * gz, Wc - 0.5 * gc, Uc - 0.5 * gu, out - 0.5 * e @ h / 40
    if it % 60 == 0:
        print(np.mean(e**2) / 2)
