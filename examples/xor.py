"""XOR with two hidden units. Many starts end in a local minimum, so keep the best of twenty."""

import manualbp as mb

X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
net = mb.Network.random([2, 2, 1], hidden="tanh", seed=0)
fit = mb.train(net, X, y, lam=0.001, method="lbfgs", restarts=20, seed=0)

for x, hidden, h in zip(X, mb.predict(fit.network, X, layer=1), mb.predict(fit.network, X), strict=True):
    print(f"{x} -> hidden {hidden.round(2)} -> {h[0]:.2f}")
