import random
from collections import deque

import numpy as np

random.seed(38)
np.random.seed(38)
online = {"W1": np.random.randn(5, 8) * 0.5, "W2": np.random.randn(8, 2) * 0.3, "b2": np.zeros(2)}
target = {k: v.copy() for k, v in online.items()}
I, memory, s = np.eye(5), deque(maxlen=100), 0


def Q(net, x):
    h = np.maximum(x @ net["W1"], 0)
    return h @ net["W2"] + net["b2"], h


for step in range(250):
    a = random.randrange(2) if random.random() < max(0.2, 1 - step / 200) else int(Q(online, I[s])[0].argmax())
    s2 = max(0, s + 2 * a - 1)
    memory.append((s, a, 1.0 if s2 == 4 else -0.02, s2, s2 == 4))
    s = 0 if s2 == 4 else s2
    if len(memory) < 16:
        continue
    S, A, R, S2, done = map(np.array, zip(*random.sample(memory, 8)))
    best = Q(online, I[S2])[0].argmax(1)
    y = R + 0.9 * Q(target, I[S2])[0][np.arange(8), best] * ~done
    q, h = Q(online, I[S])
    wanted = q.copy()
    wanted[np.arange(8), A] = y
    loss = np.sum((q - wanted) ** 2) / 8
    dq = 2 * (q - wanted) / 8
    grads = {"W1": I[S].T @ (dq @ online["W2"].T * (h > 0)), "W2": h.T @ dq, "b2": dq.sum(0)}
    for k in online:
        online[k] -= 0.05 * grads[k]
        target[k] = 0.95 * target[k] + 0.05 * online[k]
    if step % 50 == 0:
        print(step, loss)
