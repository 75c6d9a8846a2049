"""Three clinics fit a Poisson model of visit counts; the server averages their weights."""

import numpy as np

rng = np.random.default_rng(15)
TRUE = np.array([0.6, -0.4, 0.2, 0.8])


class Clinic:
    def __init__(self, n):
        self.X = np.c_[rng.normal(size=(n, 3)), np.ones(n)]
        self.visits = rng.poisson(np.exp(self.X @ TRUE))

    def nll(self, w):
        return np.mean(np.exp(self.X @ w) - self.visits * (self.X @ w))

    def local_training(self, shared, steps=5):
        w = shared.copy()
        for _ in range(steps):
            g = (np.exp(self.X @ w) - self.visits) @ self.X / len(self.X)
            w -= 0.03 * g
        return w


clinics = [Clinic(n) for n in (30, 50, 80)]
server = np.zeros(4)
for rnd in range(16):
    if rnd % 5 == 0:
        print(rnd, sum(c.nll(server) for c in clinics))
    server = np.average([c.local_training(server) for c in clinics], axis=0, weights=[30, 50, 80])
