import numpy as np

rng = np.random.default_rng(19)
gen = np.array([0.5, -2.0])  # spread, centre
critic = rng.uniform(-0.5, 0.5, (3, 8))


def critic_pass(x):
    w, b, v = critic
    h = np.tanh(np.outer(x, w) + b)
    dz = v * (1 - h**2) / len(x)
    return (h @ v).mean(), np.array([x @ dz, dz.sum(0), h.mean(0)]), dz @ w


for it in range(201):
    for _ in range(3):
        real, fake = rng.normal(1, 0.5, 40), gen[0] * rng.normal(size=40) + gen[1]
        (f_real, g_real, _), (f_fake, g_fake, _) = critic_pass(real), critic_pass(fake)
        critic = np.clip(critic + 0.1 * (g_real - g_fake), -0.5, 0.5)
    z = rng.normal(size=40)
    _, _, dx = critic_pass(gen[0] * z + gen[1])
    gen += 0.03 * np.array([dx @ z, dx.sum()])
    if it % 50 == 0:
        print(it, "distance", round(f_real - f_fake, 3), gen.round(2))
