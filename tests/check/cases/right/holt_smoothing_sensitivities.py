# Learn the two constants of Holt's forecast by carrying derivatives forward in time.
from math import exp, sin

sales = [0.1 * t + sin(t / 4) + 0.15 * sin(t * t) for t in range(50)]
raw = [-1.5, -1.5]

for it in range(12):
    a, b = (1 / (1 + exp(-r)) for r in raw)
    level, trend = sales[0], 0.0
    dl, dt = [0.0, 0.0], [0.0, 0.0]
    sse, grad = 0.0, [0.0, 0.0]
    for obs in sales[1:]:
        err = obs - level - trend
        sse += err * err
        de = [-dl[k] - dt[k] for k in (0, 1)]
        grad = [grad[k] + 2 * err * de[k] for k in (0, 1)]
        dl = [dl[k] + dt[k] + a * de[k] + (err, 0)[k] for k in (0, 1)]
        dt = [dt[k] + a * b * de[k] + (b * err, a * err)[k] for k in (0, 1)]
        level, trend = level + trend + a * err, trend + a * b * err
    raw[0] -= 0.04 * grad[0] * a * (1 - a)
    raw[1] -= 0.04 * grad[1] * b * (1 - b)
    if it % 40 == 0:
        print("sse %.3f alpha %.2f beta %.2f" % (sse, a, b))
