import numpy as np

rng = np.random.default_rng(0)
theta, w = np.zeros((2, 2)), np.zeros(2)
def phi(s):
    return np.array([1, s / 3])
for ep in range(50):
    s = 0
    for t in range(15):
        x = phi(s)
        p = np.exp(theta @ x)
        p /= p.sum()
        a = rng.choice(2, p=p)
        s2 = max(0, s + (1 if a else -1))
        done = s2 == 3
        td = (1 if done else -0.05 + 0.95 * w @ phi(s2)) - w @ x
        w += 0.1 * td * x
        theta += 0.2 * td * np.outer(np.eye(2)[a] - p, x)
        s = s2
        if done:
            break
    if ep % 10 == 0:
        print("episode", ep, "length", t + 1)
