import numpy as np

rng = np.random.default_rng(17)
X = rng.normal(size=(16, 3))
Y = np.sin(X)
blocks = [[rng.normal(size=(3, 5)) * 0.3, rng.normal(size=(5, 3)) * 0.3] for _ in range(3)]
for step in range(80):
    lr = 0.1 * min(1, (step + 1) / 10) * 0.5 * (1 + np.cos(np.pi * step / 80))
    h, stack = X, []
    for A, B in blocks:
        r = (h @ A).clip(min=0)
        stack.append((h, r))
        h = h + r @ B
    loss = np.square(h - Y).mean()
    g = 2 * (h - Y) / Y.size
    for (A, B), (x, r) in zip(blocks[::-1], stack[::-1]):
        dr = g @ B.T * (r > 0)
        dB = r.T @ g
        g = g + dr @ A.T
        A -= lr * x.T @ dr
        B -= lr * dB
    if step % 20 == 0:
        print(loss)
