import numpy as np

rng = np.random.default_rng(20)
cls = rng.integers(3, size=90)
X = np.array([[2, 0], [-1, 2], [-1, -2]])[cls] + rng.normal(0, 0.8, (90, 2))
models = []
for c in range(3):
    y = np.where(cls == c, 1, -1)
    w, b = np.zeros(2), 0.0
    for t in range(80):
        slack = np.maximum(0, 1 - y * (X @ w + b))
        w -= 0.1 * (0.02 * w - 2 * (slack * y) @ X / 90)
        b += 0.1 * 2 * np.mean(slack * y)
    models.append((w, b))
pred = np.argmax([X @ w + b for w, b in models], axis=0)
print("error rate", np.mean(pred != cls))
