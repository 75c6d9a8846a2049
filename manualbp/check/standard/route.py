"""Choose the function to hold to the standard cost, judge it, and watch the call that fails for its line."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

from manualbp.check.calls.plans import Plan
from manualbp.check.calls.roles import Role
from manualbp.check.failure import ADAPTER_STOPPED, Cause, Unusable
from manualbp.check.options import Options
from manualbp.check.record.tape import Tape
from manualbp.check.report.evidence import Evidence, agreed
from manualbp.check.report.place import quoted
from manualbp.check.report.report import Report
from manualbp.check.scripts.script import Script
from manualbp.check.standard.judging.comparison import Comparison, compare
from manualbp.check.standard.judging.findings import report_on
from manualbp.check.standard.judging.proof import bears_a_relation, has_our_forward_pass, is_only_scaled
from manualbp.check.standard.reading.caller import Caller
from manualbp.check.standard.reading.match import Match
from manualbp.check.standard.reading.read import read
from manualbp.check.standard.reading.search import NeverRan, find_match
from manualbp.check.standard.subjects import Subject
from manualbp.verify.pins import Pins

MAX_RIVALS = 3
FEW_EXAMPLES, MAX_EXAMPLES = 5, 300  # in the call that is watched
TURNS = 5  # of that call: two to find the weights, and three to judge


@dataclass(frozen=True, eq=False)
class Called(Evidence):
    comparison: Comparison | None = None


def by_course(subject: Subject, source: str, options: Options) -> Evidence | None:
    """None if the code has no function that looks like a course's."""
    failure = None
    for rivals in _tiers(subject.plans):
        is_certain = rivals[0][0].certain
        judged = [each for plans in rivals if (each := _judged(subject, plans, source, options))]
        if judged and judged[0].verdict == "correct" and is_certain:  # a notebook keeps its way to the last version
            drafts = [f"{each.function}(), defined earlier, is wrong." for each in judged if each.verdict == "wrong"]
            return replace(judged[0], report=judged[0].report.with_warnings(drafts))
        if any(each.verdict != "unchecked" for each in judged):
            return agreed(judged)
        failure = failure or next(iter(judged), None)
        if is_certain:  # judging a lesser function in its place could pass a file whose real one is broken
            break
    return failure


def _tiers(plans: Sequence[Plan]) -> Iterator[list[list[Plan]]]:
    """The functions that are equally likely to be meant, the last defined first, each with its plans."""
    gradients = [plan for plan in plans if plan.part == "gradient"]
    for _, tier in groupby(gradients, key=lambda plan: plan.rank):
        yield [list(same) for _, same in groupby(tier, key=lambda plan: plan.name)][:MAX_RIVALS]


def _judged(subject: Subject, plans: Sequence[Plan], source: str, options: Options) -> Evidence | None:
    plan, adapter = plans[0], options.adapter and options.adapter.name
    try:
        if (match := find_match(subject, plans, options.pins)) is None:
            return None
        comparison = compare(read(match, options))
        report = report_on(comparison, source, shrink=options.shrink)
    except Unusable as error:
        if isinstance(error, NeverRan) and not plan.certain:
            return None
        if isinstance(error, NeverRan) and adapter and error.crash.label in ("", adapter):  # no fault of the student's
            return Evidence(Report.unchecked(Unusable(f"{ADAPTER_STOPPED} {error.crash}", Cause.ADAPTER), source))
        return Evidence(Report.unchecked(error, source), plan.name)
    if report.verdict == "correct" and not plan.certain and comparison.gradient.plain != "exact":
        return None  # it may be a finite difference
    if report.verdict == "wrong" and not plan.octave and (tape := _tape_of_failing_call(subject, match, comparison)):
        report = _with_places(report, tape, may_be_misread=_may_be_misread(match, comparison, options))
    autodiff = comparison.observations[0].plain.answer.autodiff
    if autodiff and autodiff.file != adapter:  # the instructor may use it to try a layer that is written by hand
        report = replace(report, needs_a_person=autodiff.message + quoted([autodiff]))
        report = report.with_warnings([f"{autodiff}: {autodiff.message}"])
    functions = frozenset(call.name for side in match.sides for call in side.trial.plan.calls)
    return Called(report, plan.name, functions, _yields_to_training(match, comparison), comparison=comparison)


def _tape_of_failing_call(subject: Subject, match: Match, comparison: Comparison) -> Tape | None:
    trial, case, reading = match.gradient.trial, comparison.failing.case, comparison.reading
    assert isinstance(reading.ask, Caller)
    costs = [side.trial.plan for side in match.sides if side.trial is not trial and side.trial.form == trial.form]
    lam = reading.ask.their_lambda(case, match.gradient) if any(reading.takes_lambda.values()) else 0.0
    needs_its_size = reading.shape.m or all(each.edge for each in comparison.failing_observations)
    m = min(len(case.X), MAX_EXAMPLES) if needs_its_size else FEW_EXAMPLES
    with suppress(Unusable):
        trains = Role.PAIRS in trial.plan.roles
        return subject.watch(Script(trial.plan, trial.form, case.sizes, trains, m, lam, TURNS, costs=costs))
    return None


def _with_places(report: Report, tape: Tape, *, may_be_misread: bool) -> Report:
    from manualbp.check.compare.landmarks import landmarks  # which starts JAX
    from manualbp.check.compare.summary import report_on_tape

    watched = report_on_tape(tape, report.source, Pins())
    if watched.verdict == "correct" and may_be_misread:
        return replace(watched, called=report.called, understood=report.understood)
    marked, seen = [*report.places, *landmarks(tape, report)], watched.places if watched.verdict == "wrong" else ()
    if seen and any(each.id == watched.first_mistake for each in report.mistakes):
        report = replace(report, first_mistake=watched.first_mistake)
    these, those = ({(each.id, each.where) for each in one.mistakes} for one in (report, watched))
    return report.with_places([*marked, *seen] if these and those and these.isdisjoint(those) else [*seen, *marked])


def _may_be_misread(match: Match, comparison: Comparison, options: Options) -> bool:
    """Code is held to its own forward pass, unless its cost shows that ours is the same, or the user has said so."""
    if options.pins.given or comparison.habits or comparison.gradient.plain != "wrong":
        return False
    if match.gradient.trial.updated:  # the rule may be its own, as with Adam
        return not comparison.gradient.diagnosis.changes
    is_ours = comparison.cost and has_our_forward_pass(comparison.cost, comparison)
    return not is_ours and not is_only_scaled(comparison)


def _yields_to_training(match: Match, comparison: Comparison) -> bool:
    """What it returns may be no gradient at all, or a multiple that no course forbids."""
    plan, convention = match.gradient.trial.plan, match.gradient.trial.convention
    is_the_courses = plan.takes_lambda or Role.OUTPUTS in plan.roles or plan.call.name in convention.own_names
    if (
        is_the_courses
        or comparison.habits
        or (comparison.cost and not has_our_forward_pass(comparison.cost, comparison))
    ):
        return False
    return is_only_scaled(comparison) or not bears_a_relation(comparison.gradient, comparison)
