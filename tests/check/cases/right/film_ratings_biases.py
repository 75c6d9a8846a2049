import numpy as np

ratings = np.array(
    [[5, 4, 0, 1, 1], [4, 0, 4, 1, 0], [1, 1, 0, 5, 4], [0, 2, 1, 4, 5], [5, 5, 4, 0, 2], [2, 0, 1, 5, 0]], float
)
np.random.seed(8)
P = np.random.normal(scale=0.3, size=(6, 2))
Q = np.random.normal(scale=0.3, size=(5, 2))
bu, bi = np.zeros(6), np.zeros(5)
mean = ratings[ratings > 0].mean()
seen = list(zip(*ratings.nonzero()))
alpha, reg = 0.03, 0.02

for epoch in range(61):
    np.random.shuffle(seen)
    se = 0
    for u, i in seen:
        e = ratings[u, i] - (mean + bu[u] + bi[i] + P[u].dot(Q[i]))
        se += e * e
        bu[u] += alpha * (e - reg * bu[u])
        bi[i] += alpha * (e - reg * bi[i])
        P[u], Q[i] = P[u] + alpha * (e * Q[i] - reg * P[u]), Q[i] + alpha * (e * P[u] - reg * Q[i])
    if epoch % 20 == 0:
        print("rmse", np.sqrt(se / len(seen)))
