A, B, HORIZON = 1.05, 0.5, 10


def rollout(gain):
    xs = [1.0]
    for _ in range(HORIZON):
        xs.append((A - B * gain) * xs[-1])
    return xs, sum((1 + 0.1 * gain**2) * x * x for x in xs[:-1])


gain = 0.3
for it in range(120):
    xs, cost = rollout(gain)
    costate = slope = 0.0
    for x in reversed(xs[:-1]):
        slope += 0.2 * gain * x * x - costate * B * x
        costate = 2 * (1 + 0.1 * gain**2) * x + costate * (A - B * gain)
    gain -= 0.02 * slope
    print(it, cost)
