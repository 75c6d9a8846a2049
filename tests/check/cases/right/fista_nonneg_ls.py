import numpy as np

rng = np.random.default_rng(34)
spectra = rng.random((15, 4))
mix = spectra @ [0.6, 0, 0.4, 0] + 0.02 * rng.normal(size=15)
L = np.linalg.norm(spectra, 2) ** 2
x = z = np.full(4, 0.25)
t = 1
for k in range(60):
    resid = spectra @ z - mix
    x_next = np.maximum(z - spectra.T @ resid / L, 0)
    t_next = (1 + np.sqrt(1 + 4 * t * t)) / 2
    z = x_next + (t - 1) / t_next * (x_next - x)
    x, t = x_next, t_next
    if k % 15 == 0:
        print(np.linalg.norm(spectra @ x - mix))
