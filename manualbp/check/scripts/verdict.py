"""One report from the runs of the guessed scripts."""

from dataclasses import replace
from itertools import groupby

from manualbp.check.failure import Cause
from manualbp.check.report.report import Report
from manualbp.check.scripts.runs import Purpose, Run, Tries
from manualbp.check.standard.advice import NOT_FOUND
from manualbp.verify.pins import Pins

OF_THE_UPDATE = {"sign-flipped", "gradients-not-reset"}  # which is the script's, if the code only gives a gradient
OF_BATCHES = {"bias-scaled-differently", "delta-averaged-over-batch", "averaged-per-layer"}  # so it is meant for them
ADD_TRAINING = "Add the lines that train it."
ONLY_ONE_OUTPUT = "It was checked with one output, and is not right with more."
ONLY_ONE_EXAMPLE = "It is right for one example at a time. It also runs on a batch, and there it is not."


def report_on_tries(tries: Tries, source: str, pins: Pins) -> Report:
    if not tries.runs and tries.crash:
        return Report("unchecked", str(tries.crash), source=source, cause=tries.crash.cause)
    if not tries.runs:
        return Report("unchecked", NOT_FOUND, source=source, cause=Cause.NOT_FOUND)
    reports = {entry: _on_entry(list(runs), source, pins) for entry, runs in groupby(tries.runs, lambda run: run.entry)}
    return agreed(reports, source)


def agreed(reports: dict[str, Report], source: str) -> Report:
    """Of functions that are equally likely to be meant, one may be an old draft. So they must not disagree."""
    first = next(iter(reports.values()))
    verdicts = {report.verdict: name for name, report in reversed(reports.items())}
    if not {"correct", "wrong"} <= verdicts.keys():
        return next((report for report in reports.values() if report.verdict != "unchecked"), first)
    reason = (
        f"{verdicts['correct']} is right and {verdicts['wrong']} is wrong, and nothing shows which of them is meant. "
        f"Name one, as in {source}:{verdicts['wrong']}."
    )
    return Report("unchecked", reason, source=source, cause=Cause.AMBIGUOUS)


def _on_entry(runs: list[Run], source: str, pins: Pins) -> Report:
    """The first run is the main one. The others try an option, or another way in which the code may be meant."""
    from manualbp.check.compare.summary import report_on_tape  # which starts JAX

    def judged(run: Run) -> Report:
        return report_on_tape(run.tape, source, pins) if run.tape else Report("unchecked", "")

    main, report = runs[0], judged(runs[0])
    if report.verdict == "correct":
        options = {run.option: judged(run) for run in runs if run.purpose == Purpose.OPTION}
        return _with_call(_with_options(report, options), main)

    names = {each.id for each in report.mistakes}
    if not main.trains and (names & OF_THE_UPDATE or ("penalty-missing" in names and not main.takes_lambda)):
        reason = f"Whether {main.entry} is right depends on how its result is applied. {ADD_TRAINING}"
        return Report("unchecked", reason, source=source)
    for run in runs[1:]:
        if run.purpose == Purpose.OPTION or (other := judged(run)).verdict != "correct":
            continue
        if run.purpose == Purpose.ONE_OUTPUT:
            return _with_call(other, main).with_warnings([ONLY_ONE_OUTPUT])
        if run.purpose == Purpose.OTHER_LAYOUT:
            return _with_call(other, run)
        if not names & OF_BATCHES:
            return Report("unchecked", f"{ONLY_ONE_EXAMPLE} {ADD_TRAINING}", source=source)
    return _with_call(report, main)


def _with_options(report: Report, options: dict[str, Report]) -> Report:
    for option, other in options.items():
        if other.verdict == "wrong":
            return replace(other, reason=f"With {option}: {other.reason}")
    if right := [option for option, other in options.items() if other.verdict == "correct"]:
        report = replace(report, reason=f"{report.reason} So it is with {', '.join(right)}.")
    if missed := [option for option in options if option not in right]:
        report = report.with_warnings([f"It could not be checked with {', '.join(missed)}."])
    return report


def _with_call(report: Report, run: Run) -> Report:
    if report.verdict == "unchecked":
        return replace(report, reason=f"In a script that was guessed for {run.entry}: {report.reason}")
    return replace(report, called=run.called, understood=run.layout)
