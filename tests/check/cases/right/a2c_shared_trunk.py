import numpy as np

rng = np.random.default_rng(0)
W, Wp, Wv = rng.normal(0, 0.5, (2, 6)), rng.normal(0, 0.1, (6, 2)), rng.normal(0, 0.1, 6)


def net(s):
    h = np.tanh(s @ W)
    e = np.exp(h @ Wp)
    return h, e / e.sum(-1, keepdims=True), h @ Wv


for episode in range(40):
    x, S, A, R = rng.uniform(-1, 1), [], [], []
    for t in range(6):
        s = np.array([x, 1.0])
        a = int(rng.random() < net(s)[1][1])
        x += 0.2 if a else -0.2
        S.append(s)
        A.append(a)
        R.append(-abs(x))
    for t in range(4, -1, -1):
        R[t] += 0.9 * R[t + 1]
    S, R = np.array(S), np.array(R)
    h, p, v = net(S)
    adv = R - net(S)[2]  # a constant for the policy
    loss = -np.mean(np.log(p[np.arange(6), A]) * adv) + 0.25 * np.mean((v - R) ** 2)
    dl, dv = (p - np.eye(2)[A]) * adv[:, None] / 6, 0.5 * (v - R) / 6
    dW = S.T @ ((dl @ Wp.T + np.outer(dv, Wv)) * (1 - h**2))
    Wp -= 0.05 * h.T @ dl
    Wv -= 0.05 * h.T @ dv
    W -= 0.05 * dW
    if episode % 10 == 0:
        print(loss, R[0])
