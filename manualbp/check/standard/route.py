"""The call route: hold a course's function to the standard cost, and give other code a script."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from manualbp.check.failure import ADAPTER_STOPPED, Cause, Unusable
from manualbp.check.options import Options
from manualbp.check.record.tape import Tape
from manualbp.check.report.place import quoted
from manualbp.check.report.report import Report
from manualbp.check.scripts.same_call import SameCall
from manualbp.check.scripts.verdict import agreed, report_on_tries
from manualbp.check.standard.caller import Caller
from manualbp.check.standard.comparison import Comparison
from manualbp.check.standard.doubts import shows_our_forward_pass
from manualbp.check.standard.findings import report_on
from manualbp.check.standard.judgement import judge
from manualbp.check.standard.match import Match
from manualbp.check.standard.observations import flat
from manualbp.check.standard.plans import Plan
from manualbp.check.standard.reading import read
from manualbp.check.standard.roles import Role
from manualbp.check.standard.search import NoMatch, find_match
from manualbp.check.standard.subjects import Subject
from manualbp.mistakes.locate import constant_factor
from manualbp.verify.pins import Pins

MAX_RIVALS = 3
FEW_EXAMPLES, MAX_EXAMPLES = 5, 300  # in the call that is watched


@dataclass(frozen=True)
class Called:
    report: Report
    function: str = ""  # that was judged
    is_only_scaled: bool = False  # it is off by a factor that no course forbids, and that an update may make up for


def by_course(subject: Subject, source: str, options: Options) -> Called | None:
    """None if the code has no function that looks like a course's."""
    failure: Called | None = None
    for rivals in _tiers(subject.plans):
        is_certain = rivals[0][0].certain
        results = {plans[0].name: each for plans in rivals if (each := _judged(subject, plans, source, options))}
        judged = list(results.values())
        if judged and judged[0].report.verdict == "correct" and is_certain:
            return _with_drafts(judged[0], judged[1:])
        if any(each.report.verdict != "unchecked" for each in judged):
            report = agreed({name: each.report for name, each in results.items()}, source)
            return next((each for each in judged if each.report is report), Called(report))
        if judged and not failure:
            failure = judged[0]
        if is_certain:  # judging a lesser function in its place could pass a file whose real one is broken
            break
    return failure


def _tiers(plans: Sequence[Plan]) -> Iterator[list[list[Plan]]]:
    """The functions that are equally likely to be meant, the last defined first, each with its plans."""
    gradients = [plan for plan in plans if plan.part == "gradient"]
    for _, tier in groupby(gradients, key=lambda plan: plan.rank):
        yield [list(same) for _, same in groupby(tier, key=lambda plan: plan.name)][:MAX_RIVALS]


def _with_drafts(latest: Called, earlier: Sequence[Called]) -> Called:
    """A notebook keeps its way to the finished function."""
    drafts = [f"{each.function}(), defined earlier, is wrong." for each in earlier if each.report.verdict == "wrong"]
    return replace(latest, report=latest.report.with_warnings(drafts))


def by_script(subject: Subject, source: str, options: Options, *, calling: str) -> Report:
    try:
        return report_on_tries(subject.try_scripts(calling), source, options.pins)
    except Unusable as error:
        return Report.unchecked(error, source)


def _judged(subject: Subject, plans: Sequence[Plan], source: str, options: Options) -> Called | None:
    name = plans[0].call.name
    try:
        match = find_match(subject, plans, options.pins)
        judgement = judge(read(subject, match, options), shrink=options.shrink)
    except Unusable as error:
        never_ran = isinstance(error, NoMatch) and not error.ran
        if never_ran and not plans[0].certain:
            return None
        return Called(Report.unchecked(_with_its_owner(error, options), source), name)
    report, comparison = report_on(judgement, source), judgement.comparison
    if report.verdict == "correct" and not plans[0].certain and comparison.parts[-1].plain != "exact":
        return None  # it may be a finite difference
    if report.verdict == "wrong" and not plans[0].octave:
        report = _with_places(subject, match, comparison, report, options)
    autodiff = comparison.observations[0].plain.answer.autodiff
    if autodiff and not (options.adapter and autodiff.file == options.adapter.name):  # that may test a layer by hand
        report = replace(report, needs_a_person=autodiff.message + quoted([autodiff]))
        report = report.with_warnings([f"{autodiff}: {autodiff.message}"])
    return Called(report, name, _is_only_scaled(match, comparison))


def _with_its_owner(error: Unusable, options: Options) -> Unusable:
    """A call that fails in the instructor's adapter is no fault of the student's."""
    if isinstance(error, NoMatch) and not error.ran and options.adapter and error.label in ("", options.adapter.name):
        return Unusable(f"{ADAPTER_STOPPED} {error.crash}", Cause.ADAPTER)
    return error


def _with_places(subject: Subject, match: Match, comparison: Comparison, report: Report, options: Options) -> Report:
    from manualbp.check.compare.landmarks import landmarks
    from manualbp.check.compare.summary import report_on_tape

    tape = _tape_of_failing_call(subject, match, comparison)
    if tape is None:
        return report
    watched = report_on_tape(tape, report.source, Pins())
    if watched.verdict == "correct" and _may_be_misread(match, comparison, options):
        return replace(watched, called=report.called, understood=report.understood)
    marked = [*report.places, *landmarks(tape, report)]
    if watched.verdict != "wrong" or not watched.places:
        return report.with_places(marked)
    if any(each.id == watched.first_mistake for each in report.mistakes):
        report = replace(report, first_mistake=watched.first_mistake)
    if _name_others(report, watched):
        return report.with_places([*marked, *watched.places])
    return report.with_places([*watched.places, *marked])


def _name_others(called: Report, watched: Report) -> bool:
    """Whether both routes name mistakes, and no mistake is named by both."""
    first, second = ({(each.id, each.where) for each in report.mistakes} for report in (called, watched))
    return bool(first and second) and first.isdisjoint(second)


def _tape_of_failing_call(subject: Subject, match: Match, comparison: Comparison) -> Tape | None:
    trial, case, reading = match.gradient.trial, comparison.failing.case, comparison.reading
    assert isinstance(reading.ask, Caller)
    costs = []
    if match.cost and match.cost.trial is not trial and match.cost.trial.form == trial.form:
        costs.append(match.cost.trial.plan)
    lam = reading.ask.their_lambda(case, match.gradient) if any(reading.takes_lambda.values()) else 0.0
    needs_its_size = reading.shape.m or all(each.edge for each in comparison.failing_observations)
    m = min(len(case.X), MAX_EXAMPLES) if needs_its_size else FEW_EXAMPLES
    try:
        return subject.watch(SameCall(trial.plan, trial.index, costs, case.sizes, m, lam))
    except Unusable:
        return None


def _may_be_misread(match: Match, comparison: Comparison, options: Options) -> bool:
    """Code is held to its own forward pass, unless its cost shows that ours is the same, or the user has said so."""
    if options.pins.given or comparison.habits or comparison.parts[-1].plain != "wrong":
        return False
    ordinary = [each for each in comparison.observations if not each.edge]
    if match.gradient.trial.updated:  # the rule may be its own, as with Adam
        return not comparison.parts[-1].diagnosis.changes
    if match.cost and shows_our_forward_pass("cost", ordinary):
        return False
    return None in _factors(comparison)


def _factors(comparison: Comparison) -> list[float | None]:
    points = [each.plain for each in comparison.observations]
    return [constant_factor(flat(p.got("gradient")), flat(p.exact("gradient")), 1e-4) for p in points]


def _is_only_scaled(match: Match, comparison: Comparison) -> bool:
    trial = match.gradient.trial
    is_the_courses = trial.plan.roles & {Role.LAMBDA, Role.MAYBE_LAMBDA, Role.OUTPUTS}
    if is_the_courses or trial.plan.call.name in trial.convention.own_names or comparison.habits:
        return False
    points = [each.plain for each in comparison.observations if not each.edge]
    is_cost_usable = not match.cost or shows_our_forward_pass("cost", comparison.observations[: len(points)])
    return is_cost_usable and all(_factors(comparison))
