import numpy as np

rng = np.random.default_rng(29)
H = 4
P = {k: rng.normal(0, 0.5, (H + 1, H)) for k in "zrc"}
P["o"] = rng.normal(0, 0.5, (H, 1))


def sig(a):
    return 1 / (1 + np.exp(-a))


for it in range(80):
    seq = rng.random((rng.integers(2, 6), 6, 1))
    target = seq.sum(0) / 2
    h, tape = np.zeros((6, H)), []
    for x in seq:
        u = np.hstack([h, x])
        z, r = sig(u @ P["z"]), sig(u @ P["r"])
        w = np.hstack([r * h, x])
        c = np.tanh(w @ P["c"])
        tape.append((h, u, w, z, r, c))
        h = (1 - z) * h + z * c
    err = h @ P["o"] - target
    loss = 0.5 * (err**2).sum()
    G = {k: np.zeros_like(p) for k, p in P.items()}
    G["o"] = h.T @ err
    dh = err @ P["o"].T
    while tape:
        h, u, w, z, r, c = tape.pop()
        dc, dz = dh * z * (1 - c * c), dh * (c - h) * z * (1 - z)
        drh = dc @ P["c"][:H].T
        dr = drh * h * r * (1 - r)
        G["c"] += w.T @ dc
        G["z"] += u.T @ dz
        G["r"] += u.T @ dr
        dh = dh * (1 - z) + drh * r + dz @ P["z"][:H].T + dr @ P["r"][:H].T
    norm = np.sqrt(sum((g**2).sum() for g in G.values()))
    if norm > 2:
        G = {k: g * 2 / norm for k, g in G.items()}
    for k in P:
        P[k] -= 0.05 * G[k]
    if it % 20 == 0:
        print(it, loss)
