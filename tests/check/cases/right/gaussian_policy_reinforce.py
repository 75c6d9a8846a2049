"""REINFORCE on a continuous contextual bandit; mean and log-std are learned."""
import numpy as np

rng = np.random.default_rng(0)
best = rng.normal(size=(4, 2))
W = np.zeros((4, 2))
b = np.zeros(2)
log_std = np.zeros(2)
lr, N = 0.02, 64

for it in range(300):
    s = rng.normal(size=(N, 4))
    mu = s @ W + b
    std = np.exp(log_std)
    a = mu + std * rng.normal(size=mu.shape)
    reward = -np.sum((a - s @ best) ** 2, axis=1)
    adv = (reward - reward.mean()) / (reward.std() + 1e-8)

    z = (a - mu) / std
    dmu = adv[:, None] * z / std / N
    gW = s.T @ dmu
    gb = dmu.sum(0)
    g_log_std = (adv[:, None] * (z ** 2 - 1)).mean(0)
    W += lr * gW
    b += lr * gb
    log_std += lr * g_log_std
    if it % 50 == 0:
        print(it, "mean reward", reward.mean())
