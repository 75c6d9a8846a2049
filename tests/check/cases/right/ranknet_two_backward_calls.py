import numpy as np

np.random.seed(0)
docs = np.random.randn(6, 3)
rel = docs @ [1, -1, 0.5]
pairs = [(i, j) for i in range(6) for j in range(6) if rel[i] > rel[j]]
W, v = np.random.randn(3, 4) * 0.5, np.random.randn(4) * 0.5


def score(x):
    h = np.tanh(x @ W)
    return h @ v, h


def back(x, h, d):
    return np.outer(x, d * v * (1 - h * h)), d * h


for ep in range(10):
    loss = wrong = 0
    for i, j in pairs:
        (si, hi), (sj, hj) = score(docs[i]), score(docs[j])
        loss += np.log(1 + np.exp(sj - si))
        wrong += si < sj
        lam = -1 / (1 + np.exp(si - sj))
        gi, gj = back(docs[i], hi, lam), back(docs[j], hj, -lam)
        W -= 0.1 * (gi[0] + gj[0])
        v -= 0.1 * (gi[1] + gj[1])
    print(loss / len(pairs), wrong, "pairs out of order")
