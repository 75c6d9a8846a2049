"""Run plans on loaded code, and turn each failure into words."""

import linecache
import re
import traceback
import warnings
from collections.abc import Iterator, Sequence
from types import CodeType

import numpy as np

from manualbp.check.call.forms import Form
from manualbp.check.call.invoke import Inputs, Misfit, Outcome, invoke
from manualbp.check.call.plans import Plan
from manualbp.check.failure import Unusable
from manualbp.check.source.code import Code, is_users
from manualbp.check.source.octave import OctaveError

PYTHON_2_NAMES = {"xrange", "unicode", "raw_input", "long", "reduce", "basestring"}
FINAL = (NameError, ImportError, EOFError, SystemExit, Unusable)  # no other form or size would avoid these
RETURNED = 10**6  # the progress of a call that came to its end


def run(code: Code, plan: Plan, forms: Sequence[Form], inputs: Inputs, twice: bool) -> list[Outcome]:
    """Most forms fail on their weights alone. A few scouts show that, and spare the rest."""
    outcomes: dict[Form, Outcome] = {}
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for weights in dict.fromkeys(form.weights for form in forms):
            group = [form for form in forms if form.weights == weights]
            scouts = {form: _attempt(code, plan, form, inputs, twice) for form in _scouts(group)}
            first, *others = scouts.values()
            # A failed assertion has no message, so two that look alike may have different causes.
            hopeless = (
                first.error and "AssertionError" not in first.error and all(o.error == first.error for o in others)
            )
            for form in group:
                outcomes[form] = scouts.get(form) or (first if hopeless else _attempt(code, plan, form, inputs, twice))
    return [outcomes[form] for form in forms]


def _scouts(forms: Sequence[Form]) -> Iterator[Form]:
    """Enough forms for every layout of X, and every encoding of the labels, to be tried once."""
    met: set[object] = set()
    for form in forms:
        e = form.examples
        if not (traits := {(e.layout, e.ones, e.matrix), (e.labels, e.label_shape)}) <= met:
            met |= traits
            yield form


def _attempt(code: Code, plan: Plan, form: Form, inputs: Inputs, twice: bool) -> Outcome:
    namespace = code.namespace()
    try:
        return invoke(namespace, plan, form, inputs, twice=twice)
    except Misfit as error:
        return Outcome(error=str(error), progress=RETURNED if "returns" in str(error) else -1)
    except OctaveError as error:
        return Outcome(error=str(error), progress=error.progress, final="parse error" in str(error))
    except MemoryError as error:
        raise Unusable(explain(error, code)) from None
    except (Exception, SystemExit) as error:
        frames = _frames(error)
        progress = frames[0][1] + 1000 * (frames[0][0].co_name == plan.call.name) if frames else 0
        final = isinstance(error, FINAL) and not isinstance(error, UnboundLocalError)
        return Outcome(error=explain(error, code, namespace.get("__lost__")), progress=progress, final=final)


def explain(error: BaseException, code: Code | None = None, lost: str | None = None) -> str:
    """What went wrong, the next step if there is a plain one, and the user's own line."""
    if isinstance(error, Unusable):
        return str(error)
    text = f"It crashes with {type(error).__name__}: {_steady(str(error)):.200}"
    if isinstance(error, SystemExit):
        text = "It calls exit() before it returns. Remove that call."
    elif isinstance(error, EOFError):
        text = "It waits for input. Remove the call to input()."
    elif isinstance(error, MemoryError):
        text = "It runs out of memory. Look for a list that grows without end, or an array of the wrong size."
    elif isinstance(error, ModuleNotFoundError):
        text = f"It needs the module {error.name}, which is neither installed nor beside the file."
    elif isinstance(error, NameError) and error.name in PYTHON_2_NAMES:
        text = f"This is Python 2: it uses {error.name}. Port it to Python 3, and check it again."
    elif isinstance(error, NameError) and code and error.name in code.script_names:
        text = f"It reads the global {error.name}, which only the script sets. Pass that as an argument."
    elif isinstance(error, NameError) and lost:
        return lost
    if frames := _frames(error):
        filename, line = frames[-1][0].co_filename, frames[-1][1]
        return f"{text}\n{filename}, line {line}:  {linecache.getline(filename, line).strip():.100}"
    return text


def _steady(message: str) -> str:
    """Its first line, without what differs from run to run: addresses, and the scratch folder."""
    return re.sub(r" at 0x[0-9a-f]+|/\S*/manualbp-\w{8}/", "", message.strip().partition("\n")[0])


def _frames(error: BaseException) -> list[tuple[CodeType, int]]:
    frames = traceback.walk_tb(error.__traceback__)
    return [(frame.f_code, line) for frame, line in frames if is_users(frame.f_code.co_filename)]
