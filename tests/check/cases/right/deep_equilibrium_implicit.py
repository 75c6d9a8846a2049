import numpy as np

rng = np.random.default_rng(34)
X = rng.normal(size=(24, 3))
y = np.sin(X[:, 0]) * 0.5 + 0.3 * X[:, 1]
H = 5
W, U, c = rng.normal(0, 0.1, (H, H)), rng.normal(0, 0.5, (3, H)), rng.normal(0, 0.3, H)


def fixed_point(fn):
    z = np.zeros((len(X), H))
    for _ in range(40):
        z = fn(z)
    return z


for step in range(120):
    z = fixed_point(lambda q: np.tanh(q @ W + X @ U))
    err = z @ c - y
    dz = np.outer(err, c) / len(X)
    adj = fixed_point(lambda a: (dz + a @ W.T) * (1 - z ** 2))
    W -= 0.1 * z.T @ adj
    U -= 0.1 * X.T @ adj
    c -= 0.1 * z.T @ err / len(X)
    W *= min(1.0, 0.6 / np.linalg.norm(W, 2))  # stay contractive
    if step % 20 == 0:
        print(step, 0.5 * np.mean(err ** 2))
