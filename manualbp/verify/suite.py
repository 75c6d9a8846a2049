"""`manualbp verify`: compare the library with the oracle on drawn cases or a file's, and keep the tally."""

import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from manualbp.blocks import blocks, threads_wanted
from manualbp.terminal import progress
from manualbp.verify.bound import tolerances
from manualbp.verify.case import Case
from manualbp.verify.compare import is_conclusive
from manualbp.verify.entries import class_numbers, example_entries, library_entries
from manualbp.verify.expected import read_values
from manualbp.verify.files import read_cases
from manualbp.verify.oracle import oracle
from manualbp.verify.search import smallest
from manualbp.verify.strategies import cases, long_cases, threaded_cases

BATCH = 1000  # Hypothesis remembers every case of a run, so a long one is cut into batches to keep memory flat
MAX_PRINTED = 4000  # characters of a case
DISAGREE = "manualbp and JAX DISAGREE.\n\n"


def features(case: Case) -> dict[str, list[str]]:
    """What a case exercises, by topic."""

    def name(spec: Any) -> str:
        return spec if isinstance(spec, str) else f"sloped {next(iter(spec))}"

    scale = max(np.abs(theta).max() for theta in case.thetas)
    hidden = case.hidden if isinstance(case.hidden, list) else [case.hidden] * (len(case.thetas) - 1)
    return {
        "hidden layers": [str(len(hidden))],
        "activations": sorted(set(map(name, hidden))),
        case.loss.replace("_", " "): [name(case.output)],
        "examples": [_length(case)],
        "targets": ["rows"] if class_numbers(case) is None else ["rows", "class numbers"],
        "sample weights": ["no" if case.sample_weight is None else "yes"],
        "λ": ["0" if case.lam == 0 else _band(case.lam, "up to 100")],
        "largest weight": ["under 0.1" if scale < 0.1 else _band(scale, "0.1 to 100")],
        "arithmetic": [case.dtype],
    }


def _band(value: float, ordinary: str) -> str:
    return ordinary if value <= 100 else "over 100"


def _length(case: Case) -> str:
    m = len(case.X)
    if threads_wanted(case.network, m) > 1:
        return "enough for threads"
    if len(blocks(m)) > 1:
        return "past a block"
    return "one" if m == 1 else "several"


@dataclass
class Tally:
    """What a run has seen so far."""

    count: int = 0
    inconclusive: int = 0
    vectors: int = 0  # cases that came with expected values
    worst: float = 0.0
    covered: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    failure: str = ""

    def add(self, case: Case) -> str:
        """Compare one case, and return its disagreement if it has one."""
        exact = oracle(case)
        tolerance = tolerances(case, exact)
        largest = max(exact.cost, *(np.abs(values).max() for values in (*exact.gradients, *exact.z, *exact.delta)))
        if not largest < np.finfo(case.dtype).max / len(case.X):
            raise ValueError(f"The case overflows {case.dtype}, so there is nothing to compare. Scale it down.")
        try:
            entries = library_entries(case, exact, tolerance) + example_entries(case)
        except Exception as error:  # on a valid case, a crash is a disagreement too
            return f"{type(error).__name__}: {error}"
        worst = max(entries, key=lambda entry: entry.share)
        if worst.share > 1:
            return str(worst)
        self.count += 1
        self.inconclusive += not is_conclusive(exact, tolerance)
        self.worst = max(self.worst, worst.share)
        for topic, values in features(case).items():
            self.covered[topic].update(values)
        return ""

    def add_expected(self, case: Case, fields: dict[str, Any]) -> str:
        """Compare one case with the values that its file gives, and return the disagreement if there is one."""
        exact = oracle(case)
        tolerance = read_values(fields, "tolerance", tolerances(case, exact))
        entries = library_entries(case, read_values(fields, "expected", exact), tolerance)
        worst = max(entries, key=lambda entry: entry.share)
        self.vectors += 1
        return str(worst) if worst.share > 1 else ""

    def __str__(self) -> str:
        if self.failure:
            return self.failure
        rows = [
            f"  {topic:<16}" + ", ".join(f"{value} ({n:,})" for value, n in sorted(counts.items()))
            for topic, counts in sorted(self.covered.items())
            if counts
        ]
        counted = "1 case" if self.count == 1 else f"{self.count:,} cases"
        lines = [f"manualbp agrees with JAX on {counted}: cost, gradients, z, a and δ."]
        if self.inconclusive == self.count:
            lines = [f"No disagreement with JAX in {counted}, but no evidence either."]
        if self.vectors:
            lines.append(f"It matches the expected values in the file, for {self.vectors:,} of them.")
        lines += [
            "\nCovered (cases)",
            *rows,
            f"\nWorst error     {self.worst:.2%} of its bound",
            f"Inconclusive    {self.inconclusive:,} of {self.count:,} (within a bound too loose to be evidence)",
        ]
        return "\n".join(lines)


def verify_random(count: int, seed: int) -> Tally:
    tally, seeds = Tally(), np.random.default_rng(seed)
    # The last few are large, so that crossing a block and sharing among threads are not left to chance.
    long, threaded = min(10, count // 10), min(4, count // 10)
    stages = [(cases(), count - long - threaded), (long_cases(), count - threaded), (threaded_cases(), count)]
    with progress(count, "case") as bar:

        def fails(case: Case) -> bool:
            bar.update()
            return bool(tally.add(case))

        for strategy, end in stages:
            while tally.count < end:
                examples = min(BATCH, end - tally.count)
                if case := smallest(strategy, fails, examples=examples, seed=int(seeds.integers(2**63))):
                    tally.failure = (
                        f"{DISAGREE}{tally.add(case)}\n\n{_shown(case)}\n\n"
                        f"To repeat the whole search on this install: manualbp verify --cases {count} --seed {seed}\n"
                        "Another install may draw other cases from that seed, so pass on the case itself."
                    )
                    return tally
    return tally


def verify_file(path: Path) -> Tally:
    tally, found = Tally(), read_cases(path)
    with progress(len(found), "case") as bar:
        for number, (case, fields) in enumerate(found, start=1):
            where = f"{path}, case {number}"
            try:
                if disagreement := tally.add(case):
                    tally.failure = f"{DISAGREE}{where}: {disagreement}"
                elif "expected" in fields and (disagreement := tally.add_expected(case, fields)):
                    tally.failure = f"manualbp and JAX DISAGREE with the expected values.\n\n{where}: {disagreement}"
            except (ValueError, TypeError) as error:
                raise ValueError(f"{where}: {error}") from None
            if tally.failure:
                break
            bar.update()
    return tally


def _shown(case: Case) -> str:
    text = case.to_json()
    if len(text) <= MAX_PRINTED:
        return f"The smallest failing case; save it as case.json, and run manualbp verify case.json:\n{text}"
    with tempfile.NamedTemporaryFile("w", prefix="manualbp-case-", suffix=".json", delete=False) as file:
        file.write(text)
    return f"The smallest failing case has {len(case.X):,} examples. To run it again: manualbp verify {file.name}"
