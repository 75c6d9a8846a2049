"""`manualbp verify`: put every public function of the pass beside the oracle, on drawn cases or a file's."""

import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from manualbp.backprop import backprop, cost, cost_and_gradient, predict
from manualbp.blocks import blocks
from manualbp.terminal import progress
from manualbp.verify.bound import tolerances
from manualbp.verify.case import Case
from manualbp.verify.compare import Entry, is_conclusive, worst_entries, worst_entry
from manualbp.verify.expected import read_values
from manualbp.verify.files import read_cases
from manualbp.verify.oracle import Values, oracle
from manualbp.verify.search import smallest
from manualbp.verify.strategies import cases, long_cases

BATCH = 1000  # Hypothesis remembers every case of a run, so a long one is cut into batches to keep memory flat
MAX_PRINTED = 4000  # characters of a case
DISAGREE = "manualbp and JAX DISAGREE.\n\n"


def library_entries(case: Case, exact: Values, tolerance: Values) -> list[Entry]:
    """The worst entry of everything that the library computes for this case."""
    net, arguments = case.network, (case.X, case.Y, case.lam, case.sample_weight)
    J, gradients = cost_and_gradient(net, *arguments)
    trace = backprop(net, *arguments)
    costs = {"cost()": cost(net, *arguments), "cost_and_gradient(): cost": J, "backprop(): cost": trace.cost}
    stopped_early = [predict(net, case.X, layer=l) for l in range(1, len(net.thetas))]
    entries = [worst_entry(name, value, exact.cost, tolerance.cost) for name, value in costs.items()]
    for source, name, got in [
        ("cost_and_gradient", "gradients", gradients),
        ("backprop", "gradients", trace.gradients),
        ("predict", "a", [*stopped_early, predict(net, case.X)]),
        *(("backprop", name, [getattr(layer, name) for layer in trace.layers]) for name in ("z", "a", "delta")),
    ]:
        entries += worst_entries(f"{source}(): {name}", got, getattr(exact, name), getattr(tolerance, name))
    return entries


def features(case: Case) -> dict[str, list[str]]:
    """What a case exercises, by topic."""

    def name(spec: Any) -> str:
        return spec if isinstance(spec, str) else f"sloped {next(iter(spec))}"

    m, scale = len(case.X), max(np.abs(theta).max() for theta in case.thetas)
    hidden = case.hidden if isinstance(case.hidden, list) else [case.hidden] * (len(case.thetas) - 1)
    return {
        "hidden layers": [str(len(hidden))],
        "activations": sorted(set(map(name, hidden))),
        case.loss.replace("_", " "): [name(case.output)],
        "examples": ["one" if m == 1 else "several" if len(blocks(m)) == 1 else "past a block"],
        "sample weights": ["no" if case.sample_weight is None else "yes"],
        "λ": ["0" if case.lam == 0 else "up to 100" if case.lam <= 100 else "over 100"],
        "largest weight": ["under 0.1" if scale < 0.1 else "0.1 to 100" if scale <= 100 else "over 100"],
        "arithmetic": [case.dtype],
    }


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
            worst = max(library_entries(case, exact, tolerance), key=lambda entry: entry.share)
        except Exception as error:  # on a valid case, a crash is a disagreement too
            return f"{type(error).__name__}: {error}"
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
        counted = f"{self.count:,} case{'s' * (self.count != 1)}"
        return "\n".join(
            [
                f"manualbp agrees with JAX on {counted}: cost, gradients, z, a and δ."
                if self.inconclusive < self.count
                else f"No disagreement with JAX in {counted}, but no evidence either.",
                *[f"It matches the expected values in the file, for {self.vectors:,} of them."] * bool(self.vectors),
                "\nCovered (cases)",
                *rows,
                f"\nWorst error     {self.worst:.2%} of its bound",
                f"Inconclusive    {self.inconclusive:,} of {self.count:,} (within a bound too loose to be evidence)",
            ]
        )


def verify_random(count: int, seed: int) -> Tally:
    tally = Tally()
    seeds, long = np.random.default_rng(seed), min(10, count // 10)
    with progress(count, "case") as bar:

        def fails(case: Case) -> bool:
            bar.update()
            return bool(tally.add(case))

        while tally.count < count and not tally.failure:
            left = count - tally.count  # the last few are long, so that crossing a block is not left to chance
            strategy, examples = (cases(), min(BATCH, left - long)) if left > long else (long_cases(), left)
            if case := smallest(strategy, fails, examples=examples, seed=int(seeds.integers(2**63))):
                again = f"manualbp verify --cases {count} --seed {seed}"
                tally.failure = f"{DISAGREE}{tally.add(case)}\n\n{_shown(case)}\n\nTo repeat the whole search: {again}"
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
