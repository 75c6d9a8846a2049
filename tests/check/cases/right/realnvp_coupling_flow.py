import numpy as np

rng = np.random.default_rng(48)
a = rng.normal(size=100)
data = np.c_[a, 0.6 * a ** 2 - 0.6 + 0.3 * rng.normal(size=100)]


class Coupling:
    def __init__(self):
        self.p = [rng.normal(size=6), rng.normal(size=6), np.zeros((6, 2))]

    def forward(self, x):
        self.x, self.h = x, np.tanh(x[:, :1] * self.p[0] + self.p[1])
        self.s, t = (self.h @ self.p[2]).T
        return np.c_[x[:, 1] * np.exp(self.s) + t, x[:, 0]]

    def backward(self, d):
        dst = np.c_[d[:, 0] * self.x[:, 1] * np.exp(self.s) - 1 / len(d), d[:, 0]]
        dh = dst @ self.p[2].T * (1 - self.h ** 2)
        self.g = [self.x[:, 0] @ dh, dh.sum(0), self.h.T @ dst]
        return np.c_[d[:, 1] + dh @ self.p[0], d[:, 0] * np.exp(self.s)]


flow = [Coupling(), Coupling()]
for it in range(300):
    z = flow[1].forward(flow[0].forward(data))
    nll = 0.5 * (z ** 2).sum(1).mean() - sum(c.s.mean() for c in flow)
    flow[0].backward(flow[1].backward(z / len(z)))
    for c in flow:
        c.p = [p - 0.02 * g for p, g in zip(c.p, c.g)]
    if it % 60 == 0:
        print(it, nll)
