import numpy as np

rng = np.random.default_rng(9)
idea = rng.normal(size=(16, 3))
pictures, captions = idea @ rng.normal(size=(3, 6)), idea @ rng.normal(size=(3, 5))
Wp, Wc, log_t = rng.normal(size=(6, 4)), rng.normal(size=(5, 4)), 0.5


def unit(z):
    n = np.sqrt((z * z).sum(1, keepdims=True))
    return z / n, n


def unit_back(g, u, n):
    return (g - u * (g * u).sum(1, keepdims=True)) / n


for step in range(151):
    p, pn = unit(pictures @ Wp)
    c, cn = unit(captions @ Wc)
    S = np.exp(log_t) * p @ c.T
    by_row, by_col = np.exp(S) / np.exp(S).sum(1)[:, None], np.exp(S) / np.exp(S).sum(0)
    loss = -(np.log(np.diag(by_row)).mean() + np.log(np.diag(by_col)).mean()) / 2
    dS = (by_row + by_col - 2 * np.eye(16)) / 32
    Wp -= 0.4 * pictures.T @ unit_back(np.exp(log_t) * dS @ c, p, pn)
    Wc -= 0.4 * captions.T @ unit_back(np.exp(log_t) * dS.T @ p, c, cn)
    log_t -= 0.05 * np.sum(dS * S)
    if step % 50 == 0:
        print(step, loss)
