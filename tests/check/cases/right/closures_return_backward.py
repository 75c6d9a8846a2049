import numpy as np

rng = np.random.default_rng(0)


def affine(i, o):
    W, b = rng.normal(0, i**-0.5, (i, o)), np.zeros(o)

    def forward(X):
        def backward(dY, sgd):
            dX = dY @ W.T
            sgd(W, X.T @ dY)
            sgd(b, dY.sum(0))
            return dX

        return X @ W + b, backward

    return forward


def elu(X):
    Y = np.where(X > 0, X, np.expm1(X))
    return Y, lambda dY, sgd: dY * np.where(X > 0, 1, Y + 1)


state = {}


def sgd(w, g):
    state[id(w)] = g if id(w) not in state else 0.8 * state[id(w)] + g
    w -= 0.02 * state[id(w)]


model = [affine(3, 6), elu, affine(6, 1)]
X = rng.normal(size=(21, 3))
Y = X.max(1, keepdims=True)
for epoch in range(15):
    for idx in np.array_split(rng.permutation(21), 4):
        a, tape = X[idx], []
        for f in model:
            a, cb = f(a)
            tape.append(cb)
        loss = ((a - Y[idx]) ** 2).mean()
        d = 2 * (a - Y[idx]) / len(idx)
        while tape:
            d = tape.pop()(d, sgd)
    print(loss)
