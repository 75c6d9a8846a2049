import numpy as np

rng = np.random.default_rng(120)
maturity = np.array([0.25, 0.5, 1, 2, 3, 5, 7, 10, 15, 20, 30])


def curve(p):
    x = maturity * np.exp(-p[3])
    decay = np.exp(-x)
    f1 = (1 - decay) / x
    d_tau = (p[1] + p[2]) * (f1 - decay) - p[2] * x * decay
    return p[0] + p[1] * f1 + p[2] * (f1 - decay), np.c_[np.ones(11), f1, f1 - decay, d_tau]


quotes = curve([4.0, -2.5, 2.0, 0.7])[0] + 0.02 * rng.normal(size=11)
p = np.array([3.0, -1.0, 0.5, 0.0])
size, last = np.full(4, 0.02), np.zeros(4)
for it in range(150):
    fitted, J = curve(p)
    g = 2 * J.T @ (fitted - quotes)
    size = np.clip(size * np.select([g * last > 0, g * last < 0], [1.2, 0.5], 1.0), 1e-6, 0.3)
    last = np.where(g * last < 0, 0, g)
    p -= size * np.sign(last)
    if it % 30 == 0:
        print(it, np.sum((fitted - quotes) ** 2))
