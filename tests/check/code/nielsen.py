import numpy as np


def logistic(z):
    return 1 / (1 + np.exp(-z))


class Net:
    def __init__(self, sizes):
        rng = np.random.default_rng()
        self.weights = [rng.normal(size=(sizes[l + 1], sizes[l])) for l in range(len(sizes) - 1)]
        self.biases = [rng.normal(size=(units, 1)) for units in sizes[1:]]

    def update_mini_batch(self, mini_batch, eta):
        sum_w, sum_b = [0] * len(self.weights), [0] * len(self.weights)
        for x, y in mini_batch:
            a = [x]
            for w, b in zip(self.weights, self.biases, strict=True):
                a.append(logistic(w @ a[-1] + b))
            delta = (a[-1] - y) * a[-1] * (1 - a[-1])
            for l in reversed(range(len(self.weights))):
                sum_w[l] += delta @ a[l].T
                sum_b[l] += delta
                delta = self.weights[l].T @ delta * a[l] * (1 - a[l])
        for l in range(len(self.weights)):
            self.weights[l] = self.weights[l] - eta / len(mini_batch) * sum_w[l]
            self.biases[l] = self.biases[l] - eta / len(mini_batch) * sum_b[l]
