import numpy as np

rng = np.random.default_rng(2)
n = 120
income = rng.normal(55000, 12000, n)
savings = rng.normal(20000, 5000, n)
age = rng.integers(21, 65, n)
approved = (income - 55000) / 12000 + (savings - 20000) / 5000 + (age - 43) / 13 > 0

X = np.column_stack([income, savings, age])
y = approved.astype(float).reshape(-1, 1)


def sigmoid(z):
    return 0.5 * (1 + np.tanh(z / 2))


W1, b1 = rng.normal(0, 0.5, (3, 6)), np.zeros(6)
W2, b2 = rng.normal(0, 0.5, (6, 1)), np.zeros(1)
for epoch in range(500):
    hid = sigmoid(X @ W1 + b1)
    out = sigmoid(hid @ W2 + b2)
    loss = -np.mean(y * np.log(out) + (1 - y) * np.log(1 - out))
    d2 = (out - y) / n
    d1 = d2 @ W2.T * hid * (1 - hid)
    W2 -= 0.5 * hid.T @ d2
    b2 -= 0.5 * d2.sum(axis=0)
    W1 -= 0.5 * X.T @ d1
    b1 -= 0.5 * d1.sum(axis=0)

print(loss, np.mean((out > 0.5) == y))
