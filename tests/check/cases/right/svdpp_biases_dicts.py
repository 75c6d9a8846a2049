import random

random.seed(14)
ratings = {"ann": {"up": 5, "jaws": 2}, "bob": {"up": 4, "heat": 1}, "cy": {"jaws": 5, "heat": 4, "up": 2}}
films = ["up", "jaws", "heat"]
vec = {k: [random.gauss(0, 0.3) for _ in range(2)] for k in list(ratings) + films}
bias = dict.fromkeys(vec, 0.0)
lr, reg, mean = 0.04, 0.02, 3.3
for epoch in range(50):
    se = 0
    for u, seen in ratings.items():
        for f, r in seen.items():
            e = r - mean - bias[u] - bias[f] - sum(a * b for a, b in zip(vec[u], vec[f]))
            se += e**2
            bias[u] += lr * (e - reg * bias[u])
            bias[f] += lr * (e - reg * bias[f])
            for k in range(2):
                pu, qf = vec[u][k], vec[f][k]
                vec[u][k] += lr * (e * qf - reg * pu)
                vec[f][k] += lr * (e * pu - reg * qf)
    if epoch % 10 == 0:
        print("RMSE", (se / 7) ** 0.5)
