import itertools

import numpy as np

rng = np.random.default_rng(0)
corpus = ["chop onion fry onion", "chop garlic fry garlic", "pour milk drink milk", "pour tea drink tea"]
vocab = {w: i for i, w in enumerate(sorted({w for s in corpus for w in s.split()}))}
pairs = []
for sentence in corpus:
    s = [vocab[w] for w in sentence.split()]
    pairs += list(itertools.pairwise(s)) + list(zip(s[1:], s))

centre = rng.normal(0, 0.2, (len(vocab), 4))
context = rng.normal(0, 0.2, (len(vocab), 4))
sign = np.array([1, -1, -1, -1])

for epoch in range(41):
    total = 0.0
    for c, o in pairs:
        rows = np.r_[o, rng.integers(len(vocab), size=3)]
        score = sign * (context[rows] @ centre[c])
        d_score = -sign / (1 + np.exp(score))
        d_centre = d_score @ context[rows]
        d_rows = np.outer(d_score, centre[c])
        np.subtract.at(context, rows, 0.05 * d_rows)
        centre[c] -= 0.05 * d_centre
        total += np.logaddexp(0, -score).sum()
    if epoch % 10 == 0:
        print(epoch, total / len(pairs))
