"""An LSTM that reads a batch of short sequences, and predicts one number for each."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class LSTM:
    def __init__(self, n_in, n_hidden, rng):
        self.H = n_hidden
        self.W = rng.normal(0, 0.6, (n_hidden + n_in, 4 * n_hidden))
        self.b = np.zeros(4 * n_hidden)
        self.Wy = rng.normal(0, 0.6, (n_hidden, 1))

    def forward(self, xs):
        h = np.zeros((xs.shape[1], self.H))
        c = np.zeros_like(h)
        self.cache = []
        for x in xs:
            joined = np.hstack([h, x])
            zi, zf, zo, zg = np.split(joined @ self.W + self.b, 4, axis=1)
            i, f, o, g = sigmoid(zi), sigmoid(zf), sigmoid(zo), np.tanh(zg)
            c_prev, c = c, f * c + i * g
            h = o * np.tanh(c)
            self.cache.append((joined, i, f, o, g, c_prev, c))
        self.h = h
        return h @ self.Wy

    def backward(self, dy, lr):
        # Backward pass
        dW = np.zeros_like(self.W)
        db = np.zeros_like(self.b)
        dWy = self.h.T @ dy
        dh = dy @ self.Wy.T
        dc = np.zeros_like(dh)
        for joined, i, f, o, g, c_prev, c in self.cache[::-1]:
            dc = dc + dh * o * (1 - np.tanh(c) ** 2)
            di = dc * g * i * (1 - i)
            df = dc * c_prev * f * (1 - f)
            do = dh * np.tanh(c) * o * (1 - o)
            dg = dc * i * (1 - g**2)
            dz = np.concatenate([di, df, do, dg], axis=1)
            dW += joined.T @ dz
            db += dz.sum(axis=0)
            dh = (dz @ self.W.T)[:, : self.H]
            dc = dc * f

        # Update
        self.W -= lr * dW
        self.b -= lr * db
        self.Wy -= lr * dWy


generator = np.random.default_rng(18)
sequences = generator.normal(size=(4, 6, 2))  # time, example, feature
wanted = sequences[:, :, :1].mean(axis=0)
net = LSTM(2, 3, generator)
for epoch in range(40):
    # One step
    prediction = net.forward(sequences)
    loss = np.mean((prediction - wanted) ** 2)
    net.backward(2 * (prediction - wanted) / len(wanted), lr=0.4)
    if epoch % 10 == 0:
        print("mse", loss)
