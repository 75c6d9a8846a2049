import numpy as np

rng = np.random.default_rng(1)
X = rng.normal(size=(40, 3))
Y = np.tanh(X @ rng.normal(size=(3, 2))) @ rng.normal(size=(2, 1))
F_STAR = 0.0  # the teacher is realisable


def value_and_grad(p):
    h = np.tanh(X @ p["W1"] + p["b1"])
    err = h @ p["W2"] + p["b2"] - Y
    d = err / len(X)
    dh = d @ p["W2"].T * (1 - h * h)
    g = {"W1": X.T @ dh, "b1": dh.sum(0), "W2": h.T @ d, "b2": d.sum(0)}
    return 0.5 * np.mean(err ** 2), g


params = {"W1": rng.normal(size=(3, 12)) * 0.5, "b1": np.zeros(12),
          "W2": rng.normal(size=(12, 1)) * 0.3, "b2": np.zeros(1)}
for k in range(300):
    f, grads = value_and_grad(params)
    eta = (f - F_STAR) / (sum(np.sum(g ** 2) for g in grads.values()) + 1e-12)
    for name in params:
        params[name] -= eta * grads[name]
    if k % 50 == 0:
        print(f"{k} loss {f:.6f} step {eta:.3f}")
