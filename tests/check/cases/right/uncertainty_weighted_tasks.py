import numpy as np

rng = np.random.default_rng(199)
X = rng.normal(size=(100, 4))
Y = np.c_[X[:, 0] - X[:, 1], X[:, 2]] + rng.normal(size=(100, 2)) * [0.3, 1.5]
shared, heads = rng.normal(0, 0.4, (4, 3)), rng.normal(0, 0.4, (3, 2))
log_var = np.zeros(2)
for it in range(201):
    z = X @ shared
    E = z @ heads - Y
    mse = (E**2).mean(0)
    total = np.sum(np.exp(-log_var) * mse + log_var)
    dE = 2 * E * np.exp(-log_var) / 100
    shared -= 0.01 * X.T @ dE @ heads.T
    heads -= 0.01 * z.T @ dE
    log_var -= 0.05 * (1 - np.exp(-log_var) * mse)
    if it % 50 == 0:
        print(total, np.exp(log_var / 2).round(2))
