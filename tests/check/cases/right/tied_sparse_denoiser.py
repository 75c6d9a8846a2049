import numpy as np

rng = np.random.RandomState(25)
X = np.eye(6)[rng.randint(0, 6, 24)] * 0.8 + 0.1


def sig(z):
    return 0.5 * (1 + np.tanh(z / 2))


W, hb, vb = rng.uniform(-0.5, 0.5, (6, 4)), np.zeros(4), np.zeros(6)
W_prime = W.T
rho, beta = 0.2, 0.1
for epoch in range(200):
    noisy = X * (rng.rand(*X.shape) > 0.15)
    h = sig(noisy @ W + hb)
    out = sig(h @ W_prime + vb)
    q = h.mean(0)
    cost = 0.5 * np.sum((out - X) ** 2) / 24 + beta * np.sum(
        rho * np.log(rho / q) + (1 - rho) * np.log((1 - rho) / (1 - q))
    )
    d2 = (out - X) * out * (1 - out)
    d1 = (d2 @ W + beta * (-rho / q + (1 - rho) / (1 - q))) * h * (1 - h)
    dW = (noisy.T @ d1 + d2.T @ h) / 24
    W -= 2 * dW
    hb -= 2 * d1.mean(0)
    vb -= 2 * d2.mean(0)
    if epoch % 50 == 0:
        print(epoch, cost)
