"""Trials of an autograd engine: one operation, used twice on the same values, or a small graph with a shared node."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from manualbp.check.child.wire import packed
from manualbp.check.failure import Unusable
from manualbp.check.layers import guessing
from manualbp.check.layers.finding import TRAVERSAL, Layer, methods, text_of
from manualbp.check.layers.guessing import Candidates, D, Draw, Guess, M, N
from manualbp.check.layers.names import TARGET, is_like
from manualbp.check.layers.readings import EMPTY, Caller, File, Reading, crash_in, made, unusable
from manualbp.check.layers.trial import Misfit, Trial, drawn, is_numbers, lines_of, members, seen
from manualbp.check.record.traced import plain, source

KEPT_GRADIENT = r"_?(grad|gradient|derivative|adjoint|deriv)(_?value)?"
START = "start:how"  # in a guess, beside the arguments
SAME = "(the first again)"
BROADCAST = [Draw((1, D)), Draw((D,)), Draw((N, 1))]  # each against (N, D)
# How a backward pass is started: what makes the last value a single number, and how that gets its gradient of 1.
STARTS = list(product(["sum", "mean", ""], ["by itself", "as an array", "as a value", "by assignment"]))


@dataclass(frozen=True)
class Engine:
    file: File
    layer: Layer

    @cached_property
    def cls(self) -> type:
        return self.file.namespace()[self.layer.owner]  # type: ignore[no-any-return]

    @cached_property
    def function(self) -> Any:
        name = self.layer.forward or self.layer.backward
        return methods(self.cls).get(name) or self.file.namespace()[name]

    @cached_property
    def rule(self) -> Any:
        """Where its derivative is written: in a class of its own, or else in the operation."""
        cls = self.file.namespace().get(self.layer.name)
        return methods(cls).get(self.layer.backward, self.function) if isinstance(cls, type) else self.function

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """NumPy lets an engine for single numbers run on arrays too, for which it is not meant."""
        own = methods(self.cls)
        is_for_arrays = own.keys() & {"__matmul__", "matmul", "dot"} or re.search(r"\.shape|_like\(", text_of(self.cls))
        return (N, D) if is_for_arrays else ()

    @cached_property
    def start(self) -> tuple[str, str]:
        """The first way in which a product's gradient arrives."""
        errors, multiplying = [], replace(self, layer=replace(self.layer, forward="__mul__"))
        for start in STARTS:
            try:
                guess = {"self": Draw(self.shape), "other": Draw(self.shape), START: start}
                trial = multiplying.trial(guess, self.file.namespace())
                if any(each.values.any() for each in trial.kept):
                    return start
            except Exception as error:
                errors.append(error)
        raise unusable(max(errors, key=guessing.progress)) if errors else Unusable("No gradient reaches its values.")

    def readings(self) -> Iterator[Reading]:
        candidates, changes = self._candidates()
        namespace = self.file.namespace()
        found = guessing.search(candidates | {START: [self.start]}, lambda guess: self.trial(guess, namespace))
        if isinstance(found, Exception):
            raise unusable(found)
        trials: Reading = []
        for change in [{}, *(change for change in changes if found | change != found)]:
            try:
                trial = self.trial(found | change, self.file.namespace(), is_recorded=True)
                trials.append(replace(trial, call=packed((self.layer, found | change)), code=lines_of(self.rule)))
            except Exception as error:  # it need not take every option, but what it broadcasts it must take back
                if trials and any(each in BROADCAST for each in change.values()):
                    trials += crash_in(self.layer.backward, change, error)
        yield from [trials] if trials else []

    def _candidates(self) -> tuple[Candidates, list[Guess]]:
        """The arguments to try, and the changes to them with which it must be right too."""
        name, shape = self.layer.forward, self.shape
        first = [Draw(shape, "real" if shape else "positive"), Draw(shape, "positive")]
        if name == TRAVERSAL:
            return {"self": first, "other": first}, []
        arguments = list(guessing.arguments_of(self.function, "").items())
        candidates: Candidates = {"self": [Draw((N, 1))] if name == "squeeze" else first}
        changes: list[Guess] = [] if shape else [{"self": Draw((), "negative")}]
        changes += [{"self": Draw(shape, "tied")}] if shape and re.search("max|min", name) else []
        for key, default in arguments[name not in methods(self.cls) :]:
            values, others = guessing.option_values(key, default, "", False)
            changes += [{key: each} for each in others]
            changes += [{"self": Draw((M, *shape)), key: axis} for axis in (0, -1) if -1 in others]
            if "pow" in name:
                candidates[key] = [3, Draw(shape, "positive")]
                changes += [{"self": first[1], key: each} for each in (-1.5, Draw(shape, "negative"))]
            elif name == "__getitem__":
                candidates[key] = [slice(1, 3)]
                changes.append({key: [0, 2, 0]})
            elif is_like(r"\w*shape|axes|order", key) and default is EMPTY:
                candidates[key] = [(D, N), (1, 0), (M, N, D)]
            elif values:
                candidates[key] = values
            elif is_like(TARGET, key) and re.search("loss|entropy|nll", name):
                candidates[key] = [Draw((N,), "labels"), Draw(shape, "one-hot")]
            elif name.startswith("__r") and "matmul" not in name:
                candidates[key] = [1.7]
            else:
                candidates[key] = [Draw(shape), Draw((D, M)), Draw((M, N)), 1, 0]
                changes += [{key: SAME}, *({key: each} for each in BROADCAST[1:] if shape and "mat" not in name)]
                changes += [{"self": BROADCAST[0]}] if shape and name.startswith("__") and "mat" not in name else []
        return candidates, [] if "dot" in name else changes

    def trial(self, guess: Guess, namespace: dict[str, Any], *, is_recorded: bool = False) -> Trial:
        recorder, random = self.file.recorder(), np.random.default_rng(1)
        name, start = self.layer.forward, guess[START]
        cls = namespace[self.layer.owner]
        wants = {key: True for key in guessing.arguments_of(cls, "") if is_like(r"(req|need)\w*grad|autograd", key)}
        recorder.open = is_recorded
        arguments, leaves, inputs = made(guess, ""), {}, []
        for key in (
            key for key, each in guess.items() if isinstance(each, Draw) and each.kind not in ("labels", "one-hot")
        ):
            inputs.append(seen(recorder, key, value := source(recorder, arguments[key])))
            arguments[key] = leaves[key] = cls(value, **wants)
        arguments = {key: arguments["self"] if guess[key] == SAME else each for key, each in arguments.items()}

        results = [_applied(namespace, name, dict(arguments)) for _ in range(1 if name == TRAVERSAL else 2)]
        if not all(isinstance(each, cls) for each in results) or any(results[0] is each for each in leaves.values()):
            raise Misfit("It gives no new value of the engine's.")
        outputs = [seen(recorder, "output", _data(each)) for each in results]
        if not np.isfinite(outputs[0].values).all():
            raise Misfit("It gives no finite output.")
        weights = [drawn(random, each.values.shape) for each in outputs]
        weights = [source(recorder, np.asarray(each) if self.shape else each) for each in weights]
        terms = [each * cls(weight, **wants) for each, weight in zip(results, weights, strict=True)]
        root = terms[0] + terms[1] if terms[1:] else terms[0]
        root = getattr(root, start[0])() if start[0] and outputs[0].values.ndim else root
        last = seen(recorder, "output", _data(root))
        _start(root, self.layer.backward, start[1])

        # What arrived at the operation is its seed, so that a fault in what comes after it is not held against it.
        seeds = [seen(recorder, "seed", _gradient(each)) for each in results]
        has_arrived = all(
            a.values.shape == b.values.shape and a.values.any() for a, b in zip(seeds, outputs, strict=True)
        )
        is_alone = has_arrived and name != TRAVERSAL
        kept = [seen(recorder, f"{key}.grad", _gradient(each)) for key, each in leaves.items()]
        kept = kept[:1] if "pow" in name and not kept[-1].values.any() else kept  # an exponent may be held constant
        tried = guessing.described({key: each for key, each in guess.items() if each != Draw(())})
        tried = "a graph with shared nodes" if name == TRAVERSAL else tried.replace(f"={SAME!r}", " = self")
        outputs, seeds = (outputs, seeds) if is_alone else ([last], [])
        return Trial(
            recorder.tape,
            inputs,
            outputs,
            seeds,
            kept=kept,
            last=[last],
            tried=tried,
            has_ties=guess["self"].kind == "tied",
        )


def caller_of(file: File, layer: Layer) -> Caller | Engine:
    return (Engine if layer.is_operation else Caller)(file, layer)


def _applied(namespace: dict[str, Any], name: str, arguments: dict[str, Any]) -> Any:
    a = arguments.pop("self")
    if name == TRAVERSAL:  # `shared` is reached by a long path and by a short one, from either side
        shared = a * arguments["other"]
        inner = shared * a + shared
        return (shared + inner * shared) * inner
    if isinstance(getattr(type(a), name, None), property):
        return getattr(a, name)
    if name.startswith("__"):
        return getattr(a, name)(*arguments.values())
    return getattr(a, name)(**arguments) if hasattr(type(a), name) else namespace[name](a, **arguments)


def _start(root: Any, backward: str, how: str) -> None:
    data = plain(_data(root))
    one = 1.0 if type(data) is float else np.ones(np.shape(data))
    if how == "by assignment":
        setattr(root, next(name for name in members(root) if is_like(KEPT_GRADIENT, name)), one)
    given = [type(root)(one) if how == "as a value" else one] if how.startswith("as ") else []
    getattr(root, backward)(*given)


def _data(value: Any) -> Any:
    held = {name: each for name, each in members(value).items() if not is_like(KEPT_GRADIENT, name)}
    return next(each for name, each in held.items() if is_numbers(each) or is_like("_?(data|val(ue)?)", name))


def _gradient(value: Any) -> Any:
    names = sorted((name for name in dir(value) if is_like(KEPT_GRADIENT, name)), key=lambda name: name.startswith("_"))
    kept = getattr(value, names[0], None) if names else None
    kept = kept() if inspect.ismethod(kept) else kept
    if isinstance(kept, list) and not isinstance(_data(value), list):
        raise Misfit("It keeps a list in the place of a gradient.")
    if isinstance(kept, type(value)):
        return _data(kept)
    return np.zeros(np.shape(plain(_data(value)))) if kept is None else kept
