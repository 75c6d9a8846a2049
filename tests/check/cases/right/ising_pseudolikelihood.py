import itertools

import numpy as np

rng = np.random.default_rng(113)
n = 5
configs = np.array(list(itertools.product([-1.0, 1.0], repeat=n)))
boltzmann = np.exp(0.6 * (configs * np.roll(configs, 1, 1)).sum(1) + 0.3 * configs[:, 0])
spins = configs[rng.choice(len(configs), 150, p=boltzmann / boltzmann.sum())]
upper = np.triu_indices(n, 1)
couplings, field = np.zeros(len(upper[0])), np.zeros(n)

for it in range(200):
    J = np.zeros((n, n))
    J[upper] = couplings
    local = spins @ (J + J.T) + field
    pl = np.sum(spins * local - np.log(2 * np.cosh(local))) / len(spins)
    surprise = (spins - np.tanh(local)) / len(spins)
    G = spins.T @ surprise
    couplings += 0.1 * (G + G.T)[upper]
    field += 0.1 * surprise.sum(0)
    if it % 40 == 0:
        print("log pseudo-likelihood", pl)

for i, j, c in zip(*upper, couplings):
    if abs(c) > 0.3:
        print(f"bond {i}-{j}: {c:.2f}")
