import numpy as np

rng = np.random.default_rng(40)
slides = [rng.normal(size=(rng.integers(2, 7), 3)) for _ in range(24)]
positive = [bool((s[:, 0] + s[:, 1] > 1.4).any()) for s in slides]
w, b = np.zeros(3), -1.5

for epoch in range(21):
    total = 0.0
    for tiles, sick in zip(slides, positive):
        p = 1 / (1 + np.exp(-(tiles @ w + b)))
        clear = np.prod(1 - p)
        if sick:
            total -= np.log(1 - clear)
            dz = -p * clear / (1 - clear)
        else:
            total -= np.log(clear)
            dz = p
        w -= 0.1 * dz @ tiles
        b -= 0.1 * dz.sum()
    if epoch % 5 == 0:
        print(epoch, total / 24)
