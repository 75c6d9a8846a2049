import numpy as np

rng = np.random.default_rng(14)
x = rng.normal(size=(8, 3))
tags = x.argmax(1)
Y = np.eye(3)[tags]
W = np.zeros((3, 3))
T = np.zeros((3, 3))
for it in range(50):
    em = x @ W
    U = np.exp(em)
    M = np.exp(T)
    a = np.zeros((8, 3))
    b = np.ones((8, 3))
    a[0] = U[0]
    for t in range(1, 8):
        a[t] = a[t - 1] @ M * U[t]
    for t in range(6, -1, -1):
        b[t] = M @ (U[t + 1] * b[t + 1])
    Z = a[-1].sum()
    nll = np.log(Z) - (em * Y).sum() - T[tags[:-1], tags[1:]].sum()
    dW = x.T @ (a * b / Z - Y)
    dT = M * (a[:-1].T @ (U * b)[1:]) / Z - Y[:-1].T @ Y[1:]
    W -= 0.1 * dW
    T -= 0.1 * dT
    if it % 10 == 0:
        print(nll)
