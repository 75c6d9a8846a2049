import numpy as np

rng = np.random.default_rng(145)
atoms = np.linspace(0, 3, 7)
logits = np.zeros((3, 7))


def dist(s):
    e = np.exp(logits[s] - logits[s].max())
    return e / e.sum()


for episode in range(400):
    for s in range(3):
        r = float(rng.random() < 0.5)
        values, mass = (np.array([r]), np.ones(1)) if s == 2 else (r + 0.9 * atoms, dist(s + 1))
        target = mass @ np.maximum(0, 1 - np.abs(values.clip(0, 3)[:, None] - atoms) / 0.5)
        logits[s] -= 0.15 * (dist(s) - target)
print("expected returns", [round(float(dist(s) @ atoms), 2) for s in range(3)], "true 1.36 0.95 0.5")
