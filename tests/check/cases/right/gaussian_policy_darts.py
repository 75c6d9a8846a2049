import numpy as np

rng = np.random.default_rng(166)
aim, log_std = np.zeros((3, 2)), np.zeros(2)
for update in range(201):
    obs = np.c_[rng.normal(size=(64, 2)), np.ones(64)]
    noise = rng.normal(size=(64, 2))
    throw = obs @ aim + np.exp(log_std) * noise
    score = -np.linalg.norm(throw + 0.7 * obs[:, :2] - [1, 2], axis=1)
    # leave-one-out baseline
    advantage = score - (score.sum() - score) / 63
    aim += 0.04 * obs.T @ (advantage[:, None] * noise / np.exp(log_std)) / 64
    log_std += 0.02 * advantage @ (noise**2 - 1) / 64
    if update % 50 == 0:
        print("average miss", -score.mean())
