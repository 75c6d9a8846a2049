import numpy as np

rng = np.random.default_rng(0)
net = W, Vh, Ah = rng.normal(0, 0.5, (4, 6)), rng.normal(0, 0.3, (6, 1)), rng.normal(0, 0.3, (6, 2))
slow = [p.copy() for p in net]


def Q(s, p):
    h = np.tanh(p[0][s])
    adv = h @ p[2]
    return h @ p[1] + adv - adv.mean(1, keepdims=True), h


rows = np.arange(8)
for step in range(120):
    s, a = rng.integers(3, size=8), rng.integers(2, size=8)
    s2 = np.maximum(s + 2 * a - 1, 0)
    y = np.where(s2 == 3, 1.0, 0.9 * Q(s2, slow)[0][rows, Q(s2, net)[0].argmax(1)])
    q, h = Q(s, net)
    td = q[rows, a] - y
    loss = np.where(abs(td) < 1, td**2 / 2, abs(td) - 0.5).mean()
    dq = np.zeros((8, 2))
    dq[rows, a] = td.clip(-1, 1) / 8
    dv, da = dq.sum(1, keepdims=True), dq - dq.mean(1, keepdims=True)
    grads = np.eye(4)[s].T @ ((dv @ Vh.T + da @ Ah.T) * (1 - h * h)), h.T @ dv, h.T @ da
    for p, g, t in zip(net, grads, slow):
        p -= 0.2 * g
        t[:] = 0.9 * t + 0.1 * p
    if step % 30 == 0:
        print(loss)
