from collections import deque

import numpy as np

rng = np.random.default_rng(11)
w = np.zeros((3, 6))


def tiles(x):
    return np.arange(3), (x * 5 + np.arange(3) / 3).astype(int)


for episode in range(150):
    x, window = rng.random() * 0.3, deque()
    while x < 1:
        window.append(x)
        x += rng.uniform(0.05, 0.15)
        while len(window) == 3 or (x >= 1 and window):
            target = -len(window) + (w[tiles(x)].sum() if x < 1 else 0)
            active = tiles(window.popleft())
            w[active] += 0.03 * (target - w[active].sum())
print("steps to go", [round(-w[tiles(x)].sum().item(), 1) for x in (0.1, 0.5, 0.9)])
