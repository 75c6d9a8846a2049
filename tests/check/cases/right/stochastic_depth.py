import numpy as np

rng = np.random.default_rng(27)
X = rng.normal(size=(20, 4))
y = np.sin(X[:, 0])
blocks = [rng.normal(size=(4, 4)) * 0.2 for _ in range(3)]
head = rng.normal(size=4) * 0.3
for it in range(120):
    h, cache = X, []
    for i, W in enumerate(blocks):
        if rng.random() < 0.8:
            a = np.tanh(h @ W)
            cache.append((i, h, a))
            h = h + a / 0.8
    e = h @ head - y
    dh = np.outer(e, head) / 20
    head -= 0.1 * h.T @ e / 20
    for i, inp, a in cache[::-1]:
        dz = dh / 0.8 * (1 - a**2)
        dh = dh + dz @ blocks[i].T
        blocks[i] -= 0.1 * inp.T @ dz
    if it % 30 == 0:
        print(np.mean(e**2) / 2)
