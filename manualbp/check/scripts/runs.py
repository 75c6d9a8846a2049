"""Try the guesses until one runs, and then the variations on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from itertools import islice

from manualbp.check.calls.executor import Misfit, OutOfTime
from manualbp.check.calls.plans import Plan
from manualbp.check.calls.roles import Role
from manualbp.check.calls.routines import Routine, Routines
from manualbp.check.child.wire import packed
from manualbp.check.failure import Unusable
from manualbp.check.record.tape import Tape
from manualbp.check.scripts.choices import choices
from manualbp.check.scripts.guesses import HIDDEN, entries, scripts
from manualbp.check.scripts.script import Script, recorded
from manualbp.check.source.crashes import Crash, crash_of

MAX_TRIES, MAX_OPTIONS, MAX_OTHER_LAYOUTS, MAX_JUDGED = 600, 10, 2, 3


class Purpose(StrEnum):
    MAIN = auto()
    OPTION = auto()  # the code must be right here too
    WIDTHS = auto()  # and here it must run, too
    OTHER_LAYOUT = auto()  # if it is right here, the main run was called in the wrong way
    ONE_EXAMPLE = auto()
    ONE_OUTPUT = auto()


@dataclass(frozen=True, eq=False)
class Run:
    plan: Plan
    trains: bool
    called: str
    purpose: Purpose
    setting: str  # the layout, or what the variation changes
    tape: Tape | None
    script: str  # the main run's, packed for another child
    crash: str = ""  # if there is no tape


def guessed_runs(found: Routines, judged: str) -> list[Run]:
    """Each entry's main run, and after it the variations. Raises Unusable for a crash that no call would avoid."""
    runs, crashes = list[Run](), list[Crash]()
    for trains in (True,) if judged else (True, False):
        for routine in entries(found, judged, trains=trains):
            main = [run.tape for run in runs if run.purpose == Purpose.MAIN and run.tape]
            if len(main) < MAX_JUDGED and not any(routine.name in functions_on(tape) for tape in main):
                runs += _runs(found, routine, trains, crashes)
        if runs:
            return runs
    if crashes:
        raise Unusable(str(crashes[0]), crashes[0].cause)
    return []


def functions_on(tape: Tape) -> frozenset[str]:
    return frozenset(frame.function for site in tape.sites for frame in site)


def _runs(found: Routines, routine: Routine, trains: bool, crashes: list[Crash]) -> list[Run]:
    has_returned = set()  # plans that run, and do not train
    for script in islice(scripts(found, routine, trains=trains), MAX_TRIES):
        if (key := (id(script.plan), id(script.update))) in has_returned:
            continue
        result = recorded(found.namespace, script)
        if isinstance(result, Tape):
            main = Run(script.plan, script.trains, script.called, Purpose.MAIN, script.layout, result, packed(script))
            varied = [*_other_uses(found, script), *_options(found, routine, script), *_other_widths(found, script)]
            return [main, *(_run(main, *each) for each in varied)]
        if isinstance(result, OutOfTime):
            break
        if isinstance(result, Misfit) and result.has_returned and trains:
            has_returned.add(key)
        elif (crash := crash_of(result, found.code.script_names)).is_certain and not routine.has_other_job:
            crashes.append(crash)
            break
    return []


Variation = tuple[Purpose, str, Tape | BaseException]


def _run(main: Run, purpose: Purpose, setting: str, result: Tape | BaseException) -> Run:
    if isinstance(result, Tape):
        return replace(main, purpose=purpose, setting=setting, tape=result)
    return replace(main, purpose=purpose, setting=setting, tape=None, crash=str(crash_of(result)))


def _other_uses(found: Routines, script: Script) -> Iterator[Variation]:
    """The ways in which the code may be meant, if it is not right in this one."""
    plan, is_batch = script.plan, not script.form.examples.one_at_a_time
    if script.sizes[-1] > 1 and (plan.may_be_for_one_output or script.costs):
        with_one = replace(script, sizes=(*script.sizes[:-1], 1))
        yield Purpose.ONE_OUTPUT, with_one.layout, recorded(found.namespace, with_one)
    if is_batch:
        yield Purpose.ONE_EXAMPLE, script.layout, recorded(found.namespace, replace(script, m=1))
    others = (replace(script, form=form) for form in plan.forms() if form != script.form)
    running = ((other, tape) for other in others if isinstance(tape := recorded(found.namespace, other), Tape))
    for other, tape in islice(running, MAX_OTHER_LAYOUTS if max(script.sizes) < 100 else 0):
        purpose = Purpose.ONE_EXAMPLE if is_batch and other.form.examples.one_at_a_time else Purpose.OTHER_LAYOUT
        yield purpose, other.layout, tape


def _options(found: Routines, routine: Routine, script: Script) -> Iterator[Variation]:
    for name, value in islice(dict.fromkeys(choices(found, routine, script.plan)), MAX_OPTIONS):
        result = recorded(found.namespace, replace(script, options={name: value}))
        if not isinstance(result, KeyError):
            yield Purpose.OPTION, f"{name}={value!r}", result


def _other_widths(found: Routines, script: Script) -> Iterator[Variation]:
    """Code that runs with hidden layers of one width has to run with layers that widen, and that narrow."""
    plan = script.plan

    def result(hidden: tuple[int, ...]) -> Tape | BaseException:
        return recorded(found.namespace, replace(script, sizes=(script.sizes[0], *hidden, script.sizes[-1])))

    has_free_depth = Role.SIZES in plan.roles or (Role.WEIGHTS in plan.roles and plan.layers is None)
    for count in sorted({len(script.sizes) - 2, len(HIDDEN) if has_free_depth else 1} - {1}):
        for hidden in (HIDDEN[:count][::-1], HIDDEN[:count]):
            if hidden != tuple(script.sizes[1:-1]):
                varied = result(hidden)
                has_crashed = isinstance(varied, Exception) and not isinstance(varied, Misfit)
                if isinstance(varied, Tape) or (has_crashed and isinstance(result(HIDDEN[1:2] * count), Tape)):
                    yield Purpose.WIDTHS, f"hidden layers of {'-'.join(map(str, hidden))} units", varied
