import numpy as np

rng = np.random.default_rng(41)
words = ["the", "cat", "sat", "on", "the", "mat", "and", "the", "dog", "sat", "on", "the", "rug"]
index = {w: i for i, w in enumerate(dict.fromkeys(words))}
ids, V = [index[w] for w in words], len(index)
pairs = [(ids[i], ids[j]) for i in range(len(ids)) for j in (i - 1, i + 1) if 0 <= j < len(ids)]
syn0, syn1neg = (rng.random((V, 4)) - 0.5), np.zeros((V, 4))
label = np.array([1.0, 0, 0, 0])
for epoch in range(12):
    alpha, loss = 0.2 * (1 - epoch / 12), 0
    for centre, context in pairs:
        rows = [context] + list(rng.choice([w for w in range(V) if w != context], 3))
        v, u = syn0[centre].copy(), syn1neg[rows]
        f = 1 / (1 + np.exp(-u @ v))
        loss -= np.log(f[0]) + np.log(1 - f[1:]).sum()
        g = f - label
        np.subtract.at(syn1neg, rows, alpha * np.outer(g, v))
        syn0[centre] -= alpha * g @ u
    print(epoch, loss / len(pairs))
