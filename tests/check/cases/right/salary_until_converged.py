years = [1.1, 2.0, 3.2, 4.0, 5.1, 6.0]
salary = [3.9, 4.4, 5.6, 5.7, 6.7, 8.1]
m = c = 0
previous = float("inf")
steps = 0
while True:
    residuals = [s - (m * y + c) for y, s in zip(years, salary)]
    cost = sum(r**2 for r in residuals) / len(years)
    if previous - cost < 1e-7:
        break
    previous = cost
    m, c = (
        m + 0.02 * 2 * sum(r * y for r, y in zip(residuals, years)) / len(years),
        c + 0.02 * 2 * sum(residuals) / len(years),
    )
    steps += 1
print(f"{steps} steps, salary = {m:.2f} * years + {c:.2f}, rmse {cost**0.5:.3f}")
