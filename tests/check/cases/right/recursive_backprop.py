import numpy as np

np.random.seed(0)


class Layer:
    def __init__(self, sizes):
        self.w = np.random.randn(sizes[0] + 1, sizes[1]) * 0.7
        self.next = Layer(sizes[1:]) if len(sizes) > 2 else None

    def learn(self, x, t):
        x1 = np.append(x, 1)
        a = np.arctan(x1 @ self.w)
        if self.next is None:
            back, loss = a - t, 0.5 * ((a - t) ** 2).sum()
        else:
            back, loss = self.next.learn(a, t)
        d = back * np.cos(a) ** 2
        below = self.w[:-1] @ d
        self.w -= 0.1 * x1[:, None] * d
        return below, loss


net = Layer([2, 4, 3, 1])
for e in range(60):
    print(sum(net.learn([a, b], a * b)[1] for a in (-1, 1) for b in (-1, 1)))
