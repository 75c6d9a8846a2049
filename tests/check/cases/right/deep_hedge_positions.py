import numpy as np

rng = np.random.default_rng(25)
a, b, premium = np.zeros(4), np.zeros(4), 0.0
for it in range(300):
    moves = rng.normal(0, 0.5, (100, 4))
    price = moves.cumsum(1) - moves
    hold = 1 / (1 + np.exp(-(a * price + b)))
    pnl = premium + (hold * moves).sum(1) - np.maximum(moves.sum(1), 0)
    dz = 2 * pnl[:, None] * moves * hold * (1 - hold)
    a -= 3 * (dz * price).mean(0)
    b -= 3 * dz.mean(0)
    premium -= 0.1 * 2 * pnl.mean()
    if it % 60 == 0:
        print("hedging error", np.mean(pnl**2))
print("premium", premium, "error", np.mean(pnl**2))
