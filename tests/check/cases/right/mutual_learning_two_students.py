import numpy as np

rng = np.random.default_rng(0)
X = rng.normal(size=(15, 4))
T = np.eye(3)[X[:, :3].argmax(1)]
nets = [[rng.normal(0, 0.5, (4, n)), rng.normal(0, 0.5, (n, 3))] for n in (4, 6)]


def fwd(net):
    h = np.tanh(X @ net[0])
    e = np.exp(h @ net[1])
    return h, e / e.sum(1, keepdims=True)


for it in range(40):
    for me, peer in (nets, nets[::-1]):
        q = fwd(peer)[1]
        h, p = fwd(me)
        loss = (-np.sum(T * np.log(p)) + np.sum(q * np.log(q / p))) / 15
        d = (2 * p - T - q) / 15
        me[0] -= 0.2 * X.T @ (d @ me[1].T * (1 - h * h))
        me[1] -= 0.2 * h.T @ d
        if it % 10 == 0:
            print(it, loss)
