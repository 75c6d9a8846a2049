import numpy as np

rng = np.random.default_rng(39)
true = np.diag([1.2, -0.9, 0.8], 1)
X = rng.normal(size=(200, 4)) @ np.linalg.inv(np.eye(4) - true)
W = np.zeros((4, 4))
for rho in (0.3, 1, 3, 8):
    for _ in range(120):
        R = X @ W - X
        M = np.eye(4) + W * W / 4
        cube = np.linalg.matrix_power(M, 3)
        cycles = np.trace(cube @ M) - 4
        G = X.T @ R / 200 + rho * cube.T * 2 * W
        np.fill_diagonal(G, 0)
        W -= 0.03 * G
    print("fit", np.sum(R * R) / 400, "cycles", cycles)
