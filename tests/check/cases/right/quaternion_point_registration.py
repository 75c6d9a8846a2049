import numpy as np

rng = np.random.default_rng(57)


def rotate(q, P):
    c = np.cross(q[1:], P)
    return P + 2 * q[0] * c + 2 * np.cross(q[1:], c)


cloud = rng.normal(size=(25, 3))
seen = rotate(np.array([0.5, 0.5, -0.5, 0.5]), cloud) + [1, 0, -1] + 0.02 * rng.normal(size=(25, 3))
q, shift = np.array([1.0, 0, 0, 0]), np.zeros(3)

for it in range(150):
    R = rotate(q, cloud) + shift - seen
    G = R / len(R)
    c = np.cross(q[1:], cloud)
    dc = 2 * q[0] * G + 2 * np.cross(G, q[1:])
    dq = np.r_[2 * np.sum(G * c), (2 * np.cross(c, G) + np.cross(cloud, dc)).sum(0)]
    q -= 0.03 * (dq - q * (q @ dq))
    q /= np.linalg.norm(q)
    shift -= 0.1 * G.sum(0)
    if it % 30 == 0:
        print(it, 0.5 * np.sum(R ** 2) / len(R))
