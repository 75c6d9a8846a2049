import numpy as np

rng = np.random.default_rng(40)
W, U = rng.normal(0, 0.5, (3, 5)), rng.normal(0, 0.2, (5, 3))


def policy(s):
    h = np.tanh(s @ W)
    e = np.exp(h @ U)
    return h, e / e.sum(1, keepdims=True)


rows = np.arange(20)
for rollout in range(20):
    S = rng.normal(size=(20, 3))
    old = policy(S)[1]
    A = np.array([rng.choice(3, p=row) for row in old])
    reward = (A == S.argmax(1)) * 1.0
    adv = reward - reward.mean()
    for k in range(4):
        h, pi = policy(S)
        ratio = pi[rows, A] / old[rows, A]
        plain, clipped = ratio * adv, np.clip(ratio, 0.8, 1.2) * adv
        ent = -(pi * np.log(pi)).sum(1)
        objective = np.minimum(plain, clipped).mean() + 0.02 * ent.mean()
        coef = np.where(plain <= clipped, plain, 0)
        dz = (coef[:, None] * (np.eye(3)[A] - pi) - 0.02 * pi * (np.log(pi) + ent[:, None])) / 20
        dW, dU = S.T @ (dz @ U.T * (1 - h**2)), h.T @ dz
        W += 0.7 * dW
        U += 0.7 * dU
    print(rollout, reward.mean(), objective)
