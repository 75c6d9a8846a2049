"""Mean-field variational linear regression, one weight sample per step."""

import numpy as np

rng = np.random.default_rng(3)
X = rng.normal(size=(40, 3))
y = X @ [1.0, -2.0, 0.0] + 0.5 * rng.normal(size=40)
q = np.array([np.zeros(3), np.full(3, -1.0)])  # rows: mu, rho
NOISE_VAR = 0.25

for step in range(301):
    eps = rng.normal(size=3)
    mu, rho = q
    sigma = np.log1p(np.exp(rho))
    resid = X @ (mu + sigma * eps) - y
    kl = np.sum(0.5 * (sigma**2 + mu**2 - 1) - np.log(sigma))
    free_energy = resid @ resid / (2 * NOISE_VAR) + kl
    dw = X.T @ resid / NOISE_VAR
    dq = np.array([dw + mu, (dw * eps + sigma - 1 / sigma) / (1 + np.exp(-rho))])
    q -= np.array([[0.001], [0.005]]) * dq
    if step % 100 == 0:
        print(step, free_energy)
