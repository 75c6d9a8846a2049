from math import log

import numpy as np

np.random.seed(0)
cooc = [(0, 1, 5), (1, 0, 5), (1, 2, 12), (2, 1, 12), (0, 3, 2), (3, 0, 2), (2, 3, 1), (3, 2, 1)]
W, bias = (np.random.rand(8, 3) - 0.5), np.zeros(8)
gsq, gsq_b = np.ones((8, 3)), np.ones(8)
for it in range(25):
    total = 0
    for i, j, n in cooc:
        j += 4
        weight = (n / 10) ** 0.75 if n < 10 else 1
        inner = W[i].dot(W[j]) + bias[i] + bias[j] - log(n)
        total += 0.5 * weight * inner**2
        gb = weight * inner
        for k, g in ((i, gb * W[j]), (j, gb * W[i])):
            W[k] -= 0.1 * g / np.sqrt(gsq[k])
            bias[k] -= 0.1 * gb / np.sqrt(gsq_b[k])
            gsq[k] += g**2
            gsq_b[k] += gb**2
    print(it, total)
