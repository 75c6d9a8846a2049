import numpy as np

rng = np.random.default_rng(23)
w = np.zeros(4)
anchor = w.copy()
fisher = np.zeros(4)
for task, truth in enumerate(([2, -1, 0, 0], [0, -1, 2, 1])):
    X = rng.normal(size=(40, 4))
    y = (X @ truth > 0) * 1
    for it in range(60):
        p = 1 / (1 + np.exp(-X @ w))
        data_loss = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
        total = data_loss + 2.5 * np.sum(fisher * (w - anchor) ** 2)
        w = w - 0.3 * (X.T @ (p - y) / 40 + 5 * fisher * (w - anchor))
    fisher = np.mean((X * (p - y)[:, None]) ** 2, axis=0)
    anchor = w.copy()
    print(task, data_loss, total)
