"""Test the checker with slips that no one chose, and with changes that keep a program right.

    python benchmarks/slips.py [--seed N] [--count N] [--harmless N] [--jobs N] [--program NAME] [--keep FOLDER]
                               [--no-fixes]

A slip is one random change to the backward pass or the update of a program in benchmarks/programs. It is labelled
without the checker, by comparing its steps with the original's. Each miss is printed as it comes, and the table at the
end or on Ctrl-C. The exit status is 1 if a verdict or a fix was false.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.mutation import programs, samples
from benchmarks.mutation.labels import Label
from benchmarks.mutation.trials import Trial, trials

PROGRESS = 50  # checks between running totals


def arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same changes")
    parser.add_argument("--count", type=int, default=200, help="slips to check (default: 200)")
    parser.add_argument("--harmless", type=int, help="harmless changes to check (default: a quarter as many)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="checks at once (default: one for each core)")
    parser.add_argument("--program", action="append", choices=names, metavar="NAME", help="only this one; repeatable")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write each miss there, with its report")
    parser.add_argument("--no-fixes", action="store_true", help="only judge, which is several times as quick")
    options = parser.parse_args()
    if options.harmless is None:
        options.harmless = options.count // 4
    if min(options.count, options.harmless) < 0 or options.jobs < 1:
        parser.error("--count and --harmless must be at least 0, and --jobs at least 1")
    return options


def chosen(options: argparse.Namespace, known: dict[str, programs.Program], dropped: Counter[Label]) -> Iterator:
    """The two sorts take turns, so that a run that is cut short has some of each."""
    originals = [known[name] for name in dict.fromkeys(options.program or known)]
    slips = islice(samples.wrong_programs(originals, options.seed, dropped), options.count)
    harmless = islice(samples.right_programs(originals, options.seed), options.harmless)
    return (sample for pair in zip_longest(slips, harmless) for sample in pair if sample)


def describe(name: str, trial: Trial) -> str:
    change = trial.sample.change
    line = change.lines[0]
    code = change.program.source.splitlines()[line - 1].strip()
    blamed = f", blamed line {trial.first_line}" if trial.verdict == "wrong" else ""
    return f"{trial.fault:13} {name}:{line} ({change.kind}{blamed})  {code}"


def keep(folder: Path, name: str, trial: Trial) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(trial.sample.change.program.source, encoding="utf-8")
    (folder / name).with_suffix(".txt").write_text(trial.report + "\n", encoding="utf-8")
    with (folder / "listing.txt").open("a", encoding="utf-8") as listing:
        print(describe(name, trial), file=listing)


def table(done: list[Trial]) -> Iterator[tuple[str, int, int]]:
    """Rows of a title, a count, and what it is out of."""
    slips = [trial for trial in done if trial.sample.is_slip]
    harmless = [trial for trial in done if not trial.sample.is_slip]
    verdicts = Counter(trial.verdict for trial in slips)
    yield "slips: false correct", verdicts["correct"], len(slips)
    yield "slips: wrong", verdicts["wrong"], len(slips)
    yield "slips: unchecked", verdicts["unchecked"], len(slips)
    yield "slips: first line right", sum(trial.line_is_right for trial in slips), len(slips)
    yield "slips: fixed", sum(trial.fixed is True for trial in slips), len(slips)
    yield "slips: false fix", sum(trial.fixed is False for trial in slips), len(slips)
    verdicts = Counter(trial.verdict for trial in harmless)
    yield "harmless: false wrong", verdicts["wrong"], len(harmless)
    yield "harmless: unchecked", verdicts["unchecked"], len(harmless)


def main() -> int:
    known = programs.load()
    options = arguments(list(known))
    done: list[Trial] = []
    dropped: Counter[Label] = Counter()
    with suppress(KeyboardInterrupt):
        for trial in trials(chosen(options, known, dropped), options.jobs, fixes=not options.no_fixes):
            done.append(trial)
            name = f"{trial.sample.original.name}_{options.seed}_{len(done)}.py"
            if trial.fault:
                print(describe(name, trial), flush=True)
            if trial.fault and options.keep:
                keep(options.keep, name, trial)
            if len(done) % PROGRESS == 0:
                print("So far:", "; ".join(f"{title} {n}/{total}" for title, n, total in table(done)), flush=True)

    print(f"\nSeed {options.seed}")
    for title, count, total in table(done):
        if total:
            print(f"{title:24} {count:5} of {total:<5} {count / total:6.1%}")
    for reason, count in dropped.most_common():
        print(f"dropped {count:5}: {reason}")
    return int(any(trial.fault.startswith("false") for trial in done))


if __name__ == "__main__":
    sys.exit(main())
