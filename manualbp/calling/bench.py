"""Run plans on loaded code, and turn each failure into words."""

import linecache
import traceback
import warnings
from collections.abc import Sequence

import numpy as np

from manualbp.calling import Unusable
from manualbp.calling.code import Code, is_users
from manualbp.calling.forms import Form
from manualbp.calling.invoke import Inputs, Misfit, Outcome, invoke
from manualbp.calling.octave import OctaveError
from manualbp.calling.plans import Plan

PYTHON_2_NAMES = {"xrange", "unicode", "raw_input", "long", "reduce", "basestring"}
RETURNED = 10**6  # the progress of a call that came to its end


def run(code: Code, plan: Plan, forms: Sequence[Form], inputs: Inputs, twice: bool) -> list[Outcome]:
    outcomes = []
    for form in forms:
        namespace = code.namespace()
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                outcomes.append(invoke(namespace, plan, form, inputs, twice=twice))
        except Misfit as error:
            outcomes.append(Outcome(error=str(error), progress=RETURNED if "returns" in str(error) else -1))
        except OctaveError as error:
            outcomes.append(Outcome(error=str(error), progress=error.progress))
        except (Exception, SystemExit) as error:
            if isinstance(error, MemoryError):
                raise Unusable(explain(error, code)) from None
            frames = _frames(error)
            progress = (frames[0].lineno or 0) + 1000 * (frames[0].name == plan.call.name) if frames else 0
            final = isinstance(error, NameError | ImportError | EOFError | SystemExit | Unusable)
            reason = explain(error, code, namespace.get("__lost__"))
            outcomes.append(
                Outcome(error=reason, progress=progress, final=final and not isinstance(error, UnboundLocalError))
            )
    return outcomes


def explain(error: BaseException, code: Code | None = None, lost: str | None = None) -> str:
    """What went wrong, the next step if there is a plain one, and the user's own line."""
    if isinstance(error, Unusable):
        return str(error)
    text = f"It crashes with {type(error).__name__}: {str(error).strip().partition(chr(10))[0]:.200}"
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
        at = frames[-1]
        return (
            f"{text}\n{at.filename}, line {at.lineno}:  {linecache.getline(at.filename, at.lineno or 0).strip():.100}"
        )
    return text


def _frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [frame for frame in traceback.extract_tb(error.__traceback__) if is_users(frame.filename)]
