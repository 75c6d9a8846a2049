import numpy as np

rng = np.random.default_rng(36)


def sig(a):
    return 1 / (1 + np.exp(-a))


Gw, Gb = rng.normal(0, 0.5, (2, 2)), np.zeros(2)
D1, c1, D2 = rng.normal(0, 0.5, (2, 6)), np.zeros(6), rng.normal(0, 0.5, (6, 1))
n, lr = 16, 0.05


def D(x):
    h = np.tanh(x @ D1 + c1)
    return h, sig(h @ D2)


for it in range(120):
    for _ in range(2):
        real, fake = rng.normal([2, -1], 0.5, (n, 2)), rng.normal(size=(n, 2)) @ Gw + Gb
        (hr, pr), (hf, pf) = D(real), D(fake)
        d_loss = -np.mean(np.log(pr) + np.log(1 - pf))
        er, ef = (pr - 1) / n, pf / n
        ar, af = er @ D2.T * (1 - hr**2), ef @ D2.T * (1 - hf**2)
        D2 -= lr * (hr.T @ er + hf.T @ ef)
        D1 -= lr * (real.T @ ar + fake.T @ af)
        c1 -= lr * (ar + af).sum(0)
    z = rng.normal(size=(n, 2))
    h, p = D(z @ Gw + Gb)
    g_loss = -np.log(p).mean()
    dx = ((p - 1) / n @ D2.T * (1 - h**2)) @ D1.T
    Gw -= lr * z.T @ dx
    Gb -= lr * dx.sum(0)
    if it % 30 == 0:
        print(it, d_loss, g_loss)
