import numpy as np

rng = np.random.default_rng(12)
price = rng.uniform(-2, 2, (160, 1))
demand = -np.tanh(price) + (0.3 + 0.1 * price) * rng.normal(size=(160, 1))
taus = np.array([0.1, 0.5, 0.9])

w1, b1 = rng.normal(size=(1, 10)), rng.normal(size=10)
w2, b2 = rng.normal(0, 0.2, (10, 3)), np.zeros(3)

for step in range(301):
    lr = 0.2 * 0.5 ** (step // 100)
    pre = price @ w1 + b1
    hid = np.log1p(np.exp(pre))
    gap = demand - (hid @ w2 + b2)
    pinball = np.maximum(taus * gap, (taus - 1) * gap).mean()
    dq = ((gap < 0) - taus) / gap.size
    dpre = (dq @ w2.T) / (1 + np.exp(-pre))
    w2 -= lr * hid.T @ dq
    b2 -= lr * dq.sum(0)
    w1 -= lr * price.T @ dpre
    b1 -= lr * dpre.sum(0)
    if step % 100 == 0:
        print(step, round(pinball, 4), (gap < 0).mean(0))
