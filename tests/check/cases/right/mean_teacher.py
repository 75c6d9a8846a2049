import numpy as np

rng = np.random.default_rng(38)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


Xl, Xu = rng.normal(size=(8, 3)), rng.normal(size=(16, 3))
y = (Xl[:, 0] > 0) * 1.0
w = rng.normal(0, 0.2, 3)
teacher = w.copy()
for t in range(80):
    p = sigmoid(Xl @ w)
    noisy = Xu + rng.normal(0, 0.2, Xu.shape)
    q, goal = sigmoid(noisy @ w), sigmoid(Xu @ teacher)
    ramp = min(1, (t + 1) / 30)
    loss = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)) + ramp * np.mean((q - goal) ** 2)
    g = Xl.T @ (p - y) / 8 + ramp * noisy.T @ (2 * (q - goal) * q * (1 - q)) / 16
    w -= 0.4 * g
    teacher = 0.9 * teacher + 0.1 * w
    if t % 20 == 0:
        print(loss)
