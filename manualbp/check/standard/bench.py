"""Run a plan on loaded code in many forms, and turn each failure into an outcome."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import numpy as np

from manualbp.check.failure import Unusable
from manualbp.check.source.code import Code
from manualbp.check.source.crashes import crash_of, users_frames
from manualbp.check.source.octave import OctaveError
from manualbp.check.standard.arguments import Inputs, Misfit
from manualbp.check.standard.attempt import Outcome, attempt
from manualbp.check.standard.forms import Form
from manualbp.check.standard.patience import Impatient, patience
from manualbp.check.standard.plans import Plan

RETURNED = 10**6  # the progress of a call that came to its end
GUESS_SECONDS = 2  # for all the forms of a function that may just as well be a whole training


def run(code: Code, plan: Plan, forms: Sequence[Form], inputs: Inputs, twice: bool) -> list[Outcome]:
    is_guess = not plan.certain and plan.part == "gradient" and len(forms) > 1 and not plan.octave
    try:
        limit = patience(GUESS_SECONDS) if is_guess else nullcontext()
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"), limit:
            return _outcomes(code, plan, forms, inputs, twice)
    except Impatient:
        return [Outcome(error="A trial call did not return soon.", progress=-1, final=True)] * len(forms)


def _outcomes(code: Code, plan: Plan, forms: Sequence[Form], inputs: Inputs, twice: bool) -> list[Outcome]:
    """Most forms fail on their weights alone. A few scouts show that, and spare the rest."""
    outcomes: dict[Form, Outcome] = {}
    for weights in dict.fromkeys(form.weights for form in forms):
        group = [form for form in forms if form.weights == weights]
        scouts = {form: _outcome(code, plan, form, inputs, twice) for form in _scouts(group)}
        first, *others = (outcome for outcome, _ in scouts.values())
        is_hopeless = first.error and all(is_telling for _, is_telling in scouts.values())
        is_hopeless = is_hopeless and all(other.error == first.error for other in others)
        for form in group:
            if form in scouts:
                outcomes[form] = scouts[form][0]
            else:
                outcomes[form] = first if is_hopeless else _outcome(code, plan, form, inputs, twice)[0]
    return [outcomes[form] for form in forms]


def _scouts(forms: Sequence[Form]) -> Iterator[Form]:
    """Enough forms for every layout of X, and every encoding of the labels, to be tried once."""
    met: set[object] = set()
    for form in forms:
        e = form.examples
        if not (traits := {(e.layout, e.ones, e.matrix), (e.labels, e.label_shape)}) <= met:
            met |= traits
            yield form


def _outcome(code: Code, plan: Plan, form: Form, inputs: Inputs, twice: bool) -> tuple[Outcome, bool]:
    """And whether a failure tells its cause. Two failed assertions look alike, whatever made them fail."""
    namespace = code.namespace()
    try:
        return attempt(namespace, plan, form, inputs, twice=twice), True
    except Misfit as error:
        return Outcome(error=str(error), progress=RETURNED if error.has_returned else -1), True
    except OctaveError as error:
        return Outcome(error=str(error), progress=error.progress, final=error.final), True
    except MemoryError as error:
        raise Unusable(str(crash_of(error))) from None
    except (Exception, SystemExit) as error:
        frames, crash = users_frames(error), crash_of(error, code.script_names, namespace.get("__lost__"))
        progress = frames[0][1] + 1000 * (frames[0][0].co_name == plan.call.name) if frames else 0
        outcome = Outcome(
            error=str(crash), cause=crash.cause, label=crash.label, progress=progress, final=crash.is_certain
        )
        return outcome, not isinstance(error, AssertionError)
