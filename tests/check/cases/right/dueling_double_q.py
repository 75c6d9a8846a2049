import numpy as np

rng = np.random.default_rng(31)
F = rng.normal(size=(4, 6)) * 0.5
V = np.zeros(6)
A = np.zeros((6, 2))


def q(s, F, V, A):
    h = np.tanh(F[s])
    adv = h @ A
    return h @ V + adv - adv.mean(), h


for step in range(250):
    if step % 20 == 0:
        target = F.copy(), V.copy(), A.copy()
    s, a = rng.integers(3), rng.integers(2)
    s2 = max(0, s + 2 * a - 1)
    y = 1.0 if s2 == 3 else 0.9 * q(s2, *target)[0][q(s2, F, V, A)[0].argmax()]
    values, h = q(s, F, V, A)
    td = values[a] - y
    dadv = td * (np.eye(2)[a] - 0.5)
    F[s] -= 0.1 * (td * V + A @ dadv) * (1 - h**2)
    V -= 0.1 * td * h
    A -= 0.1 * np.outer(h, dadv)
    if step % 60 == 0:
        print(step, 0.5 * td**2)
