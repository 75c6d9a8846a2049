from collections import namedtuple
from itertools import cycle, islice
from statistics import mean

Line = namedtuple("Line", "m b")
points = [(0, 1.1), (1, 2.9), (2, 5.2), (3, 6.8)]


def step(line, x, y, rate):
    error = y - (line.m * x + line.b)
    return line._replace(m=line.m + rate * error * x, b=line.b + rate * error)


line = Line(0.0, 0.0)
for n, (x, y) in enumerate(islice(cycle(points), 200)):
    line = step(line, x, y, 0.1 / (1 + 0.01 * n))
    if n % 40 == 0:
        print(mean(abs(b - line.m * a - line.b) for a, b in points))
