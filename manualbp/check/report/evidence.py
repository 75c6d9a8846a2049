"""What one way of checking shows, and how several come to one verdict. A fault in code that is used is `wrong`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from manualbp.check.failure import Cause
from manualbp.check.report.report import Report


@dataclass(frozen=True, eq=False)
class Evidence:
    report: Report
    entry: str = ""  # the function or Class.method that was called, if one was
    functions: frozenset[str] = frozenset()  # that the verdict rests on
    yields_to_training: bool = False  # what it finds wrong is no fault, if the code's own update makes up for it
    script: str = ""  # that was guessed for it, packed for a child, if the code steps its own weights

    @property
    def verdict(self) -> str:
        return self.report.verdict

    @property
    def function(self) -> str:
        return self.entry.rpartition(".")[2]


def agreed(rivals: Sequence[Evidence]) -> Evidence:
    """Of functions that are equally likely to be meant, one may be an old draft. So they must not disagree."""
    first = {each.verdict: each for each in reversed(rivals)}
    if not {"correct", "wrong"} <= first.keys():
        return first.get("wrong") or first.get("correct") or rivals[0]
    right, wrong, source = first["correct"].entry, first["wrong"].entry, rivals[0].report.source
    reason = f"{right} is right and {wrong} is wrong, and nothing shows which of them is meant."
    return Evidence(
        Report("unchecked", f"{reason} Name one, as in {source}:{wrong}.", source=source, cause=Cause.AMBIGUOUS), wrong
    )


def joined(training: Evidence, course: Evidence) -> Evidence:
    """Both have a verdict. Watching a training knows its update, and calling knows what a course promises."""
    trained, called = training.report, course.report
    if course.function not in (*training.functions, "adapter"):
        unused = f"{course.entry}() is wrong, but the program does not use it. To see why, check FILE:{course.entry}."
        return replace(training, report=trained.with_warnings([unused] if course.verdict == "wrong" else []))
    if course.verdict == training.verdict == "wrong":
        return replace(course, report=called.with_places([*called.places, *trained.places]))
    if training.verdict == "wrong":
        return training
    if course.verdict == "wrong":
        return training if course.yields_to_training else course
    both = replace(
        called.with_warnings(trained.warnings).with_places(trained.places),
        reason=f"{called.reason} Its own training steps down that gradient.",
        needs_a_person=called.needs_a_person or trained.needs_a_person,
    )
    return Evidence(both, course.entry, course.functions | training.functions)


def most_telling(own: Report | None, others: Sequence[Report]) -> Report:
    """None has a verdict. A bug of ours comes first, then starter code, and then what stopped the program itself."""
    reports = list(others) if own is None else [own, *others]
    for cause in (Cause.OUR_BUG, Cause.STARTER):
        for report in reports:
            if report.cause == cause:
                return report
    telling = [each for each in reports if each.cause != Cause.NOT_FOUND] or reports
    if telling[0] is not own:
        return telling[0]
    lines = dict.fromkeys(line for each in telling[:2] for line in each.reason.split("\n"))
    return replace(telling[0], reason="\n".join(lines))
