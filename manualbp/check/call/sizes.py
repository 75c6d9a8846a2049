"""The sizes to try on code that may have its own built in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from manualbp.verify.probes import MAX_WEIGHTS, Shape

COURSE_SHAPES = [(400, 25, 10), (3, 5, 3)]
MAX_GUESSES = 24


def guessed_shapes(depths: Sequence[int], numbers: Sequence[int]) -> Iterator[Shape]:
    """Free sizes first, and then sizes that the code mentions, in case it has them built in."""
    classes = sorted((n for n in numbers if 2 <= n <= 100), key=lambda n: (n != 10, n == 2))[:3]
    widths = sorted((n for n in numbers if 2 < n <= 4096 and (n < 10 or n - 1 not in numbers)), reverse=True)
    triples = [(n, h, K) for n, h, K in COURSE_SHAPES if _telltales(n, h, K) & set(numbers)]
    for n, K in product(widths[:3], classes[:2]):  # 785 alone is 784 and the bias unit
        triples += [(n - (n > 100 and n % 2), h, K) for h in (0, *widths[:5]) if h < n and n * h <= MAX_WEIGHTS]
    base = Shape((depths[0],))
    fixed = [replace(base, inputs=n, hidden=(h,) * (depths[0] - 1) if h else None, outputs=K) for n, h, K in triples]
    by_classes = [replace(base, outputs=K) for K in classes]
    likeliest = [base, replace(base, outputs=1), *by_classes[:1], *fixed[:1]]
    deeper = [Shape((depth,), outputs=K) for depth in depths[1:] for K in (None, 1)]
    by_rows = [replace(shape, m=m) for m in example_counts(numbers) for shape in (base, *likeliest[2:])]
    later = [*by_rows, *fixed] if 5000 in numbers else [*fixed[:6], *by_rows[:2], *fixed]
    repeated = [Shape((depth,), hidden=(5,) * (depth - 1)) for depth in (3, 4)]
    yield from islice(dict.fromkeys([*likeliest, *deeper, *by_classes, *later]), MAX_GUESSES)
    yield from [*repeated, Shape((depths[0],), square=True)]


def _telltales(n: int, h: int, K: int) -> set[int]:
    return {n, n + 1, h + 1, h * (n + 1), h * (n + 1) + K * (h + 1)}


def example_counts(numbers: Sequence[int]) -> list[int]:
    """Numbers in the code that may be its m."""
    return sorted((n for n in numbers if 20 <= n <= 10_000), key=lambda n: (n != 5000, -n))[:2]
