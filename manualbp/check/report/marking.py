"""A report as a mark is given on it, and as the student reads it."""

from dataclasses import replace
from functools import reduce
from pathlib import Path

from manualbp.check.failure import ADAPTER_STOPPED
from manualbp.check.report.advice import NEXT_STEPS, OVERFLOWS
from manualbp.check.report.report import Report

ASSIGNMENT = "the assignment's test"
DEPARTS = "It could not be called as the assignment asks."


def for_marking(report: Report, adapter: Path | None) -> Report:
    """What needs a person has no score. The instructor's adapter and our probes, which are not the student's, go."""
    if report.needs_a_person:
        return Report("unchecked", report.needs_a_person, source=report.source)
    reason = reduce(str.removesuffix, NEXT_STEPS, report.reason)
    report = replace(report, reason=reason, warnings=tuple(each for each in report.warnings if each != OVERFLOWS))
    if adapter is None:
        return report
    return replace(
        report,
        reason=reason.replace(ADAPTER_STOPPED, DEPARTS).replace(f"\n{adapter.name}, line", f"\n{ASSIGNMENT}, line"),
        called=report.called and f"by {ASSIGNMENT}",
        understood="",
        places=tuple(place for place in report.places if place.file != adapter.name),
    )
