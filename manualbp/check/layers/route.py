"""Judge each layer of a file, or one that is handed over, and make the report."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from manualbp.check.compare.summary import value_rows
from manualbp.check.failure import Cause, Unusable
from manualbp.check.launch import Child, child, file_request
from manualbp.check.layers.finding import TRAVERSAL, Layer
from manualbp.check.layers.judge import NOT_UNDERSTOOD, Judged, judged
from manualbp.check.layers.trial import Seen, Trial
from manualbp.check.options import Options
from manualbp.check.record import tape
from manualbp.check.report.report import RESULTS, Part, Report

Layers = dict[Layer, Judged]
MAX_READINGS = 80
SOFTMAX_ALONE = "It hands its gradient on unchanged, which needs a loss that returns h − y. This file has none."
SLOPE_TWICE = "It returns the gradient of the logits, and {} multiplies by its own slope too. They do not go together."
TRAVERSAL_IS_WRONG = (
    "Each rule is right alone. But a node that is used twice must have all of its gradient before it hands any on,"
    " and must do so only once."
)


def judged_layers(
    path: Path, target: str | None, options: Options, *, runs: bool = False, only_engines: bool = False
) -> Layers:
    """Each layer of the file, or the one that `target` names. With `runs`, its script is run for its own calls."""
    with child("manualbp.check.layers.worker", options) as worker:
        file = file_request(path, options) | {"runs": runs}
        layers = [Layer(**fields) for fields in worker.ask(file=file)]
        layers = [each for each in layers if each.is_operation or not only_engines]
        wanted = [each for each in layers if target is None or target in _names(each)]
        found = {each: _judged_layer(_readings(worker, file, each)) for each in wanted}
        if target and any(_depends_on_others(*each) for each in found.items()):
            found |= {each: _judged_layer(_readings(worker, file, each)) for each in layers if each not in found}
    found = {layer: each for layer, each in found.items() if each.tried or not layer.is_optional}
    return {layer: _among(layer, found) for layer in wanted if layer in found}


def _depends_on_others(layer: Layer, result: Judged) -> bool:
    is_in_doubt = result.verdict == "wrong" and (layer.is_operation or (result.is_loss and result.factor != 1))
    return is_in_doubt or result.fused in ("softmax", "loss")


def _names(layer: Layer) -> set[str]:
    functions = (layer.forward, layer.backward) if not layer.is_operation else (layer.forward,)
    return {layer.name, layer.owner, *(f"{layer.owner}.{name}".lstrip(".") for name in functions)}


def _readings(worker: Child, file: dict[str, Any], layer: Layer) -> Iterator[list[Trial | str]]:
    def loaded(fields: dict[str, Any]) -> Trial:
        for key in ("inputs", "outputs", "seeds", "returned", "kept", "stepped", "last"):
            fields[key] = [Seen(each["name"], each["ids"].astype(np.int64), each["values"]) for each in fields[key]]
        with worker.opened(fields["tape"]) as saved:
            fields["tape"] = tape.load(saved)
        return Trial(**fields)

    while reading := worker.ask(file=file, layer=layer):
        yield [each if isinstance(each, str) else loaded(each) for each in reading]


def _judged_layer(readings: Iterator[list[Trial | str]]) -> Judged:
    """It is wrong only if it is right in no way in which it can be called."""
    results, wrong_despite = [], set[str]()  # the doubts of the readings in which it is wrong
    try:
        for main, *variations in islice(readings, MAX_READINGS):
            assert isinstance(main, Trial)
            calls = tuple(each.call for each in (main, *variations) if isinstance(each, Trial))
            results.append(result := replace(judged(main), calls=calls))
            if result.verdict == "wrong":
                wrong_despite.add(main.doubt)
            if result.verdict == "unchecked" and result.arrays:  # what it gives is right, so this is how it is called
                return result
            if result.verdict == "correct" and main.doubt and wrong_despite - {main.doubt}:
                return Judged("unchecked", main.doubt, tried=result.tried)
            if result.verdict == "correct":
                return _with_variations(result, variations)
    except Unusable as error:
        if error.cause == Cause.OUR_BUG:
            raise
        return Judged("unchecked", str(error), is_our_miss=error.cause != Cause.STARTER)
    scaled = [each for each in results if each.verdict == "wrong" and each.factor != 1]
    understood = [each for each in results if each.reason != NOT_UNDERSTOOD]
    return [*scaled, *understood, *results, Judged("unchecked", "It could not be recorded.")][0]


def _with_variations(main: Judged, variations: Sequence[Trial | str]) -> Judged:
    tried = [main.tried]
    for trial in (each for each in variations if isinstance(each, Trial)):
        result = judged(trial, main.found_in or None)
        if result.verdict == "wrong":
            return replace(result, factor=1.0, calls=main.calls)
        changes = [each for each in _items(trial.tried) if each not in _items(main.tried)]
        tried += [", ".join(changes)] if result.verdict == "correct" and changes else []
    if crashes := [each for each in variations if isinstance(each, str)]:
        return Judged("unchecked", crashes[0], tried=main.tried)
    return replace(main, tried="; ".join(tried))


def _items(tried: str) -> list[str]:
    return re.split(r", (?=[^\W\d])", tried)


def _among(layer: Layer, found: Layers) -> Judged:
    """What depends on the file's other layers."""
    result = found[layer]
    right = {each.fused: other.name for other, each in found.items() if each.verdict == "correct"}

    def unchecked(reason: str) -> Judged:
        return Judged("unchecked", reason, tried=result.tried)

    if result.verdict == "correct" and result.fused == "softmax" and "loss" not in right:
        return unchecked(SOFTMAX_ALONE)
    if result.verdict == "correct" and result.fused == "loss" and "neither" in right and "softmax" not in right:
        return unchecked(SLOPE_TWICE.format(right["neither"]))
    if result.verdict != "wrong":
        return result
    is_made_up_for = any(each.verdict == "correct" and each.factor != 1 and not each.is_loss for each in found.values())
    if result.factor > 0 and result.factor != 1 and result.is_loss and is_made_up_for:
        return unchecked(f"Its gradient is {result.factor:.3g} times JAX's, which a rate or a 1/m may make up for.")
    for other, each in found.items() if layer.is_operation else ():
        is_used = other.forward in result.functions and layer.forward not in each.functions
        if other != layer and each.verdict == "wrong" and is_used:
            return replace(unchecked(f"It is built on {other.name}, which is wrong."), is_our_miss=False)
    if layer.is_operation and layer.forward == TRAVERSAL:
        message = "Visit the nodes in reverse topological order."
        shown = tuple(replace(each, message=message) for each in result.places[-1:])
        return replace(result, reason=TRAVERSAL_IS_WRONG, places=shown, mismatch=None)  # no small edit mends that
    return result


def report_on_layers(found: Layers, source: str) -> Report:
    names: dict[str, list[str]] = {verdict: [] for verdict in ("wrong", "unchecked", "correct")}
    for layer, each in found.items():
        names[each.verdict].append(layer.name)
    verdict = next(verdict for verdict in names if names[verdict])
    first = next(each for each in found.values() if each.verdict == verdict)
    reason = f"{names[verdict][0]}: {first.reason}"
    if verdict == "correct":
        reason = "Each backward pass gives JAX's gradients of its forward pass, to rounding."
    width = max(len(layer.name) for layer in found) + 2
    rows = []
    for layer, each in found.items():
        word = "WRONG" if each.verdict == "wrong" else each.verdict
        where = f"{each.places[0]}. " if each.verdict == "wrong" and each.places else ""
        said = {"correct": each.tried, "wrong": f"{where}{each.reason} Tried: {each.tried}"}.get(
            each.verdict, each.reason
        )
        rows.append((f"{layer.name:<{width}}{word:<11}", " ".join(said.split())))
    wrong = [each for each in found.values() if each.verdict == "wrong"]
    missed = [layer.name for layer, each in found.items() if each.verdict == "unchecked" and each.is_our_miss]
    return Report(
        verdict,
        reason,
        warnings=tuple(f"{layer.name} {note}." for layer, each in found.items() for note in each.notes),
        results=dict.fromkeys(RESULTS, "absent") | {"gradient": verdict},
        source=source,
        needs_a_person=f"{reason} No score is given, as {', '.join(missed)} could not be checked."
        if wrong and missed
        else "",
        parts=tuple(Part(layer.name, each.verdict) for layer, each in found.items()),
        watched=(*(value_rows(first.values) if first.values else ()), *rows),
    ).with_places([*(p for each in wrong for p in each.places[:1]), *(p for each in wrong for p in each.places[1:])])
