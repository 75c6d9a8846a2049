import math
import random

random.seed(125)
noise = [random.uniform(0.3, 1.5) for _ in range(5)]
BUDGET = 3.0


def objective(power, mu):
    slack = BUDGET - sum(power)
    if slack <= 0 or min(power) <= 0:
        return math.inf
    rate = sum(math.log(1 + p / n) for p, n in zip(power, noise))
    return -rate - mu * (math.log(slack) + sum(map(math.log, power)))


power = [0.2] * 5
for mu in (0.3, 0.1, 0.03):
    for it in range(50):
        f = objective(power, mu)
        grad = [-1 / (n + p) - mu / p + mu / (BUDGET - sum(power)) for p, n in zip(power, noise)]
        t = 0.05
        while objective([p - t * g for p, g in zip(power, grad)], mu) > f and t > 1e-9:
            t *= 0.5
        power = [p - t * g for p, g in zip(power, grad)]
    print("mu", mu, "objective", objective(power, mu))
