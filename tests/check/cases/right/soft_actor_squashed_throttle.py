import numpy as np

rng = np.random.default_rng(34)
w, log_sd, alpha = np.zeros(2), -0.5, 0.05
for it in range(300):
    s = np.c_[rng.uniform(-1, 1, 48), np.ones(48)]
    noise = np.exp(log_sd) * rng.normal(size=48)
    a = np.tanh(s @ w + noise)
    best = 0.6 * s[:, 0] + 0.1
    # cost plus alpha * log pi, constants dropped
    objective = np.mean((a - best) ** 2 + alpha * (-log_sd - np.log(1 - a * a)))
    du = 2 * (a - best) * (1 - a * a) + 2 * alpha * a
    w -= 0.2 * du @ s / 48
    log_sd -= 0.2 * (np.mean(du * noise) - alpha)
    if it % 60 == 0:
        print(objective)
