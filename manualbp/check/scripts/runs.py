"""Try the guesses until they run, and then the variations on those that did."""

import io
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from itertools import islice

import numpy as np

from manualbp.check.record.tape import Tape
from manualbp.check.scripts import guesses
from manualbp.check.scripts.choices import choices
from manualbp.check.scripts.script import Script, recorded
from manualbp.check.source.code import Code, facts
from manualbp.check.source.crashes import Crash, crash_of
from manualbp.check.standard.arguments import Misfit
from manualbp.check.standard.patience import Impatient, patience
from manualbp.check.standard.roles import HOLD_WEIGHTS, Role
from manualbp.check.standard.routines import Routine, Routines

MAX_TRIES, MAX_OPTIONS, MAX_OTHER_LAYOUTS, MAX_JUDGED = 600, 10, 2, 3
SECONDS = 8  # for one run, which ends by itself once it has been seen to train


class Purpose(StrEnum):
    MAIN = auto()
    OPTION = auto()  # the code must be right here too
    OTHER_LAYOUT = auto()  # if it is right here, the main run was called in the wrong way
    ONE_EXAMPLE = auto()
    ONE_OUTPUT = auto()


@dataclass(frozen=True, eq=False)
class Run:
    entry: str
    purpose: Purpose
    called: str
    layout: str
    option: str
    trains: bool
    takes_lambda: bool
    tape: Tape | None  # None for an option that would not run


@dataclass(eq=False)
class Tries:
    runs: list[Run] = field(default_factory=list)
    crash: Crash | None = None  # one that no call would have avoided


def tape_of(namespace: dict[str, object], script: Script) -> Tape | BaseException:
    try:
        quietly = warnings.catch_warnings(action="ignore")
        with quietly, np.errstate(all="ignore"), redirect_stdout(io.StringIO()), patience(SECONDS):
            tape = recorded(namespace, script)
    except (Exception, SystemExit, Impatient) as error:
        return error
    return tape if tape.updates else Misfit("It was not seen to change its weights.", has_returned=True)


def try_scripts(code: Code, found: Routines, *, calling: str) -> Tries:
    """With `calling`, only the training entries that use the function of that name."""
    tries, covered = Tries(), set[str]()
    for trains in (True,) if calling else (True, False):
        for routine in guesses.entries(found, calling, trains=trains):
            is_enough = sum(run.purpose == Purpose.MAIN for run in tries.runs) == MAX_JUDGED
            if routine.name not in covered and not is_enough and (runs := _runs(code, found, routine, trains, tries)):
                tries.runs += runs
                covered |= {frame.function for run in runs[:1] if run.tape for site in run.tape.sites for frame in site}
        if tries.runs:
            break
    return tries


def _runs(code: Code, found: Routines, routine: Routine, trains: bool, tries: Tries) -> list[Run]:
    has_returned = set()  # plans that run, and do not train
    for script in islice(guesses.scripts(code, found, routine, trains=trains), MAX_TRIES):
        if (key := (id(script.plan), id(script.update))) in has_returned:
            continue
        result = tape_of(found.namespace, script)
        if isinstance(result, Tape):
            takes_lambda = Role.LAMBDA in script.plan.call.roles
            main = Run(
                routine.full_name,
                Purpose.MAIN,
                _called(script),
                _layout(script),
                "",
                script.trains,
                takes_lambda,
                result,
            )
            return [main, *_other_layouts(found, script, main), *_options(found, routine, script, main)]
        if isinstance(result, Impatient):
            break
        if isinstance(result, Misfit) and result.has_returned and trains:
            has_returned.add(key)
        elif (crash := crash_of(result, code.script_names)).is_certain and not routine.has_other_job:
            tries.crash = tries.crash or crash
            break
    return []


def _called(script: Script) -> str:
    plan = script.plan
    calls = [call for call in (plan.forward, plan.call, script.update) if call]
    owner = f"{plan.constructor.name}." if plan.constructor else ""
    text = ", then ".join(f"{owner}{call.name}({', '.join(call.slots)})" for call in calls)
    return text if script.trains else f"{text}, then a plain step down its gradient"


def _layout(script: Script) -> str:
    return f"{script.sizes[0]} inputs and {script.sizes[-1]} outputs; {script.form.examples}"


def _other_layouts(found: Routines, script: Script, main: Run) -> Iterator[Run]:
    plan = script.plan
    may_be_for_one = plan.roles & HOLD_WEIGHTS and plan.roles.isdisjoint({Role.OUTPUTS, Role.SIZES})
    with_one = replace(script, sizes=(*script.sizes[:-1], 1))
    if may_be_for_one and script.sizes[-1] > 1 and isinstance(tape := tape_of(found.namespace, with_one), Tape):
        yield replace(main, purpose=Purpose.ONE_OUTPUT, tape=tape)
    batch = not script.form.examples.one_at_a_time
    if batch and isinstance(tape := tape_of(found.namespace, replace(script, m=1)), Tape):
        yield replace(main, purpose=Purpose.ONE_EXAMPLE, tape=tape)
    others = (replace(script, form=form) for form in guesses.forms(plan) if form != script.form)
    running = ((other, tape) for other in others if isinstance(tape := tape_of(found.namespace, other), Tape))
    for other, tape in islice(running, MAX_OTHER_LAYOUTS if max(script.sizes) < 100 else 0):
        purpose = Purpose.ONE_EXAMPLE if batch and other.form.examples.one_at_a_time else Purpose.OTHER_LAYOUT
        yield replace(main, purpose=purpose, layout=_layout(other), tape=tape)


def _options(found: Routines, routine: Routine, script: Script, main: Run) -> Iterator[Run]:
    plan = script.plan
    names = {call.name for call in plan.calls}
    used = [each for each in [routine, *found.beside(routine)] if each.name in names]
    used += [found.constructor(routine.owner)] if routine.owner else []
    given = {name for call in plan.calls for name in call.slots}
    known = facts(*(each.function for each in used), found.namespace.get(routine.owner))
    for name, value in islice(dict.fromkeys(choices(used, given, known)), MAX_OPTIONS):
        tape = tape_of(found.namespace, replace(script, options={name: value}))
        if not isinstance(tape, KeyError):
            option = f"{name}={value!r}"
            yield replace(main, purpose=Purpose.OPTION, option=option, tape=tape if isinstance(tape, Tape) else None)
    deeper = (script.sizes[0], *guesses.HIDDEN[::-1], script.sizes[-1])
    has_free_depth = Role.SIZES in plan.roles or (Role.WEIGHTS in plan.roles and plan.layers is None)
    if has_free_depth and isinstance(tape := tape_of(found.namespace, replace(script, sizes=deeper)), Tape):
        yield replace(main, purpose=Purpose.OPTION, option="three hidden layers", tape=tape)
