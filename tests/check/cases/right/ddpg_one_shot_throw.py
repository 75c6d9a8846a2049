import numpy as np

rng = np.random.default_rng(36)
actor = np.zeros(2)
C1, c1, C2 = rng.normal(0, 0.8, (2, 16)), rng.normal(0, 0.8, 16), np.zeros(16)


def act(wind):
    return np.tanh(actor[0] * wind + actor[1])


for it in range(801):
    wind = rng.uniform(-1, 1, 32)
    sa = np.c_[wind, act(wind) + rng.normal(0, 0.4, 32)]
    reward = -((sa[:, 1] + 0.6 * wind - 0.2) ** 2)
    h = np.tanh(sa @ C1 + c1)
    dq = (h @ C2 - reward) / 32
    dz = np.outer(dq, C2) * (1 - h**2)
    C2 -= 0.15 * dq @ h
    C1 -= 0.15 * sa.T @ dz
    c1 -= 0.15 * dz.sum(0)

    a = act(wind)
    h = np.tanh(np.c_[wind, a] @ C1 + c1)
    dq_da = (C2 * (1 - h**2)) @ C1[1]
    du = dq_da * (1 - a**2) / 32
    actor += 0.03 * np.array([du @ wind, du.sum()])
    if it % 200 == 0:
        print(it, "miss", np.mean((a + 0.6 * wind - 0.2) ** 2))
