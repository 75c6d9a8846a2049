import numpy as np

np.random.seed(0)
wave = np.sin(np.arange(41) / 3)
u, W, v = np.random.randn(4) * 0.5, np.random.randn(4, 4) * 0.3, np.random.randn(4) * 0.5
for epoch in range(10):
    carry, errs = np.zeros(4), []
    for s in range(0, 40, 5):
        hs = {-1: carry.copy()}
        for t in range(5):
            hs[t] = np.tanh(u * wave[s + t] + W.dot(hs[t - 1]))
        e = v.dot(hs[4]) - wave[s + 5]
        loss = e**2 / 2
        errs.append(abs(e))
        du, dW, dv, dh = np.zeros(4), np.zeros((4, 4)), e * hs[4], e * v
        for t in reversed(range(5)):
            raw = dh * (1 - hs[t] ** 2)
            du += raw * wave[s + t]
            dW += np.outer(raw, hs[t - 1])
            dh = W.T.dot(raw)
        for g in (du, dW, dv):
            g[g > 1] = 1
            g[g < -1] = -1
        u -= 0.05 * du
        W -= 0.05 * dW
        v -= 0.05 * dv
        carry = hs[4]
    print("mae", np.mean(errs), "last loss", loss)
