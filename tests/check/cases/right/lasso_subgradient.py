import numpy as np

rng = np.random.default_rng(32)
X = rng.normal(size=(25, 5))
Y = 3 * X[:, 0] - X[:, 3] + 2
W, b, l1 = rng.normal(size=5), 0, 2.0
for it in range(80):
    res = Y - (X.dot(W) + b)
    dW = np.zeros(5)
    for j in range(5):
        if W[j] > 0:
            dW[j] = (-2 * X[:, j].dot(res) + l1) / 25
        else:
            dW[j] = (-2 * X[:, j].dot(res) - l1) / 25
    if it % 20 == 0:
        print((res @ res + l1 * abs(W).sum()) / 25)
    W = W - 0.05 * dW
    b = b + 0.05 * 2 * res.sum() / 25
