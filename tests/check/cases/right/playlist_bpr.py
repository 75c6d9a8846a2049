import numpy as np

rng = np.random.default_rng(6)
liked = {0: [0, 1, 2], 1: [1, 2, 3], 2: [5, 6, 7], 3: [4, 6, 7], 4: [0, 3], 5: [4, 5]}
users = rng.normal(0, 0.2, (6, 3))
songs = rng.normal(0, 0.2, (8, 3))
LR, REG = 0.1, 0.01

for epoch in range(41):
    total = 0.0
    for u, favourites in liked.items():
        for i in favourites:
            j = rng.choice([s for s in range(8) if s not in favourites])
            pu, qi, qj = users[u].copy(), songs[i].copy(), songs[j].copy()
            margin = pu @ (qi - qj)
            total += np.log1p(np.exp(-margin)) + REG / 2 * (pu @ pu + qi @ qi + qj @ qj)
            push = 1 / (1 + np.exp(margin))
            users[u] += LR * (push * (qi - qj) - REG * pu)
            songs[i] += LR * (push * pu - REG * qi)
            songs[j] += LR * (-push * pu - REG * qj)
    if epoch % 10 == 0:
        print("epoch", epoch, "bpr", total)
