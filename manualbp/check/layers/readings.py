"""The ways in which a layer can be called. Each is a trial, followed by the variations that must be right with it."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np

from manualbp.check.child.wire import packed
from manualbp.check.failure import Cause, Unusable
from manualbp.check.layers import guessing
from manualbp.check.layers.finding import Layer, methods, text_of
from manualbp.check.layers.guessing import CLASSES, DEFAULT, Candidates, D, Draw, Guess, M, N, Shape
from manualbp.check.layers.names import GRADIENT, LOSS, PARAMETER, RATE, TARGET, TRAINING, is_like
from manualbp.check.layers.pairs import Pair, Take, pair_trial, traced_inputs
from manualbp.check.layers.trial import Misfit, Trial, Unwritten, arrays_in, members
from manualbp.check.record.recorder import Recorder
from manualbp.check.source.code import returned_names
from manualbp.check.source.crashes import crash_of, users_frames
from manualbp.check.source.definitions import Deferred

NEW, BACK = "new:", "back:"  # begin the names of the constructor's arguments, and of the backward pass's
ENTRY = "entry:method"  # in a guess, beside the arguments
EMPTY = inspect.Parameter.empty
MAX_MEANINGS = 60
ONE_EXAMPLE = "It is right for one example at a time. It also runs on a batch, and there it is not."
SWAPPED = "It is right only if y is the prediction, and not the target."
FOR_BATCHES = r"axis|shape\[0\]|batch|\bN\b"
Reading = list[Trial | str]  # a variation in which the backward pass crashes is a sentence


@dataclass(frozen=True)
class File:
    namespace: Callable[[], dict[str, Any]]
    recorder: Callable[[], Recorder]  # a new one, which the file's code writes to once it is opened
    text: str
    calls: Mapping[str, Mapping[str, Any]]  # the arguments with which its script first calls each function


@dataclass(frozen=True)
class Caller:
    file: File
    layer: Layer

    @cached_property
    def namespace(self) -> dict[str, Any]:
        return self.file.namespace()

    @cached_property
    def functions(self) -> dict[str, Any]:
        """By what begins the names of their arguments."""
        layer = self.layer
        home = methods(self.namespace[layer.owner]) if layer.owner else self.namespace
        names = {NEW: "__init__", "": layer.forward, BACK: layer.backward}
        return {prefix: home[name] for prefix, name in names.items() if name in home}

    @cached_property
    def text(self) -> str:
        return text_of(*(self.functions[prefix] for prefix in sorted(self.functions, key=len)))

    @cached_property
    def arguments(self) -> dict[str, dict[str, Any]]:
        texts = {prefix: "" if prefix == BACK else self.text for prefix in self.functions}
        return {prefix: guessing.arguments_of(each, texts[prefix]) for prefix, each in self.functions.items()}

    @cached_property
    def returns(self) -> list[str]:
        """The names of the gradients."""
        return returned_names(self.functions[BACK]) if self.layer.backward else returned_names(self.functions[""])[1:]

    @cached_property
    def is_loss(self) -> bool:
        is_last = self.arguments.get(BACK, {}).keys() <= self.arguments[""].keys() and len(self.arguments[""]) > 1
        has_target = any(is_like(TARGET, name) and (name != "y" or is_last) for name in self.arguments[""])
        return has_target or is_like(LOSS, self.layer.name) or not self.layer.backward

    @cached_property
    def options(self) -> dict[str, tuple[list[Any], list[Any]]]:
        every = [(prefix, *each) for prefix in (NEW, "") for each in self.arguments.get(prefix, {}).items()]
        is_pool, first = "pool" in self.layer.name.lower(), next(iter(self.arguments[""]), "")
        return {
            prefix + name: guessing.option_values(name, default, self.text, is_pool)
            for prefix, name, default in every
            if prefix or name != first
        }

    def readings(self) -> Iterator[Reading]:
        """Raises Unusable if there is none."""
        if isinstance(definition := self.namespace[self.layer.name], Deferred):
            try:
                definition.loaded()
            except Exception as error:
                raise Unusable(f"It could not be defined. {crash_of(error)}") from None
        if not self.layer.forward:
            raise Unusable("No forward pass was found that goes with it.")
        errors, has_run = [], False
        for data, known, doubt in self._layouts():
            # A single number has one sign, and so may be right by luck.
            if has_run and doubt == ONE_EXAMPLE and (not data or re.search(FOR_BATCHES, self.text)):
                return
            candidates = self._candidates(data, known, is_swapped=doubt == SWAPPED)
            found = guessing.search(candidates, lambda guess: self.trial(guess, self.namespace))
            for guess in [] if isinstance(found, Exception) else self._meanings(self._with_floats(found), candidates):
                if isinstance(main := self._attempt(guess), Trial):
                    has_run = True
                    yield [replace(main, doubt=doubt), *self._variations(guess, main)]
            errors += [found] if isinstance(found, Exception) else []
            if (has_run and known) or any(crash_of(each).is_certain for each in errors):
                break
        if errors and not has_run:
            raise unusable(max(errors, key=guessing.progress))

    def _layouts(self) -> Iterator[tuple[Shape, dict[str, Any], str]]:
        """A shape for the data, what is known of the arguments, and what speaks against calling it so."""
        names = list(self.arguments[""])
        called = {
            prefix + name: value
            for prefix in (NEW, "")
            for name, value in self.file.calls.get(getattr(self.functions.get(prefix), "__qualname__", ""), {}).items()
        }
        text = (self.namespace[self.layer.owner].__doc__ or "" if self.layer.owner else "").join(['"""'] * 2)
        if not any(name.endswith(self.layer.backward) and self.layer.owner in name for name in self.file.calls):
            called = {}  # a forward pass may take shapes that its backward pass is not meant for
        for known in (called, guessing.documented(self.text + text, names, "pool" in self.layer.name.lower())):
            shapes = [known[name] for name in names if type(known.get(name)) is tuple and not is_like(PARAMETER, name)]
            if shapes:
                yield shapes[0], known, ""
        batches, examples = guessing.data_shapes(self.layer.name)
        yield from ((shape, {}, "") for shape in batches)
        yield from [(batches[0], {}, SWAPPED)] if self.is_loss and names[:1] == ["y"] else []
        yield from ((shape, {}, ONE_EXAMPLE) for shape in examples)

    def _candidates(self, data: Shape, known: Mapping[str, Any], *, is_swapped: bool) -> Candidates:
        axes = [0] if data in ((D, N), (D, 1)) else [-1, 0][: 1 + bool(known)]
        found: Candidates = {CLASSES: [known[CLASSES]] if CLASSES in known else axes}
        found |= {name: first for name, (first, _) in self.options.items() if first}
        sizes = [name for name in self.arguments.get(NEW, {}) if NEW + name not in found]
        for name in sizes:
            given = guessing.array_values(name, data, False, False) if is_like(PARAMETER, name) else []
            found[NEW + name] = [*given, *guessing.size_values(name, data, name == sizes[0])]
        arrays = [name for name in self.arguments[""] if name not in found]
        not_first = f"{PARAMETER}|{TARGET}" if self.is_loss and not is_swapped else PARAMETER
        first = min(arrays, key=lambda name: is_like(not_first, name), default="")
        for name in arrays:
            role = "target" if is_swapped and name != first else name
            found[name] = guessing.array_values(role, data, name == first, self.is_loss)
        if self.layer.owner and "__call__" in methods(self.namespace[self.layer.owner]):
            found[ENTRY] = ["__call__", self.layer.forward]
        for name, value in known.items():
            if name in arrays and type(value) is tuple:
                fitting = [each for each in found[name] if each.shape == value]
                targets = [Draw(value, "one-hot")] if self.is_loss and name != first and value[1:] else []
                found[name] = fitting or [Draw(value), *targets, Draw(value, "labels"), *found[name]]
            elif name in found and name != CLASSES and type(value) is not tuple:
                found[name] = [value, *found[name]]
        return found | {BACK + name: each for name, each in self._takes(first).items()}

    def _takes(self, data: str) -> Candidates:
        """Where each argument of the backward pass may come from."""
        wanted, given = self.arguments.get(BACK, {}), {name.partition(".")[0] for name in self.arguments[""]}
        results, seeds = returned_names(self.functions[""]), 0
        found: Candidates = {}
        values = [Take("argument", data), Take("result")]
        for name, default in wanted.items():
            if is_like(RATE + "|alpha", name) and name not in given and (len(wanted) > 1 or default is not EMPTY):
                found[name] = [0.4]
            elif is_like(r"(iter|epoch|step|batch_?size|num_|n_)\w*|m|n", name) and name not in given:
                found[name] = [N]
            elif is_like(GRADIENT, name) and name not in given and (default is EMPTY or not seeds):
                found[name] = [Take("seed", seeds), *(values if self.is_loss else [])]
                seeds += 1
            elif name in given:
                others = [Take("result"), Take("seed")] if name == data and len(wanted) == 1 else []
                found[name] = [Take("argument", name), *others]
            elif name in results[1:]:
                found[name] = [Take("result", results.index(name))]
            elif default is not EMPTY:
                found[name] = [DEFAULT]
            elif is_like(TARGET, name) and self.is_loss:
                found[name] = [Take("argument", each) for each in given if is_like(TARGET, each)] or values
            elif re.search("cache|ctx|memo|saved", name):
                found[name] = [Take("cache"), *values]
            else:
                found[name] = [*([] if seeds else [Take("seed")]), *values, Take("cache")]
        return found

    def _with_floats(self, guess: Guess) -> Guess:
        """Whole numbers get no gradient, so they are given only where floats do not run."""
        floats = {name: Draw(each.shape) for name, each in guess.items() if getattr(each, "kind", "") == "labels"}
        with suppress(Exception):
            if floats and not self.is_loss and self.trial(guess | floats, self.namespace):
                return guess | floats
        return guess

    def _meanings(self, found: Guess, candidates: Candidates) -> Iterator[Guess]:
        """The guess, and those that differ from it in what the arguments mean, which running does not tell."""

        def rivals(name: str) -> list[Any]:
            is_data = isinstance(found[name], Draw) and any(getattr(c, "kind", "") != "real" for c in candidates[name])
            is_open = name == CLASSES or isinstance(found[name], Take) or (is_data and not is_like(PARAMETER, name))
            others = [each for each in candidates[name] if is_open and each != found[name]]
            return [found[name], *(each for each in others if self.is_loss or isinstance(each, Take))]

        for values in islice(product(*map(rivals, found)), MAX_MEANINGS):
            yield dict(zip(found, values, strict=True))

    def _variations(self, guess: Guess, main: Trial) -> Iterator[Trial | str]:
        """What hides slips. One in which the forward pass does not run is left out."""
        changes: list[Guess] = []
        for name, (_, others) in self.options.items():
            now = self.arguments[NEW if name.startswith(NEW) else ""][name.removeprefix(NEW)]
            now = now if guess[name] == DEFAULT else guess[name]
            alike = [each for each in others if type(each) is type(now) or now in (None, DEFAULT)]
            changes += [{name: each} for each in alike if each != now]
        draws = {name: each for name, each in guess.items() if isinstance(each, Draw)}
        if main.parameters and not self.is_loss and all(len(each.shape) < 4 for each in draws.values()):
            changes.append({name: _squared(each, name.startswith(NEW)) for name, each in guess.items()})
        if not self.is_loss and any(re.search("max|min", node.name) for node in main.tape.nodes):
            changes += [{name: Draw(each.shape, "tied")} for name, each in draws.items() if each.kind == "real"][:1]
        for change in changes:
            result = self._attempt(guess | change)
            if isinstance(result, Trial):
                yield result
            elif len(change) == 1:
                yield from crash_in(self.layer.backward, change, result)

    def _attempt(self, guess: Guess) -> Trial | Exception:
        try:
            self.trial(guess, self.namespace)
            return replace(self.trial(guess, self.file.namespace(), is_recorded=True), call=packed((self.layer, guess)))
        except Exception as error:
            return error

    def trial(self, guess: Guess, namespace: dict[str, Any], *, is_recorded: bool = False) -> Trial:
        layer, recorder = self.layer, self.file.recorder()
        owner = _constructed(namespace[layer.owner], layer.forward, guess) if layer.owner else None
        forward, backward = (
            getattr(owner, name) if layer.owner else namespace.get(name) for name in (layer.forward, layer.backward)
        )
        takes, arguments = made(guess, BACK), made(guess, "")
        recorder.open = is_recorded
        kinds = {name: each.kind for name, each in guess.items() if isinstance(each, Draw)}
        targets = {name for name, kind in kinds.items() if kind in ("one-hot", "binary")}
        inputs = [each for each in traced_inputs(recorder, arguments) if each.name not in targets]
        for name in (name for name, kind in kinds.items() if kind in ("softmax", "sigmoid")):
            raised = np.exp(arguments[name])
            total = raised.sum(guess[CLASSES], keepdims=True)
            arguments[name] = raised / (total if kinds[name] == "softmax" else 1 + raised)
        forward = getattr(owner, guess[ENTRY]) if ENTRY in guess else forward
        assert forward
        pair = Pair(forward, backward, takes, self.returns, owner, self.is_loss)
        trial = pair_trial(recorder, pair, arguments, inputs)
        return replace(
            trial,
            tried=guessing.described(guess),
            is_in_order=len(trial.inputs) == len(inputs) and not self._has_own_order(self.returns),
            is_understood=self._is_understood(takes, trial),
            guesses_seed=not self.is_loss
            and not all(is_like(GRADIENT + r"|\w*out\w*", name) for name in _seeds(takes)),
            is_fused=not {"softmax", "sigmoid"}.isdisjoint(kinds.values()),
            has_ties="tied" in kinds.values(),
        )

    def _has_own_order(self, returns: list[str]) -> bool:
        """Whether a caller in the file, or the docstring, has the gradients in the order in which they are returned."""
        doc = self.functions.get(BACK, self.functions[""]).__doc__ or ""
        unpacked = r"\w*,\s*".join(returns) + rf"\w*\s*=[^=\n]*{self.layer.backward}\("
        return all(returns) and bool(re.search(unpacked, self.file.text) or re.search("(?s)" + ".*".join(returns), doc))

    def _is_understood(self, takes: Guess, trial: Trial) -> bool:
        """Its backward pass takes a gradient and nothing strange, or is a loss's, or is a slope at the input."""
        given = {name.partition(".")[0] for name in self.arguments[""]}
        if self.is_loss:  # an object with weights is a whole network, whose rate may make up for a factor
            is_a_loss = trial.outputs[0].values.size == 1 or is_like(LOSS, self.layer.name)
            return is_a_loss and not (self.layer.owner and any(is_like(PARAMETER, each) for each in trial.parameters))
        if takes and takes.keys() <= given:
            return True
        seeds = _seeds(takes)
        strangers = [name for name, each in takes.items() if isinstance(each, Take) and name not in {*given, *seeds}]
        is_known = all(re.search("cache|ctx|memo|saved|mask|^(x|z|out|input)", name.lower()) for name in strangers)
        return bool(seeds) and is_known


def _seeds(takes: Guess) -> list[str]:
    return [name for name, each in takes.items() if getattr(each, "kind", "") == "seed"]


def made(guess: Guess, prefix: str) -> dict[str, Any]:
    """The arguments of one function."""
    arguments: dict[str, Any] = {}
    random = np.random.default_rng(len(prefix))
    for path, value in guess.items():
        if path.rpartition(":")[0] == prefix[:-1]:
            name, _, key = path.removeprefix(prefix).partition(".")
            home = arguments.setdefault(name, {}) if key else arguments
            if value != DEFAULT:
                home[key or name] = value.made(random, guess.get(CLASSES, -1)) if isinstance(value, Draw) else value
    return arguments


def crash_in(backward: str, change: Guess, error: Exception) -> list[str]:
    """What to say of a variation, if it is the backward pass that it makes crash."""
    is_in_backward = any(code.co_name == backward for code, _ in users_frames(error))
    return (
        [f"With {guessing.described(change)} only its forward pass runs. {crash_of(error)}"] if is_in_backward else []
    )


def unusable(error: Exception) -> Unusable:
    if isinstance(error, Misfit):
        return Unusable(str(error), Cause.STARTER if isinstance(error, Unwritten) else Cause.OTHER)
    crash = crash_of(error)
    return Unusable(str(crash) if crash.is_certain else f"No call that was tried runs. {crash}", crash.cause)


def _constructed(cls: type, forward: str, guess: Guess) -> Any:
    """In training, and with its parameters, which it may make only when it first sees an input."""
    owner = cls(**made(guess, NEW))
    for name in (name for name, each in members(owner).items() if each is False and is_like(TRAINING, name)):
        setattr(owner, name, True)
    if _has_parameters(owner):
        return owner
    getattr(used := deepcopy(owner), forward)(**made(guess, ""))
    return used if _has_parameters(used) else owner


def _has_parameters(owner: Any) -> bool:
    return any(is_like(PARAMETER, path) for path, _ in arrays_in(owner))


def _squared(value: Any, is_size: bool) -> Any:
    """With as many features and outputs as examples, a missing transpose or a wrong axis still runs."""
    sizes = {D: N, M: N, 4 * M: 4 * N, D + M: 2 * N}
    if isinstance(value, Draw):
        return replace(value, shape=tuple(sizes.get(size, size) for size in value.shape))
    return sizes.get(value, value) if is_size and type(value) is int else value
