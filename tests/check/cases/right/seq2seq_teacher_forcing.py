import numpy as np

np.random.seed(0)
V, H = 4, 5
Ee, Ue, Ed, Ud, Wo = (np.random.randn(*s) * 0.4 for s in [(V, H), (H, H), (V, H), (H, H), (H, V)])
params = [Ee, Ue, Ed, Ud, Wo]


def run(src, tgt):
    he = [np.zeros(H)]
    for s in src:
        he.append(np.tanh(Ee[s] + he[-1] @ Ue))
    hd, ps, inp = [he[-1]], [], [0] + tgt[:-1]
    for s in inp:
        hd.append(np.tanh(Ed[s] + hd[-1] @ Ud))
        e = np.exp(hd[-1] @ Wo)
        ps.append(e / e.sum())
    loss = sum(-np.log(p[t]) for p, t in zip(ps, tgt))
    g = [np.zeros_like(p) for p in params]
    dh = 0
    for k in reversed(range(len(tgt))):
        d = ps[k] - np.eye(V)[tgt[k]]
        g[4] += np.outer(hd[k + 1], d)
        a = (dh + Wo @ d) * (1 - hd[k + 1] ** 2)
        g[2][inp[k]] += a
        g[3] += np.outer(hd[k], a)
        dh = Ud @ a
    for k in reversed(range(len(src))):
        a = dh * (1 - he[k + 1] ** 2)
        g[0][src[k]] += a
        g[1] += np.outer(he[k], a)
        dh = Ue @ a
    return loss, g


for it in range(80):
    src = list(np.random.randint(1, V, np.random.randint(1, 4)))
    loss, g = run(src, src[::-1])
    norm = np.sqrt(sum((x**2).sum() for x in g))
    if norm > 2:
        g = [x * 2 / norm for x in g]
    for p, x in zip(params, g):
        p -= 0.1 * x
    if it % 20 == 0:
        print("perplexity", np.exp(loss / len(src)))
