# Paint a ring with a few Gaussian blobs
import numpy as np

rng = np.random.default_rng(110)
pixels = np.stack(np.meshgrid(np.linspace(-1, 1, 10), np.linspace(-1, 1, 10)), -1).reshape(-1, 2)
picture = np.exp(-10 * (np.linalg.norm(pixels, axis=1) - 0.6) ** 2)
splats = {"xy": rng.uniform(-0.7, 0.7, (7, 2)), "log_size": np.full((7, 2), -1.2), "gain": np.full(7, 0.4)}
rates = {"xy": 0.3, "log_size": 1.0, "gain": 1.0}


def render(s):
    z = (pixels[:, None] - s["xy"]) / np.exp(s["log_size"])
    blobs = np.exp(-0.5 * (z ** 2).sum(-1))
    return blobs @ s["gain"], blobs, z


for it in range(250):
    image, blobs, z = render(splats)
    d = 2 * (image - picture) / len(picture)
    pull = (d[:, None] * blobs * splats["gain"])[..., None] * z
    grads = {"xy": pull.sum(0) / np.exp(splats["log_size"]), "log_size": (pull * z).sum(0), "gain": d @ blobs}
    for key, rate in rates.items():
        splats[key] -= rate * grads[key]
    if it % 50 == 0:
        print(it, np.mean((image - picture) ** 2))
