"""One layer that is handed over with its inputs, in this process. Here the factor must be 1."""

import inspect
import sys
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import wraps
from types import MethodType
from typing import Any

import numpy as np

from manualbp.check.compare.summary import value_rows
from manualbp.check.failure import Unusable
from manualbp.check.layers.judge import judged
from manualbp.check.layers.names import GRADIENT, TARGET, is_like
from manualbp.check.layers.pairs import Pair, Take, pair_trial
from manualbp.check.layers.trial import Misfit, Trial, drawn, lines_of, seen
from manualbp.check.record.pacing import Enough
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.stand_ins import stand_ins
from manualbp.check.record.traced import Traced, is_real, source
from manualbp.check.report.report import RESULTS, Part, Report
from manualbp.check.source.code import returned_names
from manualbp.check.source.crashes import crash_of

Function = Callable[..., Any]


def report_on_pair(forward: Function, backward: Function, inputs: Sequence[Any], name: str) -> Report:
    try:
        found = judged(_trial(forward, backward, inputs), is_exact=True)
    except Enough:
        raise Unusable("It does more arithmetic than a tape holds. Check it on smaller inputs.") from None
    if found.verdict == "unchecked":
        return Report("unchecked", found.reason, source=name, places=found.places)
    names = {word: [key for key, each in found.arrays.items() if each == word] for word in ("correct", "wrong")}
    rows = [(word, ", ".join(keys)) for word, keys in zip(("Right", "Wrong"), names.values(), strict=True) if keys]
    return Report(
        found.verdict,
        found.reason or "Its gradients are JAX's, to rounding, at these inputs.",
        warnings=tuple(f"backward {note}." for note in found.notes),
        results=dict.fromkeys(RESULTS, "absent") | {"gradient": found.verdict},
        source=name,
        places=found.places,
        parts=tuple(Part(*each) for each in found.arrays.items()),
        watched=(*(value_rows(found.values) if found.values else ()), *rows),
    )


def _trial(forward: Function, backward: Function, inputs: Sequence[Any]) -> Trial:
    """An object is copied, since its parameters are redrawn."""
    recorder = Recorder(steers=False)
    recorder.below = sys._getframe()
    names = [*inspect.signature(forward).parameters, *(f"input {i + 1}" for i in range(len(inputs)))]
    original = getattr(backward, "__self__", None)
    try:
        is_of_one_object = original is not None and original is getattr(forward, "__self__", forward)
        owner = deepcopy(original) if is_of_one_object else None
        forward, backward = (_on_copy(each, owner) if is_of_one_object else each for each in (forward, backward))
        pair = Pair(
            lambda **given: forward(*given.values()),
            wraps(backward)(lambda **given: backward(*given.values())),
            _takes(backward),
            returned_names(backward),
            owner,
        )
        with stand_ins(recorder, [forward, backward]), np.errstate(all="ignore"):
            given = {
                key: source(recorder, _copied(key, each, inputs)) for key, each in zip(names, inputs, strict=False)
            }
            floats = [seen(recorder, key, each) for key, each in given.items() if isinstance(each, Traced)]
            return replace(pair_trial(recorder, pair, given, floats), is_in_order=True, code=lines_of(backward))
    except Exception as error:
        raise Unusable(str(error if isinstance(error, Misfit) else crash_of(error))) from None


def _on_copy(function: Function, copy: Any) -> Any:
    return MethodType(function.__func__, copy) if isinstance(function, MethodType) else copy


def _takes(backward: Function) -> dict[str, Take]:
    """A gradient for each output, and then the cache."""
    parameters = list(inspect.signature(backward).parameters.values())
    seeds = parameters[:1] + [each for each in parameters[1:-1] if is_like(GRADIENT, each.name)]
    takes_cache = len(parameters) > 1 or any(each.kind == each.VAR_POSITIONAL for each in parameters)
    return {str(i): Take("seed", i) for i in range(len(seeds))} | ({"cache": Take("cache")} if takes_cache else {})


def _copied(name: str, value: Any, inputs: Sequence[Any]) -> Any:
    """Whole numbers are labels or sizes, unless there is nothing else. A gain of 1 or a bias of 0 is redrawn."""
    if not isinstance(value, list | np.ndarray):
        return deepcopy(value)
    has_floats = any(is_real(np.array(each)) for each in inputs if isinstance(each, list | np.ndarray | float))
    array = np.array(value) if has_floats else np.array(value, float)
    is_blank = is_real(array) and not is_like(TARGET, name) and (np.all(array == 1) or not array.any())
    return drawn(np.random.default_rng(2), array.shape, is_positive=True) if is_blank else array
