import numpy as np

np.random.seed(0)


def sig(z):
    return 1 / (1 + np.exp(-z))


X = (np.random.rand(16, 6) > 0.5) * 1.0
y = X[:, :1]


def train(Ws, x, t, epochs):
    for _ in range(epochs):
        acts = [x]
        for W in Ws:
            acts.append(sig(acts[-1] @ W))
        err = acts[-1] - t
        print("mse", np.mean(err**2)) if _ == epochs - 1 else None
        for k in range(len(Ws))[::-1]:
            d = err * acts[k + 1] * (1 - acts[k + 1])
            err = d @ Ws[k].T
            Ws[k] -= 0.2 * acts[k].T @ d


stack, data = [], X
for n in (5, 3):
    enc, dec = np.random.randn(data.shape[1], n), np.random.randn(n, data.shape[1])
    train([enc, dec], data, data, 40)
    stack.append(enc)
    data = sig(data @ enc)
train(stack + [np.random.randn(3, 1)], X, y, 60)
