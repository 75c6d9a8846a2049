import numpy as np

rng = np.random.default_rng(11)


class Linear:
    def __init__(self, i, o):
        self.weight, self.bias = rng.normal(size=(o, i)) / i**0.5, np.zeros(o)

    def __call__(self, x):
        self.x = x
        return x @ self.weight.T + self.bias

    def backward(self, g):
        self.grads = {"weight": g.T @ self.x, "bias": g.sum(0)}
        return g @ self.weight


class ELU:
    grads = {}

    def __call__(self, x):
        self.y = np.where(x > 0, x, np.expm1(np.minimum(x, 0)))
        return self.y

    def backward(self, g):
        return g * np.where(self.y > 0, 1, self.y + 1)


mix = rng.uniform(-1, 1, (100, 5))
strength = np.exp(mix[:, :1] - mix[:, 1:2]) * 0.5 + mix[:, 2:3] ** 2
net = [Linear(5, 12), ELU(), Linear(12, 8), ELU(), Linear(8, 1)]
square_avg = {}
for step in range(300):
    out = mix
    for layer in net:
        out = layer(out)
    g = 2 * (out - strength) / out.size
    for layer in net[::-1]:
        g = layer.backward(g)
    for i, layer in enumerate(net):
        for k, dk in layer.grads.items():
            square_avg[i, k] = 0.9 * square_avg.get((i, k), 0) + 0.1 * dk**2
            setattr(layer, k, getattr(layer, k) - 0.004 * dk / (np.sqrt(square_avg[i, k]) + 1e-7))
    if step % 74 == 0:
        print(step, np.mean((out - strength) ** 2))
