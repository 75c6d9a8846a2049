import numpy as np

rng = np.random.default_rng(17)
u = np.sin(np.arange(121) / 3)
Win = rng.normal(size=10)
Wr = rng.normal(size=(10, 10))
Wr *= 0.8 / max(abs(np.linalg.eigvals(Wr)))
Wout = np.zeros(10)
s = np.zeros(10)
for t in range(120):
    s = 0.5 * s + 0.5 * np.tanh(Win * u[t] + Wr @ s)
    if t < 10:
        continue  # washout
    err = u[t + 1] - Wout @ s
    Wout += 0.1 * err * s
    if t % 25 == 0:
        print(t, err**2)
