import numpy as np

rng = np.random.default_rng(11)
W, Wp, wv = rng.normal(0, 0.5, (2, 10)), np.zeros((10, 3)), np.zeros(10)
for update in range(400):
    s = rng.normal(size=(32, 2))
    h = np.tanh(s @ W + 0.2)
    pi = np.exp(h @ Wp)
    pi /= pi.sum(1, keepdims=True)
    a = (rng.random((32, 1)) > pi.cumsum(1)[:, :2]).sum(1)
    reward = np.c_[s, -s.sum(1)][range(32), a]
    adv = reward - h @ wv
    dlogit = (pi - np.eye(3)[a]) * adv[:, None] / 32
    dv = -0.5 * adv / 32
    W -= 0.2 * s.T @ ((dlogit @ Wp.T + np.outer(dv, wv)) * (1 - h * h))
    Wp -= 0.2 * h.T @ dlogit
    wv -= 0.2 * dv @ h
    if update % 80 == 0:
        print("mean reward", reward.mean())
