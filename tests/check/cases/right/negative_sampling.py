import itertools

import numpy as np

rng = np.random.default_rng(4)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


corpus = [0, 1, 2, 3, 0, 4, 2, 5, 6, 1, 7]
Win, Wout = rng.normal(0, 0.3, (8, 4)), rng.normal(0, 0.3, (8, 4))
total, done = 15 * 10, 0
for epoch in range(15):
    loss = 0
    for c, o in itertools.pairwise(corpus):
        alpha = max(0.2 * (1 - done / total), 0.001)
        done += 1
        neg = rng.choice([w for w in range(8) if w != o], 2, replace=False)
        neu1e = np.zeros(4)
        for w, label in [(o, 1)] + [(n, 0) for n in neg]:
            f = np.dot(Win[c], Wout[w])
            loss -= np.log(sigmoid(f if label else -f))
            g = alpha * (label - sigmoid(f))
            neu1e += g * Wout[w]
            Wout[w] += g * Win[c]
        Win[c] += neu1e
    print(loss)
