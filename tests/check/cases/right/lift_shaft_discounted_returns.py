import numpy as np

rng = np.random.default_rng(13)
theta = np.zeros((5, 2))
lengths = []
for episode in range(200):
    floor, path = 0, []
    while floor < 5 and len(path) < 25:
        pi = np.exp(theta[floor]) / np.exp(theta[floor]).sum()
        up = int(rng.random() < pi[1])
        path.append((floor, up, pi))
        floor = max(0, floor + 2 * up - 1)
    G = float(floor == 5) * 0.9 ** (len(path) - 1)
    grad = np.zeros_like(theta)
    for s, a, pi in path:
        grad[s] += G * (np.eye(2)[a] - pi)
    theta += 0.5 * grad
    lengths.append(len(path))
print("steps per trip", np.mean(lengths[:20]), "->", np.mean(lengths[-20:]))
