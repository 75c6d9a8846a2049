"""Mini-batches whose gradients are summed one column vector at a time."""

import numpy as np


def sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def sigmoid_prime(z):
    # Backward
    return sigmoid(z) * (1 - sigmoid(z))


class Network:
    def __init__(self, sizes):
        self.depth = len(sizes) - 1
        self.w = [np.random.randn(sizes[k + 1], sizes[k]) for k in range(self.depth)]
        self.b = [np.random.randn(sizes[k + 1], 1) for k in range(self.depth)]

    def learn(self, batch, eta):
        sum_w = [np.zeros_like(w) for w in self.w]
        sum_b = [np.zeros_like(b) for b in self.b]
        cost = 0.0
        for x, y in batch:
            outputs, zs = [x], []
            for k in range(self.depth):
                zs.append(np.dot(self.w[k], outputs[k]) + self.b[k])
                outputs.append(sigmoid(zs[k]))
            cost += 0.5 * np.linalg.norm(outputs[-1] - y) ** 2

            # Backward pass
            upstream = outputs[-1] - y
            for k in reversed(range(self.depth)):
                delta = upstream * sigmoid_prime(zs[k])
                sum_b[k] += delta
                sum_w[k] += np.dot(delta, outputs[k].transpose())
                upstream = np.dot(self.w[k].transpose(), delta)

        # Update
        self.w = [w - (eta / len(batch)) * gw for w, gw in zip(self.w, sum_w)]
        self.b = [b - (eta / len(batch)) * gb for b, gb in zip(self.b, sum_b)]

        return cost / len(batch)


np.random.seed(6)
examples = [(x, np.eye(2)[:, [int(x.sum() > 0)]]) for x in np.random.randn(9, 3, 1)]
net = Network([3, 4, 2])
for epoch in range(15):
    for start in range(0, len(examples), 3):
        # One step
        batch_cost = net.learn(examples[start : start + 3], eta=2.0)
    print(f"Epoch {epoch}: {batch_cost:.4f}")
