import numpy as np

rs = np.random.RandomState(14)
A, shift = np.eye(2) * 0.5, np.zeros(2)
critic = dict(W=rs.randn(2, 16) * 0.2, b=rs.randn(16) * 0.2, v=rs.randn(16) * 0.2)


def score(x):
    h = np.maximum(x @ critic["W"] + critic["b"], 0)
    da = (h > 0) * critic["v"] / len(x)
    return np.mean(h @ critic["v"]), dict(W=x.T @ da, b=da.sum(0), v=h.mean(0)), da @ critic["W"].T


for it in range(200):
    for _ in range(3):
        real, g_real, _ = score(rs.randn(32, 2) * 0.6 + [1.5, -1])
        fake, g_fake, _ = score(rs.randn(32, 2) @ A + shift)
        for k in critic:
            critic[k] = np.clip(critic[k] + 0.05 * (g_real[k] - g_fake[k]), -0.3, 0.3)
    z = rs.randn(32, 2)
    fooled, _, dx = score(z @ A + shift)
    A += 0.03 * z.T @ dx
    shift += 0.03 * dx.sum(0)

print("generator mean", shift)
