import random

random.seed(3)
w = [[0.0] * 12 for _ in range(2)]


def tiles(x):
    return (int(x * 5), 6 + int(x * 5 + 0.5))


def q(x, a):
    return sum(w[a][t] for t in tiles(x))


def policy(x):
    return random.randrange(2) if random.random() < 0.2 else max((0, 1), key=lambda a: q(x, a))


for episode in range(20):
    x, steps = 0.3, 0
    a = policy(x)
    while steps < 25:
        x2 = min(1.0, max(0.0, x + (0.17 if a else -0.17)))
        a2 = policy(x2)
        steps += 1
        delta = -1 + (0 if x2 == 1 else 0.95 * q(x2, a2)) - q(x, a)
        for t in tiles(x):
            w[a][t] += 0.2 / 2 * delta
        if x2 == 1:
            break
        x, a = x2, a2
    print(episode, steps)
