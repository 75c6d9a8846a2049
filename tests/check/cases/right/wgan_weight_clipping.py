import numpy as np

rng = np.random.default_rng(37)
scale, shift = np.ones(1), np.zeros(1)
critic = [rng.uniform(-0.4, 0.4, s) for s in [(1, 6), (6,), (6, 1)]]
sign = np.r_[np.ones(12), -np.ones(12)][:, None] / 12
for it in range(80):
    for _ in range(3):
        x = np.vstack([rng.normal(2, 0.5, (12, 1)), rng.normal(size=(12, 1)) * scale + shift])
        h = np.tanh(x @ critic[0] + critic[1])
        score = h @ critic[2]
        distance = score[:12].mean() - score[12:].mean()
        da = sign @ critic[2].T * (1 - h**2)
        grads = [x.T @ da, da.sum(0), h.T @ sign]
        critic = [np.clip(w + 0.05 * g, -0.5, 0.5) for w, g in zip(critic, grads)]
    z = rng.normal(size=(12, 1))
    h = np.tanh((z * scale + shift) @ critic[0] + critic[1])
    g_loss = -np.mean(h @ critic[2])
    dx = -(critic[2].T * (1 - h**2)) @ critic[0].T / 12
    scale -= 0.05 * (dx * z).sum(0)
    shift -= 0.05 * dx.sum(0)
    if it % 20 == 0:
        print(it, distance, g_loss)
