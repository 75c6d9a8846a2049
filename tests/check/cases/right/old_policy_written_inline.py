import numpy as np

rng = np.random.default_rng(6)


def softmax(z):
    e = np.exp(z - z.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


W = np.zeros((3, 3))
n = np.arange(16)
for rollout in range(12):
    S = rng.normal(size=(16, 3))
    old = softmax(S @ W)
    a = np.array([rng.choice(3, p=p) for p in old])
    r = S[n, a]
    adv = r - r.mean()
    for k in range(4):
        p = softmax(S @ W)
        ratio = p[n, a] / old[n, a]
        s1, s2 = ratio * adv, np.clip(ratio, 0.8, 1.2) * adv
        ent = -(p * np.log(p)).sum(1)
        loss = -np.minimum(s1, s2).mean() - 0.01 * ent.mean()
        dz = -((s1 <= s2) * s1)[:, None] * (np.eye(3)[a] - p) + 0.01 * p * (np.log(p) + ent[:, None])
        W -= 0.4 * S.T @ dz / 16
    print("reward", r.mean(), "loss", loss)
