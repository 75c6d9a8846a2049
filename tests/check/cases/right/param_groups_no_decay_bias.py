import numpy as np

rng = np.random.default_rng(3)
X = rng.normal(size=(128, 4))
Y = np.c_[X[:, 0] * X[:, 1], np.abs(X[:, 2])]
p = {
    "fc1.weight": rng.normal(0, 0.5, (16, 4)),
    "fc1.bias": np.zeros(16),
    "fc2.weight": rng.normal(0, 0.2, (2, 16)),
    "fc2.bias": np.zeros(2),
}
groups = [
    {"names": [k for k in p if k.endswith("weight")], "lr": 0.02, "wd": 0.01},
    {"names": [k for k in p if k.endswith("bias")], "lr": 0.04, "wd": 0},
]
state = {k: {"m": 0, "v": 0} for k in p}
for t in range(1, 251):
    h = np.maximum(X @ p["fc1.weight"].T + p["fc1.bias"], 0)
    r = h @ p["fc2.weight"].T + p["fc2.bias"] - Y
    d2 = 2 * r / r.size
    d1 = d2 @ p["fc2.weight"] * (h > 0)
    g = dict(zip(p, (d1.T @ X, d1.sum(0), d2.T @ h, d2.sum(0))))
    scale = min(1, 0.5 / np.sqrt(sum(np.vdot(v, v) for v in g.values())))
    for group in groups:
        for k in group["names"]:
            s = state[k]
            s["m"] = 0.9 * s["m"] + 0.1 * scale * g[k]
            s["v"] = 0.98 * s["v"] + 0.02 * (scale * g[k]) ** 2
            p[k] *= 1 - group["lr"] * group["wd"]
            p[k] -= group["lr"] * np.sqrt(1 - 0.98**t) / (1 - 0.9**t) * s["m"] / (np.sqrt(s["v"]) + 1e-8)
    if t % 50 == 1:
        print({"step": t, "loss": float(np.mean(r**2))})
