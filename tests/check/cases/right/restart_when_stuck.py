import numpy as np

np.random.seed(7)
X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
Y = np.array([[0], [1], [1], [0]])
f = np.vectorize(lambda v: 1.0 / (1.0 + np.exp(-v)))
ones = np.ones((4, 1))
error, tries = 1, 0
while error > 0.02 and tries < 3:
    tries += 1
    V, W = np.random.uniform(-1, 1, (3, 2)), np.random.uniform(-1, 1, (3, 1))
    lastV = lastW = 0
    for epoch in range(200):
        a = np.hstack((X, ones))
        h = np.hstack((f(a @ V), ones))
        o = f(h @ W)
        error = np.sum((Y - o) ** 2) / 2
        do = (Y - o) * o * (1 - o)
        dh = np.delete(do @ W.T * h * (1 - h), -1, axis=1)
        changeW, changeV = h.T @ do, a.T @ dh
        W += 1.0 * changeW + 0.5 * lastW
        V += 1.0 * changeV + 0.5 * lastV
        lastW, lastV = changeW, changeV
    print("try", tries, error)
