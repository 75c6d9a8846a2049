"""What the runs of the guessed scripts show."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from manualbp.check.calls.roles import Role
from manualbp.check.failure import Cause
from manualbp.check.report.advice import ONLY_ONE_OUTPUT
from manualbp.check.report.evidence import Evidence, agreed
from manualbp.check.report.report import Report
from manualbp.check.scripts.runs import Purpose, Run, functions_on
from manualbp.mistakes.families import averaging, gradients, handling, output, penalty
from manualbp.verify.pins import Pins

# The update is the script's, if the code only gives a gradient.
OF_THE_UPDATE = {output.SIGN_FLIPPED.id, handling.GRADIENTS_NOT_RESET.id}
# Code that makes one of these is meant for batches.
OF_BATCHES = {
    gradients.BIAS_SCALED_DIFFERENTLY.id,
    gradients.DELTA_AVERAGED_OVER_BATCH.id,
    averaging.AVERAGED_PER_LAYER.id,
}
NOT_FOUND = "No backprop was found that can be called."
COST_FOR_ONE_OUTPUT = (
    "Its cost is right with one output. It can be given more, and then its step does not follow that cost."
)
ONLY_ONE_EXAMPLE = "It is right for one example at a time. It also runs on a batch, and there it is not."


def evidence_of(runs: Sequence[Run], source: str, pins: Pins) -> Evidence:
    found = []
    for name, group in groupby(runs, lambda run: run.plan.name):
        main, *others = group
        assert main.tape
        report = _on_entry(main, others, source, pins)
        found.append(Evidence(report, name, functions_on(main.tape), script=main.script if main.trains else ""))
    return agreed(found) if found else Evidence(Report("unchecked", NOT_FOUND, source=source, cause=Cause.NOT_FOUND))


def _on_entry(main: Run, others: Sequence[Run], source: str, pins: Pins) -> Report:
    from manualbp.check.compare.summary import report_on_tape  # which starts JAX

    def unchecked(reason: str, cause: Cause) -> Report:
        return Report("unchecked", reason, source=source, cause=cause)

    def judged(run: Run) -> Report:
        report = report_on_tape(run.tape, source, pins) if run.tape else unchecked(run.crash, Cause.OTHER)
        if report.verdict == "unchecked":
            return replace(report, reason=f"In a script that was guessed for {run.plan.name}: {report.reason}")
        return replace(report, called=run.called, understood=main.setting if run in options else run.setting)

    def has_its_cost(report: Report) -> bool:
        return report.verdict == report.results["cost"] == "correct"

    options = [run for run in others if run.purpose in (Purpose.OPTION, Purpose.WIDTHS)]
    with_one = [run for run in others if run.purpose == Purpose.ONE_OUTPUT]
    report = judged(main)
    if report.verdict == "correct":
        report = _with_options(report, {run.setting: judged(run) for run in options})
        crashed = [run for run in options if run.purpose == Purpose.WIDTHS and run.crash]
        if report.verdict == "correct" and crashed:
            reason = f"It runs with layers of one width, and not with {crashed[0].setting}. {crashed[0].crash}"
            return unchecked(reason, Cause.AMBIGUOUS)
        is_cost_unused = report.verdict == "correct" and not has_its_cost(report)
        if is_cost_unused and main.plan.offers_outputs and any(has_its_cost(judged(run)) for run in with_one):
            return unchecked(COST_FOR_ONE_OUTPUT, Cause.UNSETTLED)
        return report

    names = {each.id for each in report.mistakes}
    may_decay = penalty.PENALTY_MISSING.id in names and Role.LAMBDA not in main.plan.call.roles
    if not main.trains and (names & OF_THE_UPDATE or may_decay):
        return unchecked(f"Whether {main.plan.name} is right depends on how its result is applied.", Cause.UNSETTLED)
    for run in others:
        is_possible = run not in options and (run not in with_one or main.plan.may_be_for_one_output)
        if not is_possible or (other := judged(run)).verdict != "correct":
            continue
        if run.purpose == Purpose.OTHER_LAYOUT:
            return other
        if run in with_one and main.plan.offers_outputs:
            return unchecked(ONLY_ONE_OUTPUT, Cause.UNSETTLED)
        if run in with_one:
            return other.with_warnings([ONLY_ONE_OUTPUT])
        if not names & OF_BATCHES:
            return unchecked(ONLY_ONE_EXAMPLE, Cause.UNSETTLED)
    return report


def _with_options(report: Report, options: dict[str, Report]) -> Report:
    for option, other in options.items():
        if other.verdict == "wrong":
            return replace(other, reason=f"With {option}: {other.reason}")
    if right := [option for option, other in options.items() if other.verdict == "correct"]:
        report = replace(report, reason=f"{report.reason} So it is with {', '.join(right)}.")
    if missed := [option for option in options if option not in right]:
        report = report.with_warnings([f"It could not be checked with {', '.join(missed)}."])
    return report
