"""The sizes to try on code that may have its own built in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from manualbp.verify.probes import MAX_WEIGHTS, Shape

COURSE_SHAPES = [(400, 25, 10), (3, 5, 3)]
COURSE_EXAMPLES = 5000
MAX_GUESSES = 24


def guessed_shapes(depths: Sequence[int], numbers: Sequence[int]) -> Iterator[Shape]:
    """Free sizes first, and then sizes that the code mentions, in case it has them built in."""
    free = Shape((depths[0],))
    by_classes = [replace(free, outputs=K) for K in _class_counts(numbers)]
    fixed = [
        replace(free, inputs=n, hidden=(h,) * (depths[0] - 1) if h else None, outputs=K)
        for n, h, K in _built_in_sizes(numbers)
    ]
    likeliest = [*by_classes[:1], *fixed[:1]]
    deeper = [Shape((depth,), outputs=K) for depth in depths[1:] for K in (None, 1)]
    by_rows = [replace(shape, m=m) for m in example_counts(numbers) for shape in (free, *likeliest)]
    later = [*by_rows, *fixed] if COURSE_EXAMPLES in numbers else [*fixed[:6], *by_rows[:2], *fixed]
    guesses = [free, replace(free, outputs=1), *likeliest, *deeper, *by_classes, *later]
    yield from islice(dict.fromkeys(guesses), MAX_GUESSES)
    yield from (Shape((depth,), hidden=(5,) * (depth - 1)) for depth in (3, 4))  # hidden layers of one width
    yield Shape((depths[0],), square=True)


def _class_counts(numbers: Sequence[int]) -> list[int]:
    """10 is the likeliest. 2 comes last, since every formula has one."""
    return sorted((n for n in numbers if 2 <= n <= 100), key=lambda n: (n != 10, n == 2))[:3]


def _built_in_sizes(numbers: Sequence[int]) -> list[tuple[int, int, int]]:
    """Inputs, hidden units and outputs. 0 hidden units leaves their number free."""
    found = [(n, h, K) for n, h, K in COURSE_SHAPES if _telltales(n, h, K) & set(numbers)]
    # 401 beside 400 is that layer with its bias unit, and so is 785 alone.
    widths = sorted((n for n in numbers if 2 < n <= 4096 and (n < 10 or n - 1 not in numbers)), reverse=True)
    for n, K in product(widths[:3], _class_counts(numbers)[:2]):
        inputs = n - 1 if n > 100 and n % 2 else n
        found += [(inputs, h, K) for h in (0, *widths[:5]) if h < n and n * h <= MAX_WEIGHTS]
    return found


def _telltales(n: int, h: int, K: int) -> set[int]:
    return {n, n + 1, h + 1, h * (n + 1), h * (n + 1) + K * (h + 1)}


def example_counts(numbers: Sequence[int]) -> list[int]:
    """Numbers in the code that may be its m."""
    return sorted((n for n in numbers if 20 <= n <= 10_000), key=lambda n: (n != COURSE_EXAMPLES, -n))[:2]
