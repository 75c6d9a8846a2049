import numpy as np

rng = np.random.default_rng(13)
def sigmoid(v):
    return 1 / (1 + np.exp(-v))


class Discriminator:
    def __init__(self):
        self.w, self.b = rng.normal(0, 0.1, 4), 0.0

    def forward(self, x):
        return sigmoid(x @ self.w + self.b)

    def update(self, x, label):
        e = self.forward(x) - label
        self.w -= 0.05 * e * x
        self.b -= 0.05 * e


class Generator:
    def __init__(self):
        self.w, self.b = rng.normal(0, 0.1, 4), np.zeros(4)

    def forward(self, z):
        return sigmoid(z * self.w + self.b)

    def update(self, z, D):
        x = self.forward(z)
        factor = -(1 - D.forward(x)) * D.w * x * (1 - x)
        self.w -= 0.02 * factor * z
        self.b -= 0.02 * factor


D, G = Discriminator(), Generator()
for i in range(1500):
    D.update(np.array([0.9, 0.1, 0.1, 0.9]) + rng.normal(0, 0.05, 4), 1)
    z = rng.random()
    D.update(G.forward(z), 0)
    G.update(z, D)
print(G.forward(0.5).round(2).reshape(2, 2).tolist())
